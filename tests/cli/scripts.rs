//! Argo CD's bundled health scripts: in a program that is laid out differently, and when there are none.

use std::os::unix::fs::FileExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::fake::Fake;
use crate::support::process::Process;
use crate::support::{
    CHILDREN, Repo, assert_has, object, run, tool, until, wavegate, write_files, yaml,
};

const WARNING: &str = "None of Argo CD's health scripts were found";

/// Marks every segment as code, so that the scripts lie in one, as they do where GNU ld links for arm64.
fn mark_as_code(program: &Path) {
    let file = std::fs::File::options()
        .read(true)
        .write(true)
        .open(program)
        .unwrap();
    let number = |at, length| {
        let mut bytes = [0; 8];
        file.read_exact_at(&mut bytes[..length], at).unwrap();
        u64::from_le_bytes(bytes)
    };
    let (table, size, count) = (number(32, 8), number(54, 2), number(56, 2));
    for flags in (0..count).map(|index| table + index * size + 4) {
        file.write_all_at(&(number(flags, 1) | 1).to_le_bytes()[..1], flags)
            .unwrap();
    }
}

#[test]
fn init_finds_the_same_scripts_where_data_shares_the_code_segment() {
    let Some(stock) = crate::health::installed() else {
        return;
    };
    let dir = tempfile::tempdir().unwrap();
    let program = dir.path().join("argocd");
    std::fs::copy(tool("argocd").unwrap(), &program).unwrap();
    mark_as_code(&program);
    run(
        wavegate()
            .arg("init")
            .arg(dir.path())
            .arg("--argocd-binary")
            .arg(program),
        "",
    )
    .text();
    let mut diff = crate::support::command("diff");
    run(
        diff.arg("-r")
            .args([&stock, &dir].map(|dir| dir.path().join("health"))),
        "",
    )
    .text();
}

fn gated(health: &[(&str, &str)]) -> Repo {
    let repo = Repo::of(&[object("Widget", "main", &[CHILDREN])], "");
    let dir = repo.path("../../health");
    write_files(&dir, health);
    repo.with("WAVEGATE_HEALTH_DIR", dir)
}

/// What the rendered gate logs, and whether it records an Event, before it first reads its Widget.
fn start_of_gate(repo: &Repo) -> (String, bool) {
    let (fake, objects) = (Fake::start(), repo.render().objects());
    let mut gate = wavegate();
    gate.args(["wait", "--kubeconfig"])
        .arg(fake.kubeconfig.path());
    for variable in objects.one("Job")["spec"]["template"]["spec"]["containers"][0]["env"]
        .as_array()
        .unwrap()
    {
        gate.env(
            variable["name"].as_str().unwrap(),
            variable["value"].as_str().unwrap(),
        );
    }
    let gate = Process::start(&mut gate);
    let has_event = until("a request for Widgets", || {
        let requests = &fake.state().requests;
        let first = requests
            .iter()
            .position(|url| url.contains("example.com"))?;
        Some(requests[..first].iter().any(|url| url.ends_with("/events")))
    });
    gate.signal("INT");
    (gate.finish().err, has_event)
}

#[test]
fn plan_and_gates_say_when_there_are_no_scripts() {
    let script = [("other.io/Thing/health.lua", "return {}")];
    let outside_the_sidecar = Repo::of(&[object("Widget", "main", &[CHILDREN])], "");
    for (repo, is_lacking) in [
        (gated(&[]), true),
        (gated(&script), false),
        (outside_the_sidecar, false),
    ] {
        let plan = yaml(&run(&mut repo.command(&["plan", "-o", "json"], &[]), "").text());
        let is_it = |warning: &Value| warning["code"] == "no-health-scripts";
        assert_eq!(
            plan["warnings"].as_array().unwrap().iter().any(is_it),
            is_lacking
        );
        let (log, has_event) = start_of_gate(&repo);
        assert_eq!(
            (log.contains(WARNING), has_event),
            (is_lacking, is_lacking),
            "{log}"
        );
    }
}

#[test]
fn wait_and_health_say_when_there_are_no_scripts() {
    let (repo, fake) = (gated(&[]), Fake::start());
    fake.state().store("main", "Ready");
    let mut wait = repo.command(&["wait", "widget.example.com/main", "--kubeconfig"], &[]);
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}});
    for ended in [
        run(wait.arg(fake.kubeconfig.path()), ""),
        run(&mut repo.command(&["health"], &[]), pod.to_string()),
    ] {
        assert_has(&ended.err, &[WARNING]);
        assert_eq!(ended.code, 0);
    }
}
