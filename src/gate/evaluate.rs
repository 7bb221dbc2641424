//! Turns a reader's changes into a verdict for each expectation. Values and a time in, values out.

mod assessment;
mod backlog;
pub mod clock;
mod examine;
mod listed;
mod offline;
mod siblings;
mod state;
mod target_check;
mod targets;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

pub use assessment::{Assessment, Ending, State};
pub use backlog::Backlog;
pub use examine::{Case, Finding};
pub use offline::offline;
pub use state::GateState;

use self::examine::Examiner;
use self::target_check::TargetCheck;
use crate::rules::freshness;
use crate::rules::health::Checks;
use crate::rules::parents::{self, RuleContext};
use crate::rules::store::{CachedObject, Change, KindChange, View, Watch, WatchState};
use crate::rules::{Action, OwnSync};
use crate::rules::{Blocker, Severity, Verdict, WatchSpec};
use crate::spec::kinds::APPLICATION;
use crate::spec::{GoDuration, MANAGED_BY, Spec, Target, Until};
use crate::util::credentials;
use crate::util::diagnostic::Diagnostic;
use crate::util::json;

/// How often a script that reads the clock is run again on an unchanged object.
const TICK: GoDuration = GoDuration::seconds(5);

/// Which watches serve one expectation.
struct Wiring {
    target: usize,
    owner: Option<usize>,
    declarers: Vec<usize>,
    related: Vec<usize>,
}

impl Wiring {
    fn watches(&self) -> impl Iterator<Item = usize> {
        std::iter::once(self.target)
            .chain(self.owner)
            .chain(self.related.iter().copied())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Target(usize),
    Owner(usize),
    /// Of an expectation, and which of its declarers.
    Declarer(usize, usize),
    OwnApp,
    /// Shared between expectations.
    Related,
}

impl Role {
    fn target(self, spec: &Spec) -> Option<&Target> {
        match self {
            Self::Target(index) => Some(&spec.expectations[index].target),
            Self::Owner(index) => spec.expectations[index].owner.as_ref(),
            Self::Declarer(index, nth) => Some(&spec.expectations[index].declarers[nth]),
            Self::OwnApp | Self::Related => None,
        }
    }
}

/// Failed discoveries, lists and watches.
#[derive(Default)]
pub struct Faults {
    pub count: u64,
    pub last: Option<(Timestamp, String)>,
}

pub struct Evaluator {
    pub faults: Faults,
    /// Without one, each object is examined as it is applied.
    pub backlog: Option<Backlog>,
    spec: Arc<Spec>,
    examiner: Arc<Examiner>,
    /// The kinds that any object has named as its owner.
    owner_kinds: BTreeSet<String>,
    watches: Vec<Watch>,
    roles: Vec<Role>,
    wirings: Vec<Wiring>,
    own_sync: OwnSync,
    /// The watch of the gate's own Application.
    own_app: Option<usize>,
    /// By subject: why an action on it was refused.
    pub refusals: BTreeMap<String, String>,
    /// By watch, kind and key: objects whose script reads the clock.
    timed: BTreeMap<(usize, String, String), Value>,
    pub next_tick: Option<Timestamp>,
}

impl Evaluator {
    pub fn new(spec: Spec) -> Result<Self, Diagnostic> {
        spec.check()?;
        let (mut watches, mut roles, mut wirings) = (Vec::<Watch>::new(), Vec::new(), Vec::new());
        let mut watch = |watch_spec: WatchSpec, role: Role| {
            let shared = watches
                .iter()
                .zip(&roles)
                .position(|(watch, kept)| *kept == role && watch.watch_spec == watch_spec);
            shared.unwrap_or_else(|| {
                watches.push(Watch::new(watch_spec));
                roles.push(role);
                watches.len() - 1
            })
        };
        for (index, expectation) in spec.expectations.iter().enumerate() {
            wirings.push(Wiring {
                target: watch((&expectation.target).into(), Role::Target(index)),
                owner: expectation.owner.as_ref().map(|owner| {
                    let mut all = spec.expectations.iter();
                    let first = all.position(|other| other.owner == expectation.owner);
                    watch(owner.into(), Role::Owner(first.unwrap_or(index)))
                }),
                declarers: freshness::declarer::watches(expectation)
                    .enumerate()
                    .map(|(nth, declarer)| watch(declarer, Role::Declarer(index, nth)))
                    .collect(),
                related: parents::related_watches(expectation, &spec)
                    .into_iter()
                    .map(|watch_spec| watch(watch_spec, Role::Related))
                    .collect(),
            });
        }
        let own_app = WatchSpec::own_app(&spec).map(|own| watch(own, Role::OwnApp));
        let spec = Arc::new(spec);
        let target_checks: Result<_, _> = spec.expectations.iter().map(TargetCheck::new).collect();
        let examiner = Arc::new(Examiner {
            spec: Arc::clone(&spec),
            checks: Checks::new(spec.scripts.clone()).into(),
            target_checks: target_checks.map_err(Diagnostic::new)?,
        });
        Ok(Self {
            faults: Faults::default(),
            backlog: None,
            spec,
            examiner,
            owner_kinds: BTreeSet::new(),
            watches,
            roles,
            wirings,
            timed: BTreeMap::new(),
            own_sync: OwnSync::default(),
            own_app,
            refusals: BTreeMap::new(),
            next_tick: None,
        })
    }

    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// A change is applied under its watch's index here.
    pub fn watches(&self) -> &[Watch] {
        &self.watches
    }

