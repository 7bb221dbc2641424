//! `health` and `init`, against the real Argo CD program.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{
    ROOT, Run, announce, assert_has, command, documents, run, shared, tool, wavegate, write_files,
    yaml,
};

fn init(dir: &Path, binary: &Path) -> Run {
    run(
        wavegate()
            .arg("init")
            .arg(dir)
            .arg("--argocd-binary")
            .arg(binary),
        "",
    )
}

pub fn installed() -> Option<tempfile::TempDir> {
    if !cfg!(target_os = "linux") {
        announce("SKIPPED a test that needs Argo CD's Linux program");
        return None;
    }
    let (argocd, dir) = (tool("argocd")?, tempfile::tempdir().unwrap());
    assert_has(
        &init(dir.path(), &argocd).err,
        &["of Argo CD's health scripts"],
    );
    write_files(dir.path(), &[("argocd-cm/other", "")]);
    Some(dir)
}

pub fn judge(dir: &Path, objects: &[&Value]) -> Vec<Value> {
    let mut health = wavegate();
    health
        .args(["health", "-o", "json"])
        .env("WAVEGATE_HEALTH_DIR", dir.join("health"))
        .env("WAVEGATE_ARGOCD_CM", dir.join("argocd-cm"));
    let input: String = objects.iter().map(ToString::to_string).collect();
    run(&mut health, input)
        .text()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn every_case_of_argo_cds_own_test_data_gets_its_verdict() {
    let Some(path) = shared("cases/health.jsonl") else {
        return;
    };
    let Some(dir) = installed() else { return };
    let cases: Vec<Value> = std::fs::read_to_string(path)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let verdicts = judge(
        dir.path(),
        &cases.iter().map(|case| &case["object"]).collect::<Vec<_>>(),
    );
    assert_eq!(verdicts.len(), cases.len());
    let is_wrong = |(case, verdict): &(&Value, &Value)| {
        case["status"] != verdict["status"]
            || (case["source"] == "lua"
                && case["message"].is_string()
                && case["message"] != verdict["message"])
    };
    let wrong: Vec<_> = cases
        .iter()
        .zip(&verdicts)
        .filter(is_wrong)
        .map(|(case, verdict)| {
            format!(
                "{} {} {}: {verdict}",
                case["id"], case["status"], case["message"]
            )
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn without_scripts_few_unhealthy_objects_pass_and_most_healthy_ones_do() {
    let Some(path) = shared("cases/health.jsonl") else {
        return;
    };
    let cases: Vec<Value> = std::fs::read_to_string(path)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|case| case["source"] == "lua")
        .collect();
    let dir = tempfile::tempdir().unwrap();
    write_files(dir.path(), &[("argocd-cm/other", ""), ("health/other", "")]);
    let objects: Vec<_> = cases.iter().map(|case| &case["object"]).collect();
    let verdicts = judge(dir.path(), &objects);
    assert_eq!(verdicts.len(), cases.len());
    let score = |is_healthy: bool| {
        let passes: Vec<_> = cases
            .iter()
            .zip(&verdicts)
            .filter(|(case, _)| (case["status"] == "Healthy") == is_healthy)
            .map(|(_, verdict)| verdict["status"] == "Healthy")
            .collect();
        (passes.iter().filter(|pass| **pass).count(), passes.len())
    };
    let ((early, unhealthy), (right, healthy)) = (score(false), score(true));
    announce(&format!(
        "Without scripts, {early} of {unhealthy} unhealthy objects pass, and {right} of {healthy} healthy ones"
    ));
    assert!(early * 100 <= unhealthy * 4);
    assert!(right * 100 >= healthy * 75);
}

#[test]
fn our_own_objects_get_what_argocd_admin_says() {
    let Some(dir) = installed() else { return };
    let read = |name: &str| {
        std::fs::read_to_string(format!("{ROOT}/tests/fixtures/health/{name}")).unwrap()
    };
    let (objects, settings) = (
        documents(&read("objects.yaml")),
        yaml(&read("argocd-cm.yaml")),
    );
    for (key, text) in settings["data"].as_object().unwrap() {
        write_files(
            &dir.path().join("argocd-cm"),
            &[(key, text.as_str().unwrap())],
        );
    }
    for (object, ours) in objects
        .iter()
        .zip(judge(dir.path(), &objects.iter().collect::<Vec<_>>()))
    {
        write_files(dir.path(), &[("object.yaml", object.to_string())]);
        let mut argocd = command("argocd");
        argocd
            .args(["admin", "settings", "resource-overrides", "health"])
            .arg(dir.path().join("object.yaml"));
        let printed = run(
            argocd.arg(format!(
                "--argocd-cm-path={ROOT}/tests/fixtures/health/argocd-cm.yaml"
            )),
            "",
        )
        .text();
        let field = |name| {
            printed
                .lines()
                .find_map(|line| line.strip_prefix(name))
                .expect(&printed)
        };
        assert_eq!(ours["status"], field("STATUS: "), "{object}");
        if ours["basis"] != "rule" {
            assert_eq!(ours["message"], field("MESSAGE: "), "{object}");
        }
    }
}

#[test]
fn init_installs_a_program_that_runs_even_if_it_cannot_read_the_scripts() {
    for binary in [
        format!("{ROOT}/Cargo.toml"),
        "/nowhere".into(),
        env!("CARGO_BIN_EXE_wavegate").into(),
    ] {
        let dir = tempfile::tempdir().unwrap();
        let ended = init(dir.path(), Path::new(&binary));
        assert_has(&ended.err, &["warning: cannot read health scripts"]);
        assert_eq!(ended.code, 0);
        assert_eq!(
            std::fs::read(dir.path().join("plugin.yaml")).unwrap(),
            std::fs::read(format!("{ROOT}/plugin.yaml")).unwrap()
        );
        let object = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "status": {"phase": "Succeeded"}});
        let mut installed = command(dir.path().join("wavegate"));
        assert!(
            run(
                installed
                    .arg("health")
                    .env("WAVEGATE_HEALTH_DIR", dir.path().join("health")),
                object.to_string()
            )
            .text()
            .starts_with("Healthy")
        );
    }
}
