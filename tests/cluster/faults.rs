//! No fault opens a gate, and each ends in the right result once it is over.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::manifests::{CHILDREN, READY, after, config_map, crd, widget};
use crate::support::{App, Test, api, name, output, until};

/// An app whose gate waits for the Widget's phase.
pub fn waiting(t: &Test) -> App<'_> {
    waiting_with(t, CHILDREN)
}

pub fn waiting_with<'a>(t: &'a Test, ours: &str) -> App<'a> {
    let app = t.app_of(&[&widget(1, 0, ours), &after()]);
    app.sync();
    t.status("Widget", "main", "{observedGeneration: 1, phase: Creating}");
    t.assert_held("phase is Creating");
    app
}

pub fn assert_recovers(t: &Test, app: &App<'_>) {
    t.status("Widget", "main", "{phase: Recovering}");
    t.assert_held("phase is Recovering");
    t.status("Widget", "main", READY);
    app.assert_succeeds();
}

fn survives(test: &str, disrupt: impl Fn(&Test, &Value)) {
    let t = Test::new(test);
    let app = waiting(&t);
    let pod = t.gate_pod("Job");
    disrupt(&t, &pod);
    until("a replacement pod", || {
        (t.gate_pod("Job")["metadata"]["uid"] != pod["metadata"]["uid"]).then_some(())
    });
    assert_recovers(&t, &app);
}

#[test]
fn the_pod_is_evicted() {
    survives("evicted", |t, pod| {
        let eviction =
            json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name(pod)}});
        assert_eq!(
            api::call(
                "POST",
                &format!("{}/eviction", api::path("Pod", &t.ns, name(pod))),
                "application/json",
                &eviction
            )
            .0,
            201
        );
    });
}

#[test]
fn the_pod_is_deleted() {
    survives("deleted", |t, pod| t.delete("Pod", name(pod)));
}

#[test]
fn the_process_is_sent_sigterm() {
    survives("sigterm", |t, pod| {
        let container = pod["status"]["containerStatuses"][0]["containerID"]
            .as_str()
            .unwrap()
            .trim_start_matches("containerd://");
        output(Command::new("ctr").args([
            "-n", "k8s.io", "tasks", "kill", "--signal", "SIGTERM", container,
        ]));
        let code = || {
            t.get("Pod", name(pod))["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"].as_i64()
        };
        assert_eq!(until("its exit", code), 143);
    });
}

#[test]
fn the_parent_is_deleted_and_made_again() {
    let t = Test::new("recreated");
    let app = waiting(&t);
    // The old parent's healthy child stays behind, and must not speak for the new one.
    t.widget_part("{phase: Ready}");
    t.patch(
        "Widget",
        "part",
        "{metadata: {finalizers: [example.com/hold]}}",
    );
    let old = t.get("Widget", "main");
    t.delete("Widget", "main");
    t.assert_held("was not applied: it does not exist");
    t.apply(&json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "main", "annotations": old["metadata"]["annotations"]}, "spec": old["spec"]}).to_string());
    t.status("Widget", "main", "{observedGeneration: 1}");
    t.assert_held("Widget/main has no children yet");
    t.patch("Widget", "part", "{metadata: {finalizers: null}}");
    t.status("Widget", "main", READY);
    // Argo CD itself gives up on a sync whose object vanished, if it looks at that moment.
    if app.finished()["phase"] != "Succeeded" {
        assert!(
            t.ours("Job")
                .iter()
                .all(|job| job["status"]["failed"].is_null())
        );
        app.sync();
        app.assert_succeeds();
    }
    assert!(t.has("ConfigMap", "after"));
}

#[test]
fn rbac_arrives_late() {
    let t = Test::new("late-rbac");
    t.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader}}");
    t.apply(&config_map("go", 0, ""));
    t.push(&[
        ("app.yaml", &after()),
        (
            ".wavegate.yaml",
            "{serviceAccount: reader, requires: [configmap/go]}",
        ),
    ]);
    let app = t.app("", "{}");
    app.sync();
    let log = || {
        api::call(
            "GET",
            &format!("{}/log", api::path("Pod", &t.ns, name(&t.gate_pod("Job")))),
            "",
            &Value::Null,
        )
        .1
    };
    until("a denial", || {
        log().contains("Forbidden to list configmaps").then_some(())
    });
    assert!(!t.has("ConfigMap", "after"));
    t.apply("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [''], resources: [configmaps], verbs: [get, list, watch]}]}");
    t.apply(
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: reader},
          roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}, subjects: [{kind: ServiceAccount, name: reader, namespace: $NS}]}",
    );
    app.assert_succeeds();
}

#[test]
fn a_crd_appears_and_is_replaced() {
    let t = Test::new("crd");
    let group = t.fill("$NS.example.com");
    let app = t.app_of(&[
        &config_map("first", 0, &format!("wait-for: gadget.{group}/main")),
        &after(),
    ]);
    app.sync();
    t.assert_held("does not serve that kind");
    for version in ["v1", "v2"] {
        t.delete("CustomResourceDefinition", &format!("gadgets.{group}"));
        until("the CRD to go", || {
            (!t.has("CustomResourceDefinition", &format!("gadgets.{group}"))).then_some(())
        });
        t.apply(&crd(&group, "Gadget", version));
        t.apply(&format!(
            "{{apiVersion: {group}/{version}, kind: Gadget, metadata: {{name: main}}}}"
        ));
        t.status(
            &format!("{group}/{version}/Gadget"),
            "main",
            &format!("{{phase: In{version}}}"),
        );
        t.assert_held(&format!("phase is In{version}"));
    }
    t.status(&format!("{group}/v2/Gadget"), "main", READY);
    app.assert_succeeds();
}

#[test]
fn the_placeholders_pod_is_deleted() {
    let t = Test::new("ph-deleted");
    let app = waiting_with(&t, "wait-for: children, placeholder: true");
    let pod = t.gate_pod("ReplicaSet");
    t.delete("Pod", name(&pod));
    until("a replacement pod", || {
        (name(&t.gate_pod("ReplicaSet")) != name(&pod)).then_some(())
    });
    t.status("Widget", "main", "{phase: Restarted}");
    until("the replacement to wait", || {
        (t.await_event("phase is Restarted")["involvedObject"]["kind"] == "Deployment")
            .then_some(())
    });
    assert!(t.ours("Deployment")[0]["status"]["readyReplicas"].is_null());
    assert_recovers(&t, &app);
}
