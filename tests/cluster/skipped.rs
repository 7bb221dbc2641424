//! Which of Argo CD's syncs run the gates, and which skip them.

use serde_json::json;

use crate::support::manifests::{CHILDREN, READY, after, widget};
use crate::support::{App, Test, api, assert_has};

/// An app that has synced once, and whose gate would now stay shut.
fn synced_and_then_unready<'a>(t: &'a Test, spec: &str) -> App<'a> {
    push(t, "");
    let app = t.app("", spec);
    if !spec.contains("automated") {
        app.sync();
    }
    t.status("Widget", "main", READY);
    app.assert_succeeds();
    t.assert_nothing_left();
    t.status("Widget", "main", "{phase: Pending}");
    app
}

fn push(t: &Test, readme: &str) {
    let manifests = [widget(1, 0, CHILDREN), after()].join("---\n");
    t.push(&[("app.yaml", &manifests), ("README.md", readme)]);
}

#[test]
fn self_heal_runs_the_gates_once_the_branch_has_moved() {
    let t = Test::new("moved");
    let app = synced_and_then_unready(&t, "syncPolicy: {automated: {selfHeal: true}}");
    push(&t, "No manifest has changed.");
    app.refresh();
    t.delete("ConfigMap", "after");
    t.assert_held("phase is Pending");
    t.status("Widget", "main", READY);
    t.await_object("ConfigMap", "after");
}

#[test]
fn a_rollback_and_an_apply_only_sync_skip_the_gate_that_holds_a_full_sync() {
    let t = Test::new("skipped");
    let app = synced_and_then_unready(&t, "{}");
    let path = |action: &str| format!("applications/{}/{action}", app.name);
    for (action, request) in [
        ("rollback", json!({"id": 0})),
        ("sync", json!({"strategy": {"apply": {}}})),
    ] {
        t.delete("ConfigMap", "after");
        let (status, reply) = api::argocd("POST", &path(action), &request);
        assert_eq!(status, 200, "{reply}");
        app.refresh();
        let result = app.assert_succeeds()["syncResult"].to_string();
        assert!(t.has("ConfigMap", "after") && !result.contains("Job"));
    }
    t.delete("ConfigMap", "after");
    app.sync();
    t.assert_held("phase is Pending");
}

#[test]
fn helm_set_is_refused_on_an_app_that_names_the_plugin() {
    let t = Test::new("helm-set");
    t.push(&[
        ("Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}"),
        ("templates/a.yaml", &after()),
    ]);
    let set = |app: &App, flag: &str| {
        app.manifests();
        api::argocd_command()
            .args(["app", "set", &app.name, flag, "a=b"])
            .output()
            .unwrap()
    };
    assert!(
        set(&t.app("native", "source: {plugin: null}"), "--helm-set")
            .status
            .success()
    );
    let plugged = t.app("", "{}");
    for flag in ["--helm-set", "--kustomize-image"] {
        assert_has(
            &String::from_utf8_lossy(&set(&plugged, flag).stderr),
            &["multiple application sources defined"],
        );
    }
}
