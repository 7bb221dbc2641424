//! The notification patch, run by Argo CD's own engine on real sync results.

use std::process::Command;

use crate::support::manifests::config_map;
use crate::support::{ROOT, Test, assert_has, output};

fn notifications(t: &Test, arguments: &[&str]) -> String {
    let settings = format!("--config-map={ROOT}/deploy/notifications/argocd-notifications-cm.yaml");
    output(
        Command::new("argocd")
            .args(["admin", "notifications"])
            .args(arguments)
            .args([&t.ns, &settings, "--secret=:empty"]),
    )
}

#[test]
fn the_trigger_fires_for_a_failed_gate_alone_and_the_template_quotes_it() {
    let t = Test::new("notify");
    let fires = || {
        notifications(&t, &["trigger", "run", "on-gate-failed"])
            .trim_end()
            .ends_with("true")
    };
    let app = t.app_of(&[&config_map("Not_A_Name", 0, "")]);
    assert!(!fires());
    app.sync();
    app.assert_fails();
    assert!(!fires());
    t.app_of(&[&config_map(
        "first",
        0,
        "wait-for: deployment/absent, timeout: 1",
    )])
    .sync();
    app.assert_fails();
    assert!(fires());
    assert_has(
        &notifications(&t, &["template", "notify", "gate-failed"]),
        &["A gate stopped the sync", "absent: it does not exist yet"],
    );
}
