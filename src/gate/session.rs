//! Connects the readers to the gate's state.

use std::time::Duration;

use futures::future::join_all;
use futures::stream::{FuturesUnordered, StreamExt};
use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};

use super::Mode;
use super::evaluate::GateState;
use crate::gate::evaluate::Assessment;
use crate::gate::watch::argocd::ArgoCd;
use crate::gate::watch::cluster::Cluster;
use crate::gate::watch::{Feed, Reader, Requests};
use crate::rules::parents;
use crate::rules::store::{Change, KindChange};
use crate::rules::{Severity, WatchSpec};
use crate::spec::{GoDuration, Spec};
use crate::util::diagnostic::Diagnostic;

/// A parsed Application can take half a megabyte.
const QUEUE: usize = 16;
const REFRESH_AFTER: Duration = Duration::from_secs(2);
const REFRESH_EVERY: Duration = Duration::from_secs(15);
const REFRESHES_AT_ONCE: usize = 10;
const LONGEST_DISCOVERY_PAUSE: u64 = 30;

pub struct Readers {
    /// Absent only where everything is read through Argo CD's API.
    pub cluster: Option<Cluster>,
    pub argocd: Option<ArgoCd>,
}

/// The gate's own Job or Deployment.
#[derive(Default)]
pub struct Own {
    pub object: Option<Value>,
    /// It has been looked for, with or without success.
    pub is_loaded: bool,
    is_unlisted: bool,
}

impl Own {
    fn apply(&mut self, change: Change) {
        match change {
            Change::Served(kinds) => self.is_loaded |= kinds.is_empty(),
            Change::Described(..) => {}
            Change::Undiscovered(error) | Change::Of(_, KindChange::Lost(error)) => {
                if !self.is_loaded && error.severity == Severity::Denied {
                    tracing::warn!(
                        "this gate cannot be opened by hand until it may read itself: {}",
                        error.message
                    );
                }
                self.is_loaded = true;
            }
            Change::Of(_, KindChange::Listing) => self.is_unlisted = true,
            Change::Of(_, KindChange::Put(object)) => {
                (self.object, self.is_unlisted) = (Some(object), false);
            }
            Change::Of(_, KindChange::Delete(_)) => self.object = None,
            Change::Of(_, KindChange::Listed(_)) => {
                self.object.take_if(|_| self.is_unlisted);
                self.is_loaded = true;
            }
        }
    }
}

pub struct Session {
    pub gate: GateState,
    /// In the order of `Mode::own_kinds`.
    pub own: Vec<Own>,
    pub changes_seen: u64,
    changes: mpsc::Receiver<(usize, Change)>,
    requests: watch::Sender<Requests>,
    lagging: watch::Sender<Vec<(String, String)>>,
    /// While a parent has no children: when to look for new kinds next, and the pause after that.
    rediscovery: Option<(Timestamp, u64)>,
}

impl Session {
    /// The session, and the reading that must be polled beside it. The reading never ends.
    pub fn start(
        spec: Spec,
        mode: Mode,
        readers: &Readers,
    ) -> Result<(Self, impl Future<Output = ()>), Diagnostic> {
        let own_kinds = mode.own_kinds();
        let gate = GateState::new(spec, Timestamp::now())?;
        let spec = gate.evaluator.spec();
        let own_watches = own_kinds.iter().map(|kind| WatchSpec {
            name: Some(spec.name.clone()),
            ..WatchSpec::of(*kind, Some(&spec.namespace)).optional()
        });
        let watches = gate
            .evaluator
            .watches()
            .iter()
            .map(|watch| watch.watch_spec.clone())
            .chain(own_watches);
        let ((sender, changes), requests, lagging) = (
            mpsc::channel(QUEUE),
            watch::Sender::default(),
            watch::Sender::default(),
        );
        let follow = |(watch, watch_spec): (usize, WatchSpec)| {
            let feed = Feed {
                watch,
                changes: sender.clone(),
                requests: requests.subscribe(),
            };
            let argocd = readers
                .argocd
                .as_ref()
                .filter(|_| parents::is_read_through_argocd(&watch_spec, spec));
            async move {
                match (argocd, &readers.cluster) {
                    (Some(argocd), _) => Box::pin(argocd.follow(&watch_spec, feed)).await,
                    (None, Some(cluster)) => Box::pin(cluster.follow(&watch_spec, feed)).await,
                    (None, None) => {}
                }
            }
        };
        let follows: FuturesUnordered<_> = watches.enumerate().map(follow).collect();
        let refreshing = refresh_lagging(readers.argocd.as_ref(), lagging.subscribe());
        let reading = async move {
            tokio::join!(
                follows.collect::<()>(),
                refreshing,
                std::future::pending::<()>()
            );
        };
        let own = own_kinds.iter().map(|_| Own::default()).collect();
        Ok((
            Self {
                gate,
                own,
                changes_seen: 0,
                changes,
                requests,
                lagging,
                rediscovery: None,
            },
            reading,
        ))
    }

