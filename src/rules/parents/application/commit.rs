//! A child that follows the gate's own branch must be at the gate's own commit.

use super::Rule;
use crate::rules::own_sync::short;
use crate::rules::{Action, Blocker, Deed, Severity, Verdict};
use crate::spec::is_commit;

impl Rule<'_> {
    pub(super) fn other_commit(&self) -> Option<Verdict> {
        if let Some(other) = self.other_revision() {
            return Some(other);
        }
        let (spec, sync) = (self.context.spec, self.context.sync);
        let (source, commit) = (spec.source.as_ref()?, sync.commit(spec)?);
        let followers = self.app.followers(source);
        let other = followers.iter().find(|follower| {
            let is_at_our_pin = follower.is_pinned && follower.revision == source.revision;
            follower.revision != commit && !is_at_our_pin
        })?;
        let (theirs, ours) = (short(other.revision), short(commit));
        // A branch or path that cannot be resolved leaves no commit to wait for.
        if !is_commit(other.revision)
            && let Some(error) = self.error()
        {
            return Some(error);
        }
        if sync.has_moved_on_to(other.revision, self.app) {
            // Whoever syncs an older commit by hand means it. An automated sync would deploy what has been reverted.
            let message = format!(
                "has followed the branch to commit {theirs}, so this sync of {ours} is superseded"
            );
            return sync.is_automated().then(|| {
                Verdict::block(
                    self.context.subject(self.cached),
                    Severity::Superseded,
                    message,
                )
            });
        }
        let mut verdict = self.lagging(format!("is at commit {theirs}, not yet at {ours}"));
        if let Some(own) = spec
            .application
            .as_ref()
            .filter(|_| spec.argocd.is_some() && sync.may_lag_behind(other.revision))
        {
            let message = "may not know the head of its branch yet";
            let blocker = Blocker::new(
                format!("Application/{}", own.name),
                Severity::Waiting,
                message,
            );
            verdict.add(
                Blocker {
                    refresh: Some((own.namespace.clone(), own.name.clone())),
                    ..blocker
                }
                .into(),
            );
        }
        let is_worth_a_refresh = self.context.expectation.policy.start_sync
            && spec.argocd.is_none()
            && !other.is_pinned
            && !self.app.awaits_refresh();
        if is_worth_a_refresh {
            verdict.actions.push(Action::on(self.cached, Deed::Refresh));
        }
        Some(verdict)
    }
}
