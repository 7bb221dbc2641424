//! Placeholder Deployments, and opening a gate by hand.

use serde_json::Value;

use crate::support::manifests::{READY, after, config_map, widget};
use crate::support::{App, Test, api, assert_has, name, until, yaml};

const OURS: &str = "wait-for: children, placeholder: true, grace: 3s";

fn synced(t: &Test) -> App<'_> {
    let app = t.app_of(&[&widget(1, 0, OURS), &after()]);
    app.sync();
    t.widget_part("{phase: Ready}");
    t.status("Widget", "main", READY);
    app.assert_succeeds();
    app.await_state("Synced", "Healthy");
    t.await_none(&["Job"]);
    app
}

fn fetch(t: &Test, route: &str) -> (u16, String) {
    let address = t.gate_pod("ReplicaSet")["status"]["podIP"].clone();
    api::request(
        "GET",
        &format!("http://{}:8080{route}", address.as_str().unwrap()),
        &[],
        &Value::Null,
    )
}

#[test]
fn the_apps_health_follows_the_child_and_it_stays_synced() {
    let t = Test::new("follows");
    let app = synced(&t);
    let pod = t.gate_pod("ReplicaSet");
    for (phase, health) in [
        ("Restarting", "Progressing"),
        ("Failed", "Degraded"),
        ("Restarting", "Progressing"),
        ("Ready", "Healthy"),
    ] {
        t.status("Widget", "part", &format!("{{phase: {phase}}}"));
        app.await_that(health, |app| {
            assert_eq!(app["status"]["sync"]["status"], "Synced");
            app["status"]["health"]["status"] == health
        });
        assert_eq!(
            fetch(&t, "/readyz").0,
            if health == "Healthy" { 200 } else { 503 }
        );
    }
    t.push(&[
        ("app.yaml", &[widget(1, 0, OURS), after()].join("\n---\n")),
        ("README.md", "A new commit."),
    ]);
    app.refresh();
    let status = &app.get()["status"]["sync"];
    assert_eq!(
        (&status["status"], &status["revision"]),
        (&"Synced".into(), &t.head().into())
    );
    app.sync();
    app.assert_succeeds();
    assert_eq!(
        t.gate_pod("ReplicaSet")["metadata"]["uid"],
        pod["metadata"]["uid"]
    );
}

#[test]
fn a_selective_sync_that_includes_it_is_held() {
    let t = Test::new("selective");
    let app = synced(&t);
    t.delete("ConfigMap", "after");
    t.push(&[("app.yaml", &[widget(2, 0, OURS), after()].join("---\n"))]);
    let placeholder = name(&t.ours("Deployment")[0]).to_owned();
    let resources = format!(
        "[{{group: example.com, kind: Widget, name: main}}, {{group: apps, kind: Deployment, name: {placeholder}}}, {{kind: ConfigMap, name: after}}]"
    );
    app.sync_with(&format!("sync: {{resources: {resources}}}"));
    t.assert_held("not yet generation 2");
    assert!(t.ours("Job").is_empty());
    t.status("Widget", "main", "{observedGeneration: 2}");
    app.assert_succeeds();
}

#[test]
fn a_failed_child_fails_the_sync_and_the_next_one_waits_afresh() {
    let t = Test::new("ph-failure");
    let app = t.app_of(&[&widget(1, 0, OURS), &after()]);
    app.sync();
    t.widget_part("{phase: Failed, message: out of disk}");
    t.status("Widget", "main", READY);
    assert_has(&app.assert_fails(), &["failed after", "out of disk"]);
    t.status("Widget", "part", "{phase: Retrying}");
    app.sync();
    until("a new gate to wait", || {
        (t.await_event("phase is Retrying")["involvedObject"]["kind"] == "Job").then_some(())
    });
    t.status("Widget", "part", "{phase: Ready}");
    app.assert_succeeds();
}

#[test]
fn an_old_failed_job_does_not_speak_for_a_child_that_has_recovered() {
    let t = Test::new("ph-recovered");
    let app = t.app_of(&[&widget(1, 0, OURS)]);
    app.sync();
    t.widget_part("{phase: Failed}");
    t.status("Widget", "main", READY);
    app.assert_fails();
    for (phase, health) in [("Ready", "Healthy"), ("Restarting", "Progressing")] {
        t.status("Widget", "part", &format!("{{phase: {phase}}}"));
        app.await_state("Synced", health);
    }
    assert!(yaml(&fetch(&t, "/status").1)["failure"].is_null());
}

