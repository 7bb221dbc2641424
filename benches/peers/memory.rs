//! A gate's peak memory beside big objects, against the limit of its pod.

use std::time::Instant;

use serde_json::{Value, json};

use crate::measure::{Cost, Measured, cost, row};
use crate::support::{Test, api, documents, output, wavegate, write_files};
use crate::wait::{in_parallel, set_ready};

const COUNT: usize = 1000;
const RESOURCES: usize = 150;
const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

pub fn all() {
    a_wave_of_big_apps();
    beside_big_objects();
}

fn report(work: &str, cost: Cost) {
    row(work, cost, "", "under 128 MiB", cost.mebibytes < 128.0);
}

/// Server-side apply would store a list of the fields beside them.
fn create(kind: &str, t: &Test, object: &Value) {
    let (status, body) = api::call(
        "POST",
        &api::path(kind, &t.ns, ""),
        "application/json",
        object,
    );
    assert_eq!(status, 201, "{body}");
}

fn beside_big_objects() {
    let t = Test::new("bench-big");
    t.apply("{apiVersion: example.com/v1, kind: Widget, metadata: {name: main}}");
    set_ready(&t, "main", "True");
    let lines: Vec<_> = (0..1000).map(|line| format!("{line:0497}")).collect();
    in_parallel(COUNT, |index| {
        let metadata = json!({"name": format!("w{index}")});
        let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata, "spec": {"lines": lines}});
        create("Widget", &t, &widget);
    });
    report(
        "A gate beside 1,000 unrelated objects of 500 KB",
        cost(&format!(
            "wavegate wait widget.example.com/main --children -n {}",
            t.ns
        )),
    );
}

fn healthy_status(spec: &Value) -> Value {
    let resources = |state: &Value| -> Value {
        let one = |index| {
            let mut resource = json!({"group": "apps", "version": "v1", "kind": "Deployment", "namespace": "shop", "name": format!("service-{index}")});
            crate::support::manifests::merge(&mut resource, state);
            resource
        };
        (0..RESOURCES).map(one).collect()
    };
    let now = jiff::Timestamp::now()
        .strftime("%Y-%m-%dT%H:%M:%SZ")
        .to_string();
    let applied = json!({"status": "Synced", "hookPhase": "Running", "syncPhase": "Sync", "message": "deployment.apps/service configured"});
    json!({
        "health": {"status": "Healthy"},
        "reconciledAt": now,
        "sync": {"status": "Synced", "revision": COMMIT, "comparedTo": {"source": spec["source"], "destination": spec["destination"]}},
        "resources": resources(&json!({"status": "Synced", "health": {"status": "Healthy"}})),
        "operationState": {
            "phase": "Succeeded", "startedAt": now, "finishedAt": now, "operation": {"sync": {"revision": COMMIT}},
            "syncResult": {"revision": COMMIT, "source": spec["source"], "resources": resources(&applied)},
        },
    })
}

/// The apps are in a namespace that Argo CD does not watch.
fn a_wave_of_big_apps() {
    let (t, source) = (Test::new("bench-wave"), tempfile::tempdir().unwrap());
    let app = |index| {
        let mut app = t.application("any", "{source: {plugin: null}}");
        app["metadata"] = json!({"name": format!("app-{index}"), "namespace": t.ns});
        format!("---\n{app}\n")
    };
    let after = crate::support::manifests::after();
    let apps = format!("{}---\n{after}", (0..COUNT).map(app).collect::<String>());
    write_files(
        source.path(),
        &[
            ("apps.yaml", apps.as_str()),
            (".wavegate.yaml", "auto: true"),
        ],
    );
    let rendered = documents(&output(
        wavegate()
            .arg("render")
            .arg(source.path())
            .args(["--namespace", &t.ns]),
    ));
    let of_kind = |kind: &str| -> Vec<_> {
        rendered
            .iter()
            .filter(|object| object["kind"] == kind)
            .collect()
    };
    let apps = of_kind("Application");
    assert_eq!(apps.len(), COUNT);
    in_parallel(COUNT, |index| {
        let mut app = apps[index].clone();
        app["status"] = healthy_status(&app["spec"]);
        create("Application", &t, &app);
    });
    let variable = &of_kind("Job")[0]["spec"]["template"]["spec"]["containers"][0]["env"][0];
    let spec = variable["value"].as_str().unwrap();
    assert_eq!(spec.matches("\"app-").count(), COUNT);
    let started = Instant::now();
    report(
        "A gate for a wave of 1,000 apps of 150 resources",
        Measured::start_with("wavegate wait", &[("WAVEGATE_SPEC", spec)]).finish(started, 0),
    );
}
