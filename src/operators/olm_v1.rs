//! OLM v1: a ClusterExtension reports Installed without waiting for its workloads, which carry its name as a label.

use super::owned::DEPLOYMENT;
use super::{Scene, olm, owned};
use crate::gate::{Expectation, Need, Selector, Spec, Verdict};
use crate::health::condition;
use crate::json::text;
use crate::world::Seen;

const OWNER_KIND: &str = "olm.operatorframework.io/owner-kind";
const OWNER_NAME: &str = "olm.operatorframework.io/owner-name";

pub fn needs(expectation: &Expectation, _: &Spec) -> Vec<Need> {
    let namespace = expectation.within.as_deref();
    let deployments =
        Need { selector: Some(Selector::equals(OWNER_KIND, "ClusterExtension")), ..Need::of(DEPLOYMENT, namespace) };
    std::iter::once(deployments).chain(owned::pod_reasons(namespace)).collect()
}

pub fn judge(extension: &Seen, scene: &Scene<'_>) -> Verdict {
    let body = extension.body();
    if let Some(unsettled) = scene.unsettled(extension) {
        return unsettled;
    }
    let current = |kind| condition(body, kind).filter(|condition| !condition.is_stale(body));
    let own = match (current("Installed"), current("Progressing")) {
        (_, Some(progressing)) if progressing.status == "False" => {
            scene.failed(extension, format!("needs a person: {progressing}"))
        }
        (_, Some(progressing)) if progressing.reason == "Retrying" => {
            scene.failing(extension, format!("has {progressing}"))
        }
        (Some(installed), Some(progressing)) if installed.is_true() && progressing.reason == "Succeeded" => {
            match current("Available").filter(|available| !available.is_true()) {
                Some(unavailable) => scene.waiting(extension, format!("has {unavailable}")),
                None => olm::at_least(text(body, &["status", "install", "bundle", "version"]), extension, scene),
            }
        }
        (Some(installed), Some(progressing)) => scene.waiting(extension, format!("has {installed} and {progressing}")),
        _ => scene.waiting(extension, "has no Installed and Progressing conditions for its present generation yet"),
    };
    let is_its_own = |seen: &&Seen| seen.label(OWNER_NAME) == Some(extension.name()) && scene.counts(seen);
    let workloads: Vec<_> = scene.view.all(DEPLOYMENT, text(body, &["spec", "namespace"])).filter(is_its_own).collect();
    let enough = scene.enough_children(extension, workloads.len(), scene.min_children().unwrap_or(0));
    own.and(enough).and(workloads.into_iter().map(|workload| scene.health(workload)).collect())
}
