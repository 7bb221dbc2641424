//! How a parent reports on its children. Each file has `watches`, what it must read, and `judge`.

pub mod application;
mod application_set;
mod cert_manager;
mod context;
mod crossplane;
mod knative;
mod olm;
mod olm_v1;
mod owned;
pub mod serving;
mod strimzi;

use serde_json::Value;

pub use context::{RuleContext, settled_at};

use crate::rules::store::CachedObject;
use crate::rules::{Verdict, WatchSpec};
use crate::spec::kinds::{ARGO, OLM, OLM_V1};
use crate::spec::{Expectation, Spec, Until};
use crate::util::json;

pub const APPLICATION: (&str, &str) = (ARGO, "Application");
pub const APPLICATION_SET: (&str, &str) = (ARGO, "ApplicationSet");
pub const SUBSCRIPTION: (&str, &str) = (OLM, "Subscription");
pub const CLUSTER_EXTENSION: (&str, &str) = (OLM_V1, "ClusterExtension");

struct Operator {
    watches: fn(&Expectation, &Spec) -> Vec<WatchSpec>,
    judge: fn(&CachedObject, &RuleContext<'_>) -> Verdict,
}

macro_rules! operator {
    ($module:ident) => {
        Operator { watches: $module::watches, judge: $module::judge }
    };
}

fn operator(kind: (&str, &str)) -> Operator {
    match kind {
        APPLICATION => operator!(application),
        APPLICATION_SET => operator!(application_set),
        SUBSCRIPTION => operator!(olm),
        CLUSTER_EXTENSION => operator!(olm_v1),
        (strimzi::GROUP, "Kafka" | "KafkaNodePool" | "KafkaConnect" | "KafkaMirrorMaker2") => operator!(strimzi),
        cert_manager::CERTIFICATE => operator!(cert_manager),
        knative::SERVICE => operator!(knative),
        (crossplane::PACKAGES, "Provider" | "Function" | "Configuration") => operator!(crossplane),
        _ => operator!(owned),
    }
}

/// Kinds whose usual health scripts are the bug, so that `healthy` means `children` and no script is run.
pub fn replaces_script(kind: (&str, &str)) -> bool {
    [APPLICATION, APPLICATION_SET, SUBSCRIPTION, CLUSTER_EXTENSION].contains(&kind)
}

/// Whether `children` holds a filter that the rule for this parent has nothing to apply to.
pub fn has_idle_filter(expectation: &Expectation) -> bool {
    let Some(children) = &expectation.children else { return false };
    let narrows = children.selector.is_some() || !children.ignore.is_empty() || children.min_count > Some(0);
    match expectation.target.kind.pair() {
        APPLICATION | SUBSCRIPTION | knative::SERVICE => narrows || !children.kinds.is_empty(),
        APPLICATION_SET | CLUSTER_EXTENSION => !children.kinds.is_empty(),
        _ => false,
    }
}

/// Whether the target is judged as a parent.
pub fn descends(expectation: &Expectation) -> bool {
    let kind = expectation.target.kind.pair();
    let is_for_ours = |until: &Until| *until == Until::Healthy || until.is_for_applications();
    expectation.children.is_some() || (replaces_script(kind) && expectation.until.iter().any(is_for_ours))
}

/// What an expectation must read besides its target and owner.
pub fn related_watches(expectation: &Expectation, spec: &Spec) -> Vec<WatchSpec> {
    let mut watches = Vec::new();
    if descends(expectation) {
        watches = (operator(expectation.target.kind.pair()).watches)(expectation, spec);
        let kinds = expectation.children.iter().flat_map(|children| &children.kinds);
        for kind in kinds.filter(|kind| replaces_script(kind.pair())) {
            watches.extend((operator(kind.pair()).watches)(expectation, spec));
        }
    }
    if expectation.awaits(&Until::Serving) {
        watches.extend(serving::watches(expectation));
    }
    // One table for each kind: a required need replaces an optional one, and a whole group its kinds.
    watches
        .sort_by_key(|watch_spec| (watch_spec.is_optional, watch_spec.kind.is_some(), watch_spec.selector.is_some()));
    let mut distinct = Vec::<WatchSpec>::new();
    for watch_spec in watches {
        let covers = |kept: &WatchSpec| {
            kept.group == watch_spec.group
                && kept.namespace == watch_spec.namespace
                && (kept.kind.is_none() || kept.kind == watch_spec.kind)
        };
        if !distinct.iter().any(covers) {
            distinct.push(watch_spec);
        }
    }
    distinct
}

/// All that an expectation must read.
pub fn watches(expectation: &Expectation, spec: &Spec) -> Vec<WatchSpec> {
    let named = std::iter::once(&expectation.target).chain(&expectation.owner).map(WatchSpec::from);
    named.chain(related_watches(expectation, spec)).collect()
}

/// Whether `watch_spec` is served by Argo CD's API rather than by the cluster.
pub fn is_read_through_argocd(watch_spec: &WatchSpec, spec: &Spec) -> bool {
    spec.argocd.is_some() && (watch_spec.is(APPLICATION) || watch_spec.is(APPLICATION_SET))
}

/// Judges `parent` and its children.
pub fn judge(parent: &CachedObject, context: &RuleContext<'_>) -> Verdict {
    (operator(parent.pair()).judge)(parent, context)
}

/// The part of a related object that some `judge` reads, if there is one.
pub fn body_to_keep(mut object: Value) -> Option<Value> {
    let (group, kind) = json::group_and_kind(&object);
    let (section, fields): (&str, &[&str]) = match (group, kind) {
        olm::CSV => ("spec", &["version"]),
        olm::INSTALL_PLAN => ("status", &["phase", "message", "conditions"]),
        application::PROJECT => ("spec", &["syncWindows"]),
        serving::SLICE => return Some(serving::ready_count(&object)),
        kind if replaces_script(kind) => return Some(without_bulk(object)),
        (cert_manager::GROUP | cert_manager::ACME, _) => ("spec", &[]),
        _ => return None,
    };
    json::map_mut(&mut object, &[section]).retain(|field, _| fields.contains(&field.as_str()));
    object["metadata"] = Value::Null;
    Some(object)
}

/// Without the large fields that no rule reads.
pub fn without_bulk(mut object: Value) -> Value {
    let annotations = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut);
    if let Some(annotations) = annotations {
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
    }
    if json::group_and_kind(&object) == APPLICATION {
        json::map_mut(&mut object, &["status"]).remove("history");
        json::map_mut(&mut object, &["metadata"]).remove("managedFields");
    }
    object
}

#[cfg(test)]
mod tests;
