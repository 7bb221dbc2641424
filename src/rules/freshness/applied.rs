//! Whether the live object is what this sync applies. Argo CD creates the gate before the custom resources of its wave.
//!
//! <https://github.com/argoproj/argo-cd/blob/v3.4.3/gitops-engine/pkg/sync/sync_tasks.go>

use jiff::Timestamp;
use serde_json::Value;

use super::comparison::{Comparison, Likeness};
use crate::rules::parents::RuleContext;
use crate::rules::store::CachedObject;
use crate::rules::{Severity, Verdict};
use crate::spec::{GoDuration, Target};
use crate::util::json;

/// How long Argo CD gets to apply an object, where nothing tells whether it has. An apply that changes nothing leaves no trace.
const PATIENCE: GoDuration = GoDuration::seconds(90);

/// Argo CD applies a wave kind by kind, and is done with these before it creates a Job.
const APPLIED_BEFORE_JOBS: &[&str] = &[
    "Namespace",
    "NetworkPolicy",
    "ResourceQuota",
    "LimitRange",
    "PodDisruptionBudget",
    "ServiceAccount",
    "Secret",
    "ConfigMap",
    "StorageClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "CustomResourceDefinition",
    "ClusterRole",
    "ClusterRoleBinding",
    "Role",
    "RoleBinding",
    "Service",
    "DaemonSet",
    "Pod",
    "ReplicationController",
    "ReplicaSet",
    "Deployment",
    "HorizontalPodAutoscaler",
    "StatefulSet",
];

pub fn unapplied(subject: String, evidence: &str) -> Verdict {
    Verdict::block(
        subject,
        Severity::Unapplied,
        format!("was not applied: {evidence}"),
    )
}

/// Argo CD records the tasks of a wave on the Application only when it has run them all.
pub fn has_applied_wave_of(gate: &str, application: &Value) -> bool {
    let tasks = ["status", "operationState", "syncResult", "resources"];
    json::items(application, &tasks)
        .iter()
        .any(|task| task["kind"] == "Job" && task["name"] == gate && task["hookPhase"] == "Running")
}

/// Of an object that the render has stamped. It holds, perhaps with a notice, if the object may be judged.
pub fn judge(cached: &CachedObject, target: &Target, context: &RuleContext<'_>) -> Verdict {
    let stamp = target.fingerprints.get(cached.name());
    let Some(stamp) = stamp.filter(|stamp| !stamp.is_empty()) else {
        return Verdict::pass();
    };
    match cached.comparison {
        Some(comparison) if comparison.likeness != Likeness::Different => {
            await_apply(cached, comparison, context)
        }
        None if cached.fingerprint.as_deref() == Some(stamp) => Verdict::pass(),
        Some(_) | None => unapplied(
            context.subject(cached),
            "the live object does not carry this sync's fingerprint",
        ),
    }
}

/// Waits for a sign that Argo CD has been at an object that differs. The difference may be one that the app keeps.
pub(super) fn await_apply(
    cached: &CachedObject,
    comparison: Comparison,
    context: &RuleContext<'_>,
) -> Verdict {
    let difference = match comparison.likeness {
        Likeness::Same => return Verdict::pass(),
        Likeness::Drifted => "has drifted from what this sync applies",
        Likeness::Alike => "does not carry this sync's fingerprint",
        Likeness::Different => "differs from what this sync applies",
    };
    let is_applied = APPLIED_BEFORE_JOBS.contains(&&*cached.kind)
        || context.sync.has_applied_wave()
        || comparison.last_apply >= Some(context.started);
    if is_applied {
        return Verdict::pass();
    }
    let end = end_of_patience(context);
    if context.now < end {
        let message = format!("{difference}, so Argo CD gets time to apply it");
        return context.waiting(cached, message).rechecked(end);
    }
    Verdict::notice(format!(
        "{} {difference}, and is judged as it is. If the app ignores a field of it, list that field in `stamp`",
        context.subject(cached)
    ))
}

/// A difference that the app keeps must not use up a short timeout.
pub(super) fn patience(context: &RuleContext<'_>) -> GoDuration {
    let timeout = context.expectation.policy.timeout.duration();
    timeout.map_or(PATIENCE, |timeout| PATIENCE.min(GoDuration(timeout.0 / 2)))
}

pub(super) fn end_of_patience(context: &RuleContext<'_>) -> Timestamp {
    patience(context).after(context.started)
}
