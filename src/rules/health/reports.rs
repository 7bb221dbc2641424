//! Statuses within a status, written by each gateway, router or pod that has taken the object up.
//!
//! <https://gateway-api.sigs.k8s.io/geps/gep-1364/>
//! <https://github.com/open-policy-agent/gatekeeper/tree/master/apis/status/v1beta1>

use std::collections::HashSet;

use serde_json::Value;

use crate::util::json::{self, items, text};

pub struct Report<'a> {
    /// Such as `parent edge`.
    pub place: String,
    pub body: &'a Value,
    /// It is about the whole object, not about one part.
    pub is_verdict: bool,
}

/// The list, what an entry is called, the path to its name, and whether it is a verdict.
const LISTS: [(&str, &str, &[&str], bool); 5] = [
    ("parents", "parent", &["parentRef", "name"], true),
    ("ancestors", "ancestor", &["ancestorRef", "name"], true),
    ("byPod", "pod", &["id"], true),
    ("ingress", "router", &["routerName"], true),
    ("listeners", "listener", &["name"], false),
];

/// Namespace, name, section and port.
type Parent<'a> = (&'a str, &'a str, &'a str, Option<i64>);

/// The ways in which a report may name it. Not every controller repeats the section and the port.
fn spellings(parent: Parent<'_>) -> [Parent<'_>; 3] {
    let (namespace, name, section, _) = parent;
    [
        parent,
        (namespace, name, section, None),
        (namespace, name, "", None),
    ]
}

fn parent<'a>(reference: &'a Value, object: &'a Value) -> Parent<'a> {
    (
        reference["namespace"]
            .as_str()
            .unwrap_or(json::namespace(object)),
        text(reference, &["name"]),
        text(reference, &["sectionName"]),
        json::number(reference, &["port"]),
    )
}

fn named_parents(object: &Value) -> impl Iterator<Item = Parent<'_>> {
    items(object, &["spec", "parentRefs"])
        .iter()
        .map(|reference| parent(reference, object))
}

/// Cluster API keeps the conditions of its next version beside the old ones, and only those tell of a rollout.
pub fn newer_api(object: &Value) -> Option<Report<'_>> {
    Some(Report {
        place: "v1beta2".into(),
        body: object["status"].get("v1beta2")?,
        is_verdict: false,
    })
}

/// Without those of parents that the spec no longer names, which nobody may ever update.
pub fn of(object: &Value) -> Vec<Report<'_>> {
    let named: HashSet<_> = named_parents(object).flat_map(spellings).collect();
    // A policy does not name its ancestors, but a controller writes all that still apply at once.
    let is_current = |entry: &Value| {
        let stated = items(entry, &["conditions"])
            .iter()
            .map(|one| json::number(one, &["observedGeneration"]));
        stated.max().flatten() >= json::number(object, &["metadata", "generation"])
    };
    let current_controllers: HashSet<_> = items(object, &["status", "ancestors"])
        .iter()
        .filter(|entry| is_current(entry))
        .filter_map(|entry| entry["controllerName"].as_str())
        .collect();
    let is_left_over = |entry: &Value| match entry.get("parentRef") {
        Some(reference) => !named.is_empty() && !named.contains(&parent(reference, object)),
        None => {
            !is_current(entry) && current_controllers.contains(text(entry, &["controllerName"]))
        }
    };
    let mut reports = Vec::from_iter(newer_api(object));
    for (list, noun, name, is_verdict) in LISTS {
        for body in items(object, &["status", list]) {
            // Other kinds have lists of the same names.
            let is_report = json::at(body, name).is_string() || body["conditions"].is_array();
            if is_report && !is_left_over(body) {
                reports.push(Report {
                    place: format!("{noun} {}", text(body, name)).trim_end().into(),
                    body,
                    is_verdict,
                });
            }
        }
    }
    reports
}

/// The names of a route's parents that have yet to report.
pub fn awaited(object: &Value) -> impl Iterator<Item = &str> {
    let entries = object["status"]["parents"].as_array();
    let reported: HashSet<_> = entries
        .into_iter()
        .flatten()
        .map(|entry| parent(&entry["parentRef"], object))
        .collect();
    named_parents(object)
        .filter(move |parent| {
            entries.is_some() && !spellings(*parent).iter().any(|one| reported.contains(one))
        })
        .map(|(_, name, ..)| name)
}
