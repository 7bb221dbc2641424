//! Questions to an Application's status.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::rules::health::{Condition, conditions};
use crate::spec::{GoDuration, NAME_PREFIX, Source};
use crate::util::json::{self, items, text, without_empties, without_nulls};

const NAMED_RESOURCES: usize = 3;
/// Argo CD compares an app once more within this time after its sync.
const AFTER_A_SYNC: GoDuration = GoDuration::seconds(20);

pub struct App<'a>(pub &'a Value);

impl<'a> App<'a> {
    pub fn health(&self) -> &'a str {
        self.0["status"]["health"]["status"].as_str().unwrap_or("Unknown")
    }

    pub fn sync(&self) -> &'a str {
        self.0["status"]["sync"]["status"].as_str().unwrap_or("Unknown")
    }

    pub fn operation(&self) -> &'a Value {
        &self.0["status"]["operationState"]
    }

    pub fn reconciled_at(&self) -> Option<Timestamp> {
        json::time(self.0, &["status", "reconciledAt"])
    }

    fn is_dry_run(&self) -> bool {
        self.operation()["operation"]["sync"]["dryRun"] == true
    }

    pub fn finished_at(&self) -> Option<Timestamp> {
        json::time(self.operation(), &["finishedAt"]).filter(|_| !self.is_dry_run())
    }

    /// Also between retries.
    pub fn is_running(&self) -> bool {
        matches!(text(self.operation(), &["phase"]), "Running" | "Terminating")
    }

    pub fn is_automated(&self) -> bool {
        let automated = &self.0["spec"]["syncPolicy"]["automated"];
        automated.is_object() && automated["enabled"] != false
    }

    pub fn is_frozen(&self) -> bool {
        json::annotation(self.0, "argocd.argoproj.io/skip-reconcile") == Some("true")
    }

    pub fn awaits_refresh(&self) -> bool {
        json::annotation(self.0, "argocd.argoproj.io/refresh").is_some()
    }

    pub fn errors(&self) -> impl Iterator<Item = Condition<'a>> {
        conditions(self.0).filter(|condition| condition.kind.ends_with("Error"))
    }

    fn sources(&self) -> Vec<Value> {
        let hydrator = &self.0["spec"]["sourceHydrator"];
        if hydrator.is_object() && items(self.0, &["spec", "sources"]).is_empty() {
            let sync = &hydrator["syncSource"];
            let repository = sync.get("repoURL").unwrap_or(&hydrator["drySource"]["repoURL"]);
            return vec![without_empties(
                &json!({"repoURL": repository, "path": sync["path"], "targetRevision": sync["targetBranch"]}),
            )];
        }
        sources(&self.0["spec"])
    }

    /// `metadata.generation` is useless here, as status writes raise it too.
    pub fn is_compared_with_spec(&self) -> bool {
        let (spec, compared) = (&self.0["spec"], &self.0["status"]["sync"]["comparedTo"]);
        let (wanted, found) = (without_empties(&spec["destination"]), without_empties(&compared["destination"]));
        // Older releases record the server that they inferred from a name.
        let is_same_place = ["name", "namespace"].iter().all(|field| wanted[field] == found[field])
            && (wanted["server"] == found["server"] || wanted["server"].is_null());
        compared.is_object()
            && is_same_place
            && self.sources() == sources(compared)
            && without_empties(&spec["ignoreDifferences"]) == without_empties(&compared["ignoreDifferences"])
    }

    /// The revision that it compared, if it tracks the same branch as `ours` and is at another commit.
    pub fn other_revision_of(&self, ours: &Source) -> Option<&'a str> {
        let tracks_ours = |source: &Value| {
            source["chart"].is_null()
                && repository(text(source, &["repoURL"])) == repository(&ours.repository)
                && is_same_branch(text(source, &["targetRevision"]), &ours.branch)
        };
        let revisions = revisions(&self.0["status"]["sync"]);
        let tracking = self.sources().into_iter().enumerate().filter(|(_, source)| tracks_ours(source));
        tracking
            .map(|(index, _)| revisions.get(index).copied().unwrap_or_default())
            .find(|revision| *revision != ours.revision)
    }

    /// What its last operation said, if that failed and no other is queued.
    pub fn failure(&self) -> Option<String> {
        let has_failed = matches!(text(self.operation(), &["phase"]), "Failed" | "Error");
        if !has_failed || self.is_dry_run() || !self.0["operation"].is_null() {
            return None;
        }
        let message = text(self.operation(), &["message"]);
        let details = self.failed_tasks().filter(|task| !message.contains(text(task, &["message"])));
        Some(format!("{message}{}", named(details, |task| text(task, &["message"]).to_owned())))
    }

    fn failed_tasks(&self) -> impl Iterator<Item = &'a Value> {
        let has_failed =
            |task: &&Value| matches!(text(task, &["hookPhase"]), "Failed" | "Error") || task["status"] == "SyncFailed";
        items(self.operation(), &["syncResult", "resources"]).iter().filter(has_failed)
    }

    pub fn has_failed_gate(&self) -> bool {
        self.failed_tasks().any(|task| task["kind"] == "Job" && text(task, &["name"]).starts_with(NAME_PREFIX))
    }

    /// Argo CD does not sync the same revision and source again by itself.
    pub fn failed_on_what_it_wants(&self) -> bool {
        let attempts = [&self.operation()["syncResult"], &self.operation()["operation"]["sync"]];
        let tried_revisions = attempts.iter().map(|attempt| revisions(attempt)).find(|tried| !tried.is_empty());
        let tried_sources = attempts.iter().map(|attempt| sources(attempt)).find(|tried| !tried.is_empty());
        !self.awaits_refresh()
            && tried_revisions.is_none_or(|tried| tried == revisions(&self.0["status"]["sync"]))
            && tried_sources.is_none_or(|tried| tried == self.sources())
    }

    /// Argo CD 3 calls a CRD Degraded until it is established, and does not look again when it is.
    pub fn may_have_caught_a_new_crd(&self) -> bool {
        let resources = items(self.0, &["status", "resources"]);
        let is_crd = |resource: &Value| resource["kind"] == "CustomResourceDefinition";
        let has_other_cause =
            resources.iter().any(|resource| !is_crd(resource) && resource["health"]["status"] == "Degraded");
        let degraded = json::time(self.0, &["status", "health", "lastTransitionTime"]);
        let is_from_the_sync = self
            .finished_at()
            .is_some_and(|finished| self.reconciled_at().max(degraded) <= Some(AFTER_A_SYNC.after(finished)));
        resources.iter().any(is_crd) && !has_other_cause && is_from_the_sync
    }

    pub fn unhealthy_resources(&self) -> String {
        let resources = items(self.0, &["status", "resources"]).iter();
        let unhealthy = resources.filter(|resource| !matches!(text(resource, &["health", "status"]), "" | "Healthy"));
        let cause = Some(text(self.0, &["status", "health", "message"])).filter(|cause| !cause.is_empty());
        cause.map(|cause| format!(": {cause}")).unwrap_or_default()
            + &named(unhealthy, |resource| {
                format!("{} {}", text(resource, &["health", "status"]), text(resource, &["health", "message"]))
            })
    }

    pub fn unsynced_resources(&self) -> String {
        let unsynced =
            items(self.0, &["status", "resources"]).iter().filter(|resource| resource["status"] == "OutOfSync");
        named(unsynced, |resource| {
            if resource["requiresPruning"] == true { "needs pruning" } else { "differs" }.to_owned()
        })
    }
}

