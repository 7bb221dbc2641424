//! Tests that stop parts of the cluster, and so run alone.

mod chart;
mod deploy;
mod wide_api;

use crate::faults::{assert_recovers, waiting};
use crate::support::{Test, harness, state_dir, until};

#[test]
fn the_argo_cd_controller_restarts() {
    let t = Test::new("controller");
    let app = waiting(&t);
    harness(&["stop", "controller"]);
    harness(&["resume", "controller"]);
    assert_recovers(&t, &app);
}

#[test]
fn the_kubernetes_api_server_restarts() {
    let t = Test::new("apiserver");
    let app = waiting(&t);
    let pod = t.gate_pod("Job");
    let uid = pod["metadata"]["uid"].as_str().unwrap();
    let log = format!(
        "/var/log/pods/{}_{}_{uid}/gate/0.log",
        t.ns,
        crate::support::name(&pod)
    );
    harness(&["stop", "apiserver"]);
    until("the gate to notice", || {
        std::fs::read_to_string(&log)
            .unwrap()
            .contains("cannot be read")
            .then_some(())
    });
    harness(&["resume", "apiserver"]);
    until("the API server", || {
        (crate::support::api::call("GET", "/readyz", "", &serde_json::Value::Null).0 == 200)
            .then_some(())
    });
    assert_eq!(
        t.gate_pod("Job")["metadata"]["uid"],
        uid,
        "see {}",
        state_dir().display()
    );
    assert_recovers(&t, &app);
}
