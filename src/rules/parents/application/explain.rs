//! The details that say why an Application does not pass.

use crate::rules::argocd::{Application, OperationState, SyncStatus};
use crate::rules::health::Status;

const NAMED_RESOURCES: usize = 3;

fn first_few(entries: impl Iterator<Item = String>) -> String {
    entries.take(NAMED_RESOURCES).collect()
}

/// What a failed sync said, and what its tasks add to that.
pub fn failure(sync: &OperationState) -> String {
    let details = sync
        .failed_tasks()
        .filter(|task| !sync.message.contains(&task.message));
    sync.message.clone()
        + &first_few(details.map(|task| format!("; {}/{}: {}", task.kind, task.name, task.message)))
}

pub fn unhealthy_resources(app: &Application) -> String {
    let cause = match app.status.health.message.as_str() {
        "" => String::new(),
        cause => format!(": {cause}"),
    };
    let unhealthy = app
        .status
        .resources
        .iter()
        .filter(|resource| resource.health().0 != Status::Healthy);
    cause
        + &first_few(unhealthy.map(|resource| {
            let (status, message) = resource.health();
            format!("; {}/{}: {status} {message}", resource.kind, resource.name)
        }))
}

pub fn unsynced_resources(app: &Application) -> String {
    let unsynced = app
        .status
        .resources
        .iter()
        .filter(|resource| resource.status == SyncStatus::OutOfSync);
    first_few(unsynced.map(|resource| {
        let state = if resource.requires_pruning {
            "needs pruning"
        } else {
            "differs"
        };
        format!("; {}/{}: {state}", resource.kind, resource.name)
    }))
}