    /// Every target and owner, with its watch.
    pub fn targets(&self) -> impl Iterator<Item = (&Target, &Watch)> {
        let wired = self.spec.expectations.iter().zip(&self.wirings);
        wired
            .flat_map(|(expectation, wiring)| {
                let owner = expectation.owner.as_ref().zip(wiring.owner);
                std::iter::once((&expectation.target, wiring.target)).chain(owner)
            })
            .map(|(target, watch)| (target, &self.watches[watch]))
    }

    pub fn apply(&mut self, watch: usize, change: Change, now: Timestamp) {
        if let Change::Undiscovered(error) | Change::Of(_, KindChange::Lost(error)) = &change {
            let last = Some((
                now,
                credentials::redact(&format!(
                    "{}: {}",
                    self.watches[watch].watch_spec, error.message
                )),
            ));
            self.faults = Faults {
                count: self.faults.count + 1,
                last,
            };
        }
        let (kind, change) = match change {
            Change::Served(kinds) => return self.watches[watch].serve(&kinds),
            Change::Described(kind, schema) => return self.watches[watch].describe(kind, schema),
            Change::Undiscovered(error) => {
                return self.watches[watch].discovery = WatchState::Lost(error);
            }
            Change::Of(kind, change) => (kind, change),
        };
        // A gate that waits for any Pod, or for every Job, does not mean gates.
        let skips_gates = self.spec.is_rendered() && self.watches[watch].watch_spec.name.is_none();
        let list = match self.roles[watch] {
            Role::Target(index) => {
                Some(&self.spec.expectations[index].target).filter(|target| target.is_list)
            }
            Role::Owner(_) | Role::Declarer(..) | Role::OwnApp | Role::Related => None,
        };
        let Some(table) = self.watches[watch].tables.get_mut(&kind) else {
            return;
        };
        match change {
            KindChange::Put(object)
                if list
                    .is_some_and(|list| !list.fingerprints.contains_key(json::name(&object))) => {}
            KindChange::Put(object)
                if skips_gates && object["metadata"]["labels"][MANAGED_BY] == "wavegate" =>
            {
                table.remove(&CachedObject::key_of(&object));
            }
            KindChange::Listing => table.begin_list(),
            KindChange::Listed(confirmed) => table.end_list(confirmed),
            KindChange::Lost(error) => table.state = WatchState::Lost(error),
            KindChange::Delete(object) => table.remove(&CachedObject::key_of(&object)),
            KindChange::Put(object) => {
                let (key, version) = (
                    CachedObject::key_of(&object),
                    json::text(&object, &["metadata", "resourceVersion"]),
                );
                // Argo CD's API adds to an Application what its version does not cover.
                let is_same = |cached: &CachedObject| {
                    *cached.resource_version == *version
                        && !version.is_empty()
                        && cached.group_kind() != APPLICATION
                };
                if table.all().get(&key).is_some_and(is_same) {
                    table.keep(&key);
                } else {
                    self.put(watch, kind, object, now);
                }
            }
        }
    }

