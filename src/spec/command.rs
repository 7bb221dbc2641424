//! What only the command line can ask for. None of it is written to a spec, or read from one.

use std::fmt;
use std::str::FromStr;

use super::{JsonPathTest, is_commit};
use crate::util::diagnostic::Invalid;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CommandOnly {
    pub json_paths: Vec<JsonPathTest>,
    /// As in `argocd app wait`: any one of the healths, and all of the others.
    pub app_states: Vec<AppState>,
    /// An Application must be synced to each of these.
    pub revisions: Vec<Revision>,
    /// The expectations of one `deploy,job` share a number, and count their matches together.
    pub pool: Option<usize>,
    /// `--refresh`: no status counts while Argo CD has yet to answer it.
    pub refreshes: bool,
    /// It is nested in an app that has `revisions`.
    pub is_below_revision: bool,
}

impl CommandOnly {
    /// Whether it says by itself what to wait for.
    pub fn has_states(&self) -> bool {
        !self.json_paths.is_empty() || !self.app_states.is_empty()
    }

    pub fn is_for_applications(&self) -> bool {
        !self.app_states.is_empty() || !self.revisions.is_empty()
    }

    /// Whether the caller is waiting for a push.
    pub fn follows_commit(&self) -> bool {
        self.refreshes || self.is_below_revision || !self.revisions.is_empty()
    }

    /// What reaches the apps and sets that `recursive` finds.
    pub fn for_nested(&self) -> Self {
        Self {
            refreshes: self.refreshes,
            is_below_revision: !self.revisions.is_empty(),
            ..Self::default()
        }
    }

    pub fn details(&self) -> impl Iterator<Item = String> {
        let words = |is_health| {
            let states = self.app_states.iter();
            states
                .filter(move |state| state.is_health() == is_health)
                .map(|state| state.word())
        };
        let healths = words(true).collect::<Vec<_>>().join(" or ");
        let revisions = self.revisions.iter();
        Some(healths)
            .filter(|healths| !healths.is_empty())
            .into_iter()
            .chain(words(false).map(Into::into))
            .chain(self.json_paths.iter().map(ToString::to_string))
            .chain(revisions.map(|revision| format!("at commit {revision}")))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AppState {
    Healthy,
    Suspended,
    Degraded,
    Synced,
    Idle,
}

impl AppState {
    fn is_health(self) -> bool {
        match self {
            Self::Healthy | Self::Suspended | Self::Degraded => true,
            Self::Synced | Self::Idle => false,
        }
    }

    fn word(self) -> &'static str {
        match self {
            Self::Healthy => "Healthy",
            Self::Suspended => "Suspended",
            Self::Degraded => "Degraded",
            Self::Synced => "Synced",
            Self::Idle => "no operation",
        }
    }
}

/// The SHA of a commit, or its start.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Revision(String);

impl Revision {
    /// Only a whole SHA counts: where Argo CD cannot resolve a name, it reports that name as the revision.
    pub fn names(&self, resolved: &str) -> bool {
        matches!(resolved.len(), 40 | 64) && is_commit(resolved) && resolved.starts_with(&self.0)
    }
}

impl FromStr for Revision {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if is_commit(text) {
            return Ok(Self(text.to_ascii_lowercase()));
        }
        Err(Invalid::new(
            format!("`{text}` is not the SHA of a commit"),
            "give at least 7 of its digits, as in `--revision \"$(git rev-parse HEAD)\"`",
        ))
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::Spec;
    use crate::testing::spec;

    #[test]
    fn a_revision_is_the_start_of_a_whole_sha() {
        let whole = format!("abc1234{}", "0".repeat(33));
        let names = |text: &str, resolved: &str| text.parse::<Revision>().unwrap().names(resolved);
        assert!(names("ABC1234", &whole) && names(&whole, &whole));
        assert!(!names("bc12340", &whole) && !names("abc1234", "abc1234"));
        assert!(!names(&whole, "abc1234") && !names("abc1234", ""));
        for text in ["", "abc123", "main", "HEAD", "v1.2.3.4", "abc1234 "] {
            assert!(text.parse::<Revision>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_spec_neither_stores_nor_accepts_it() {
        let mut spec = spec("application/a");
        let plain = spec.encode();
        spec.expectations[0].command.revisions = vec!["abc1234".parse().unwrap()];
        spec.expectations[0].target.field_selector = Some("a=b".into());
        assert_eq!(spec.encode(), plain);
        for (before, field) in [("\"until\"", "command"), ("\"kind\"", "fieldSelector")] {
            let forged = plain.replacen(before, &format!("\"{field}\":null,{before}"), 1);
            assert!(Spec::decode(&forged).unwrap_err().message.contains(field));
        }
    }
}
