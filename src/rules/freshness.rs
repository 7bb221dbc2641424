//! Whether a status describes what this sync applied. docs/concepts.md states the model; these are its questions, in order:
//!
//! 1. Is the live object what this sync applies? `applied` answers.
//! 2. Has its controller seen that object? It says so with a generation, or else gets time to react. `unsettled` answers.
//!
//! Both are asked of a target, of its owner, and of the object that declares a wait for it.

pub mod applied;
mod comparison;
pub mod declarer;
pub mod writes;

use jiff::Timestamp;
use serde_json::Value;

pub use comparison::Comparison;

use super::Verdict;
use super::health::{self, Basis, Freshness};
use super::parents::RuleContext;
use super::store::CachedObject;
use crate::spec::GoDuration;
use crate::spec::kinds::GroupKind;
use crate::util::json;

/// How long a controller gets to react where no generation tells. The extra second is lost to truncation.
const SETTLING: GoDuration = GoDuration::seconds(10 + 1);
/// For a controller that is known to answer a change of metadata, unless it was told never to refresh.
const LONG_SETTLING: GoDuration = GoDuration::seconds(60 + 1);

pub const JUST_CHANGED: &str =
    "was just changed and reports no observedGeneration, so its controller gets 10s to react";

/// From when a status that states no generation is believed.
fn settled_at(object: &Value) -> Option<Timestamp> {
    writes::last_spec_write(object).map(|written| SETTLING.after(written))
}

/// From when a status is believed that was written before the labels or annotations. Those raise no generation.
fn metadata_settled_at(object: &Value, started: Timestamp) -> Option<Timestamp> {
    let written = writes::last_metadata_write(object, started)?;
    let is_unanswered = writes::last_status_write(object)? < written;
    // External Secrets keeps a hash of the metadata here.
    let patience = match json::text(object, &["status", "syncedResourceVersion"]) {
        "" => SETTLING,
        _ => LONG_SETTLING,
    };
    (is_unanswered && !GroupKind::of(object).is_builtin()).then(|| patience.after(written))
}

/// For a child, which no sync applies: from when a status is believed that may be older than the spec.
pub fn child_believed_from(object: &Value) -> Option<Timestamp> {
    let is_doubtful = !GroupKind::of(object).is_builtin() && writes::may_predate_spec(object);
    is_doubtful.then(|| settled_at(object)).flatten()
}

/// Whether time alone could change what `unsettled` says of a target that this sync does not apply.
pub fn is_settling(object: &Value, now: Timestamp) -> bool {
    let is_doubtful = writes::may_predate_spec(object)
        || (writes::has_inline_status(object) && health::freshness(object) == Freshness::Fresh);
    (is_doubtful && settled_at(object) > Some(now)) || metadata_settled_at(object, now) > Some(now)
}

/// Why nothing in this object's status can be believed yet, for good or ill.
pub fn unsettled(cached: &CachedObject, context: &RuleContext<'_>) -> Option<Verdict> {
    if cached.health.basis == Basis::Deleting {
        return Some(context.waiting(cached, "is being deleted"));
    }
    let object = cached.body();
    let wait_until = |settled: Option<Timestamp>, message: &str| {
        let settled = settled.filter(|settled| context.now < *settled)?;
        Some(context.waiting(cached, message).rechecked(settled))
    };
    let by_generation = match health::freshness(object) {
        stale @ Freshness::Stale { .. } => {
            Some(context.waiting(cached, format!("is stale: {stale}")))
        }
        Freshness::Fresh | Freshness::Unstated if cached.group_kind().is_builtin() => None,
        Freshness::Fresh if writes::has_inline_status(object) => wait_until(
            settled_at(object),
            "was just changed and has no status subresource, so its controller gets 10s to react",
        ),
        Freshness::Fresh => None,
        Freshness::Unstated => wait_until(settled_at(object), JUST_CHANGED),
    };
    by_generation.or_else(|| {
        wait_until(
            metadata_settled_at(object, context.started),
            "was just changed in a way that raises no generation, and its status is from before that",
        )
    })
}

/// Without a status subresource, each write of the status raises the generation, so the status can never catch up.
/// This takes those rises back, for every rule and script that compares the two.
pub fn discount_status_writes(object: &mut Value) {
    if !writes::has_inline_status(object) {
        return;
    }
    let Freshness::Stale {
        observed,
        generation,
    } = health::freshness(object)
    else {
        return;
    };
    let status = writes::last_status_write(object);
    let spec = writes::last_spec_write(object);
    if status > spec || (status == spec && observed + 1 == generation) {
        object["metadata"]["generation"] = observed.into();
    }
}

#[cfg(test)]
mod tests;
