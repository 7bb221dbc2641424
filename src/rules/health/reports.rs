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

/// Namespace, name and section.
type Parent<'a> = (&'a str, &'a str, &'a str);

fn parent<'a>(reference: &'a Value, object: &'a Value) -> Parent<'a> {
    (
        reference["namespace"]
            .as_str()
            .unwrap_or(json::namespace(object)),
        text(reference, &["name"]),
        text(reference, &["sectionName"]),
    )
}

fn named_parents(object: &Value) -> impl Iterator<Item = Parent<'_>> {
    items(object, &["spec", "parentRefs"])
        .iter()
        .map(|reference| parent(reference, object))
}

/// Without those of parents that the spec no longer names, which nobody may ever update.
pub fn of(object: &Value) -> Vec<Report<'_>> {
    let named: HashSet<_> = named_parents(object)
        .flat_map(|(namespace, name, section)| [(namespace, name, section), (namespace, name, "")])
        .collect();
    let is_left_over = |entry: &Value| {
        let Some(reference) = entry.get("parentRef") else {
            return false;
        };
        !named.is_empty() && !named.contains(&parent(reference, object))
    };
    let mut reports = Vec::new();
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
        .filter(move |&(namespace, name, section)| {
            entries.is_some()
                && !reported.contains(&(namespace, name, section))
                && !reported.contains(&(namespace, name, ""))
        })
        .map(|(_, name, _)| name)
}
