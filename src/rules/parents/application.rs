//! A child Application. Its health alone says little: it is Healthy while unsynced, in error, or stale.

pub mod cron;
mod resources;
mod status;
mod windows;

use jiff::Timestamp;

pub use windows::API_WINDOWS;

use self::status::App;
use super::RuleContext;
use crate::rules::store::CachedObject;
use crate::rules::{Blocker, Severity, Verdict, WatchSpec};
use crate::spec::kinds::ARGO;
use crate::spec::{Expectation, GoDuration, OnSyncWindow, Spec, Until};
use crate::util::json::text;

pub const PROJECT: (&str, &str) = (ARGO, "AppProject");
/// Argo CD may serve a branch's old head for this long.
const REVISION_CACHE: GoDuration = GoDuration::seconds(180);

pub fn watches(expectation: &Expectation, spec: &Spec) -> Vec<WatchSpec> {
    // Projects only explain a wait, unless a window may pass. That is no reason to reach into a second namespace.
    let is_worth_a_grant = |namespace: &&str| {
        expectation.within.as_deref() == Some(namespace) || expectation.policy.on_sync_window == OnSyncWindow::Pass
    };
    let namespace = spec.argocd_namespace.as_deref().filter(|_| spec.argocd.is_none()).filter(is_worth_a_grant);
    namespace.map(|namespace| WatchSpec::of(PROJECT, Some(namespace)).optional()).into_iter().collect()
}

pub fn judge(cached: &CachedObject, context: &RuleContext<'_>) -> Verdict {
    let judge = Rule { cached, app: App(cached.body()), context };
    if let Some(stale) = judge.staleness() {
        return stale;
    }
    let asked =
        context.expectation.until.iter().filter(|until| **until == Until::Healthy || until.is_for_applications());
    let mut asked: Vec<_> = asked.collect();
    if asked.is_empty() || context.expectation.children.is_some() {
        asked.push(&Until::Healthy);
    }
    let verdict: Verdict = asked.into_iter().map(|until| judge.until(until)).collect();
    if verdict.holds() && judge.app.awaits_refresh() { judge.waiting("has a refresh pending") } else { verdict }
}

/// Why its status counts neither for nor against.
pub fn staleness(cached: &CachedObject, context: &RuleContext<'_>) -> Option<Verdict> {
    Rule { cached, app: App(cached.body()), context }.staleness()
}

/// Whether CEL reads an Application, whose status may be for another spec or commit.
pub fn is_read_by_cel(expectation: &Expectation) -> bool {
    expectation.target.kind.pair() == super::APPLICATION
        && (expectation.ready.is_some() || expectation.failed.is_some())
}

struct Rule<'a, 's> {
    cached: &'a CachedObject,
    app: App<'a>,
    context: &'a RuleContext<'s>,
}

impl Rule<'_, '_> {
    fn waiting(&self, message: impl AsRef<str>) -> Verdict {
        self.context.waiting(self.cached, message)
    }

    /// A wait that may only be Argo CD not having looked again.
    fn lagging(&self, message: impl AsRef<str>) -> Verdict {
        let blocker = Blocker::new(self.context.subject(self.cached), Severity::Waiting, message);
        let refresh = Some((self.cached.namespace().to_owned(), self.cached.name().to_owned()));
        Blocker { status_time: self.app.reconciled_at(), refresh, ..blocker }.into()
    }

    /// A status that describes another spec or commit counts neither for nor against.
    fn staleness(&self) -> Option<Verdict> {
        if !self.app.0["metadata"]["deletionTimestamp"].is_null() {
            return Some(self.waiting("is being deleted"));
        }
        if !self.app.is_compared_with_spec() {
            // A spec that Argo CD refuses is never compared.
            let refusal = self.app.errors().find(|error| matches!(error.kind, "InvalidSpecError" | "UnknownError"));
            return Some(match refusal {
                Some(error) => self.context.failing(self.cached, format!("has {error}")),
                None if self.app.is_frozen() => self.waiting("has skip-reconcile set, so its status is frozen"),
                None => self.waiting("has not been compared with its present spec yet"),
            });
        }
        let source = self.context.spec.source.as_ref()?;
        let revision = self.app.other_revision_of(source)?;
        let trusted = REVISION_CACHE.after(self.context.started);
        if self.app.reconciled_at().is_some_and(|reconciled| reconciled > trusted) {
            return None;
        }
        // A branch or path that cannot be resolved leaves no commit to wait for.
        let is_commit = revision.len() >= 7 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
        let error = self.error().filter(|_| !is_commit);
        let short = |revision: &str| revision.chars().take(8).collect::<String>();
        Some(error.unwrap_or_else(|| {
            self.lagging(format!("is at commit {}, not yet at {}", short(revision), short(&source.revision)))
        }))
    }

