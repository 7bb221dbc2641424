//! Children by ownerReferences: the rule for every parent that has none of its own.

use super::{RuleContext, crossplane, replaces_script};
use crate::rules::health::{self, Basis, Status};
use crate::rules::store::{Bucket, CachedObject, Group};
use crate::rules::{Severity, Verdict, WatchSpec};
use crate::spec::kinds;
use crate::spec::{Expectation, GoDuration, Spec};

pub const DEPLOYMENT: (&str, &str) = ("apps", "Deployment");
pub const REPLICA_SET: (&str, &str) = ("apps", "ReplicaSet");
pub const POD: (&str, &str) = ("", "Pod");
const WORKLOADS: [(&str, &str); 7] = [
    DEPLOYMENT,
    REPLICA_SET,
    ("apps", "StatefulSet"),
    ("apps", "DaemonSet"),
    ("batch", "Job"),
    ("batch", "CronJob"),
    POD,
];
/// Owner chains are short. This also ends a cycle.
const MAX_DEPTH: usize = 8;

pub fn watches(expectation: &Expectation, _: &Spec) -> Vec<WatchSpec> {
    let namespace = expectation.within.as_deref();
    let group = &expectation.target.kind.group;
    let siblings = (!kinds::is_builtin_group(group)).then(|| WatchSpec {
        group: group.clone(),
        namespace: namespace.map(Into::into),
        ..WatchSpec::default()
    });
    WORKLOADS.iter().map(|kind| WatchSpec::of(*kind, namespace)).chain(siblings).chain(asked_for(expectation)).collect()
}

/// The kinds that the user added.
pub fn asked_for(expectation: &Expectation) -> impl Iterator<Item = WatchSpec> {
    let kinds = expectation.children.iter().flat_map(|children| &children.kinds);
    kinds.map(|kind| WatchSpec::new(kind, expectation.within.as_deref()))
}

/// What lets a Deployment's message carry its pod's reason.
pub fn pod_reasons(namespace: Option<&str>) -> impl Iterator<Item = WatchSpec> {
    [DEPLOYMENT, REPLICA_SET, POD]
        .into_iter()
        .filter(move |_| namespace.is_some())
        .map(move |kind| WatchSpec::of(kind, namespace).optional())
}

pub fn judge(parent: &CachedObject, context: &RuleContext<'_>) -> Verdict {
    if let Some(unsettled) = context.unsettled(parent) {
        return unsettled;
    }
    let has_a_say = !matches!(parent.health.basis, Basis::Silent | Basis::Inert);
    let is_vouched = has_a_say && parent.health.status == Status::Healthy;
    let own = if has_a_say { context.health(parent) } else { Verdict::pass() };
    let ChildVerdict { verdict, count } = children(parent, context);
    let verdict = own.and(verdict).and(crossplane::composed(parent, context));
    match (context.min_children(), context.filter().and_then(|filter| filter.appear_within)) {
        (Some(least), _) => verdict.and(context.enough_children(parent, count, least)),
        _ if count > 0 || is_vouched => verdict,
        (None, Some(patience)) => verdict.and(give_up_after(patience, parent, context)),
        (None, None) => verdict.and(context.enough_children(parent, 0, 1)),
    }
}

fn give_up_after(patience: GoDuration, parent: &CachedObject, context: &RuleContext<'_>) -> Verdict {
    let applied =
        health::last_spec_write(parent.body()).map_or(context.started, |written| GoDuration::seconds(1).after(written));
    let end = patience.after(applied);
    if context.now < end {
        return context.enough_children(parent, 0, 1).rechecked(end);
    }
    Verdict::notice(format!("{} had no children within {patience}", context.subject(parent)))
}

#[derive(Default)]
pub struct ChildVerdict {
    pub verdict: Verdict,
    pub count: usize,
}

/// Judges what `parent` owns.
pub fn children(parent: &CachedObject, context: &RuleContext<'_>) -> ChildVerdict {
    let is_vouched =
        parent.health.status == Status::Healthy && !matches!(parent.health.basis, Basis::Silent | Basis::Inert);
    let mut walk = Walk { context, parent, is_vouched, tally: ChildVerdict::default(), path: vec![&parent.uid] };
    walk.descend(parent);
    walk.tally
}

struct Walk<'a, 's> {
    context: &'a RuleContext<'s>,
    parent: &'a CachedObject,
    is_vouched: bool,
    tally: ChildVerdict,
    path: Vec<&'a str>,
}

impl<'a> Walk<'a, '_> {
    fn descend(&mut self, owner: &'a CachedObject) {
        let context = self.context;
        for group in context.view.owned_by(owner) {
            self.count_settled(group);
            group.with(Bucket::Dependent).for_each(|child| self.visit(child));
        }
    }

    fn is_current(&self, child: &CachedObject) -> bool {
        let is_covered = self.is_vouched && self.parent.health.basis.is_check();
        !(is_covered && child.is_spent && child.health.status != Status::Healthy) && self.context.counts(child)
    }

    /// Looks at no more objects than a verdict can list.
    fn count_settled(&mut self, group: &Group) {
        let wanted = self.context.min_children().unwrap_or(1);
        self.tally.count += group.with(Bucket::Good).filter(|child| self.is_current(child)).take(wanted.max(1)).count();
        let is_filtered =
            self.context.filter().is_some_and(|filter| filter.selector.is_some() || !filter.ignore.is_empty());
        for bucket in [Bucket::Failed, Bucket::Failing, Bucket::Waiting] {
            let mut unhealthy = group.with(bucket);
            let listed: Vec<_> =
                unhealthy.by_ref().filter(|child| self.is_current(child)).take(Verdict::LISTED).collect();
            let unlisted =
                if is_filtered { unhealthy.filter(|child| self.is_current(child)).count() } else { unhealthy.len() };
            self.tally.count += listed.len() + unlisted;
            self.tally.verdict.unlisted += unlisted;
            for child in listed {
                let verdict = self.own_verdict(child);
                self.tally.verdict.add(verdict);
            }
        }
    }

    /// A child that failed before the parent's last change may yet be replaced.
    fn own_verdict(&self, child: &CachedObject) -> Verdict {
        let mut verdict = self.context.health(child);
        if child
            .created
            .zip(health::last_spec_write(self.parent.body()))
            .is_some_and(|(created, changed)| created < changed)
        {
            verdict.blockers.iter_mut().for_each(|blocker| blocker.severity = blocker.severity.min(Severity::Failing));
        }
        verdict
    }

    fn visit(&mut self, child: &'a CachedObject) {
        if self.context.is_ignored(child) || self.path.contains(&&*child.uid) {
            return;
        }
        let is_current = self.is_current(child);
        if replaces_script(child.pair()) {
            if is_current {
                self.tally.count += 1;
                self.tally.verdict.add(super::judge(child, self.context));
            }
            return;
        }
        let before = self.tally.count;
        if self.path.len() < MAX_DEPTH {
            self.path.push(&child.uid);
            self.descend(child);
            self.path.pop();
        }
        // A silent object is spoken for by what it owns, or by a parent that calls itself ready.
        let is_spoken_for = child.health.basis == Basis::Silent && (self.tally.count > before || self.is_vouched);
        if is_current && !is_spoken_for {
            self.tally.count += 1;
            let verdict = self.own_verdict(child);
            self.tally.verdict.add(verdict);
        }
    }
}
