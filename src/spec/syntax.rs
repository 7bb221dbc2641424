//! The short forms in which users name kinds, objects, states and versions.

use std::fmt;
use std::str::FromStr;

use super::{Target, Until};
use crate::util::diagnostic::Invalid;
use crate::util::glob;

pub fn is_dns_label(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && !text.starts_with('-')
        && !text.ends_with('-')
        && text
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

impl Target {
    /// The kind as spelled, the namespace and the name in `KIND[.GROUP]/[NAMESPACE/]NAME`.
    pub fn split(text: &str) -> Result<(&str, Option<&str>, &str), Invalid> {
        let parts: Vec<_> = text.split('/').collect();
        match parts[..] {
            [kind, name] if !kind.is_empty() && !name.is_empty() => Ok((kind, None, name)),
            [kind, namespace, name] if !parts.contains(&"") => Ok((kind, Some(namespace), name)),
            _ => Err(Invalid::new(
                format!("`{text}` is not an expectation"),
                "write `children`, `KIND[.GROUP]/[NAMESPACE/]NAME` or a map",
            )),
        }
    }
}

const WORDS: [(&str, Until); 9] = [
    ("healthy", Until::Healthy),
    ("exists", Until::Exists),
    ("deleted", Until::Deleted),
    ("serving", Until::Serving),
    ("synced", Until::Synced),
    ("idle", Until::Idle),
    ("suspended", Until::Suspended),
    ("degraded", Until::Degraded),
    ("hydrated", Until::Hydrated),
];

impl FromStr for Until {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if let Some(condition) = text.strip_prefix("condition=") {
            let (kind, status) = condition.split_once('=').unwrap_or((condition, "True"));
            if kind.is_empty() || status.is_empty() {
                return Err(Invalid::new(
                    format!("`{text}` is incomplete"),
                    "write `condition=TYPE` or `condition=TYPE=STATUS`",
                ));
            }
            return Ok(Self::Condition {
                kind: kind.into(),
                status: status.into(),
            });
        }
        let kubectls = [("create", Self::Exists), ("delete", Self::Deleted)];
        match WORDS
            .into_iter()
            .chain(kubectls)
            .find(|(word, _)| word.eq_ignore_ascii_case(text))
        {
            Some((_, until)) => Ok(until),
            None => Err(Invalid::unknown(
                "state",
                text,
                WORDS
                    .iter()
                    .map(|(word, _)| *word)
                    .chain(["condition=TYPE"]),
            )),
        }
    }
}

impl fmt::Display for Until {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Condition { kind, status } => return write!(f, "condition={kind}={status}"),
            Self::Healthy => "healthy",
            Self::Exists => "exists",
            Self::Deleted => "deleted",
            Self::Serving => "serving",
            Self::Synced => "synced",
            Self::Idle => "idle",
            Self::Suspended => "suspended",
            Self::Degraded => "degraded",
            Self::Hydrated => "hydrated",
        })
    }
}

/// `[!]GROUP:KIND:[NAMESPACE/]NAME`, as `argocd app wait --resource` takes it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ResourcePattern(String);

impl ResourcePattern {
    pub fn excludes(&self) -> bool {
        self.0.starts_with('!')
    }

    pub fn matches(&self, group: &str, kind: &str, namespace: &str, name: &str) -> bool {
        let mut patterns = self.0.trim_start_matches('!').splitn(3, ':');
        let mut next = || patterns.next().unwrap_or_default();
        let (groups, kinds, names) = (next(), next(), next());
        let (namespaces, names) = names.split_once('/').unwrap_or(("*", names));
        [
            (groups, group),
            (kinds, kind),
            (namespaces, namespace),
            (names, name),
        ]
        .iter()
        .all(|(pattern, text)| glob::matches(pattern, text))
    }
}

impl FromStr for ResourcePattern {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, kind, name] if !kind.is_empty() && !name.is_empty() => Ok(Self(text.into())),
            _ => Err(Invalid::new(
                format!("`{text}` is not a resource"),
                "write it like `apps:Deployment:web` or `:Service:prod/web`",
            )),
        }
    }
}

impl fmt::Display for ResourcePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

crate::util::textual::serde_as_text!(Until, ResourcePattern);

/// A semantic version; `v1.2` is taken for `1.2.0`.
pub fn parse_version(text: &str) -> Result<semver::Version, Invalid> {
    let bare = text.strip_prefix('v').unwrap_or(text);
    let parsed = ["", ".0", ".0.0"]
        .iter()
        .find_map(|padding| format!("{bare}{padding}").parse().ok());
    parsed.ok_or_else(|| {
        Invalid::new(
            format!("`{text}` is not a version"),
            "write it like `1.10.2`",
        )
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::spec::{Selector, Timeout};

    #[test]
    fn short_versions_are_padded_not_rounded() {
        assert!(parse_version("1.10").unwrap() > parse_version("v1.9.7").unwrap());
        assert!(parse_version("2.0.0-rc.1").unwrap() < parse_version("2").unwrap());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn what_parses_prints_as_something_that_parses_the_same(text in "(condition=|in| |[-a1é9.=!,():/hms*]){0,12}") {
            fn again<T: FromStr + ToString + PartialEq>(text: &str) -> bool {
                text.parse::<T>().ok().is_none_or(|parsed| parsed.to_string().parse::<T>().ok().is_some_and(|again| again.to_string() == parsed.to_string()))
            }
            prop_assert!(again::<Until>(&text) && again::<Selector>(&text) && again::<Timeout>(&text) && again::<ResourcePattern>(&text));

        }
    }
}
