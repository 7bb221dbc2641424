//! The entries of `status.conditions`.

use std::collections::HashSet;
use std::fmt;

use serde_json::Value;

use crate::util::json;

#[derive(Debug, Clone, Copy)]
pub struct Condition<'a> {
    pub kind: &'a str,
    pub status: &'a str,
    pub reason: &'a str,
    pub message: &'a str,
    /// Cluster API and Knative say how much a condition that is not True matters.
    pub severity: &'a str,
    pub observed_generation: Option<i64>,
}

impl<'a> Condition<'a> {
    fn read(entry: &'a Value) -> Self {
        Self {
            kind: json::text(entry, &["type"]),
            status: match entry["status"].as_bool() {
                Some(true) => "True",
                Some(false) => "False",
                None => json::text(entry, &["status"]),
            },
            reason: json::text(entry, &["reason"]),
            message: json::text(entry, &["message"]),
            severity: json::text(entry, &["severity"]),
            observed_generation: json::number(entry, &["observedGeneration"]),
        }
    }

    pub fn is_true(&self) -> bool {
        self.status.eq_ignore_ascii_case("True")
    }

    /// It describes an earlier generation of `object`.
    pub fn is_stale(&self, object: &Value) -> bool {
        let generation = json::number(object, &["metadata", "generation"]);
        self.observed_generation
            .zip(generation)
            .is_some_and(|(observed, generation)| observed < generation)
    }
}

impl fmt::Display for Condition<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind)?;
        for (before, text, after) in [
            ("=", self.status, ""),
            (" (", self.reason, ")"),
            (": ", self.message, ""),
        ] {
            if !text.is_empty() {
                write!(f, "{before}{text}{after}")?;
            }
        }
        Ok(())
    }
}

pub fn conditions(object: &Value) -> impl Iterator<Item = Condition<'_>> {
    json::items(object, &["status", "conditions"])
        .iter()
        .map(Condition::read)
}

/// Some controllers append rather than replace, so the last of a type is the present one.
pub fn condition<'a>(object: &'a Value, kind: &str) -> Option<Condition<'a>> {
    conditions(object)
        .filter(|condition| condition.kind.eq_ignore_ascii_case(kind))
        .last()
}

/// The last condition of each type in a status, or in a report within one.
pub fn present(status: &Value) -> Vec<Condition<'_>> {
    let mut seen = HashSet::new();
    let mut latest: Vec<_> = json::items(status, &["conditions"])
        .iter()
        .rev()
        .map(Condition::read)
        .filter(|condition| seen.insert(condition.kind.to_lowercase()))
        .collect();
    // Some controllers log each past state as a True condition, and only the last holds.
    let is_log = latest.first().is_some_and(|last| {
        last.kind.starts_with(char::is_lowercase) && status["state"] == last.kind
    });
    if is_log {
        latest.truncate(1);
    }
    latest.reverse();
    latest
}
