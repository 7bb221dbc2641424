//! A gate at the memory limit of its pod.

use serde_json::json;

use crate::support::manifests::{after, config_map};
use crate::support::{Test, api, assert_has};

#[test]
fn a_gate_that_runs_out_of_memory_fails_the_sync_with_the_remedy() {
    let t = Test::new("memory");
    // A gate keeps the whole of each parent that it waits for.
    for index in 0..80 {
        let metadata = json!({"name": format!("w{index}"), "labels": {"size": "big"}});
        let spec = json!({"text": "x".repeat(400_000)});
        api::apply(
            &t.ns,
            &json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata, "spec": spec}),
        );
    }
    let parents =
        "wait-for: {kind: Widget, group: example.com, selector: size=big, children: true}";
    t.push(&[
        (
            "app.yaml",
            &[config_map("first", 0, parents), after()].join("---\n"),
        ),
        (".wavegate.yaml", "resources: {limits: {memory: 32Mi}}"),
    ]);
    let app = t.app("", "{}");
    app.sync();
    assert_has(
        &app.assert_fails(),
        &["running out of memory", "32 MiB", "`resources`"],
    );
    assert!(!t.has("ConfigMap", "after"));
}
