//! What Argo CD does with objects that have drifted, with ignored fields, and with a change of gates alone.

use serde_json::json;

use crate::support::manifests::{CHILDREN, READY, after, config_map, widget};
use crate::support::{Test, api, yaml};

#[test]
fn a_drifted_parent_keeps_its_fingerprint_and_is_not_judged_until_it_is_applied() {
    let t = Test::new("drift");
    let app = t.app_of(&[&widget(1, 0, CHILDREN), &after()]);
    let rendered = app.manifests();
    app.sync();
    t.status("Widget", "main", READY);
    app.assert_succeeds();
    t.assert_nothing_left();
    t.delete("ConfigMap", "after");
    t.patch("Widget", "main", "spec: {size: 7}");
    t.status("Widget", "main", "{observedGeneration: 2}");
    // As in a long wave, the gate runs while its parent has yet to be applied.
    let is_hook = |object: &&serde_json::Value| {
        object["metadata"]["annotations"]["argocd.argoproj.io/hook"].is_string()
    };
    for hook in rendered.iter().filter(is_hook) {
        api::apply(&t.ns, &yaml(&hook.to_string().replace("APP", &t.ns)));
    }
    t.assert_held("has drifted from what this sync applies");
    app.sync();
    t.assert_held("not yet generation 3");
    t.status("Widget", "main", "{observedGeneration: 3}");
    app.assert_succeeds();
}

#[test]
fn a_gate_opens_though_argo_cd_keeps_the_old_annotations() {
    let t = Test::new("respect");
    t.apply(&widget(1, 0, ""));
    t.status("Widget", "main", READY);
    t.push(&[("app.yaml", &[widget(2, 0, CHILDREN), after()].join("---\n"))]);
    let app = t.app(
        "",
        "{syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]},
          ignoreDifferences: [{group: example.com, kind: Widget, jsonPointers: [/metadata/annotations]}]}",
    );
    app.sync();
    t.assert_held("not yet generation 2");
    let annotations = t.get("Widget", "main")["metadata"]["annotations"].take();
    assert_eq!(annotations["wavegate.io/fingerprint"], json!(null));
    t.status("Widget", "main", "{observedGeneration: 2}");
    app.assert_succeeds();
}

#[test]
fn a_named_child_is_not_judged_while_its_declarer_is_stale() {
    let t = Test::new("declarer");
    t.apply(&[widget(1, 0, ""), config_map("child", 0, "")].join("---\n"));
    t.status("Widget", "main", READY);
    let app = t.app_of(&[&widget(2, 0, "wait-for: configmap/child"), &after()]);
    app.sync();
    t.assert_held("not yet generation 2");
    t.status("Widget", "main", "{observedGeneration: 2}");
    app.assert_succeeds();
}

#[test]
fn a_new_requirement_makes_the_app_out_of_sync_only_on_request() {
    let t = Test::new("on-change");
    let push = |settings: &str| t.push(&[("app.yaml", &after()), (".wavegate.yaml", settings)]);
    push("syncOnChange: true");
    let app = t.app("", "{}");
    app.sync();
    app.assert_succeeds();
    app.await_state("Synced", "Healthy");
    push("{syncOnChange: true, requires: configmap/other}");
    app.refresh();
    app.await_state("OutOfSync", "Healthy");
    push("{}");
    app.sync();
    app.assert_succeeds();
    app.await_state("Synced", "Healthy");
    push("requires: configmap/other");
    app.refresh();
    let app = app.await_that("the commit", |app| {
        app["status"]["sync"]["revision"] == t.head()
    });
    assert_eq!(app["status"]["sync"]["status"], "Synced");
}
