use serde_json::{Value, json};

use crate::gate::succession::Peers;
use crate::rules::store::{Change, KindChange};
use crate::spec::{FINGERPRINT, SPEC_VARIABLE};
use crate::testing::Scenario;

const OLD: &str = "wavegate-shop-w0-aaaa";
const NEW: &str = "wavegate-shop-w0-bbbb";

fn awaiting(name: &str, stamp: &str) -> Scenario {
    let mut scenario = Scenario::new(&format!("widget.example.com/{name}"));
    let target = &mut scenario.spec.expectations[0].target;
    target.fingerprints.insert(name.into(), stamp.into());
    scenario
}

fn placeholder(name: &str, app: &str, widget: &str, stamp: &str) -> Value {
    let variable = json!({"name": SPEC_VARIABLE, "value": awaiting(widget, stamp).spec.encode()});
    let tracking =
        json!({"argocd.argoproj.io/tracking-id": format!("{app}:apps/Deployment:shop/{name}")});
    json!({
        "metadata": {"name": name, "annotations": tracking},
        "spec": {"template": {"spec": {"containers": [{"env": [variable]}]}}},
    })
}

/// Of the placeholder that waits for the fingerprint `old`.
fn successor(peers: &mut Peers, change: KindChange, live: &str) -> Option<String> {
    let mut scenario = awaiting("main", "old");
    let stamped = json!({"metadata": {"annotations": {FINGERPRINT: live}}});
    scenario.put("Widget.example.com/main", &stamped.to_string());
    peers.apply(Change::Of("Deployment".into(), change));
    peers.successor(
        &placeholder(OLD, "shop", "main", "old"),
        &scenario.evaluator(),
    )
}

#[test]
fn only_the_placeholder_of_the_render_that_is_live_replaces_another() {
    for (peer, live, expected) in [
        (placeholder(NEW, "shop", "main", "new"), "new", Some(NEW)),
        // Not applied yet, or reverted.
        (placeholder(NEW, "shop", "main", "new"), "old", None),
        (placeholder(NEW, "shop", "main", "old"), "old", None),
        // A selective sync of the object, beside a leftover.
        (placeholder(NEW, "shop", "main", "older"), "new", None),
        // Its own next template, another source, and another app.
        (placeholder(OLD, "shop", "main", "new"), "new", None),
        (placeholder(NEW, "shop", "other", "new"), "new", None),
        (placeholder(NEW, "team_shop", "main", "new"), "new", None),
    ] {
        let found = successor(&mut Peers::of(OLD), KindChange::Put(peer.clone()), live);
        assert_eq!(found.as_deref(), expected, "{peer} beside {live}");
    }
}

#[test]
fn it_stays_down_through_later_syncs_until_a_revert_or_its_successors_end() {
    let (mut peers, new) = (Peers::of(OLD), |stamp| {
        placeholder(NEW, "shop", "main", stamp)
    });
    for (change, live, is_down) in [
        (KindChange::Put(new("2")), "2", true),
        (KindChange::Put(new("3")), "2", true),
        (KindChange::Put(new("3")), "old", false),
        (KindChange::Put(new("3")), "3", true),
        (KindChange::Listing, "3", true),
        (KindChange::Listed(0), "3", false),
    ] {
        assert_eq!(successor(&mut peers, change, live).is_some(), is_down);
    }
}