    fn put(&mut self, watch: usize, kind: String, object: Value, now: Timestamp) {
        let role = self.roles[watch];
        if role == Role::OwnApp {
            self.own_sync.observe(&object, &self.spec);
        }
        let owners = json::items(&object, &["metadata", "ownerReferences"]).iter();
        self.owner_kinds
            .extend(owners.map(|owner| json::text(owner, &["kind"]).to_owned()));
        self.timed
            .remove(&(watch, kind.clone(), CachedObject::key_of(&object)));
        let case = Case {
            examiner: Arc::clone(&self.examiner),
            watch,
            role,
            schema: self.watches[watch].schemas.get(&kind).cloned(),
            kind,
            object,
        };
        match &mut self.backlog {
            Some(backlog) => backlog.cases.push_back(case),
            None => self.file(case.examine(now), now),
        }
    }

    pub fn file(&mut self, finding: Finding, now: Timestamp) {
        let Finding {
            watch,
            kind,
            cached,
            timed,
        } = finding;
        if let Some(object) = timed {
            self.timed
                .insert((watch, kind.clone(), cached.key.to_string()), object);
            self.next_tick.get_or_insert(TICK.after(now));
        }
        if let Some(table) = self.watches[watch].tables.get_mut(&kind) {
            table.put(cached);
        }
    }

    /// Has the scripts that read the clock run again, if that is due.
    pub fn tick(&mut self, now: Timestamp) {
        if self.next_tick.take_if(|tick| *tick <= now).is_none() {
            return;
        }
        for ((watch, kind, key), object) in std::mem::take(&mut self.timed) {
            if self.watches[watch]
                .tables
                .get(&kind)
                .is_some_and(|table| table.is_current(&key))
            {
                self.put(watch, kind, object, now);
            } else if self.watches[watch]
                .tables
                .get(&kind)
                .is_some_and(|table| table.all().get(&key).is_some())
            {
                self.timed.insert((watch, kind, key), object);
                self.next_tick = Some(TICK.after(now));
            }
        }
    }

    /// One for each expectation, in order.
    pub fn verdicts(&mut self, now: Timestamp, started: Timestamp) -> Vec<Verdict> {
        if self.backlog.is_none() {
            self.tick(now);
        }
        let own_app = self.own_app.map(|own| &self.watches[own]);
        let is_judged = self.own_app.is_some_and(|own| !self.is_behind(own));
        if is_judged
            && own_app.is_some_and(|own| {
                own.read_blocker().is_none()
                    && own.tables.values().all(|table| table.all().len() == 0)
            })
        {
            self.own_sync.observe_absence();
        }
        // A gate that may not read its own app goes by the commit of its render.
        let unread = own_app
            .and_then(Watch::read_blocker)
            .filter(|blocker| matches!(blocker.severity, Severity::Loading | Severity::Blind));
        let verdict = |(wiring, expectation): (&Wiring, _)| {
            let view = View {
                watches: &self.watches,
                related: &wiring.related,
            };
            let context = RuleContext {
                spec: &self.spec,
                expectation,
                view,
                sync: &self.own_sync,
                now,
                started,
            };
            let owner = wiring.owner.map(|owner| &self.watches[owner]);
            let declarers = wiring.declarers.iter().map(|index| &self.watches[*index]);
            let verdict = self
                .obstruction(wiring, &context)
                .or_else(|| unread.clone().map(Verdict::from))
                .unwrap_or_else(|| {
                    targets::judge(&self.watches[wiring.target], owner, declarers, &context)
                        .and(self.pool_shortage(expectation))
                });
            let verdict = verdict.and(self.unconvertible(wiring, expectation));
            let verdict = self.with_refusals(self.own_sync.overrule(verdict, &context));
            verdict.and(Verdict {
                recheck: self.next_tick,
                ..Verdict::pass()
            })
        };
        self.wirings
            .iter()
            .zip(&self.spec.expectations)
            .map(verdict)
            .collect()
    }

