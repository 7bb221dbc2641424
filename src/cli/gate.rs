//! What `wait` and `serve` share: where their expectations and readers come from.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use kube::Client;
use tokio::signal::unix::{SignalKind, signal};

use super::fail;
use crate::argocd::{Access, ArgoCd, Token};
use crate::cluster::{Cluster, Connection, connect};
use crate::declare::{Declared, Labels, Many, Options, Short, Wish, parse_wishes};
use crate::diagnostic::{Diagnostic, Result};
use crate::gate::{
    ArgoApi, CA_DIR, OnSyncWindow, OnTimeout, SPEC_VARIABLE, Selector, Span, Spec, TOKEN_DIR, Timeout, Until, exit,
};
use crate::install::Install;
use crate::manifest::Origin;
use crate::operators;
use crate::plan::{Scope, resolve};
use crate::run::Readers;
use crate::textual::Whole;

#[derive(Args)]
pub struct Gate {
    /// KIND[.GROUP]/[NAMESPACE/]NAME, a KIND alone, or a YAML map [default: the spec that a rendered gate carries]
    #[arg(value_name = "EXPECTATION")]
    expectations: Vec<String>,
    /// Where to look [default: the context's namespace; for Applications, Argo CD's]
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    /// Look in every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// Only objects with these labels
    #[arg(short = 'l', long)]
    selector: Option<Selector>,
    /// Also wait for the objects' children
    #[arg(long)]
    children: bool,
    /// healthy, exists, deleted, condition=TYPE[=STATUS], serving, synced, idle, suspended, degraded or hydrated
    #[arg(long, visible_alias = "for", value_name = "STATE")]
    until: Vec<Until>,
    /// At least this many must match [default: 1]
    #[arg(long, value_name = "N")]
    min_count: Option<usize>,
    /// A Go duration, whole seconds, or `never` [default: 20m]
    #[arg(long)]
    timeout: Option<Timeout>,
    /// What a timeout or a final failure does [default: fail]
    #[arg(long)]
    on_timeout: Option<OnTimeout>,
    /// How long a failure that may heal is put up with [default: 1m]
    #[arg(long, value_name = "DURATION")]
    grace: Option<Span>,
    /// How long everything must stay good
    #[arg(long, value_name = "DURATION")]
    stable_for: Option<Span>,
    /// Whether a healthy app passes when only a sync window keeps it OutOfSync [default: wait]
    #[arg(long)]
    on_sync_window: Option<OnSyncWindow>,
    #[command(flatten)]
    connection: Connection,
    /// Read Applications through Argo CD's API at this URL, with the token in $ARGOCD_AUTH_TOKEN
    #[arg(long, value_name = "URL")]
    argocd_server: Option<String>,
    /// Read that token from a file
    #[arg(long, value_name = "FILE")]
    argocd_token_file: Option<PathBuf>,
    /// The PEM certificate of that server's CA
    #[arg(long, value_name = "FILE")]
    argocd_ca: Option<PathBuf>,
}

pub struct Prepared {
    pub spec: Spec,
    pub readers: Readers,
    pub client: Option<Client>,
}

impl Gate {
    /// Runs `work`. A signal ends it with 128 plus the signal's number: a pod that exits 0 when evicted would open its gate.
    pub fn run(self, work: impl AsyncFnOnce(Prepared) -> Result<ExitCode>) -> Result<ExitCode> {
        tracing_subscriber::fmt()
            .with_writer(std::io::stderr)
            .with_target(false)
            .with_level(false)
            .with_max_level(tracing::Level::INFO)
            .init();
        let unable = |error| Diagnostic::new(format!("cannot start: {error}"));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(unable)?;
        let code = runtime.block_on(async {
            let (mut terminate, mut interrupt) =
                (signal(SignalKind::terminate()).map_err(unable)?, signal(SignalKind::interrupt()).map_err(unable)?);
            let working = async {
                match self.prepare().await? {
                    Ok(prepared) => work(prepared).await,
                    Err(misuse) => Ok(fail(&misuse, exit::USAGE)),
                }
            };
            tokio::select! {
                biased;
                _ = terminate.recv() => Ok(exit::TERMINATED.into()),
                _ = interrupt.recv() => Ok(exit::INTERRUPTED.into()),
                code = Box::pin(working) => code,
            }
        });
        // A name lookup that hangs must not delay the exit.
        runtime.shutdown_background();
        code
    }

