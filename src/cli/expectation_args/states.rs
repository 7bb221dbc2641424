//! The flags that say what to wait for.

use std::str::FromStr;

use crate::spec::{AppState, CommandOnly, JsonPathTest, Revision, Timeout, Until};
use crate::util::diagnostic::{Diagnostic, Invalid, Result};

/// A value of `--for`.
#[derive(Clone)]
pub enum Wanted {
    State(Until),
    JsonPath(JsonPathTest),
}

impl FromStr for Wanted {
    type Err = Invalid;

    fn from_str(text: &str) -> std::result::Result<Self, Invalid> {
        match text.strip_prefix("jsonpath=") {
            Some(path) => path.parse().map(Self::JsonPath),
            None => text.parse().map(Self::State),
        }
    }
}

/// A negative one is how kubectl is told to wait on.
pub fn parse_timeout(text: &str) -> std::result::Result<Timeout, Invalid> {
    match text.strip_prefix('-').map(str::parse) {
        Some(Ok(Timeout::After(_))) => Ok(Timeout::Never),
        Some(Ok(Timeout::Never) | Err(_)) | None => text.parse(),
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
    #[arg(long, hide = true)]
    delete: bool,
    #[arg(long, hide = true)]
    hydrated: bool,
    // We speak plain HTTP to Argo CD anyway, which is all that this asks for.
    #[arg(long = "grpc-web", hide = true)]
    _grpc_web: bool,
    #[arg(long, hide = true)]
    server: Option<String>,
    #[arg(long, hide = true)]
    resource: Vec<String>,
}

impl AppArgs {
    /// One of these flags that was given.
    pub fn given(&self) -> Option<&'static str> {
        let revision = (!self.revision.is_empty()).then_some("--revision");
        self.of_argocd().or(revision)
    }

    /// One that `argocd app wait` has too.
    pub fn of_argocd(&self) -> Option<&'static str> {
        let states = self.states().map(|(flag, _)| flag);
        states.chain(self.until().map(|(flag, _)| flag)).next()
    }

    /// Names our form of the flags that we do not take.
    pub fn check(&self) -> Result<()> {
        if self.server.is_some() {
            return Err(Diagnostic::new("there is no --server").help(
                "give Argo CD's address with --argocd-server, or choose a cluster with --context",
            ));
        }
        if !self.resource.is_empty() {
            return Err(Diagnostic::new("there is no --resource").help(
                "use `resources`, as in `wavegate wait '{kind: Application, name: shop, resources: [apps:Deployment:web]}' --argocd`",
            ));
        }
        Ok(())
    }

    /// The flags that are values of `--for` here.
    pub fn until(&self) -> impl Iterator<Item = (&'static str, Until)> {
        [
            (self.delete, "--delete", Until::Deleted),
            (self.hydrated, "--hydrated", Until::Hydrated),
        ]
        .into_iter()
        .filter_map(|(is_given, flag, until)| is_given.then_some((flag, until)))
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
