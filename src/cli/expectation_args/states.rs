//! The flags that say what to wait for.

use std::str::FromStr;

use crate::spec::{AppState, CommandOnly, JsonPathTest, Revision, Until};
use crate::util::diagnostic::Invalid;

/// A value of `--for`.
#[derive(Clone)]
pub enum Wanted {
    State(Until),
    JsonPath(JsonPathTest),
}

impl FromStr for Wanted {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.strip_prefix("jsonpath=") {
            Some(path) => path.parse().map(Self::JsonPath),
            None => text.parse().map(Self::State),
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Applications")]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag of argocd")]
pub struct AppArgs {
    /// Wait until the app is Healthy. Of --health, --suspended and --degraded, any one is enough
    #[arg(long)]
    health: bool,
    /// Wait until it is Suspended
    #[arg(long)]
    suspended: bool,
    /// Wait until it is Degraded
    #[arg(long)]
    degraded: bool,
    /// Wait until it is Synced
    #[arg(long)]
    sync: bool,
    /// Wait until it has no operation, queued or running
    #[arg(long)]
    operation: bool,
    /// Pass only while it is synced to this commit. Repeat it for sources in several repositories
    #[arg(long, value_name = "SHA")]
    revision: Vec<Revision>,
}

impl AppArgs {
    /// One of these flags that was given.
    pub fn given(&self) -> Option<&'static str> {
        let revision = (!self.revision.is_empty()).then_some("--revision");
        self.states().map(|(flag, _)| flag).chain(revision).next()
    }

    fn states(&self) -> impl Iterator<Item = (&'static str, AppState)> {
        [
            (self.health, "--health", AppState::Healthy),
            (self.suspended, "--suspended", AppState::Suspended),
            (self.degraded, "--degraded", AppState::Degraded),
            (self.sync, "--sync", AppState::Synced),
            (self.operation, "--operation", AppState::Idle),
        ]
        .into_iter()
        .filter_map(|(is_given, flag, state)| is_given.then_some((flag, state)))
    }

    pub fn command(&self) -> CommandOnly {
        CommandOnly {
            app_states: self.states().map(|(_, state)| state).collect(),
            revisions: self.revision.clone(),
            ..CommandOnly::default()
        }
    }
}
