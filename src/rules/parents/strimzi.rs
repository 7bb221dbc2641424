//! Strimzi: a Kafka's brokers belong to its node pools, and are tied to it only by a label.

use super::{RuleContext, owned};
use crate::rules::health::condition;
use crate::rules::store::CachedObject;
use crate::rules::{Verdict, WatchSpec};
use crate::spec::{Expectation, Spec};

pub const GROUP: &str = "kafka.strimzi.io";
const POD_SET: (&str, &str) = ("core.strimzi.io", "StrimziPodSet");

pub fn watches(expectation: &Expectation, _: &Spec) -> Vec<WatchSpec> {
    let namespace = expectation.within.as_deref();
    let workloads = [owned::DEPLOYMENT, ("apps", "StatefulSet"), owned::POD].map(|kind| WatchSpec::of(kind, namespace));
    // Old releases have no pod sets. Where they are served, the gate waits to see them.
    let pod_sets = WatchSpec { may_be_unserved: true, ..WatchSpec::of(POD_SET, namespace) };
    workloads
        .into_iter()
        .chain([pod_sets])
        .chain(owned::pod_reasons(namespace))
        .chain(owned::asked_for(expectation))
        .collect()
}

pub fn judge(parent: &CachedObject, context: &RuleContext<'_>) -> Verdict {
    if let Some(unsettled) = context.unsettled(parent) {
        return unsettled;
    }
    let is_pool = &*parent.kind == "KafkaNodePool";
    let is_labelled = |set: &&CachedObject| {
        &*parent.kind == "Kafka"
            && set.label("strimzi.io/cluster") == Some(parent.name())
            && set.label("strimzi.io/kind").is_none_or(|kind| kind == "Kafka")
    };
    let is_its_own =
        |set: &&CachedObject| (set.owners.contains(&parent.uid) || is_labelled(set)) && context.counts(set);
    let pod_sets: Vec<_> = context.view.all(POD_SET, parent.namespace()).filter(is_its_own).collect();
    let owned = owned::children(parent, context);
    let count = owned.count + pod_sets.iter().filter(|set| !set.owners.contains(&parent.uid)).count();
    // A node pool has no readiness of its own.
    let own =
        context.overruled(parent).unwrap_or_else(|| if is_pool { Verdict::pass() } else { readiness(parent, context) });
    own.and(pod_sets.into_iter().map(|set| context.health(set)).collect())
        .and(owned.verdict)
        .and(context.enough_children(parent, count, context.min_children().unwrap_or(is_pool.into())))
}

fn readiness(parent: &CachedObject, context: &RuleContext<'_>) -> Verdict {
    let raised = |kind| condition(parent.body(), kind).filter(crate::rules::health::Condition::is_true);
    match (raised("NotReady"), raised("ReconciliationPaused"), raised("Ready")) {
        // A timeout is retried every two minutes, and is usual while images are pulled.
        (Some(not_ready), ..) if not_ready.reason == "Creating" || not_ready.reason.contains("Timeout") => {
            context.waiting(parent, format!("has {not_ready}"))
        }
        (Some(not_ready), ..) => context.failing(parent, format!("has {not_ready}")),
        (None, Some(_), _) => context.waiting(parent, "has its reconciliation paused"),
        (None, None, Some(_)) => Verdict::pass(),
        (None, None, None) => context.waiting(parent, "is not Ready yet"),
    }
}
