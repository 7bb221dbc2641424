//! Globs as Argo CD matches them: `*` crosses `/`, and an invalid pattern matches nothing.

use globset::{GlobBuilder, GlobMatcher};

#[derive(Debug, Clone)]
pub enum Glob {
    /// Nothing special but `*`, which needs no regular expression.
    Simple(String),
    Compiled(GlobMatcher),
    Invalid,
}

impl Glob {
    pub fn new(pattern: &str) -> Self {
        let mut pattern = pattern.to_owned();
        while pattern.contains("**") {
            pattern = pattern.replace("**", "*");
        }
        if !pattern.contains(['?', '[', '{', '\\']) {
            return Self::Simple(pattern);
        }
        let built = GlobBuilder::new(&pattern)
            .literal_separator(false)
            .backslash_escape(true)
            .empty_alternates(true)
            .build();
        built.map_or(Self::Invalid, |glob| Self::Compiled(glob.compile_matcher()))
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Simple(pattern) => stars_match(pattern, text),
            Self::Compiled(matcher) => matcher.is_match(text),
            Self::Invalid => false,
        }
    }
}

pub fn matches(pattern: &str, text: &str) -> bool {
    if pattern.contains(['?', '[', '{', '\\']) {
        Glob::new(pattern).matches(text)
    } else {
        stars_match(pattern, text)
    }
}

fn stars_match(pattern: &str, text: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text
        .strip_prefix(prefix)
        .and_then(|text| text.strip_suffix(suffix));
    between
        .and_then(|text| {
            middle
                .split('*')
                .try_fold(text, |text, part| Some(text.split_once(part)?.1))
        })
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_argo_cds_dialect() {
        let cases = [
            ("*.yaml", "a/b.yaml", true),
            ("**/b.yaml", "b.yaml", false),
            ("a*b*c", "a-b-c", true),
            ("a*a", "a", false),
            ("{a,b}/*", "b/c/d", true),
            ("[!a]?", "ab", false),
            ("[", "[", false),
        ];
        for (pattern, text, expected) in cases {
            assert_eq!(
                (matches(pattern, text), Glob::new(pattern).matches(text)),
                (expected, expected),
                "{pattern}"
            );
        }
    }
}
