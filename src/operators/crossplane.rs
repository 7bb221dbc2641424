//! Crossplane: a package names its current revision, and a composite or claim lists what it is made of.

use serde_json::Value;

use super::{Scene, owned};
use crate::gate::{Expectation, Need, Spec, Verdict};
use crate::health::{Basis, condition};
use crate::json::{self, text};
use crate::world::Seen;

pub const PACKAGES: &str = "pkg.crossplane.io";

pub fn needs(expectation: &Expectation, _: &Spec) -> Vec<Need> {
    let revision = format!("{}Revision", expectation.target.kind.kind);
    let runs_a_pod = expectation.target.kind.kind != "Configuration";
    let runtime = runs_a_pod.then(|| Need::of(owned::DEPLOYMENT, expectation.within.as_deref()));
    std::iter::once(Need::of((PACKAGES, &revision), None)).chain(runtime).chain(owned::asked_for(expectation)).collect()
}

pub fn judge(package: &Seen, scene: &Scene<'_>) -> Verdict {
    if let Some(unsettled) = scene.unsettled(package) {
        return unsettled;
    }
    let own = scene.overruled(package).unwrap_or_else(|| all_true(package, ["Installed", "Healthy"], scene));
    let name = text(package.body(), &["status", "currentRevision"]);
    let Some(revision) = scene.view.get((PACKAGES, &format!("{}Revision", package.kind)), "", name) else {
        return own.and(scene.waiting(package, format!("has no current revision yet {name}")));
    };
    let children = owned::children(revision, scene);
    own.and(children.verdict).and(scene.enough_children(package, children.count, scene.min_children().unwrap_or(0)))
}

/// `False` is usual while a pod starts or references resolve, so it is never a failure.
fn all_true(seen: &Seen, kinds: [&str; 2], scene: &Scene<'_>) -> Verdict {
    let verdict = |kind| match condition(seen.body(), kind).filter(|condition| !condition.is_stale(seen.body())) {
        Some(condition) if condition.is_true() => Verdict::pass(),
        Some(condition) => scene.waiting(seen, format!("has {condition}")),
        None => scene.waiting(seen, format!("has no {kind} condition yet")),
    };
    kinds.into_iter().map(verdict).collect()
}

/// Composites and claims live in their users' groups, so they are known by their shape. Passes for anything else.
pub fn composed(parent: &Seen, scene: &Scene<'_>) -> Verdict {
    let spec = &parent.body()["spec"];
    let machinery = if spec["crossplane"].is_object() { &spec["crossplane"] } else { spec };
    let is_crossplanes = machinery["compositionRef"].is_object() || machinery["resourceRefs"].is_array();
    if !is_crossplanes {
        return Verdict::pass();
    }
    let parts = json::items(machinery, &["resourceRefs"]).iter().chain(machinery.get("resourceRef"));
    let own = if parent.health.basis == Basis::UserScript {
        Verdict::pass()
    } else {
        all_true(parent, ["Synced", "Ready"], scene)
    };
    own.and(parts.map(|reference| part(reference, parent, scene)).collect())
}

/// A part of a kind that the gate cannot see is left to the parent's Ready.
fn part(reference: &Value, parent: &Seen, scene: &Scene<'_>) -> Verdict {
    let (kind, name) = (json::group_and_kind(reference), text(reference, &["name"]));
    let Some(table) = scene.view.table(kind) else { return Verdict::pass() };
    let namespaces = [text(reference, &["namespace"]), parent.namespace()];
    match namespaces.into_iter().find_map(|namespace| table.get(namespace, name)) {
        // What it owns has been judged already.
        Some(seen) if seen.owners.contains(&parent.uid) || !scene.counts(seen) => Verdict::pass(),
        Some(seen) => scene.health(seen),
        None => Verdict::waiting(
            format!("{}/{name}", kind.1),
            format!("is part of {} and does not exist yet", scene.subject(parent)),
        ),
    }
}
