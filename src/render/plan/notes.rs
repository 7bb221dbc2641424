//! What is worth knowing of a rollout, though nothing is wrong with it. `--strict` does not count these.

use serde_json::Value;

use super::{Plan, channels};
use crate::spec::OnSuperseded;

const UNDER_PIN: &str = "Under `pin`, a rollback or selective sync of this app skips its gates and moves all waves at once. \
    To go back in order, revert the commit.";
const BEHIND_RETRIES: &str = "A fix waits until a closed gate has failed and its sync has used up its retries. \
    Set `syncPolicy.retry.refresh: true` (Argo CD 3.2), or `onSuperseded: terminate`.";

/// `application` is the app's own manifest, where it was given.
pub fn notes(plan: &Plan, application: Option<&Value>) -> Vec<&'static str> {
    let mut notes = Vec::new();
    if plan.pins() {
        notes.push(UNDER_PIN);
    }
    let policy = application.map_or(
        &Value::Null,
        |application| &application["spec"]["syncPolicy"],
    );
    let is_automated = policy["automated"].is_object() && policy["automated"]["enabled"] != false;
    let mut entries = plan.gates.iter().flat_map(|gate| &gate.entries);
    let stays =
        entries.any(|entry| entry.expectation.policy.on_superseded != OnSuperseded::Terminate);
    if is_automated && stays && policy["retry"]["refresh"] != true {
        notes.push(BEHIND_RETRIES);
    }
    if channels::unversioned(plan).next().is_some() {
        notes.push(channels::NOTE);
    }
    notes
}
