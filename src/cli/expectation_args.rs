//! A gate that is declared on the command line.

use crate::render::config::{
    Declared, Labels, Many, Options, RawExpectation, Short, parse_expectations,
};
use crate::render::plan::{Scope, resolve};
use crate::spec::{ArgoApi, GoDuration, OnSyncWindow, OnTimeout, Selector, Spec, Timeout, Until};
use crate::util::diagnostic::{Diagnostic, Result};
use crate::util::textual::{Flag, Whole};
use crate::yaml::Origin;

#[derive(clap::Args)]
pub struct ExpectationArgs {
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
    /// Also wait for the Applications and ApplicationSets among an Application's resources, to any depth
    #[arg(long)]
    recursive: bool,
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
    grace: Option<GoDuration>,
    /// How long everything must stay good
    #[arg(long, value_name = "DURATION")]
    stable_for: Option<GoDuration>,
    /// Whether a healthy app passes when only a sync window keeps it OutOfSync [default: wait]
    #[arg(long)]
    on_sync_window: Option<OnSyncWindow>,
}

impl ExpectationArgs {
    pub fn is_empty(&self) -> bool {
        self.expectations.is_empty()
    }

    pub fn spec(
        &self,
        context_namespace: &str,
        argocd_namespace: Option<&str>,
        argocd: Option<ArgoApi>,
    ) -> Result<Spec> {
        let namespace = self.namespace.as_deref().unwrap_or(context_namespace);
        let argocd_namespace = argocd_namespace
            .or(self.namespace.as_deref())
            .unwrap_or("argocd");
        let scope = Scope {
            namespace: Some(namespace).filter(|_| !self.all_namespaces),
            argocd_namespace: Some(self.namespace.as_deref().unwrap_or(argocd_namespace))
                .filter(|_| !self.all_namespaces),
            has_argocd_api: argocd.is_some(),
            ..Scope::default()
        };
        let Self {
            timeout,
            on_timeout,
            grace,
            stable_for,
            on_sync_window,
            ..
        } = *self;
        let options = Options {
            timeout,
            on_timeout,
            grace,
            stable_for,
            on_sync_window,
            recursive: self.recursive.then_some(Flag(true)),
            ..Options::default()
        };
        let mut expectations = Vec::new();
        for text in &self.expectations {
            for declared in self
                .raws(text)?
                .into_iter()
                .filter(|declared| !declared.raw.is_none)
            {
                expectations.push(resolve(&declared, &declared.raw.over(&options), &scope)?);
            }
        }
        if expectations.is_empty() {
            return Err(Diagnostic::new("there is nothing to wait for")
                .help("name an EXPECTATION, like `deployment/web`; see --help"));
        }

        Ok(Spec {
            namespace: namespace.into(),
            expectations,
            argocd_namespace: Some(argocd_namespace.into()),
            argocd,
            ..Spec::default()
        })
    }

    /// The flags fill in what the argument leaves out.
    fn raws(&self, text: &str) -> Result<Vec<Declared>> {
        let origin = Origin::new("argument", text);
        let is_a_kind = !text.contains(['/', ':', '[']) && text != "children";
        let mut all = if is_a_kind {
            vec![Declared {
                raw: RawExpectation {
                    kind: Some(text.into()),
                    ..RawExpectation::default()
                },
                origin,
            }]
        } else {
            parse_expectations(&origin)?
        };
        for Declared { raw, .. } in &mut all {
            raw.selector = raw
                .selector
                .take()
                .or_else(|| Some(Short(Labels(self.selector.clone()?))));
            raw.children = raw.children.take().or(RawExpectation::children(None)
                .children
                .filter(|_| self.children));
            raw.until = raw
                .until
                .take()
                .or_else(|| (!self.until.is_empty()).then(|| Many(self.until.clone())));
            raw.min_count = raw.min_count.or(self.min_count.map(Whole));
        }
        Ok(all)
    }
}
