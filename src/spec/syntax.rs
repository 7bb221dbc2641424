//! The short forms in which users name kinds, objects, states and versions.

use std::fmt;
use std::str::FromStr;

use super::{Kind, Target, Until};
use crate::spec::kinds;
use crate::util::diagnostic::nearest;
use crate::util::glob;

pub fn is_dns_label(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && !text.starts_with('-')
        && !text.ends_with('-')
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

impl Kind {
    /// `spelling` may carry the group itself, as in `kafka.kafka.strimzi.io` or kubectl's `deployments.v1.apps`.
    pub fn parse(spelling: &str, group: Option<&str>) -> Result<Self, String> {
        let (name, suffix) = spelling.split_once('.').map_or((spelling, None), |(name, group)| (name, Some(group)));
        if suffix.is_some() && group.is_some() {
            return Err(format!("`{spelling}` has a group already; leave out `group`"));
        }
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || !is_dns_label(&name.to_lowercase()) {
            return Err(format!("`{spelling}` is no kind; write it like `Deployment` or `Kafka.kafka.strimzi.io`"));
        }
        let group = suffix.map(without_version).or(group).map(|group| if group == "core" { "" } else { group });
        match (kinds::find(group, name), group) {
            (Some(known), _) => Ok(Self::new(known.group, known.kind)),
            (None, Some(group)) if !group.is_empty() && !group.split('.').all(is_dns_label) => {
                Err(format!("`{group}` is no API group; write it without a version, like `kafka.strimzi.io`"))
            }
            (None, Some(group)) => Ok(Self::new(group, name)),
            (None, None) => {
                let elsewhere = kinds::all().find(|known| kinds::find(Some(known.group), name).is_some());
                let example = elsewhere.map_or("GROUP", |known| known.group);
                let near = nearest(name, kinds::common().map(|known| known.kind)).unwrap_or_default();
                Err(format!(
                    "unknown kind `{name}`; add its group, as in `{name}.{example}`, or did you mean `{near}`?"
                ))
            }
        }
    }
}

fn without_version(group: &str) -> &str {
    let (first, rest) = group.split_once('.').unwrap_or((group, ""));
    let is_version = first.strip_prefix('v').is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit()));
    if is_version && (rest.contains('.') || kinds::is_builtin_group(rest)) { rest } else { group }
}

impl Target {
    /// The kind as spelled, the namespace and the name in `KIND[.GROUP]/[NAMESPACE/]NAME`.
    pub fn split(text: &str) -> Result<(&str, Option<&str>, &str), String> {
        let parts: Vec<_> = text.split('/').collect();
        match parts[..] {
            [kind, name] if !kind.is_empty() && !name.is_empty() => Ok((kind, None, name)),
            [kind, namespace, name] if !parts.contains(&"") => Ok((kind, Some(namespace), name)),
            _ => Err(format!("`{text}` is no expectation; write `children`, `KIND[.GROUP]/[NAMESPACE/]NAME` or a map")),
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
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(condition) = text.strip_prefix("condition=") {
            let (kind, status) = condition.split_once('=').unwrap_or((condition, "True"));
            if kind.is_empty() || status.is_empty() {
                return Err(format!("`{text}` is incomplete; write `condition=TYPE` or `condition=TYPE=STATUS`"));
            }
            return Ok(Self::Condition { kind: kind.into(), status: status.into() });
        }
        let kubectls = [("create", Self::Exists), ("delete", Self::Deleted)];
        WORDS
            .into_iter()
            .chain(kubectls)
            .find(|(word, _)| word.eq_ignore_ascii_case(text))
            .map(|(_, until)| until)
            .ok_or_else(|| {
                let near =
                    nearest(text, WORDS.iter().map(|(word, _)| *word).chain(["condition=TYPE"])).unwrap_or_default();
                format!("unknown state `{text}`; did you mean `{near}`?")
            })
    }
}

impl fmt::Display for Until {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Condition { kind, status } => write!(f, "condition={kind}={status}"),
            _ => f.write_str(WORDS.iter().find(|(_, until)| until == self).map_or("", |(word, _)| word)),
        }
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
        [(groups, group), (kinds, kind), (namespaces, namespace), (names, name)]
            .iter()
            .all(|(pattern, text)| glob::matches(pattern, text))
    }
}

impl FromStr for ResourcePattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, kind, name] if !kind.is_empty() && !name.is_empty() => Ok(Self(text.into())),
            _ => Err(format!("`{text}` is no resource; write it like `apps:Deployment:web` or `:Service:prod/web`")),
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
pub fn parse_version(text: &str) -> Result<semver::Version, String> {
    let bare = text.strip_prefix('v').unwrap_or(text);
    let parsed = ["", ".0", ".0.0"].iter().find_map(|padding| format!("{bare}{padding}").parse().ok());
    parsed.ok_or_else(|| format!("`{text}` is no version; write it like `1.10.2`"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::spec::{Selector, Timeout};

    #[test]
    fn kinds_take_kubectls_spellings() {
        for (spelling, expected) in [
            ("deploy", "Deployment"),
            ("deployments.v1.apps", "Deployment"),
            ("pods.v1", "Pod"),
            ("kafkas.kafka.strimzi.io", "Kafka.kafka.strimzi.io"),
            ("subscription.postgresql.cnpg.io", "subscription.postgresql.cnpg.io"),
            ("Thing.v1.io", "Thing.v1.io"),
        ] {
            assert_eq!(Kind::parse(spelling, None).unwrap().to_string(), expected);
        }
        assert!(Kind::parse("kafka", None).unwrap_err().contains("kafka.kafka.strimzi.io"));
        assert!(Kind::parse("deploymnet", None).unwrap_err().contains("`Deployment`"));
        assert!(Kind::parse("Widget", Some("example.com/v1")).unwrap_err().contains("without a version"));
    }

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
            prop_assert!(Kind::parse(&text, None).map_or_else(|error| error.contains('`'), |kind| !kind.kind.is_empty()));
        }
    }
}
