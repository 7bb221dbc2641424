//! Warnings about objects that a gate will never find as they were rendered.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::wanted::{Wanted, without};
use super::{Object, Plan, Warning};
use crate::render::config::Pointer;
use crate::spec::FINGERPRINT;
use crate::util::json::{items, text};

const MOST_LISTED: usize = 5;

/// Each object once.
fn wanted(plan: &Plan) -> impl Iterator<Item = (&Object, &Wanted)> {
    let all = plan.gates.iter().flat_map(|gate| &gate.wanted);
    let by_index: BTreeMap<_, _> = all.map(|wanted| (wanted.object, wanted)).collect();
    by_index
        .into_iter()
        .map(|(index, wanted)| (&plan.objects[index], wanted))
}

fn warning(code: &'static str, object: &Object, message: String) -> Warning {
    Warning {
        code,
        message,
        location: Some(object.document.location(&["kind"]).to_string()),
    }
}

fn counted(object: &Object, wanted: &Wanted) -> Value {
    let value = object.document.value().unwrap_or_default();
    without(&value, &wanted.left_out)
}

/// `second` is another render of the same source.
pub fn between_renders(first: &Plan, second: &Plan) -> Vec<Warning> {
    let identity = |object: &Object| (object.namespace.clone(), object.subject());
    let again: HashMap<_, _> = wanted(second)
        .map(|(object, wanted)| (identity(object), (object, wanted)))
        .collect();
    let mut warnings = Vec::new();
    for (object, wanted) in wanted(first) {
        let Some((other, other_wanted)) = again.get(&identity(object)) else {
            continue;
        };
        if wanted.stamp == other_wanted.stamp {
            continue;
        }
        let (one, other) = (counted(object, wanted), counted(other, other_wanted));
        let mut pointers = Vec::new();
        differences(&one, &other, &Pointer::default(), &mut pointers);
        let effect = match object.document.annotation(FINGERPRINT) {
            Some(_) => "its fingerprint keeps the app OutOfSync even if the app ignores them",
            None => "its gate cannot tell whether it was applied",
        };
        let message = format!(
            "Fields of {} differ from one render to the next, so {effect}. Add them to `stamp`: [{}]",
            object.subject(),
            pointers.join(", ")
        );
        warnings.push(warning("random-output", object, message));
    }
    warnings
}

fn differences(one: &Value, other: &Value, at: &Pointer, found: &mut Vec<String>) {
    match (one, other) {
        _ if found.len() == MOST_LISTED => {}
        (Value::Object(ones), Value::Object(others)) if ones.keys().eq(others.keys()) => {
            for (key, value) in ones.iter().filter(|(key, _)| *key != FINGERPRINT) {
                differences(value, &others[key], &at.join(key), found);
            }
        }
        (Value::Array(ones), Value::Array(others)) if ones.len() == others.len() => {
            for (index, (one, other)) in ones.iter().zip(others).enumerate() {
                differences(one, other, &at.join(&index.to_string()), found);
            }
        }
        _ if one != other => found.push(at.to_string()),
        _ => {}
    }
}

/// Under `RespectIgnoreDifferences`, Argo CD applies the live value of an ignored field, and not the rendered one.
pub fn kept_by_argocd(plan: &Plan, application: &Value) -> Vec<Warning> {
    let options = items(application, &["spec", "syncPolicy", "syncOptions"]);
    if !options.contains(&"RespectIgnoreDifferences=true".into()) {
        return Vec::new();
    }
    let mut warnings = Vec::new();
    for (object, wanted) in wanted(plan) {
        let value = counted(object, wanted);
        let ignored = items(application, &["spec", "ignoreDifferences"])
            .iter()
            .filter(|rule| is_for(rule, object))
            .flat_map(|rule| items(rule, &["jsonPointers"]))
            .filter_map(Value::as_str)
            .filter(|pointer| value.pointer(pointer).is_some_and(|field| !field.is_null()));
        let ignored: Vec<_> = ignored.collect();
        if !ignored.is_empty() {
            let message = format!(
                "Argo CD keeps the live values of some fields of {}, so its gate may wait in vain for the rendered ones. Add them to `stamp`: [{}]",
                object.subject(),
                ignored.join(", ")
            );
            warnings.push(warning("ignored-field", object, message));
        }
    }
    warnings
}

fn is_for(rule: &Value, object: &Object) -> bool {
    let is_like = |field, actual| crate::util::glob::matches(text(rule, &[field]), actual);
    let is_unset_or = |field, actual| ["", actual].contains(&text(rule, &[field]));
    is_like("group", object.group_kind().group)
        && is_like("kind", object.group_kind().kind)
        && is_unset_or("name", object.document.name.as_str())
        && is_unset_or("namespace", object.namespace.as_str())
}
