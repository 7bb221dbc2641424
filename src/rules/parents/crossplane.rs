//! Crossplane: a package names its current revision, and a composite or claim lists what it is made of.

use serde_json::Value;

use super::{RuleContext, owned};
use crate::rules::health::{Basis, condition};
use crate::rules::store::CachedObject;
use crate::rules::{Verdict, WatchSpec};
use crate::spec::{Expectation, Spec};
use crate::util::json::{self, text};

pub const PACKAGES: &str = "pkg.crossplane.io";

pub fn watches(expectation: &Expectation, _: &Spec) -> Vec<WatchSpec> {
    let revision = format!("{}Revision", expectation.target.kind.kind);
    let runs_a_pod = expectation.target.kind.kind != "Configuration";
    let runtime = runs_a_pod.then(|| WatchSpec::of(owned::DEPLOYMENT, expectation.within.as_deref()));
    std::iter::once(WatchSpec::of((PACKAGES, &revision), None))
        .chain(runtime)
        .chain(owned::asked_for(expectation))
        .collect()
}

pub fn judge(package: &CachedObject, context: &RuleContext<'_>) -> Verdict {
    if let Some(unsettled) = context.unsettled(package) {
        return unsettled;
    }
    let own = context.overruled(package).unwrap_or_else(|| all_true(package, ["Installed", "Healthy"], context));
    let name = text(package.body(), &["status", "currentRevision"]);
    let Some(revision) = context.view.get((PACKAGES, &format!("{}Revision", package.kind)), "", name) else {
        return own.and(context.waiting(package, format!("has no current revision yet {name}")));
    };
    let children = owned::children(revision, context);
    own.and(children.verdict).and(context.enough_children(package, children.count, context.min_children().unwrap_or(0)))
}

/// `False` is usual while a pod starts or references resolve, so it is never a failure.
fn all_true(cached: &CachedObject, kinds: [&str; 2], context: &RuleContext<'_>) -> Verdict {
    let verdict = |kind| match condition(cached.body(), kind).filter(|condition| !condition.is_stale(cached.body())) {
        Some(condition) if condition.is_true() => Verdict::pass(),
        Some(condition) => context.waiting(cached, format!("has {condition}")),
        None => context.waiting(cached, format!("has no {kind} condition yet")),
    };
    kinds.into_iter().map(verdict).collect()
}

/// Composites and claims live in their users' groups, so they are known by their shape. Passes for anything else.
pub fn composed(parent: &CachedObject, context: &RuleContext<'_>) -> Verdict {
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
        all_true(parent, ["Synced", "Ready"], context)
    };
    own.and(parts.map(|reference| part(reference, parent, context)).collect())
}

/// A part of a kind that the gate cannot see is left to the parent's Ready.
fn part(reference: &Value, parent: &CachedObject, context: &RuleContext<'_>) -> Verdict {
    let (kind, name) = (json::group_and_kind(reference), text(reference, &["name"]));
    let Some(table) = context.view.table(kind) else { return Verdict::pass() };
    let namespaces = [text(reference, &["namespace"]), parent.namespace()];
    match namespaces.into_iter().find_map(|namespace| table.get(namespace, name)) {
        // What it owns has been judged already.
        Some(cached) if cached.owners.contains(&parent.uid) || !context.counts(cached) => Verdict::pass(),
        Some(cached) => context.health(cached),
        None => Verdict::waiting(
            format!("{}/{name}", kind.1),
            format!("is part of {} and does not exist yet", context.subject(parent)),
        ),
    }
}
