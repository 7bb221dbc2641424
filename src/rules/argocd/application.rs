//! An Application's spec and status, and the questions that rules ask of them.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::operation::{Operation, OperationState};
use super::source::{AppSource, Sources};
use crate::rules::health::Status;
use crate::spec::Source;
use crate::spec::kinds::GroupKind;
use crate::util::json::{without_empties, without_nulls};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Application {
    pub metadata: Metadata,
    pub spec: AppSpec,
    /// Present while a sync is queued, running or between retries.
    pub operation: Option<Operation>,
    pub status: AppStatus,
    /// Attached by the reader of Argo CD's API.
    #[serde(rename = "wavegateSyncWindows")]
    pub windows: Option<WindowsAnswer>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub deletion_timestamp: Option<Timestamp>,
    annotations: BTreeMap<String, Value>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AppSpec {
    #[serde(flatten)]
    pub target: Comparison,
    pub project: Option<String>,
    pub source_hydrator: Value,
    sync_policy: SyncPolicy,
}

/// The part of a spec that a status says it was compared with.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Comparison {
    pub destination: Destination,
    ignore_differences: Value,
    #[serde(flatten)]
    sources: Sources,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Destination {
    pub name: String,
    pub server: String,
    pub namespace: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct SyncPolicy {
    automated: Option<Automated>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct Automated {
    enabled: Option<bool>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AppStatus {
    pub health: AppHealth,
    pub sync: Sync,
    pub operation_state: OperationState,
    pub reconciled_at: Option<Timestamp>,
    pub resources: Vec<Resource>,
    pub source_hydrator: Value,
    conditions: Vec<AppCondition>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AppHealth {
    pub status: Status,
    pub message: String,
    pub last_transition_time: Option<Timestamp>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Sync {
    pub status: SyncStatus,
    compared_to: Option<Comparison>,
    #[serde(flatten)]
    compared_at: Sources,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub enum SyncStatus {
    Synced,
    OutOfSync,
    #[default]
    #[serde(other)]
    Unknown,
}

impl fmt::Display for SyncStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Resource {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub status: SyncStatus,
    /// Absent for a kind without a health check, and from Argo CD 3 on wherever its API server has not filled it in.
    pub health: Option<AppHealth>,
    pub requires_pruning: bool,
}

impl Resource {
    pub fn group_kind(&self) -> GroupKind<'_> {
        GroupKind::new(&self.group, &self.kind)
    }

    pub fn health(&self) -> (Status, &str) {
        self.health
            .as_ref()
            .map_or((Status::Healthy, ""), |health| {
                (health.status, &health.message)
            })
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct AppCondition {
    #[serde(rename = "type")]
    pub kind: String,
    message: String,
}

impl fmt::Display for AppCondition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.message.is_empty() {
            f.write_str(&self.kind)
        } else {
            write!(f, "{}: {}", self.kind, self.message)
        }
    }
}

/// What Argo CD's API says of an app's sync windows.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WindowsAnswer {
    pub assigned_windows: Vec<Value>,
    pub active_windows: Vec<Value>,
}

impl WindowsAnswer {
    /// The field of an Application in which it travels from the reader to the rule.
    pub const FIELD: &str = "wavegateSyncWindows";
}

impl Application {
    pub fn read(object: &Value) -> serde_json::Result<Self> {
        let mut application: Self = serde_json::from_value(without_nulls(object))?;
        application
            .metadata
            .annotations
            .retain(|key, _| key.starts_with("argocd.argoproj.io/"));
        Ok(application)
    }

    /// When its last sync ended, unless that was a dry run.
    pub fn finished_at(&self) -> Option<Timestamp> {
        let last = &self.status.operation_state;
        last.finished_at.filter(|_| !last.is_dry_run())
    }

    pub fn is_automated(&self) -> bool {
        self.spec
            .sync_policy
            .automated
            .as_ref()
            .is_some_and(|automated| automated.enabled != Some(false))
    }

    pub fn is_frozen(&self) -> bool {
        self.metadata
            .annotations
            .get("argocd.argoproj.io/skip-reconcile")
            .is_some_and(|value| value == "true")
    }

    pub fn awaits_refresh(&self) -> bool {
        self.metadata
            .annotations
            .contains_key("argocd.argoproj.io/refresh")
    }

    pub fn errors(&self) -> impl Iterator<Item = &AppCondition> {
        self.status
            .conditions
            .iter()
            .filter(|condition| condition.kind.ends_with("Error"))
    }

    pub fn sources(&self) -> Vec<AppSource> {
        let (written, hydrator) = (&self.spec.target.sources, &self.spec.source_hydrator);
        if !hydrator.is_object() || written.has_several() {
            return written.sources();
        }
        let sync = &hydrator["syncSource"];
        let repository = sync
            .get("repoURL")
            .unwrap_or(&hydrator["drySource"]["repoURL"]);
        vec![json!({"repoURL": repository, "path": sync["path"], "targetRevision": sync["targetBranch"]}).into()]
    }

    /// `metadata.generation` is useless here, as status writes raise it too.
    pub fn is_compared_with_spec(&self) -> bool {
        let Some(compared) = &self.status.sync.compared_to else {
            return false;
        };
        let (wanted, found) = (&self.spec.target.destination, &compared.destination);
        // Older releases record the server that they inferred from a name.
        let is_same_server = wanted.server == found.server || wanted.server.is_empty();
        is_same_server
            && (&wanted.name, &wanted.namespace) == (&found.name, &found.namespace)
            && self.sources() == compared.sources.sources()
            && without_empties(&self.spec.target.ignore_differences)
                == without_empties(&compared.ignore_differences)
    }

    /// The revision that it compared, if it tracks the same branch as `ours` and is at another commit.
    pub fn other_revision_of(&self, ours: &Source) -> Option<&str> {
        let revisions = self.status.sync.compared_at.revisions();
        let tracking = self
            .sources()
            .into_iter()
            .enumerate()
            .filter(|(_, source)| source.tracks(ours));
        tracking
            .map(|(index, _)| revisions.get(index).map_or("", String::as_str))
            .find(|revision| *revision != ours.revision)
    }

    /// Its last sync, if that failed and no other is queued.
    pub fn failed_sync(&self) -> Option<&OperationState> {
        Some(&self.status.operation_state)
            .filter(|last| last.has_failed() && self.operation.is_none())
    }

    /// Argo CD does not sync the same revision and source again by itself.
    pub fn last_tried_what_it_wants(&self) -> bool {
        let last = &self.status.operation_state;
        let (revisions, sources) = (last.revisions(), last.sources());
        !self.awaits_refresh()
            && (revisions.is_empty() || revisions == self.status.sync.compared_at.revisions())
            && (sources.is_empty() || sources == self.sources())
    }
}
