//! `status` of a root whose gate waits for a hundred apps.

use serde_json::Value;

use crate::measure::{cost, in_turns, row};
use crate::support::manifests::{CHILDREN, after, config_map, in_wave};
use crate::support::{Test, api, assert_has, output, until, wavegate};

const APPS: usize = 100;

pub fn all() {
    let t = Test::new("bench-status");
    let child = |index| {
        let app = t.application(
            &format!("c{index}"),
            "{source: {path: child, plugin: null}}",
        );
        in_wave(app, 0, CHILDREN)
    };
    let root: Vec<_> = (0..APPS).map(child).chain([after()]).collect();
    t.push(&[
        ("app.yaml", &root.join("---\n")),
        ("child/a.yaml", &config_map("inner", 0, "")),
    ]);
    let root = t.app("", "{}");
    root.sync();
    until("Argo CD to compare every app", || {
        let apps = api::list(&api::path("Application", "argocd", ""));
        let is_compared = |app: &&Value| app["status"]["sync"]["status"] == "OutOfSync";
        (apps.iter().filter(is_compared).count() > APPS).then_some(())
    });
    t.await_event("needs a manual sync");
    let tree = output(wavegate().args(["status", &root.name]));
    assert_has(&tree, &["needs a manual sync", "and 90 more"]);
    let [one, every, peer] = in_turns(
        9,
        [
            &|| cost(&format!("wavegate status {}", root.name)),
            &|| cost("wavegate status -A"),
            &|| cost("kubectl get applications -A -o json"),
        ],
    );
    for (work, ours) in [
        ("Status of a root over 100 apps", one),
        ("Status of all 100 apps, with -A", every),
    ] {
        let peer = format!("kubectl get, which only lists them: {peer}");
        row(work, ours, peer, "under a second", ours.seconds < 1.0);
    }
}