#[test]
fn a_retry_after_a_timeout_gets_a_fresh_wait() {
    let t = Test::new("ph-timeout");
    let app = t.app_of(&[
        &config_map("before", -1, ""),
        &widget(1, 0, "wait-for: children, placeholder: true, timeout: 30s"),
        &after(),
    ]);
    app.sync_with("retry: {limit: 1, backoff: {duration: 1s}}");
    t.status("Widget", "main", "{observedGeneration: 1, phase: First}");
    app.await_that("a retry", |app| {
        app["status"]["operationState"]["retryCount"] == 1
    });
    t.status("Widget", "main", "{phase: Second}");
    until("the retry's gate to wait", || {
        (t.await_event("phase is Second")["involvedObject"]["kind"] == "Job").then_some(())
    });
    assert!(!t.has("ConfigMap", "after"));
    t.status("Widget", "main", READY);
    app.assert_succeeds();
}

#[test]
fn removing_the_option_prunes_it() {
    let t = Test::new("ph-prune");
    let app = synced(&t);
    assert_has(
        &fetch(&t, "/status").1,
        &["children of Widget.example.com", "Widget/main"],
    );
    t.push(&[(
        "app.yaml",
        &[widget(1, 0, "wait-for: children"), after()].join("---\n"),
    )]);
    app.sync();
    app.assert_succeeds();
    t.assert_nothing_left();
}

#[test]
fn opening_by_hand_releases_the_placeholder_until_its_template_changes() {
    let t = Test::new("open");
    let app = t.app_of(&[&widget(1, 0, OURS), &after()]);
    app.sync();
    t.status("Widget", "main", "{observedGeneration: 1, phase: Stuck}");
    t.assert_held("phase is Stuck");
    // A restart writes the Deployment's spec, and must not part it from its Job.
    let restart =
        "{spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}}";
    t.patch("Deployment", name(&t.ours("Deployment")[0]), restart);
    until("its new pod", || {
        t.gate_pod("ReplicaSet")["metadata"]["annotations"]
            .to_string()
            .contains("restartedAt")
            .then_some(())
    });
    t.patch(
        "Job",
        name(&t.ours("Job")[0]),
        "{metadata: {annotations: {wavegate.io/open: incident 42}}}",
    );
    app.assert_succeeds();
    assert_eq!(
        t.await_event("opened by hand: incident 42")["type"],
        "Warning"
    );

    let first = t.gate_pod("ReplicaSet");
    t.delete("Pod", name(&first));
    until("its replacement to be ready", || {
        fetch(&t, "/readyz").0.eq(&200).then_some(())
    });
    app.await_state("Synced", "Healthy");

    t.delete("ConfigMap", "after");
    t.push(&[("app.yaml", &[widget(2, 0, OURS), after()].join("---\n"))]);
    app.sync();
    until("the new placeholder to wait", || {
        let (status, reason) = fetch(&t, "/readyz");
        (status == 503 && reason.contains("not yet generation 2")).then_some(())
    });
    t.assert_held("not yet generation 2");
}

#[test]
fn a_renamed_one_stands_down_until_a_revert_makes_it_current_again() {
    let t = Test::new("ph-renamed");
    let app = synced(&t);
    let old = name(&t.ours("Deployment")[0]).to_owned();
    let sync_unpruned = |ours| {
        t.push(&[("app.yaml", &[widget(1, 0, ours), after()].join("\n---\n"))]);
        app.refresh();
        app.sync_with("sync: {prune: false}");
        app.assert_succeeds();
        app.await_state("OutOfSync", "Healthy");
    };
    sync_unpruned("wait-for: '[children, serviceaccount/default]', placeholder: true, grace: 3s");
    let event = t.await_event("has replaced this placeholder");
    assert_eq!(event["involvedObject"]["name"], old);
    assert_eq!(t.ours("Deployment").len(), 2);
    sync_unpruned(OURS);
    t.await_event(&format!("Deployment/{old} has replaced"));
    t.status("Widget", "part", "{phase: Failed}");
    app.await_state("OutOfSync", "Degraded");
}
