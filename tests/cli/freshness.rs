//! What a render tells a gate of its objects, `stamp` and `syncOnChange`.

use serde_json::Value;

use crate::support::{CHILDREN, Repo, annotation, assert_has, object, run, tool, write_files};

const FINGERPRINT: &str = "wavegate.io/fingerprint";
const NAMED_CHILD: &str = "wavegate.io/wait-for: deployment/web";

fn widget(annotations: &[&str], spec: &str) -> String {
    object("Widget", "main", annotations).replace("---", &format!("spec: {spec}\n---"))
}

#[test]
fn a_declarer_is_read_and_not_changed() {
    let objects = Repo::of(&[widget(&[NAMED_CHILD], "{}")], "")
        .render()
        .objects();
    assert_eq!(
        objects.spec()["expectations"][0]["declarers"][0]["name"],
        "main"
    );
    assert_eq!(annotation(objects.one("Widget"), FINGERPRINT), "");
    assert_has(&objects.one("Role").to_string(), &["example.com"]);

    for manifests in [
        vec![object("ConfigMap", "main", &[NAMED_CHILD])],
        vec![widget(&["wavegate.io/requires: deployment/web"], "{}")],
        vec![
            widget(&[NAMED_CHILD], "{}"),
            object("Deployment", "web", &[]),
        ],
    ] {
        let spec = Repo::of(&manifests, "").render().objects().spec();
        assert_eq!(spec["expectations"][0]["declarers"], Value::Null);
    }
}

#[test]
fn stamp_leaves_out_the_fields_that_it_lists() {
    let marks = |stamp: &str, spec: &str| {
        let stamp = format!("wavegate.io/stamp: '{stamp}'");
        let objects = Repo::of(&[widget(&[CHILDREN, &stamp], spec)], "")
            .render()
            .objects();
        (
            annotation(objects.one("Widget"), FINGERPRINT).to_owned(),
            objects.spec(),
        )
    };
    for stamp in [
        "/spec/keys",
        "[/spec/keys/0/a~1b]",
        "[/absent, /spec/keys/*/a~1b]",
    ] {
        let first = marks(stamp, "{size: 1, keys: [{a/b: x}]}");
        assert_eq!(first, marks(stamp, "{size: 1, keys: [{a/b: z}]}"));
        assert_ne!(first.0, marks(stamp, "{size: 2, keys: [{a/b: x}]}").0);
    }
    for (stamp, says) in [
        ("spec.token", "is not a JSON pointer"),
        ("[/spec/]", "is not a JSON pointer"),
        ("/a, /b", "as a YAML list"),
    ] {
        let settings = format!(
            "defaults: {{stamp: {}}}",
            stamp.replace("/a, /b", "'/a, /b'")
        );
        Repo::of(&[], &settings)
            .render()
            .refuses(&[".wavegate.yaml:1", says]);
    }
}

#[test]
fn plan_names_the_random_fields_of_a_chart() {
    if tool("helm").is_none() {
        return;
    }
    let plan = |settings: &str| {
        let repo = Repo::new(&[
            ("Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}"),
            (
                "templates/a.yaml",
                &widget(&[CHILDREN], "{size: 1, token: a{{ randAlpha 20 }} }"),
            ),
            (".wavegate.yaml", settings),
        ]);
        run(&mut repo.command(&["plan"], &[]), "").text()
    };
    assert_has(&plan(""), &["random-output", "[/spec/token]"]);
    assert!(!plan("defaults: {stamp: [/spec/token]}").contains("random-output"));
}

#[test]
fn plan_names_the_fields_that_argo_cd_will_not_apply() {
    let plan = |settings: &str| {
        let repo = Repo::of(&[widget(&[CHILDREN], "{size: 1}")], settings);
        let dir = tempfile::tempdir().unwrap();
        let application = "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: a}, spec: {
            destination: {namespace: a}, source: {path: app, plugin: {name: wavegate}},
            syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]},
            ignoreDifferences: [{group: '*', kind: Widget, jsonPointers: [/spec/size, /spec/absent]}]}}";
        write_files(dir.path(), &[("a.yaml", application)]);
        let file = dir.path().join("a.yaml");
        run(
            &mut repo.command(&["plan", "--application", file.to_str().unwrap()], &[]),
            "",
        )
        .text()
    };
    assert_has(&plan(""), &["ignored-field", "[/spec/size]"]);
    assert!(!plan("defaults: {stamp: /spec/size}").contains("ignored-field"));
}

#[test]
fn sync_on_change_follows_the_gates_and_nothing_else() {
    let anchor = |size: u32, settings: &str| {
        let manifests = [widget(&[CHILDREN], &format!("{{size: {size}}}"))];
        let objects = Repo::of(&manifests, settings).render().objects();
        objects.all("ConfigMap").pop().cloned()
    };
    assert_eq!(anchor(1, "requires: pod/a"), None);
    let first = anchor(1, "{syncOnChange: true, requires: pod/a}").unwrap();
    assert_eq!(annotation(&first, "argocd.argoproj.io/sync-wave"), "1");
    assert_eq!(
        anchor(2, "{syncOnChange: true, requires: pod/a}"),
        Some(first.clone())
    );
    for other in [
        "requires: pod/b",
        "requires: {kind: Pod, name: a, timeout: 1m}",
        "requires: pod/a, gates: [{wave: -1, waitFor: pod/a}]",
    ] {
        let other = anchor(1, &format!("{{syncOnChange: true, {other}}}")).unwrap();
        assert_eq!(other["metadata"], first["metadata"]);
        assert_ne!(other["data"], first["data"]);
    }
}
