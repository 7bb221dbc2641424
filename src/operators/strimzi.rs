//! Strimzi: a Kafka's brokers belong to its node pools, and are tied to it only by a label.

use super::{Scene, owned};
use crate::gate::{Expectation, Need, Spec, Verdict};
use crate::health::condition;
use crate::world::Seen;

pub const GROUP: &str = "kafka.strimzi.io";
const POD_SET: (&str, &str) = ("core.strimzi.io", "StrimziPodSet");

pub fn needs(expectation: &Expectation, _: &Spec) -> Vec<Need> {
    let namespace = expectation.within.as_deref();
    let workloads = [owned::DEPLOYMENT, ("apps", "StatefulSet"), owned::POD].map(|kind| Need::of(kind, namespace));
    // Old releases have no pod sets. Where they are served, the gate waits to see them.
    let pod_sets = Need { may_be_unserved: true, ..Need::of(POD_SET, namespace) };
    workloads
        .into_iter()
        .chain([pod_sets])
        .chain(owned::pod_reasons(namespace))
        .chain(owned::asked_for(expectation))
        .collect()
}

pub fn judge(parent: &Seen, scene: &Scene<'_>) -> Verdict {
    if let Some(unsettled) = scene.unsettled(parent) {
        return unsettled;
    }
    let is_pool = &*parent.kind == "KafkaNodePool";
    let is_labelled = |set: &&Seen| {
        &*parent.kind == "Kafka"
            && set.label("strimzi.io/cluster") == Some(parent.name())
            && set.label("strimzi.io/kind").is_none_or(|kind| kind == "Kafka")
    };
    let is_its_own = |set: &&Seen| (set.owners.contains(&parent.uid) || is_labelled(set)) && scene.counts(set);
    let pod_sets: Vec<_> = scene.view.all(POD_SET, parent.namespace()).filter(is_its_own).collect();
    let owned = owned::children(parent, scene);
    let count = owned.count + pod_sets.iter().filter(|set| !set.owners.contains(&parent.uid)).count();
    // A node pool has no readiness of its own.
    let own =
        scene.overruled(parent).unwrap_or_else(|| if is_pool { Verdict::pass() } else { readiness(parent, scene) });
    own.and(pod_sets.into_iter().map(|set| scene.health(set)).collect()).and(owned.verdict).and(scene.enough_children(
        parent,
        count,
        scene.min_children().unwrap_or(is_pool.into()),
    ))
}

fn readiness(parent: &Seen, scene: &Scene<'_>) -> Verdict {
    let raised = |kind| condition(parent.body(), kind).filter(crate::health::Condition::is_true);
    match (raised("NotReady"), raised("ReconciliationPaused"), raised("Ready")) {
        // A timeout is retried every two minutes, and is usual while images are pulled.
        (Some(not_ready), ..) if not_ready.reason == "Creating" || not_ready.reason.contains("Timeout") => {
            scene.waiting(parent, format!("has {not_ready}"))
        }
        (Some(not_ready), ..) => scene.failing(parent, format!("has {not_ready}")),
        (None, Some(_), _) => scene.waiting(parent, "has its reconciliation paused"),
        (None, None, Some(_)) => Verdict::pass(),
        (None, None, None) => scene.waiting(parent, "is not Ready yet"),
    }
}
