//! The order in which a tree rolls out on an empty cluster, or the deadlock that keeps it from doing so.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::cycle::{self, Why};
use super::graph::Graph;
use super::providers::{Provider, Providers};
use super::{Node, Tree};
use crate::render::config::Phase;
use crate::render::plan::{Entry, Position, Warning, namespace};
use crate::rules::parents;
use crate::spec::kinds::{APPLICATION, APPLICATION_SET, NAMESPACE};
use crate::spec::{Expectation, Kind, Target, Until};
use crate::util::diagnostic::Result;
use crate::util::glob;

/// Each one costs a pass over the whole graph.
const MOST_POSSIBLE_DEADLOCKS: usize = 200;

#[derive(Default)]
pub struct Order {
    /// For each app, how many others must finish in a row before it applies anything.
    pub depths: Vec<usize>,
    /// An app, and another that one of its gates waits for.
    pub awaited: Vec<(usize, usize)>,
    /// By the app that each is about.
    pub warnings: HashMap<usize, Vec<Warning>>,
    /// The apps whose gates' namespace the tree creates in time.
    pub housed: HashSet<usize>,
}

/// With a doubt, something outside the tree may meet the need. It is the app in need, and the event that it lacks.
type Link<'a> = (Why<'a>, Option<(usize, usize)>);

const PLAIN: Link<'static> = (Why::Plain, None);

struct Events {
    created: usize,
    synced: usize,
    /// So is every app below it.
    synced_below: usize,
    /// For each wave: it is applied, and it is over.
    waves: BTreeMap<Position, (usize, usize)>,
}

struct Builder<'a> {
    tree: &'a Tree,
    argocd_namespace: &'a str,
    graph: Graph<Link<'a>>,
    events: Vec<Events>,
    apps_by_name: HashMap<&'a str, Vec<usize>>,
    apps_by_set: HashMap<&'a str, Vec<usize>>,
    providers: Providers<'a>,
    /// The doubts that are about the namespace of an app's gates.
    housing: Vec<(usize, usize)>,
    order: Order,
}

pub fn of(tree: &Tree, argocd_namespace: &str) -> Result<Order> {
    let mut builder = Builder {
        tree,
        argocd_namespace,
        graph: Graph::new(),
        events: Vec::new(),
        apps_by_name: HashMap::new(),
        apps_by_set: HashMap::new(),
        providers: Providers::of(tree),
        housing: Vec::new(),
        order: Order::default(),
    };
    for (index, app) in tree.apps.iter().enumerate() {
        builder.add(index, app);
    }
    for (index, app) in tree.apps.iter().enumerate() {
        for (position, step) in &app.steps {
            for child in &step.children {
                builder.child(index, *position, *child);
            }
            for entry in &step.waits {
                builder.wait(index, *position, entry);
            }
        }
        builder.uses(index, app);
    }
    let times = builder.solve()?;
    let depth = |(app, events): (&Node, &Events)| {
        let first = app.steps.iter().find(|(_, step)| !step.objects.is_empty());
        // Objects that are not known come after `requires`.
        let mut before = events
            .waves
            .iter()
            .filter(|(at, _)| at.phase == Phase::PreSync);
        let otherwise = before
            .next_back()
            .map_or(events.created, |(_, (_, over))| *over);
        times[first.map_or(otherwise, |(position, _)| events.waves[position].0)]
    };
    Ok(Order {
        depths: tree.apps.iter().zip(&builder.events).map(depth).collect(),
        ..builder.order
    })
}

impl<'a> Builder<'a> {
    /// A cycle is an error if it is certain. Otherwise it is a warning, and one of its doubts is taken as met.
    fn solve(&mut self) -> Result<Vec<usize>> {
        let reasons =
            |links: Vec<&'_ Link<'a>>| links.into_iter().map(|(why, _)| why.clone()).collect();
        let certain = self.graph.solve(|(_, doubt)| doubt.is_none());
        let certain = certain.map_err(|links| cycle::error(self.tree, reasons(links)))?;
        let mut met = HashSet::new();
        while met.len() < MOST_POSSIBLE_DEADLOCKS {
            let links = match self
                .graph
                .solve(|(_, doubt)| doubt.is_none_or(|doubt| !met.contains(&doubt)))
            {
                Ok(times) => {
                    let in_time = self.housing.iter().filter(|doubt| !met.contains(*doubt));
                    self.order.housed = in_time.map(|(app, _)| *app).collect();
                    return Ok(times);
                }
                Err(links) => links,
            };
            let doubt = links.iter().find_map(|(_, doubt)| *doubt);
            let warnings = self.order.warnings.entry(doubt.map_or(0, |(app, _)| app));
            warnings
                .or_default()
                .push(cycle::warning(self.tree, reasons(links)));
            // The cycle has no doubt where one holds up only another way out of it.
            let Some(doubt) = doubt else { break };
            met.insert(doubt);
        }
        Ok(certain)
    }

