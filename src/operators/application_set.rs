//! An ApplicationSet passes when every Application that its present spec generates does.

use super::{APPLICATION, Scene, application};
use crate::gate::{Expectation, FINGERPRINT, Need, Spec, Verdict};
use crate::health::condition;
use crate::json::{self, text};
use crate::world::{Group, Seen};

pub fn needs(expectation: &Expectation, spec: &Spec) -> Vec<Need> {
    let applications = Need::of(APPLICATION, expectation.within.as_deref());
    std::iter::once(applications).chain(application::needs(expectation, spec)).collect()
}

pub fn judge(set: &Seen, scene: &Scene<'_>) -> Verdict {
    if let Some(unsettled) = scene.unsettled(set) {
        return unsettled;
    }
    let own = match (condition(set.body(), "ErrorOccurred"), condition(set.body(), "ResourcesUpToDate")) {
        (Some(error), _) if error.is_true() => scene.failing(set, format!("has {error}")),
        (_, Some(up_to_date)) if up_to_date.is_true() => Verdict::pass(),
        (_, Some(behind)) => scene.waiting(set, format!("has {behind}")),
        (_, None) => scene.waiting(set, "has no ResourcesUpToDate condition yet"),
    };
    let owned = scene.view.table(APPLICATION).and_then(|table| table.owned_by(&set.uid));
    let apps: Vec<_> = owned.into_iter().flat_map(Group::iter).filter(|app| scene.counts(app)).collect();
    let stamp = set.body()["spec"]["template"]["metadata"]["annotations"][FINGERPRINT].as_str();
    let judged = apps.iter().map(|app| match stamp {
        Some(stamp) if json::annotation(app.body(), FINGERPRINT) != Some(stamp) => {
            scene.waiting(app, "has not been updated from the set's present template yet")
        }
        _ => application::judge(app, scene),
    });
    let listed = json::items(set.body(), &["status", "resources"]).iter().map(|resource| text(resource, &["name"]));
    let unseen = listed.filter(|name| scene.view.get(APPLICATION, set.namespace(), name).is_none());
    let unseen = unseen
        .map(|name| Verdict::waiting(format!("Application/{name}"), "is listed by its set but cannot be seen yet"));
    // On a named set, `minCount` can only be about its apps.
    let on_named = scene.expectation.min_count.filter(|_| scene.expectation.target.name.is_some());
    let enough = match scene.min_children().or(on_named).unwrap_or(1) {
        least if apps.len() >= least => Verdict::pass(),
        1 => scene.waiting(set, "has generated no Application yet"),
        least => scene.waiting(set, format!("has generated {} of at least {least} Applications", apps.len())),
    };
    own.and(enough).and(judged.chain(unseen).collect())
}
