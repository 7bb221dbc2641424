//! ApplicationSets whose controller lags behind Git, or leaves apps as they are.

use serde_json::{Value, json};

use crate::support::manifests::{AUTOMATED, CHILDREN, after, balancer, config_map, in_wave, merge};
use crate::support::{Test, api, yaml};

/// Each app is named after its folder, `apps/ID`.
fn set(t: &Test, id: &str, spec: &str) -> String {
    let source = format!("{{source: {{path: 'apps/{id}', plugin: null}}, {AUTOMATED}}}");
    let app = t.application(id, &source);
    let template = json!({"metadata": {"name": app["metadata"]["name"]}, "spec": app["spec"]});
    let mut set: Value = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet",
        "metadata": {"name": t.ns, "namespace": "argocd"}, "spec": {"template": template}});
    merge(&mut set["spec"], &yaml(&t.fill(spec)));
    in_wave(set, 0, CHILDREN)
}

#[test]
fn a_new_folder_holds_the_gate_until_its_app_is_healthy() {
    let t = Test::new("set-git");
    let git = "{repoURL: '$REPO', revision: main, requeueAfterSeconds: 3600, directories: [{path: 'apps/*'}, {path: apps/skip, exclude: true}]}";
    let set = set(
        &t,
        "{{.path.basename}}",
        &format!("{{goTemplate: true, generators: [{{git: {git}}}]}}"),
    );
    let inner = config_map("inner", 0, "");
    t.push(&[
        ("app.yaml", &set),
        ("apps/a/a.yaml", &inner),
        ("apps/skip/a.yaml", &inner),
    ]);
    let root = t.app("", "{}");
    root.sync();
    root.assert_succeeds();
    t.push(&[
        ("app.yaml", &[set, after()].join("---\n")),
        ("apps/a/a.yaml", &inner),
        ("apps/b/a.yaml", &balancer("web")),
    ]);
    // A refresh of the old app would wake the set's controller, so it comes after the gate has spoken.
    root.sync();
    t.assert_held("has not generated Application $NS-b for apps/b yet");
    // The set's controller often reports a conflict as it removes this annotation, which would fail Argo CD's own check.
    root.await_task("ApplicationSet", "Succeeded");
    let refresh = json!({"metadata": {"annotations": {"argocd.argoproj.io/application-set-refresh": "true"}}});
    api::patch(&api::path("ApplicationSet", "argocd", &t.ns), &refresh);
    t.existing("a").refresh();
    t.assert_held("$NS-b is Progressing");
    t.balance("web");
    root.assert_succeeds();
}

/// The second commit changes the set, which leaves `a` with its old fingerprint, and adds `b`.
fn passes_with_an_old_fingerprint(name: &str, settings: &str, elements: &str) {
    let t = Test::new(name);
    let push = |elements: &str, rest: &str| {
        let spec = format!("{{{settings}, generators: [{{list: {{elements: {elements}}}}}]}}");
        t.push(&[
            ("app.yaml", &[&set(&t, "{{id}}", &spec), rest].join("---\n")),
            ("apps/a/a.yaml", &config_map("inner", 0, "")),
            ("apps/b/a.yaml", &balancer("web")),
        ]);
    };
    let stamp =
        |id| t.existing(id).get()["metadata"]["annotations"]["wavegate.io/fingerprint"].take();
    push("[{id: a}]", "");
    let root = t.app("", "{}");
    root.sync();
    root.assert_succeeds();
    push(elements, &after());
    root.refresh();
    t.existing("a").refresh();
    root.sync();
    t.assert_held("$NS-b is Progressing");
    t.balance("web");
    root.assert_succeeds();
    assert_ne!(stamp("a"), stamp("b"));

    // A gate tells by these entries when the set last wrote the app.
    let app = t.existing("b").get();
    let entries = app["metadata"]["managedFields"].as_array().unwrap().iter();
    let mut fields = entries.map(|entry| &entry["fieldsV1"]);
    assert!(
        fields.any(|fields| {
            let status = &fields["f:status"];
            fields["f:spec"].is_object() && status.is_object() && status["f:reconciledAt"].is_null()
        }),
        "{}",
        app["metadata"]["managedFields"]
    );
}

#[test]
fn an_app_that_its_set_left_behind_does_not_hold_the_gate() {
    let policy = "syncPolicy: {applicationsSync: create-update}";
    passes_with_an_old_fingerprint("set-left", policy, "[{id: b}]");
}

#[test]
fn a_set_that_ignores_annotations_passes() {
    let ignore = "ignoreApplicationDifferences: [{jsonPointers: [/metadata/annotations]}]";
    passes_with_an_old_fingerprint("set-ignore", ignore, "[{id: a}, {id: b}]");
}
