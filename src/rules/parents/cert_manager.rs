//! cert-manager: a Certificate speaks for itself. Its failed old requests stay around, so only the newest explains.

use super::{RuleContext, owned};
use crate::rules::health::condition;
use crate::rules::store::{CachedObject, Group};
use crate::rules::{Verdict, WatchSpec};
use crate::spec::{Expectation, Spec};
use crate::util::json::text;

pub const GROUP: &str = "cert-manager.io";
pub const ACME: &str = "acme.cert-manager.io";
pub const CERTIFICATE: (&str, &str) = (GROUP, "Certificate");
const CHAIN: [(&str, &str); 3] = [(GROUP, "CertificateRequest"), (ACME, "Order"), (ACME, "Challenge")];

pub fn watches(expectation: &Expectation, _: &Spec) -> Vec<WatchSpec> {
    let chain = CHAIN.map(|kind| WatchSpec::of(kind, expectation.within.as_deref()).optional());
    chain.into_iter().chain(owned::asked_for(expectation)).collect()
}

pub fn judge(certificate: &CachedObject, context: &RuleContext<'_>) -> Verdict {
    if let Some(unsettled) = context.unsettled(certificate) {
        return unsettled;
    }
    let body = certificate.body();
    let current = |kind| condition(body, kind).filter(|condition| !condition.is_stale(body));
    let progress = || newest_step(certificate, context).unwrap_or_default();
    let own = context.overruled(certificate).unwrap_or_else(|| match (current("Issuing"), current("Ready")) {
        (Some(issuing), _) if issuing.is_true() => context.waiting(certificate, format!("has {issuing}{}", progress())),
        (_, Some(ready)) if ready.is_true() => Verdict::pass(),
        (Some(issuing), _) if issuing.status == "False" => {
            context.failing(certificate, format!("has {issuing}{}", progress()))
        }
        (_, Some(ready)) => context.waiting(certificate, format!("has {ready}{}", progress())),
        (_, None) => context.waiting(certificate, "has no Ready condition yet"),
    });
    let children: Vec<_> =
        context.view.owned_by(certificate).flat_map(Group::iter).filter(|child| context.counts(child)).collect();
    let asked_for = children.iter().filter(|child| !CHAIN.contains(&child.pair())).map(|child| context.health(child));
    own.and(asked_for.collect()).and(context.enough_children(
        certificate,
        children.len(),
        context.min_children().unwrap_or(0),
    ))
}

/// What the last link of the newest request, order and challenge says.
fn newest_step(certificate: &CachedObject, context: &RuleContext<'_>) -> Option<String> {
    let mut step = certificate;
    for kind in CHAIN {
        let owned = context.view.table(kind).and_then(|table| table.owned_by(&step.uid));
        let Some(newest) = owned.and_then(|owned| owned.iter().max_by_key(|cached| cached.created)) else { break };
        step = newest;
    }
    let said = match condition(step.body(), "Ready") {
        _ if step.uid == certificate.uid => return None,
        Some(ready) => ready.to_string(),
        None => format!("{} {}", text(step.body(), &["status", "state"]), text(step.body(), &["status", "reason"])),
    };
    Some(format!("; {}: {said}", context.subject(step)))
}
