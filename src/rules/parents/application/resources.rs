//! `resources`: only some of an Application's resources count.

use serde_json::Value;

use crate::rules::parents::RuleContext;
use crate::rules::store::CachedObject;
use crate::rules::{Severity, Verdict};
use crate::spec::Until;
use crate::util::json::{items, text};

pub fn judge(app: &CachedObject, until: &Until, context: &RuleContext<'_>) -> Verdict {
    let (excluding, including): (Vec<_>, Vec<_>) =
        context.expectation.resources.iter().partition(|pattern| pattern.excludes());
    let all = items(app.body(), &["status", "resources"]);
    let matches = |pattern: &crate::spec::ResourcePattern, resource: &Value| {
        let [group, kind, namespace, name] =
            ["group", "kind", "namespace", "name"].map(|field| text(resource, &[field]));
        pattern.matches(group, kind, namespace, name)
    };
    // `argocd app wait` passes when nothing matches. A typo must not open a gate.
    if let Some(unmatched) = including.iter().find(|pattern| !all.iter().any(|resource| matches(pattern, resource))) {
        return context.waiting(app, format!("has no resource that matches {unmatched}"));
    }
    // The API server fills health in from a cache, and leaves it all out when that is cold.
    let has_health = all.iter().any(|resource| resource["health"].is_object())
        || app.body()["status"]["health"]["status"] == "Healthy";
    if !has_health && *until != Until::Synced {
        return context.waiting(app, "does not report the health of its resources yet");
    }
    let chosen = all.iter().filter(|resource| {
        (including.is_empty() || including.iter().any(|pattern| matches(pattern, resource)))
            && !excluding.iter().any(|pattern| matches(pattern, resource))
    });
    chosen.map(|resource| judge_one(resource, app, until, context)).collect()
}

fn judge_one(resource: &Value, app: &CachedObject, until: &Until, context: &RuleContext<'_>) -> Verdict {
    let subject = format!("{}/{} of {}", text(resource, &["kind"]), text(resource, &["name"]), context.subject(app));
    let (sync, health) = (text(resource, &["status"]), resource["health"]["status"].as_str().unwrap_or("Healthy"));
    let must_be_synced =
        *until == Until::Synced || (*until == Until::Healthy && !context.expectation.allow_out_of_sync);
    let wanted = match until {
        Until::Suspended => "Suspended",
        Until::Degraded => "Degraded",
        Until::Synced => health,
        _ => "Healthy",
    };
    if must_be_synced && sync != "Synced" {
        return Verdict::waiting(subject, format!("has sync status {sync}"));
    }
    if health == wanted {
        return Verdict::pass();
    }
    let severity = if health == "Degraded" { Severity::Failing } else { Severity::Waiting };
    Verdict::block(subject, severity, format!("is {health} {}", text(resource, &["health", "message"])))
}
