//! Children by ownerReferences: the rule for every parent that has none of its own.

use super::{Scene, crossplane, is_ours_alone};
use crate::gate::{Expectation, Need, Severity, Span, Spec, Verdict};
use crate::health::{self, Basis, Status};
use crate::kinds;
use crate::world::{Group, Seen, Standing};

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

pub fn needs(expectation: &Expectation, _: &Spec) -> Vec<Need> {
    let namespace = expectation.within.as_deref();
    let group = &expectation.target.kind.group;
    let siblings = (!kinds::is_builtin_group(group)).then(|| Need {
        group: group.clone(),
        namespace: namespace.map(Into::into),
        ..Need::default()
    });
    WORKLOADS.iter().map(|kind| Need::of(*kind, namespace)).chain(siblings).chain(asked_for(expectation)).collect()
}

/// The kinds that the user added.
pub fn asked_for(expectation: &Expectation) -> impl Iterator<Item = Need> {
    let kinds = expectation.children.iter().flat_map(|children| &children.kinds);
    kinds.map(|kind| Need::new(kind, expectation.within.as_deref()))
}

/// What lets a Deployment's message carry its pod's reason.
pub fn pod_reasons(namespace: Option<&str>) -> impl Iterator<Item = Need> {
    [DEPLOYMENT, REPLICA_SET, POD]
        .into_iter()
        .filter(move |_| namespace.is_some())
        .map(move |kind| Need::of(kind, namespace).optional())
}

pub fn judge(parent: &Seen, scene: &Scene<'_>) -> Verdict {
    if let Some(unsettled) = scene.unsettled(parent) {
        return unsettled;
    }
    let has_a_say = !matches!(parent.health.basis, Basis::Silent | Basis::Inert);
    let is_vouched = has_a_say && parent.health.status == Status::Healthy;
    let own = if has_a_say { scene.health(parent) } else { Verdict::pass() };
    let Tally { verdict, count } = children(parent, scene);
    let verdict = own.and(verdict).and(crossplane::composed(parent, scene));
    match (scene.min_children(), scene.filter().and_then(|filter| filter.appear_within)) {
        (Some(least), _) => verdict.and(scene.enough_children(parent, count, least)),
        _ if count > 0 || is_vouched => verdict,
        (None, Some(patience)) => verdict.and(give_up_after(patience, parent, scene)),
        (None, None) => verdict.and(scene.enough_children(parent, 0, 1)),
    }
}

fn give_up_after(patience: Span, parent: &Seen, scene: &Scene<'_>) -> Verdict {
    let applied =
        health::last_spec_write(parent.body()).map_or(scene.started, |written| Span::seconds(1).after(written));
    let end = patience.after(applied);
    if scene.now < end {
        return scene.enough_children(parent, 0, 1).rechecked(end);
    }
    Verdict::notice(format!("{} had no children within {patience}", scene.subject(parent)))
}

#[derive(Default)]
pub struct Tally {
    pub verdict: Verdict,
    pub count: usize,
}

/// Judges what `parent` owns.
pub fn children(parent: &Seen, scene: &Scene<'_>) -> Tally {
    let is_vouched =
        parent.health.status == Status::Healthy && !matches!(parent.health.basis, Basis::Silent | Basis::Inert);
    let mut walk = Walk { scene, parent, is_vouched, tally: Tally::default(), path: vec![&parent.uid] };
    walk.descend(parent);
    walk.tally
}

struct Walk<'a, 's> {
    scene: &'a Scene<'s>,
    parent: &'a Seen,
    is_vouched: bool,
    tally: Tally,
    path: Vec<&'a str>,
}

impl<'a> Walk<'a, '_> {
    fn descend(&mut self, owner: &'a Seen) {
        let scene = self.scene;
        for group in scene.view.owned_by(owner) {
            self.count_settled(group);
            group.with(Standing::Dependent).for_each(|child| self.visit(child));
        }
    }

    fn is_current(&self, child: &Seen) -> bool {
        let is_covered = self.is_vouched && self.parent.health.basis.is_check();
        !(is_covered && child.is_spent && child.health.status != Status::Healthy) && self.scene.counts(child)
    }

    /// Looks at no more objects than a verdict can list.
    fn count_settled(&mut self, group: &Group) {
        let wanted = self.scene.min_children().unwrap_or(1);
        self.tally.count +=
            group.with(Standing::Good).filter(|child| self.is_current(child)).take(wanted.max(1)).count();
        let is_filtered =
            self.scene.filter().is_some_and(|filter| filter.selector.is_some() || !filter.ignore.is_empty());
        for standing in [Standing::Failed, Standing::Failing, Standing::Waiting] {
            let mut unwell = group.with(standing);
            let listed: Vec<_> = unwell.by_ref().filter(|child| self.is_current(child)).take(Verdict::LISTED).collect();
            let unlisted =
                if is_filtered { unwell.filter(|child| self.is_current(child)).count() } else { unwell.len() };
            self.tally.count += listed.len() + unlisted;
            self.tally.verdict.unlisted += unlisted;
            for child in listed {
                let verdict = self.own_verdict(child);
                self.tally.verdict.add(verdict);
            }
        }
    }

    /// A child that failed before the parent's last change may yet be replaced.
    fn own_verdict(&self, child: &Seen) -> Verdict {
        let mut verdict = self.scene.health(child);
        if child
            .created
            .zip(health::last_spec_write(self.parent.body()))
            .is_some_and(|(created, changed)| created < changed)
        {
            verdict.blockers.iter_mut().for_each(|blocker| blocker.severity = blocker.severity.min(Severity::Failing));
        }
        verdict
    }

    fn visit(&mut self, child: &'a Seen) {
        if self.scene.is_ignored(child) || self.path.contains(&&*child.uid) {
            return;
        }
        let is_current = self.is_current(child);
        if is_ours_alone(child.pair()) {
            if is_current {
                self.tally.count += 1;
                self.tally.verdict.add(super::judge(child, self.scene));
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
