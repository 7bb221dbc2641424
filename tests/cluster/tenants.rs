//! Apps whose project allows one namespace and no cluster-scoped kinds.

use serde_json::json;

use crate::support::manifests::{AUTOMATED, CHILDREN, READY, after, balancer, config_map, widget};
use crate::support::{App, Test, api, assert_has, state_dir};

/// The one name on the harness's certificate. The static binary has to resolve it with no C library beside it.
const NAME: &str =
    "pod: {spec: {hostAliases: [{ip: 10.244.0.1, hostnames: [kubernetes.default.svc]}]}}";

fn tenant(name: &str) -> Test {
    let t = Test::new(name);
    t.apply(
        "{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: $NS, namespace: argocd}, spec: {
          sourceRepos: ['*'], destinations: [{server: '*', namespace: $NS}],
          roles: [{name: reader, policies: ['p, proj:$NS:reader, applications, get, $NS/*, allow', 'p, proj:$NS:reader, applications, sync, $NS/*-manual, allow']}]}}",
    );
    t
}

fn project_token(t: &Test) -> String {
    crate::support::until("a token", || {
        api::argocd(
            "POST",
            &t.fill("projects/$NS/roles/reader/token"),
            &json!({}),
        )
        .1["token"]
            .as_str()
            .map(Into::into)
    })
}

/// An app that reads its requirement through Argo CD's API, over TLS.
fn reading_app<'a>(t: &'a Test, token: &str, requirement: &str, child: &str) -> App<'a> {
    let ca = std::fs::read_to_string(state_dir().join("ca.crt")).unwrap();
    t.apply(
        &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "ca"}, "data": {"ca.crt": ca}})
            .to_string(),
    );
    t.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "reader"}, "stringData": {"token": format!("{token}\n")}}).to_string());
    let settings = format!(
        "defaults: {{grace: 5s}}\nrequires: [{requirement}]\nargocd: {{server: 'https://kubernetes.default.svc:8443', tokenSecret: reader, caConfigMap: ca}}\n{NAME}"
    );
    t.push(&[
        ("app.yaml", &after()),
        (".wavegate.yaml", &settings),
        ("child/a.yaml", child),
        ("manual/a.yaml", &config_map("manual", 0, "")),
        ("locked/a.yaml", &config_map("locked", 0, "")),
    ]);
    t.app("", "project: $NS")
}

fn child(t: &Test) -> App<'_> {
    t.app(
        "child",
        &format!("{{project: $NS, source: {{path: child, plugin: null}}, {AUTOMATED}}}"),
    )
}

#[test]
fn a_wait_in_the_tenants_own_namespace_syncs() {
    let t = tenant("tenant");
    t.push(&[("app.yaml", &[widget(1, 0, CHILDREN), after()].join("---\n"))]);
    let app = t.app("", "project: $NS");
    app.sync();
    t.status("Widget", "main", "{observedGeneration: 1}");
    t.assert_held("has no children yet");
    t.status("Widget", "main", READY);
    app.assert_succeeds();
}

#[test]
fn a_tenant_waits_through_argo_cds_api() {
    let t = tenant("api");
    let token = project_token(&t);
    let app = reading_app(&t, &token, "application/$NS-child", &balancer("web"));
    app.sync();
    t.assert_held("does not exist yet");
    child(&t);
    t.assert_held("is Progressing");
    let pod = t.gate_pod("Job");
    let log = api::call(
        "GET",
        &format!(
            "{}/log",
            api::path("Pod", &t.ns, crate::support::name(&pod))
        ),
        "",
        &json!(null),
    )
    .1;
    t.balance("web");
    app.assert_succeeds();
    assert!(log.contains("waiting for") && !format!("{log}{pod}{:?}", t.events()).contains(&token));
}

#[test]
fn a_projects_token_cannot_read_another_projects_app() {
    let t = tenant("other-project");
    let app = reading_app(&t, &project_token(&t), "application/$NS-child", "");
    let child = t.app("child", "source: {path: child, plugin: null}");
    child.await_state("Synced", "Healthy");
    app.sync();
    t.assert_held("or the token may not read it");
    child.patch(&json!({"spec": {"project": t.ns}}));
    app.assert_succeeds();
}

#[test]
fn without_the_api_a_tenant_fails_at_once() {
    let t = tenant("no-api");
    t.push(&[
        ("app.yaml", &after()),
        (".wavegate.yaml", "requires: [application/$NS-child]"),
    ]);
    let app = t.app("", "project: $NS");
    app.sync();
    assert_has(
        &app.assert_fails(),
        &["namespace argocd is not permitted in project"],
    );
    assert!(!t.has("ConfigMap", "after"));
}

#[test]
fn a_bad_token_fails_the_gate_and_is_not_shown() {
    let t = tenant("bad-token");
    let app = reading_app(&t, "not-a-real-token", "application/$NS-child", "");
    app.sync();
    let said = app.assert_fails();
    assert_has(&said, &["401 Unauthorized", "valid token"]);
    assert!(!said.contains("not-a-real-token") && !t.has("ConfigMap", "after"));
}

#[test]
fn only_the_named_resources_count() {
    let t = tenant("resources");
    let requirement = "{kind: Application, name: $NS-child, resources: [':Service:web']}";
    let app = reading_app(
        &t,
        &project_token(&t),
        requirement,
        &[balancer("web"), balancer("never")].join("---\n"),
    );
    child(&t);
    app.sync();
    t.assert_held("Service/web of Application/argocd/$NS-child is Progressing");
    t.balance("web");
    app.assert_succeeds();
}

#[test]
fn a_child_that_lags_is_refreshed() {
    let t = tenant("refresh");
    let token = project_token(&t);
    reading_app(
        &t,
        &token,
        "application/$NS-child",
        &config_map("inner", 0, ""),
    );
    child(&t).await_state("Synced", "Healthy");
    let app = reading_app(
        &t,
        &token,
        "application/$NS-child",
        &config_map("inner", 1, ""),
    );
    app.sync();
    t.assert_held("its status is");
    app.assert_succeeds();
    assert_eq!(
        t.get("ConfigMap", "inner")["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"],
        "1"
    );
}

#[test]
fn start_sync_works_through_argo_cds_api_where_the_token_may() {
    let t = tenant("api-start");
    let token = project_token(&t);
    let requirement = "{kind: Application, name: $NS-manual, startSync: true}, {kind: Application, name: $NS-locked, startSync: true}";
    let app = reading_app(&t, &token, requirement, "");
    let by_hand = |name: &str| {
        t.app(
            name,
            &format!("{{project: $NS, source: {{path: {name}, plugin: null}}}}"),
        )
    };
    let (manual, locked) = (by_hand("manual"), by_hand("locked"));
    app.sync();
    t.assert_held("$NS-locked: it cannot be changed");
    manual.assert_succeeds();
    locked.sync();
    app.assert_succeeds();
}