    fn until(&self, until: &Until) -> Verdict {
        if !self.context.expectation.resources.is_empty() && !matches!(until, Until::Idle | Until::Hydrated) {
            let verdict = self.error().unwrap_or_else(|| resources::judge(self.cached, until, self.context));
            return if verdict.holds() { verdict } else { self.failure().unwrap_or(verdict) };
        }
        let in_health = |wanted: &str| match self.app.health() {
            health if health == wanted => Verdict::pass(),
            health => self.lagging(format!("is {health}, not {wanted}")),
        };
        match until {
            Until::Synced => self.failure().or_else(|| self.error()).unwrap_or_else(|| self.synced(false)),
            Until::Idle => self.busy().unwrap_or_default(),
            Until::Suspended => in_health("Suspended"),
            Until::Degraded => in_health("Degraded"),
            Until::Hydrated => self.hydrated(),
            _ => self
                .failure()
                .or_else(|| self.running())
                .or_else(|| self.error())
                .or_else(|| self.busy())
                .unwrap_or_else(|| self.settled()),
        }
    }

    fn failure(&self) -> Option<Verdict> {
        let failure = self.app.failure()?;
        if self.app.failed_on_what_it_wants() {
            return Some(
                self.context.failed(self.cached, format!("failed to sync, and no retry is coming: {failure}")),
            );
        }
        self.app
            .has_failed_gate()
            .then(|| self.waiting(format!("was stopped by a gate of its own and needs a new sync: {failure}")))
    }

    fn error(&self) -> Option<Verdict> {
        let errors: Vec<_> = self.app.errors().map(|error| error.to_string()).collect();
        (!errors.is_empty()).then(|| self.context.failing(self.cached, format!("has {}", errors.join("; "))))
    }

    fn running(&self) -> Option<Verdict> {
        let operation = self.app.operation();
        let message = match (self.app.is_running(), operation["retryCount"].as_u64()) {
            (false, _) if self.app.0["operation"].is_null() => return None,
            (false, _) => "has a sync queued".to_owned(),
            (true, Some(retry @ 1..)) => format!("is syncing (retry {retry}): {}", text(operation, &["message"])),
            (true, _) => format!("is syncing: {}", text(operation, &["message"])).trim_end_matches([':', ' ']).into(),
        };
        Some(self.waiting(message))
    }

    fn busy(&self) -> Option<Verdict> {
        let finished: Option<Timestamp> = self.app.finished_at();
        let predates_sync =
            finished.is_some_and(|finished| self.app.reconciled_at().is_none_or(|reconciled| reconciled < finished));
        self.running()
            .or_else(|| predates_sync.then(|| self.lagging("has not been compared since its last sync ended")))
    }

    fn settled(&self) -> Verdict {
        let sync = if self.context.expectation.allow_out_of_sync && self.app.sync() == "OutOfSync" {
            Verdict::pass()
        } else {
            self.synced(self.app.health() == "Healthy")
        };
        match self.app.health() {
            "Healthy" => sync,
            "Degraded" if self.app.may_have_caught_a_new_crd() => {
                self.lagging("was Degraded as its CRDs were applied, and has not been looked at since")
            }
            "Degraded" => {
                self.context.failing(self.cached, format!("is Degraded{}", self.app.unhealthy_resources())).and(sync)
            }
            _ if !sync.holds() => sync,
            health => self.lagging(format!("is {health}{}", self.app.unhealthy_resources())),
        }
    }

    fn synced(&self, is_healthy: bool) -> Verdict {
        match self.app.sync() {
            "Synced" => return Verdict::pass(),
            "OutOfSync" => {}
            other => return self.lagging(format!("has sync status {other}")),
        }
        let window = windows::block(&self.app, self.context);
        let verdict = match &window.reason {
            _ if !self.app.is_automated() => {
                let also = window.reason.map(|reason| format!(", and {reason}")).unwrap_or_default();
                self.waiting(format!("is OutOfSync and needs a manual sync: it has no automated sync policy{also}"))
            }
            Some(reason) if is_healthy && self.context.expectation.policy.on_sync_window == OnSyncWindow::Pass => {
                Verdict::notice(format!(
                    "{} is Healthy and passes while OutOfSync, because {reason}",
                    self.context.subject(self.cached)
                ))
            }
            Some(reason) => self.waiting(format!("is OutOfSync because {reason}")),
            None => self.lagging(format!("is OutOfSync{}", self.app.unsynced_resources())),
        };
        verdict.and(Verdict { recheck: window.recheck, ..Verdict::pass() })
    }

    fn hydrated(&self) -> Verdict {
        let hydrator = &self.app.0["status"]["sourceHydrator"];
        let (current, last) = (&hydrator["currentOperation"], &hydrator["lastSuccessfulOperation"]);
        let same = |a, b| crate::util::json::without_empties(a) == crate::util::json::without_empties(b);
        let is_current = same(&current["sourceHydrator"], &self.app.0["spec"]["sourceHydrator"]);
        match text(current, &["phase"]) {
            "Hydrated"
                if is_current
                    && same(&current["sourceHydrator"], &last["sourceHydrator"])
                    && current["drySHA"] == last["drySHA"] =>
            {
                Verdict::pass()
            }
            "Failed" if is_current => {
                self.context.failing(self.cached, format!("failed to hydrate: {}", text(current, &["message"])))
            }
            _ => self.waiting("is not hydrated yet"),
        }
    }
}