fn named<'a>(resources: impl Iterator<Item = &'a Value>, state: impl Fn(&Value) -> String) -> String {
    let entry =
        |resource| ["; ", text(resource, &["kind"]), "/", text(resource, &["name"]), ": ", &state(resource)].concat();
    resources.take(NAMED_RESOURCES).map(entry).collect()
}

/// `sources` wins over `source`.
fn sources(holder: &Value) -> Vec<Value> {
    let written = match items(holder, &["sources"]) {
        [] => std::slice::from_ref(&holder["source"]),
        several => several,
    };
    written.iter().map(comparable).filter(|source| !source.is_null()).collect()
}

/// In Helm values, `false` and `""` mean something. Only nulls are lost, to the patch that writes the status.
fn comparable(source: &Value) -> Value {
    let (mut comparable, values) = (without_empties(source), without_nulls(&source["helm"]["valuesObject"]));
    if values.as_object().is_some_and(|values| !values.is_empty()) {
        json::map_mut(&mut comparable, &["helm"]).insert("valuesObject".into(), values);
    }
    comparable
}

fn revisions(holder: &Value) -> Vec<&str> {
    match items(holder, &["revisions"]) {
        [] => holder["revision"].as_str().into_iter().filter(|revision| !revision.is_empty()).collect(),
        several => several.iter().map(|revision| revision.as_str().unwrap_or_default()).collect(),
    }
}

/// The host and path, whatever the scheme and user.
fn repository(url: &str) -> String {
    let url = url.trim().to_lowercase();
    let address = url.split_once("://").map_or_else(|| url.replacen(':', "/", 1), |(_, address)| address.to_owned());
    let address = address.split_once('@').map_or(address.as_str(), |(_, address)| address).trim_end_matches('/');
    address.strip_suffix(".git").unwrap_or(address).to_owned()
}

/// `HEAD` is taken for the usual default branches: a needless wait is better than an early start.
fn is_same_branch(a: &str, b: &str) -> bool {
    let [a, b] = [a, b]
        .map(|name| name.strip_prefix("refs/heads/").unwrap_or(name))
        .map(|name| if name.is_empty() { "HEAD" } else { name });
    a == b || matches!((a, b), ("HEAD", "main" | "master") | ("main" | "master", "HEAD"))
}