    fn add(&mut self, index: usize, app: &'a Node) {
        let graph = &mut self.graph;
        let (created, synced, synced_below) =
            (graph.after_some(1), graph.after_all(1), graph.after_all(0));
        let (mut last, mut waves) = (created, BTreeMap::new());
        for position in app.steps.keys() {
            let (applied, over) = (graph.after_all(0), graph.after_all(0));
            graph.need(applied, last, PLAIN);
            graph.need(over, applied, PLAIN);
            waves.insert(*position, (applied, over));
            last = over;
        }
        graph.need(synced, last, PLAIN);
        graph.need(synced_below, synced, PLAIN);
        self.events.push(Events {
            created,
            synced,
            synced_below,
            waves,
        });
        for (names, key) in [
            (&mut self.apps_by_name, &app.key),
            (&mut self.apps_by_set, &app.set),
        ] {
            if let Some((_, name)) = key {
                names.entry(name).or_default().push(index);
            }
        }
    }

    fn child(&mut self, parent: usize, position: Position, child: usize) {
        let (above, below, node) = (
            &self.events[parent],
            &self.events[child],
            &self.tree.apps[child],
        );
        // A root is there from the start, whoever manages it afterwards.
        let Some((first_parent, _)) = node.parent else {
            return;
        };
        let why = Why::Applies(parent, position, format!("Application/{}", node.name));
        self.graph
            .need(below.created, above.waves[&position].0, (why, None));
        if first_parent == parent && node.home == self.tree.apps[parent].home {
            self.graph
                .need(above.synced_below, below.synced_below, PLAIN);
        }
    }

    fn wait(&mut self, app: usize, position: Position, entry: &'a Entry) {
        let expectation = &entry.expectation;
        if expectation.awaits(&Until::Deleted) {
            return;
        }
        let (target, over) = (&expectation.target, self.events[app].waves[&position].1);
        let why = || Why::Waits(app, position, entry);
        let (kind, least) = (target.kind.group_kind(), expectation.min_count.unwrap_or(1));
        let is_required = target.name.is_some() && least > 0;
        let needs_sync = expectation.resources.is_empty()
            && parents::descends(expectation)
            && (expectation.children.is_some()
                || expectation.awaits(&Until::Healthy)
                || expectation.awaits(&Until::Synced));
        let enough = self
            .graph
            .after_some(if is_required { 1 } else { least.max(1) });
        for other in self.apps_for(app, expectation) {
            let events = &self.events[other];
            let needed = match (needs_sync, expectation.policy.recursive) {
                (true, true) => events.synced_below,
                (true, false) => events.synced,
                (false, _) => events.created,
            };
            // What need not exist is awaited only if it is certain to.
            if is_required || (other != app && self.exists_by(other, app, position)) {
                self.graph.need(over, needed, (why(), None));
                self.order.awaited.push((app, other));
            }
            if kind == APPLICATION && !is_required && other != app {
                self.graph.need(enough, needed, PLAIN);
            }
        }
        if least == 0 || (expectation.owner.is_some() && !is_required) {
            return;
        }
        let providers = match kind {
            APPLICATION => Vec::new(),
            _ => self.providers_of(app, target),
        };
        if is_required && kind.is_argocd_app() {
            self.check_known(app, entry, &providers);
        }
        // A selector may match what no app applies, and `CreateNamespace=true` is often set for one that exists.
        let is_certain = is_required && providers.iter().any(|one| one.applies.is_some());
        self.graph.need(
            over,
            enough,
            (why(), (!is_certain).then_some((app, enough))),
        );
        for provider in providers {
            let is_other = provider.app != app;
            self.provide(enough, provider, usize::from(is_other));
            self.order
                .awaited
                .extend((is_other && is_required).then_some((app, provider.app)));
        }
    }

