//! All that a rule may consult, and the verdicts that every rule builds on.

use jiff::Timestamp;

use crate::gate::{Children, Expectation, Kind, Severity, Span, Spec, Verdict};
use crate::glob;
use crate::health::{self, Basis, Freshness};
use crate::world::{Group, Seen, Standing, View};

/// How long a controller that states no generation gets to react. The extra second is lost to truncation.
const SETTLING: Span = Span::seconds(10 + 1);
const POD_DEPTH: usize = 3;

/// From when a status that states no generation is believed.
pub fn settled_at(object: &serde_json::Value) -> Option<Timestamp> {
    health::last_spec_write(object).map(|written| SETTLING.after(written))
}

pub struct Scene<'a> {
    pub spec: &'a Spec,
    pub expectation: &'a Expectation,
    pub view: View<'a>,
    pub now: Timestamp,
    /// When the gate began to wait.
    pub started: Timestamp,
}

impl<'a> Scene<'a> {
    pub fn subject(&self, seen: &Seen) -> String {
        seen.subject(&self.spec.namespace)
    }

    pub fn waiting(&self, seen: &Seen, message: impl AsRef<str>) -> Verdict {
        Verdict::waiting(self.subject(seen), message)
    }

    pub fn failing(&self, seen: &Seen, message: impl AsRef<str>) -> Verdict {
        Verdict::block(self.subject(seen), Severity::Failing, message)
    }

    pub fn failed(&self, seen: &Seen, message: impl AsRef<str>) -> Verdict {
        Verdict::block(self.subject(seen), Severity::Failed, message)
    }

    /// The object's own health, with the reason from one of its pods where there is one.
    pub fn health(&self, seen: &Seen) -> Verdict {
        let Some(mut blocker) = seen.ailment(&self.spec.namespace) else { return Verdict::pass() };
        if let Some((pod, trouble)) = self.troubled_pod(seen, POD_DEPTH) {
            blocker = crate::gate::Blocker::new(
                blocker.subject,
                blocker.severity,
                format!("{}; pod {pod}: {trouble}", blocker.message),
            );
        }
        blocker.into()
    }

    /// The verdict of the user's own script, which outranks an operator's rule for the parent.
    pub fn overruled(&self, seen: &Seen) -> Option<Verdict> {
        (seen.health.basis == Basis::UserScript).then(|| self.health(seen))
    }

    fn troubled_pod<'s>(&'s self, owner: &'s Seen, depth: usize) -> Option<(&'s str, &'s str)> {
        let standings = [Standing::Failed, Standing::Failing, Standing::Waiting];
        let unwell =
            |group: &'s Group| standings.into_iter().flat_map(|standing| group.with(standing).take(Verdict::LISTED));
        self.view.owned_by(owner).filter(|_| depth > 0).flat_map(unwell).find_map(|child| match &child.pod_trouble {
            Some(trouble) => Some((child.name(), trouble.as_ref())),
            None => self.troubled_pod(child, depth - 1),
        })
    }

    /// Why nothing in this object's status can be believed yet, for good or ill.
    pub fn unsettled(&self, seen: &Seen) -> Option<Verdict> {
        if seen.health.basis == Basis::Deleting {
            return Some(self.waiting(seen, "is being deleted"));
        }
        match health::freshness(seen.body()) {
            Freshness::Fresh => None,
            stale @ Freshness::Stale { .. } => Some(self.waiting(seen, format!("is stale: {stale}"))),
            Freshness::Unstated if crate::kinds::is_builtin_group(&seen.group) => None,
            Freshness::Unstated => {
                let settled = settled_at(seen.body())?;
                let message = "was just changed and reports no observedGeneration, so its controller gets 10s to react";
                (self.now < settled).then(|| self.waiting(seen, message).rechecked(settled))
            }
        }
    }

    pub fn filter(&self) -> Option<&'a Children> {
        self.expectation.children.as_ref()
    }

    pub fn min_children(&self) -> Option<usize> {
        self.filter()?.min_count
    }

    pub fn is_ignored(&self, child: &Seen) -> bool {
        let is_its_kind = |spelling: &str| {
            spelling == "*"
                || spelling.eq_ignore_ascii_case(&child.kind)
                || Kind::parse(spelling, None).is_ok_and(|kind| kind.names(&child.group, &child.kind))
        };
        self.filter().iter().flat_map(|filter| &filter.ignore).any(|pattern| match pattern.split_once('/') {
            Some((kind, name)) => glob::matches(name, child.name()) && is_its_kind(kind),
            None => glob::matches(pattern, child.name()) || is_its_kind(pattern),
        })
    }

    /// Whether the user's filters let this child count.
    pub fn counts(&self, child: &Seen) -> bool {
        let selector = self.filter().and_then(|filter| filter.selector.as_ref());
        selector.is_none_or(|selector| selector.matches(|key| child.label(key))) && !self.is_ignored(child)
    }

    pub fn enough_children(&self, parent: &Seen, found: usize, least: usize) -> Verdict {
        if found >= least {
            return Verdict::pass();
        }
        let message =
            if least == 1 { "has no children yet".into() } else { format!("has {found} of at least {least} children") };
        Verdict { lacks_children: true, ..self.waiting(parent, message) }
    }
}
