//! Statuses that real controllers write, judged by `wavegate wait` on a real API server.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::support::{ROOT, Test, api, assert_has, state_dir, until, wavegate, yaml};

/// Longer than any settling time.
const SHUT_FOR: &str = "--timeout=15s";
const TIMED_OUT: i32 = 4;
const COUNTED: &str = "
name: a count of zero is left out
objects:
  - {apiVersion: counted.example.test/v1, kind: Farm, name: a, status: {phase: Running, replicas: 3},
     statusFields: {readyReplicas: {type: integer}}}
wait: {kind: Farm, group: counted.example.test, name: a}
says: readyReplicas is 0 of 3
then: {a: {status: {readyReplicas: 3}}}";
const UNCOUNTED: &str = "
name: a kind has no such count
objects:
  - {apiVersion: counted.example.test/v1, kind: Barn, name: a, status: {phase: Pending, replicas: 3}}
wait: {kind: Barn, group: counted.example.test, name: a}
says: Pending
then: {a: {status: {phase: Running}}}";

fn text<'a>(value: &'a Value, field: &str) -> &'a str {
    value[field].as_str().unwrap()
}

fn plural(object: &Value) -> String {
    let kind = text(object, "kind").to_lowercase();
    match kind.strip_suffix("cy") {
        Some(stem) => format!("{stem}cies"),
        None if kind.ends_with('s') => format!("{kind}es"),
        None => format!("{kind}s"),
    }
}

fn is_custom(object: &Value) -> bool {
    !["EndpointSlice", "ValidatingWebhookConfiguration"].contains(&text(object, "kind"))
}

fn define(object: &Value) {
    let (group, version) = text(object, "apiVersion").split_once('/').unwrap();
    let open = |fields: &Value| json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": fields});
    let schema = match object.get("statusFields") {
        Some(fields) => open(&json!({"status": open(fields)})),
        None => open(&json!({})),
    };
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {
            "name": format!("{}.{group}", plural(object)),
            "annotations": {"api-approved.kubernetes.io": "unapproved, for a test"},
        },
        "spec": {
            "group": group, "scope": if object["cluster"] == true { "Cluster" } else { "Namespaced" },
            "names": {"kind": object["kind"], "plural": plural(object)},
            "versions": [{"name": version, "served": true, "storage": true, "subresources": {"status": {}}, "schema": {"openAPIV3Schema": schema}}],
        },
    });
    api::apply("", &definition);
}

/// Returns its path.
fn create(t: &Test, object: &Value, earlier: &HashMap<&str, String>) -> String {
    let scope = if object["cluster"] == true {
        String::new()
    } else {
        format!("/namespaces/{}", t.ns)
    };
    let collection = format!(
        "/apis/{}{scope}/{}",
        text(object, "apiVersion"),
        plural(object)
    );
    let path = format!("{collection}/{}", text(object, "name"));
    let mut body = object.clone();
    let directions = [
        "name",
        "labels",
        "cluster",
        "generation",
        "owner",
        "status",
        "statusFields",
    ];
    body.as_object_mut()
        .unwrap()
        .retain(|field, _| !directions.contains(&field.as_str()));
    body["metadata"] = json!({"name": object["name"], "labels": object["labels"]});
    if let Some(owner) = object["owner"].as_str() {
        let owner = api::get(&earlier[owner]);
        let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
        body["metadata"]["ownerReferences"] = json!([{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid}]);
    }
    // A cluster-scoped object can be left from an earlier run.
    api::call("DELETE", &path, "", &Value::Null);
    let (status, reply) = until(&path, || {
        Some(api::call("POST", &collection, "application/json", &body))
            .filter(|(status, _)| *status != 404)
    });
    assert_eq!(status, 201, "{reply}");
    for edit in 1..object["generation"].as_u64().unwrap_or(1) {
        api::patch(&path, &json!({"spec": {"edit": edit}}));
    }
    if let Some(status) = object.get("status") {
        api::patch(&format!("{path}/status"), &json!({"status": status}));
    }
    path
}

fn play(index: usize, case: &Value) {
    let t = Test::new(&format!("verdict{index}"));
    let case = yaml(&case.to_string().replace("NAMESPACE", &t.ns));
    let mut paths = HashMap::new();
    for object in case["objects"].as_array().unwrap() {
        paths.insert(text(object, "name"), create(&t, object, &paths));
    }
    let wait = |timeout: &str| {
        let ended = wavegate()
            .env("WAVEGATE_HEALTH_DIR", state_dir().join("wavegate/health"))
            .args(["wait", "-n", &t.ns, timeout, &case["wait"].to_string()])
            .output()
            .unwrap();
        (
            ended.status.code(),
            String::from_utf8(ended.stderr).unwrap(),
        )
    };
    let (code, log) = wait(SHUT_FOR);
    assert_eq!(code, Some(TIMED_OUT), "{}: {log}", case["name"]);
    assert_has(log.lines().last().unwrap(), &[text(&case, "says")]);
    for (name, patch) in case["then"].as_object().unwrap() {
        let subresource = if patch["status"].is_null() {
            ""
        } else {
            "/status"
        };
        api::patch(&format!("{}{subresource}", paths[name.as_str()]), patch);
    }
    let (code, log) = wait("--timeout=1m");
    assert_eq!(code, Some(0), "{}: {log}", case["name"]);
}

#[test]
fn each_status_holds_a_gate_with_its_reason_until_it_is_put_right() {
    assert!(state_dir().join("wavegate/health").is_dir());
    let file = std::fs::read_to_string(format!("{ROOT}/tests/fixtures/verdicts.yaml")).unwrap();
    let mut cases = yaml(&file).as_array().unwrap().clone();
    cases.extend([COUNTED, UNCOUNTED].map(yaml));
    let objects = cases
        .iter()
        .flat_map(|case| case["objects"].as_array().unwrap());
    objects.filter(|object| is_custom(object)).for_each(define);
    std::thread::scope(|scope| {
        for (index, case) in cases.iter().enumerate() {
            scope.spawn(move || play(index, case));
        }
    });
}
