//! `recursive`: the Applications and ApplicationSets among a child's resources. Argo CD gives them no health.

use std::collections::HashSet;

use super::application::revision;
use super::{RuleContext, operator};
use crate::rules::argocd::Resource;
use crate::rules::store::{Body, CachedObject, Group};
use crate::rules::{Verdict, WatchSpec};
use crate::spec::kinds::{APPLICATION, APPLICATION_SET};
use crate::spec::{Expectation, OnSuperseded, Policy, Target, Until};

pub fn watches(expectation: &Expectation) -> [WatchSpec; 2] {
    let all = |kind| WatchSpec::of(kind, expectation.within.as_deref());
    [
        all(APPLICATION),
        WatchSpec {
            may_be_unserved: true,
            ..all(APPLICATION_SET)
        },
    ]
}

/// Adds to `verdict`, which is about `top` itself.
pub fn judge(top: &CachedObject, verdict: Verdict, context: &RuleContext<'_>) -> Verdict {
    if context.expectation.policy.recursive {
        return verdict.and(descend(top, context));
    }
    let apps = generated(top, context)
        .filter(|app| context.counts(app))
        .chain([top]);
    let unjudged = apps.flat_map(|app| listed(app).map(move |resource| (app, resource)));
    let Some((app, resource)) = unjudged
        .filter(|_| verdict.holds())
        .find(|(_, resource)| !is_own(resource.namespace.as_str(), &resource.name, context))
    else {
        return verdict;
    };
    verdict.and(Verdict::notice(format!(
        "{} holds {}/{}, which was not judged; `recursive` would wait for it",
        context.subject(app),
        resource.kind,
        resource.name
    )))
}

fn listed(app: &CachedObject) -> impl Iterator<Item = &Resource> {
    let app = if let Body::Application(app) = &app.body {
        Some(app)
    } else {
        None
    };
    app.into_iter().flat_map(|app| app.nested())
}

fn generated<'a>(
    set: &CachedObject,
    context: &RuleContext<'a>,
) -> impl Iterator<Item = &'a CachedObject> + use<'a> {
    let table = context
        .view
        .table(APPLICATION)
        .filter(|_| set.group_kind() == APPLICATION_SET);
    table
        .and_then(|table| table.owned_by(&set.uid))
        .into_iter()
        .flat_map(Group::iter)
}

fn find<'a>(resource: &Resource, context: &RuleContext<'a>) -> Option<&'a CachedObject> {
    context
        .view
        .get(resource.group_kind(), &resource.namespace, &resource.name)
}

fn is_own(namespace: &str, name: &str, context: &RuleContext<'_>) -> bool {
    context
        .spec
        .application
        .as_ref()
        .is_some_and(|own| own.namespace == namespace && own.name == name)
}

/// The gate's own app, and every app above it, may be waiting for this gate.
fn leads_to_own_app<'a>(start: &'a CachedObject, context: &RuleContext<'a>) -> bool {
    let (mut seen, mut queue) = (HashSet::new(), vec![start]);
    while let Some(next) = queue.pop().filter(|_| context.spec.application.is_some()) {
        if next.group_kind() == APPLICATION && is_own(next.namespace(), next.name(), context) {
            return true;
        }
        if seen.insert(&next.uid) {
            queue.extend(listed(next).filter_map(|resource| find(resource, context)));
            queue.extend(generated(next, context));
        }
    }
    false
}

/// Whether it is in the middle of a sync that may be waiting for this gate.
fn may_wait_for_us<'a>(nested: &'a CachedObject, context: &RuleContext<'a>) -> bool {
    let is_syncing = |app: &CachedObject| matches!(&app.body, Body::Application(app) if app.status.operation_state.is_running());
    is_syncing(nested) && leads_to_own_app(nested, context)
}

/// As under `auto`: the filters of the expectation are about its own target.
fn for_nested(expectation: &Expectation) -> Expectation {
    let policy = expectation.policy;
    // Without `startSync`, the gate may patch only the apps that it names.
    let on_superseded = if policy.start_sync {
        policy.on_superseded
    } else {
        OnSuperseded::Wait
    };
    Expectation {
        target: Target {
            name: Some(String::new()),
            ..Target::default()
        },
        min_count: Some(0),
        until: vec![Until::Healthy],
        allow_out_of_sync: expectation.allow_out_of_sync,
        policy: Policy {
            on_superseded,
            ..policy
        },
        command: expectation.command.for_nested(),
        ..Expectation::default()
    }
}

fn descend<'a>(top: &'a CachedObject, context: &RuleContext<'a>) -> Verdict {
    let expectation = for_nested(context.expectation);
    let inner = RuleContext {
        expectation: &expectation,
        ..*context
    };
    let (mut verdict, mut seen) = (Verdict::pass(), HashSet::from([&top.uid]));
    let mut queue: Vec<_> = generated(top, context)
        .filter(|app| context.counts(app))
        .chain([top])
        .collect();
    let branches = revision::branches(&queue, context);
    while let Some(app) = queue.pop() {
        verdict.add(revision::judge_nested(app, &branches, &inner));
        for resource in listed(app) {
            let Some(nested) = find(resource, context) else {
                let message = format!(
                    "is a resource of {} and does not exist yet, or cannot be seen",
                    context.subject(app)
                );
                verdict.add(Verdict::waiting(
                    format!("{}/{}/{}", resource.kind, resource.namespace, resource.name),
                    message,
                ));
                continue;
            };
            if !seen.insert(&nested.uid) || may_wait_for_us(nested, context) {
                continue;
            }
            let (waiting, apps): (Vec<_>, Vec<_>) =
                generated(nested, context).partition(|app| may_wait_for_us(app, context));
            // A set's rule would judge all its apps.
            let judged = if waiting.is_empty() {
                &[nested][..]
            } else {
                &apps
            };
            for one in judged {
                verdict.add((operator(one.group_kind()).rule)(one, &inner));
            }
            queue.extend(apps.into_iter().chain([nested]));
        }
    }
    verdict
}
