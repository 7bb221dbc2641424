//! Knative: only a Service's newest Revision counts. Old ones may be broken, and any may be scaled to zero.

use super::Scene;
use crate::gate::{Expectation, Need, Spec, Verdict};
use crate::health::condition;
use crate::json::text;
use crate::world::Seen;

pub const SERVICE: (&str, &str) = ("serving.knative.dev", "Service");
const REVISION: (&str, &str) = ("serving.knative.dev", "Revision");

pub fn needs(expectation: &Expectation, _: &Spec) -> Vec<Need> {
    vec![Need::of(REVISION, expectation.within.as_deref()).optional()]
}

pub fn judge(service: &Seen, scene: &Scene<'_>) -> Verdict {
    if let Some(verdict) = scene.unsettled(service).or_else(|| scene.overruled(service)) {
        return verdict;
    }
    let [created, ready] =
        ["latestCreatedRevisionName", "latestReadyRevisionName"].map(|field| text(service.body(), &["status", field]));
    let revision = scene
        .view
        .get(REVISION, service.namespace(), created)
        .and_then(|revision| revision.ailment(&scene.spec.namespace));
    let cause = revision.map(|revision| format!("; {revision}")).unwrap_or_default();
    match condition(service.body(), "Ready") {
        Some(state) if state.status == "False" => scene.failing(service, format!("has {state}{cause}")),
        Some(state) if !state.is_true() => scene.waiting(service, format!("has {state}{cause}")),
        Some(_) if created != ready => {
            scene.waiting(service, format!("has not made Revision {created} ready yet{cause}"))
        }
        Some(_) => Verdict::pass(),
        None => scene.waiting(service, "has no Ready condition yet"),
    }
}
