//! The repo-server that Helm makes from `deploy/helm-values.yaml`, in place of the harness's process.

use std::process::Command;

use serde_json::Value;

use super::deploy::{Installed, await_render};
use crate::support::manifests::{CHILDREN, operator_source};
use crate::support::{ROOT, Test, api, assert_has, documents, name, output, write_files};

/// Only what the harness needs: its image and `argocd-cm`, and its Redis and Git on the node's loopback.
const HARNESS: &str = "
global: {image: {repository: local.test/argocd, tag: test}}
crds: {install: false}
configs: {cm: {create: false}}
redis: {enabled: false}
externalRedis: {host: 127.0.0.1}
repoServer:
  hostNetwork: true
  copyutil: {extraArgs: -n}
  env: [{name: ARGOCD_GPG_ENABLED, value: 'false'}]
";

fn repo_server() -> Vec<Value> {
    let chart =
        std::env::var("ARGO_CD_CHART").unwrap_or(format!("{ROOT}/tests/fixtures/argo-cd-chart"));
    let values = std::fs::read_to_string(format!("{ROOT}/deploy/helm-values.yaml")).unwrap();
    let values = values.replace(
        concat!("wavegate:", env!("CARGO_PKG_VERSION")),
        "local.test/wavegate:test",
    );
    let dir = tempfile::tempdir().unwrap();
    write_files(
        dir.path(),
        &[("harness.yaml", HARNESS), ("ours.yaml", &values)],
    );
    let mut objects = documents(&output(
        Command::new("helm")
            .args([
                "template",
                "argocd",
                &chart,
                "-n",
                "argocd",
                "-f",
                "harness.yaml",
                "-f",
                "ours.yaml",
            ])
            .current_dir(dir.path()),
    ));
    objects.retain(|object| match object["kind"].as_str().unwrap() {
        "Deployment" | "ServiceAccount" => name(object) == "argocd-repo-server",
        "ConfigMap" => ["ssh", "tls", "gpg"]
            .iter()
            .any(|part| name(object).contains(part)),
        _ => false,
    });
    objects
}

#[test]
fn the_helm_values_give_a_repo_server_that_gates() {
    let t = Test::new("chart");
    let _installed = Installed::new(&repo_server());
    let pod = &api::list(&api::path("Pod", "argocd", ""))[0];
    let log = format!(
        "{}/log?container=wavegate-init",
        api::path("Pod", "argocd", name(pod))
    );
    assert_has(
        &api::call("GET", &log, "", &Value::Null).1,
        &["of Argo CD's health scripts"],
    );

    let app = t.app_of(&[&operator_source(CHILDREN)]);
    await_render(&app);
    app.sync();
    t.olm_installs("{phase: Installing}");
    t.assert_held("is Progressing: Installing");
    t.csv("{phase: Succeeded}");
    app.assert_succeeds();
}