    fn check_known(&mut self, app: usize, entry: &Entry, sets: &[Provider<'_>]) {
        let target = &entry.expectation.target;
        let named = self
            .apps_by_name
            .get(target.name.as_deref().unwrap_or_default());
        let mut keys = named
            .into_iter()
            .flatten()
            .filter_map(|other| self.tree.apps[*other].key.as_ref());
        let is_known = match target.kind.group_kind() {
            APPLICATION => keys.any(|(namespace, _)| {
                target
                    .namespace
                    .as_ref()
                    .is_none_or(|wanted| wanted == namespace)
            }),
            _ => !sets.is_empty(),
        };
        if !is_known {
            self.order.warnings.entry(app).or_default().push(Warning {
                code: "unknown-application",
                message: format!("A gate waits for {target}, which is not among the apps that were followed. Correct the name, or allow this warning if it comes from elsewhere."),
                location: Some(entry.location.to_string()),
            });
        }
    }

    /// The namespaces and CRDs that an app needs without saying so. A cluster may well have them already.
    fn uses(&mut self, index: usize, app: &'a Node) {
        let (mut namespaces, mut kinds) = (HashSet::new(), HashSet::new());
        for (position, step) in &app.steps {
            let (applied, over) = self.events[index].waves[position];
            let gate = app
                .gate_namespace
                .as_ref()
                .filter(|_| !step.waits.is_empty());
            let objects = step
                .objects
                .iter()
                .filter(|object| namespace::is_namespaced(object) != Some(false));
            // An object that fails does not keep the rest of its wave from being applied.
            let users = gate
                .map(|name| (name, applied))
                .into_iter()
                .chain(objects.map(|object| (&object.namespace, over)));
            for (name, event) in users.filter(|(name, _)| namespaces.insert(*name)) {
                let target = Target {
                    kind: Kind::new(NAMESPACE.group, NAMESPACE.kind),
                    name: Some(name.clone()),
                    ..Target::default()
                };
                let why = Why::Needs(index, *position, format!("namespace {name}"));
                let doubt = self.relies(index, event, why, self.providers_of(index, &target));
                self.housing
                    .extend(doubt.filter(|_| app.gate_namespace.as_ref() == Some(name)));
            }
            for object in &step.objects {
                let kind = object.group_kind();
                if kinds.insert((kind.group, kind.kind)) && !kind.is_argocd_app() {
                    let why =
                        Why::Needs(index, *position, format!("the CRD of {}", object.subject()));
                    self.relies(index, over, why, self.providers.of_kind(index, kind));
                }
            }
        }
    }

    /// Returns the doubt, if the tree has a provider.
    fn relies(
        &mut self,
        app: usize,
        event: usize,
        why: Why<'a>,
        providers: Vec<Provider<'a>>,
    ) -> Option<(usize, usize)> {
        providers.first()?;
        let exists = self.graph.after_some(1);
        // Argo CD moves an app's own up to where it is needed.
        if providers.iter().all(|provider| provider.app != app) {
            self.graph.need(event, exists, (why, Some((app, exists))));
            for provider in providers {
                self.provide(exists, provider, 0);
            }
        }
        Some((app, exists))
    }

    /// None for a namespace that is there anyway.
    fn providers_of(&self, app: usize, target: &Target) -> Vec<Provider<'a>> {
        let cluster = self.tree.apps[app].cluster.as_deref();
        let is_given = |name| namespace::is_given(name, cluster, self.argocd_namespace);
        if target.kind.group_kind() == NAMESPACE && target.name.as_deref().is_some_and(is_given) {
            return Vec::new();
        }
        self.providers.of_target(app, target)
    }

    fn provide(&mut self, event: usize, Provider { app, applies }: Provider<'_>, delay: usize) {
        let (needed, why) = match applies {
            Some((at, object)) => (
                self.events[app].waves[&at].0,
                Why::Applies(app, at, object.subject()),
            ),
            None => (self.events[app].created, Why::Creates(app)),
        };
        let ready = self.graph.after_all(delay);
        self.graph.need(ready, needed, (why, None));
        self.graph.need(event, ready, PLAIN);
    }

    /// The apps that an expectation on Applications, or on the children of a set, is about.
    fn apps_for(&self, app: usize, expectation: &Expectation) -> Vec<usize> {
        let (target, apps) = (&expectation.target, &self.tree.apps);
        let is_set = match target.kind.group_kind() {
            APPLICATION => false,
            APPLICATION_SET if parents::descends(expectation) && target.selector.is_none() => true,
            _ => return Vec::new(),
        };
        let by_name = if is_set {
            &self.apps_by_set
        } else {
            &self.apps_by_name
        };
        let mut found = match &target.name {
            Some(name) => by_name.get(name.as_str()).cloned().unwrap_or_default(),
            None => (0..apps.len()).collect(),
        };
        let filter = expectation.children.as_ref().filter(|_| is_set);
        let selector = target
            .selector
            .as_ref()
            .or(filter.and_then(|filter| filter.selector.as_ref()));
        found.retain(|other| {
            let other = &apps[*other];
            let key = if is_set { &other.set } else { &other.key };
            let is_ignored = |pattern: &String| {
                let name = other.key.as_ref().map_or("", |(_, name)| name);
                glob::matches(pattern.rsplit('/').next().unwrap_or_default(), name)
            };
            apps[app].sees_apps_on(other.home.as_ref())
                && key.as_ref().is_some_and(|(namespace, _)| {
                    target
                        .namespace
                        .as_ref()
                        .is_none_or(|wanted| wanted == namespace)
                })
                && selector
                    .is_none_or(|selector| selector.matches(|key| other.labels[key].as_str()))
                && !filter.is_some_and(|filter| filter.ignore.iter().any(is_ignored))
        });
        self.tree.nearest(app, found, |other| *other)
    }

    /// Whether `other` has been applied once `app` is in that wave.
    fn exists_by(&self, other: usize, app: usize, position: Position) -> bool {
        self.tree.apps[other]
            .parent
            .is_none_or(|(parent, applied)| {
                let mut line = [(app, position)].into_iter().chain(self.tree.lineage(app));
                line.any(|(above, reached)| above == parent && applied <= reached)
            })
    }
}