    /// The inner error is one of usage.
    async fn prepare(&self) -> Result<Result<Prepared>> {
        let stored = std::env::var(SPEC_VARIABLE).ok().filter(|_| self.expectations.is_empty());
        let client = connect(&self.connection).await;
        let spec = match &stored {
            Some(stored) => Spec::decode(stored).map_err(Diagnostic::with_remedy)?,
            None => match self
                .spec(client.as_ref().map_or("default", Client::default_namespace), &Install::from_environment()?)
            {
                Ok(spec) => spec?,
                Err(misuse) => return Ok(Err(misuse)),
            },
        };
        let mut needs = spec.expectations.iter().flat_map(|expectation| operators::needs(expectation, &spec));
        let client = if spec.name.is_empty() && needs.all(|need| operators::is_read_through_argocd(&need, &spec)) {
            None
        } else {
            Some(client?)
        };
        let wants_resources = spec.expectations.iter().any(|expectation| !expectation.resources.is_empty());
        let argocd = spec.argocd.as_ref().map(|api| ArgoCd::new(self.access(api), wants_resources)).transpose()?;
        let readers = Readers { cluster: client.clone().map(|client| Cluster::new(client, stored.is_some())), argocd };
        Ok(Ok(Prepared { spec, readers, client }))
    }

    fn access(&self, api: &ArgoApi) -> Access {
        let given = std::env::var("ARGOCD_AUTH_TOKEN").ok().map(Token::Given);
        let token = self
            .argocd_token_file
            .clone()
            .map(Token::Stored)
            .or(given)
            .unwrap_or_else(|| Token::Stored(TOKEN_DIR.into()));
        Access {
            server: api.server.clone(),
            token,
            ca: self.argocd_ca.clone().or_else(|| Path::new(CA_DIR).exists().then(|| CA_DIR.into())),
        }
    }

    /// The outer error is one of usage.
    fn spec(&self, context_namespace: &str, install: &Install) -> Result<Result<Spec>> {
        let namespace = self.namespace.as_deref().unwrap_or(context_namespace);
        let argocd_namespace = install.argocd_namespace.as_deref().or(self.namespace.as_deref()).unwrap_or("argocd");
        let scope = Scope {
            namespace: Some(namespace).filter(|_| !self.all_namespaces),
            argocd_namespace: Some(self.namespace.as_deref().unwrap_or(argocd_namespace))
                .filter(|_| !self.all_namespaces),
            has_argocd_api: self.argocd_server.is_some(),
            ..Scope::default()
        };
        let Self { timeout, on_timeout, grace, stable_for, on_sync_window, .. } = *self;
        let options = Options { timeout, on_timeout, grace, stable_for, on_sync_window, ..Options::default() };
        let mut expectations = Vec::new();
        for text in &self.expectations {
            for declared in self.wishes(text)?.into_iter().filter(|declared| !declared.wish.is_none) {
                expectations.push(resolve(&declared, &declared.wish.over(&options), &scope)?);
            }
        }
        if expectations.is_empty() {
            return Err(Diagnostic::new("there is nothing to wait for")
                .help("name an EXPECTATION, like `deployment/web`; see --help"));
        }
        let argocd = self.argocd_server.clone().map(|server| ArgoApi { server });
        let spec = Spec {
            namespace: namespace.into(),
            expectations,
            argocd_namespace: Some(argocd_namespace.into()),
            argocd,
            ..Spec::default()
        };
        Ok(install
            .scripts()
            .and_then(|scripts| Ok(Spec { scripts, global_projects: install.global_projects()?, ..spec })))
    }

    /// The flags fill in what the argument leaves out.
    fn wishes(&self, text: &str) -> Result<Vec<Declared>> {
        let origin = Origin::new("argument", text);
        let is_a_kind = !text.contains(['/', ':', '[']) && text != "children";
        let mut all = if is_a_kind {
            vec![Declared { wish: Wish { kind: Some(text.into()), ..Wish::default() }, origin }]
        } else {
            parse_wishes(&origin)?
        };
        for Declared { wish, .. } in &mut all {
            wish.selector = wish.selector.take().or_else(|| Some(Short(Labels(self.selector.clone()?))));
            wish.children = wish.children.take().or(Wish::children(None).children.filter(|_| self.children));
            wish.until = wish.until.take().or_else(|| (!self.until.is_empty()).then(|| Many(self.until.clone())));
            wish.min_count = wish.min_count.or(self.min_count.map(Whole));
        }
        Ok(all)
    }
}