    /// Takes in every change that has arrived, after waiting for the first or for `wake`.
    pub async fn advance(&mut self, wake: Option<Timestamp>) {
        let wake = wake
            .into_iter()
            .chain(self.rediscovery.map(|(time, _)| time))
            .min();
        let patience = wake.map_or(Duration::MAX, |wake| {
            Timestamp::now()
                .duration_until(wake)
                .try_into()
                .unwrap_or_default()
        });
        let mut next = timeout(patience, self.changes.recv()).await.ok().flatten();
        while let Some((watch, change)) = next {
            self.apply(watch, change);
            next = self.changes.try_recv().ok();
            if next.is_some() && self.gate.needs_every_change() {
                self.gate.assess(Timestamp::now());
            }
        }
    }

    fn apply(&mut self, watch: usize, change: Change) {
        self.changes_seen += 1;
        let watches = self.gate.evaluator.watches();
        if let Some(own) = watch.checked_sub(watches.len()) {
            return self.own[own].apply(change);
        }
        // Operators install their CRDs together.
        let was_unserved = !watches[watch].is_served() && watches[watch].read_blocker().is_none();
        if was_unserved && matches!(&change, Change::Served(kinds) if !kinds.is_empty()) {
            self.requests
                .send_modify(|requests| requests.discovery += 1);
        }
        self.gate.evaluator.apply(watch, change, Timestamp::now());
    }

    pub fn assess(&mut self) -> Assessment {
        let assessment = self.gate.assess(Timestamp::now());
        let is_discovery_due = self.plan_rediscovery(&assessment);
        let asked = Requests {
            confirmation: self.gate.confirmations,
            discovery: self.requests.borrow().discovery + u64::from(is_discovery_due),
        };
        self.requests
            .send_if_modified(|requests| std::mem::replace(requests, asked) != asked);
        let lagging: Vec<_> = assessment
            .verdicts
            .iter()
            .flat_map(|verdict| &verdict.blockers)
            .filter_map(|blocker| blocker.refresh.clone())
            .collect();
        self.lagging
            .send_if_modified(|known| std::mem::replace(known, lagging.clone()) != lagging);
        assessment
    }

    fn plan_rediscovery(&mut self, assessment: &Assessment) -> bool {
        let is_due = self
            .rediscovery
            .is_some_and(|(time, _)| time <= assessment.now);
        let after = |seconds: u64| {
            (
                GoDuration::seconds(seconds).after(assessment.now),
                (seconds * 2).min(LONGEST_DISCOVERY_PAUSE),
            )
        };
        self.rediscovery = match self.rediscovery {
            _ if !assessment
                .verdicts
                .iter()
                .any(|verdict| verdict.lacks_children) =>
            {
                None
            }
            None => Some(after(2)),
            Some((_, pause)) if is_due => Some(after(pause)),
            planned => planned,
        };
        is_due
    }
}

/// Argo CD can take minutes to look at an app again by itself.
async fn refresh_lagging(
    argocd: Option<&ArgoCd>,
    mut lagging: watch::Receiver<Vec<(String, String)>>,
) {
    let Some(argocd) = argocd else { return };
    while lagging.wait_for(|apps| !apps.is_empty()).await.is_ok() {
        sleep(REFRESH_AFTER).await;
        let apps = lagging.borrow().clone();
        if !apps.is_empty() {
            join_all(
                apps.iter()
                    .take(REFRESHES_AT_ONCE)
                    .map(|(namespace, name)| argocd.refresh(namespace, name)),
            )
            .await;
            sleep(REFRESH_EVERY).await;
        }
    }
}
