//! The cautious rule for kinds without a check: one positive signal, and none against.

use serde_json::Value;

use super::conditions::{Condition, condition, conditions};
use super::{Basis, Health, Status};
use crate::{json, kinds};

/// Conditions that prove readiness when True, and speak against it otherwise.
const PROVING: &[&str] =
    &["Ready", "Available", "Healthy", "Succeeded", "Established", "Complete", "Completed", "Programmed"];
/// Conditions that must be True, but prove nothing alone.
const NECESSARY: &[&str] =
    &["Synced", "Reconciled", "Installed", "Accepted", "Initialized", "Deployed", "ResolvedRefs"];
const GOOD_WORDS: &[&str] = &[
    "active",
    "available",
    "bound",
    "complete",
    "completed",
    "deployed",
    "established",
    "green",
    "healthy",
    "ok",
    "online",
    "provisioned",
    "ready",
    "running",
    "succeeded",
    "success",
    "successful",
    "valid",
];
const FAILURE_PARTS: &[&str] = &["fail", "error", "degraded", "stalled", "invalid", "unhealthy", "unrecoverable"];
const BUSY_CONDITIONS: &[&str] =
    &["Reconciling", "NotReady", "Pending", "Creating", "Updating", "Upgrading", "Issuing", "Paused", "Suspended"];

enum Signal {
    For(String),
    Against(String),
    Failure(String),
}

pub fn judge(object: &Value) -> Health {
    let (group, kind) = json::group_and_kind(object);
    if kinds::is_builtin_group(group) {
        return Health::new(Status::Healthy, format!("a {kind} only has to exist")).resting_on(Basis::Inert);
    }
    let present = conditions(object).filter_map(|written| condition(object, written.kind));
    let signals = present.filter_map(|condition| condition_signal(&condition)).chain(field_signals(&object["status"]));
    let rank = |signal: &Signal| match signal {
        Signal::Failure(_) => 0,
        Signal::Against(_) => 1,
        Signal::For(_) => 2,
    };
    match signals.min_by_key(rank) {
        Some(Signal::Failure(message)) => Health::new(Status::Degraded, message).resting_on(Basis::Generic),
        Some(Signal::Against(message)) => Health::new(Status::Progressing, message).resting_on(Basis::Generic),
        Some(Signal::For(message)) => Health::new(Status::Healthy, message).resting_on(Basis::Generic),
        None => Health::new(Status::Progressing, "its status gives no sign of readiness").resting_on(Basis::Silent),
    }
}

fn tells_of_failure(text: &str) -> bool {
    let text = text.to_lowercase();
    !text.starts_with("no") && !text.contains("failover") && FAILURE_PARTS.iter().any(|part| text.contains(part))
}

fn condition_signal(condition: &Condition<'_>) -> Option<Signal> {
    let is_among = |kinds: &[&str]| kinds.iter().any(|kind| kind.eq_ignore_ascii_case(condition.kind));
    let has_settled = ["Available", "Succeeded", "Complete"].iter().any(|end| condition.reason.ends_with(end));
    let text = condition.to_string();
    match condition.is_true() {
        true if is_among(PROVING) => Some(Signal::For(text)),
        true if tells_of_failure(condition.kind) => Some(Signal::Failure(text)),
        true if is_among(BUSY_CONDITIONS) || (condition.kind == "Progressing" && !has_settled) => {
            Some(Signal::Against(text))
        }
        false if is_among(PROVING) || is_among(NECESSARY) => Some(Signal::Against(text)),
        _ => None,
    }
}

fn field_signals(status: &Value) -> impl Iterator<Item = Signal> {
    let words = ["phase", "state", "status", "health"].into_iter().filter_map(move |field| {
        let word = status[field].as_str().filter(|word| !word.is_empty())?;
        let text = match json::text(status, &["message"]) {
            "" => format!("{field} is {word}"),
            message => format!("{field} is {word}: {message}"),
        };
        if GOOD_WORDS.iter().any(|good| good.eq_ignore_ascii_case(word)) {
            Some(Signal::For(text))
        } else if word.contains(' ') {
            // A sentence can say anything; the conditions beside it decide.
            None
        } else if tells_of_failure(word) {
            Some(Signal::Failure(text))
        } else {
            Some(Signal::Against(text))
        }
    });
    let flags = ["ready", "healthy", "applied"].into_iter().filter_map(move |field| {
        let flag = status[field].as_bool()?;
        Some((if flag { Signal::For } else { Signal::Against })(format!("{field} is {flag}")))
    });
    let counts = [
        ("readyReplicas", "replicas"),
        ("readyInstances", "instances"),
        ("readyPods", "pods"),
        ("currentPods", "pods"),
    ];
    let counts = counts.into_iter().filter_map(move |(ready, all)| {
        let (count, all) = (json::number(status, &[ready])?, json::number(status, &[all]).filter(|all| *all > 0)?);
        Some((if count >= all { Signal::For } else { Signal::Against })(format!("{ready} is {count} of {all}")))
    });
    words.chain(flags).chain(counts)
}