    fn with_refusals(&self, mut verdict: Verdict) -> Verdict {
        for subject in verdict
            .actions
            .iter()
            .map(Action::subject)
            .collect::<Vec<_>>()
        {
            if let Some(refusal) = self.refusals.get(&subject) {
                verdict.add(Verdict::block(subject, Severity::Denied, refusal));
            }
        }
        verdict
    }

    fn required(&self, wiring: &Wiring) -> impl Iterator<Item = &Watch> {
        wiring
            .watches()
            .map(|index| &self.watches[index])
            .filter(|watch| !watch.watch_spec.is_optional)
    }

    /// Why the expectation cannot be judged at all.
    fn obstruction(&self, wiring: &Wiring, context: &RuleContext<'_>) -> Option<Verdict> {
        let blind = self
            .required(wiring)
            .filter_map(Watch::read_blocker)
            .min_by_key(|blocker| std::cmp::Reverse(blocker.severity));
        if let Some(blind) = blind {
            return Some(blind.into());
        }
        let watch_spec = &self
            .required(wiring)
            .find(|watch| !watch.is_served() && !watch.watch_spec.may_be_unserved)?
            .watch_spec;
        let is_target = *watch_spec == self.watches[wiring.target].watch_spec;
        Some(if watch_spec.is_for_argocd_apps() {
            let how = if self.spec.is_rendered() {
                "set `argocd`"
            } else {
                "add --argocd-server"
            };
            let remedy = format!(
                "cannot be read: this cluster does not serve Argo CD's kinds. If Argo CD runs on another cluster, {how} to use its API"
            );
            Blocker::new(watch_spec.to_string(), Severity::Misplaced, remedy).into()
        } else if is_target && context.expectation.awaits(&Until::Deleted) {
            Verdict::notice(format!("{watch_spec} cannot exist: its kind is not served"))
        } else {
            Verdict::waiting(
                watch_spec.to_string(),
                "does not exist yet: the cluster does not serve that kind",
            )
        })
    }

    /// The objects that an expectation's target matches: how many, and the first few.
    pub fn matches(&self, expectation: usize) -> (usize, Vec<String>) {
        let wiring = &self.wirings[expectation];
        let owner = wiring.owner.map(|owner| &self.watches[owner]);
        let Some(group) = targets::matching(&self.watches[wiring.target], owner) else {
            return (0, Vec::new());
        };
        (
            group.len(),
            group
                .iter()
                .take(Verdict::LISTED)
                .map(|cached| cached.subject(&self.spec.namespace))
                .collect(),
        )
    }

    fn required_watches(&self) -> impl Iterator<Item = &Watch> {
        self.watches
            .iter()
            .filter(|watch| !watch.watch_spec.is_optional)
    }

    /// Separate watches can lag behind each other, so what they show together may never have been true at once.
    pub fn needs_confirming(&self) -> bool {
        self.required_watches()
            .map(|watch| watch.tables.len())
            .sum::<usize>()
            > 1
    }

    /// Whether everything that can be seen was listed afresh for this request.
    pub fn is_confirmed(&self, request: u64) -> bool {
        // A watch that is behind holds the gate by itself, unless its expectation was given up on.
        let watches = self.watches.iter().enumerate();
        let mut tables = watches
            .filter(|(index, watch)| !watch.watch_spec.is_optional && !self.is_behind(*index))
            .flat_map(|(_, watch)| watch.tables.values());
        tables.all(|table| table.confirmed >= request || matches!(table.state, WatchState::Lost(_)))
    }
}

#[cfg(test)]
mod tests;
