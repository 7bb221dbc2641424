//! The cautious rule for kinds without a check: one positive signal, and none against.
//!
//! <https://github.com/kubernetes/community/blob/master/contributors/devel/sig-architecture/api-conventions.md#typical-status-properties>

use serde_json::Value;

use super::conditions::{Condition, condition, conditions};
use super::{Basis, Health, Status};
use crate::spec::kinds;
use crate::spec::kinds::GroupKind;
use crate::util::json;

/// Conditions that prove readiness when True, and speak against it otherwise.
const PROVING: &[&str] = &[
    "Ready",
    "Available",
    "Healthy",
    "Succeeded",
    "Established",
    "Complete",
    "Completed",
    "Programmed",
];
/// Conditions that must be True, but prove nothing alone.
const NECESSARY: &[&str] = &[
    "Synced",
    "Reconciled",
    "Installed",
    "Accepted",
    "Initialized",
    "Deployed",
    "ResolvedRefs",
];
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
    "installed",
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
const FAILURE_PARTS: &[&str] = &[
    "fail",
    "error",
    "degraded",
    "invalid",
    "unhealthy",
    "unrecoverable",
];
/// A phrase that starts with one of these tells of work still to do.
const BUSY_WORDS: &[&str] = &[
    "not",
    "waiting",
    "pending",
    "creating",
    "updating",
    "upgrading",
    "provisioning",
];
/// A longer phrase can hold a word of failure and mean anything.
const LONGEST_STATE: usize = 3;
const BUSY_CONDITIONS: &[&str] = &[
    "Reconciling",
    "NotReady",
    "Pending",
    "Creating",
    "Updating",
    "Upgrading",
    "Issuing",
    "Paused",
    "Suspended",
];

enum Signal {
    For(String),
    Against(String),
    Failure(String),
}

pub fn judge(object: &Value) -> Health {
    let GroupKind { group, kind } = GroupKind::of(object);
    if kinds::is_builtin_group(group) {
        return Health::new(Status::Healthy, format!("a {kind} only has to exist"))
            .resting_on(Basis::Inert);
    }
    let present = conditions(object).filter_map(|written| condition(object, written.kind));
    let signals = present
        .filter_map(|condition| condition_signal(&condition))
        .chain(field_signals(object));
    let rank = |signal: &Signal| match signal {
        Signal::Failure(_) => 0,
        Signal::Against(_) => 1,
        Signal::For(_) => 2,
    };
    match signals.min_by_key(rank) {
        Some(Signal::Failure(message)) => {
            Health::new(Status::Degraded, message).resting_on(Basis::Generic)
        }
        Some(Signal::Against(message)) => {
            Health::new(Status::Progressing, message).resting_on(Basis::Generic)
        }
        Some(Signal::For(message)) => {
            Health::new(Status::Healthy, message).resting_on(Basis::Generic)
        }
        None => Health::new(Status::Progressing, "its status gives no sign of readiness")
            .resting_on(Basis::Silent),
    }
}

/// The words of `CamelCase`, `SNAKE_CASE` or a phrase, in lower case.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in text.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphanumeric() {
            character
        } else {
            ' '
        });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// `NotDegraded`, `NoSyncErrors` and `ErrorFree` deny their word of failure. `FailedNoRetry` does not.
fn is_denied(words: &[String], at: usize) -> bool {
    words[..at]
        .last()
        .is_some_and(|before| ["no", "not", "non", "without"].contains(&before.as_str()))
        || (words[0] == "no" && words[at].ends_with('s'))
        || words.get(at + 1).is_some_and(|after| after == "free")
}

fn tells_of_failure(words: &[String]) -> bool {
    let is_bad =
        |word: &String| word == "stalled" || FAILURE_PARTS.iter().any(|part| word.contains(part));
    !words.concat().contains("failover")
        && words
            .iter()
            .enumerate()
            .any(|(at, word)| is_bad(word) && !is_denied(words, at))
}

/// What a field such as `phase` says. A sentence that is none of these leaves it to the conditions beside it.
fn state_signal(state: &str) -> Option<fn(String) -> Signal> {
    let (words, is_phrase) = (words(state), state.contains(' '));
    let telling = &words[..if is_phrase && words.len() > LONGEST_STATE {
        1
    } else {
        words.len()
    }];
    if GOOD_WORDS
        .iter()
        .any(|good| good.eq_ignore_ascii_case(state))
    {
        Some(Signal::For)
    } else if tells_of_failure(telling) {
        Some(Signal::Failure)
    } else {
        (!is_phrase || BUSY_WORDS.contains(&words.first()?.as_str())).then_some(Signal::Against)
    }
}

fn condition_signal(condition: &Condition<'_>) -> Option<Signal> {
    let is_among = |kinds: &[&str]| {
        kinds
            .iter()
            .any(|kind| kind.eq_ignore_ascii_case(condition.kind))
    };
    let has_settled = ["Available", "Succeeded", "Complete"]
        .iter()
        .any(|end| condition.reason.ends_with(end));
    let text = condition.to_string();
    match condition.is_true() {
        true if is_among(PROVING) => Some(Signal::For(text)),
        true if tells_of_failure(&words(condition.kind)) => Some(Signal::Failure(text)),
        true if is_among(BUSY_CONDITIONS) || (condition.kind == "Progressing" && !has_settled) => {
            Some(Signal::Against(text))
        }
        false if is_among(PROVING) || is_among(NECESSARY) => Some(Signal::Against(text)),
        _ => None,
    }
}

fn field_signals(object: &Value) -> impl Iterator<Item = Signal> {
    let status = &object["status"];
    let phases = ["phase", "state", "status", "health"]
        .into_iter()
        .filter_map(move |field| {
            let word = status[field].as_str().filter(|word| !word.is_empty())?;
            let text = match json::text(status, &["message"]) {
                "" => format!("{field} is {word}"),
                message => format!("{field} is {word}: {message}"),
            };
            Some(state_signal(word)?(text))
        });
    let flags = ["ready", "healthy", "applied"]
        .into_iter()
        .filter_map(move |field| {
            let flag = status[field].as_bool()?;
            Some((if flag { Signal::For } else { Signal::Against })(format!(
                "{field} is {flag}"
            )))
        });
    let counts = [
        ("readyReplicas", "replicas"),
        ("readyInstances", "instances"),
        ("readyPods", "pods"),
        ("currentPods", "pods"),
    ];
    let counts = counts.into_iter().filter_map(move |(ready, all)| {
        let all = json::number(status, &[all])
            .max(json::number(object, &["spec", all]))
            .filter(|all| *all > 0)?;
        let count = json::number(status, &[ready])?;
        Some((if count >= all {
            Signal::For
        } else {
            Signal::Against
        })(format!("{ready} is {count} of {all}")))
    });
    phases.chain(flags).chain(counts)
}
