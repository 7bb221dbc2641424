//! The order in which a tree rolls out on an empty cluster, or the deadlock that keeps it from doing so.

use std::collections::{BTreeMap, HashMap};

use super::graph::Graph;
use super::{Node, Tree};
use crate::render::plan::{Entry, Object, Position};
use crate::rules::parents;
use crate::spec::kinds::{APPLICATION, APPLICATION_SET, CRD, NAMESPACE};
use crate::spec::{Expectation, Until};
use crate::util::diagnostic::{Diagnostic, Result};
use crate::util::glob;

pub struct Order {
    /// For each app, how many others must finish in a row before it applies anything.
    pub depths: Vec<usize>,
    /// An app, and another that one of its gates waits for.
    pub awaited: Vec<(usize, usize)>,
}

enum Why<'a> {
    /// The order of waves in one app, or another link that needs no words.
    Plain,
    Waits(usize, Position, &'a Entry),
    /// The app that applies what is named, and when.
    Applies(usize, Position, String),
}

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
    graph: Graph<Why<'a>>,
    events: Vec<Events>,
    apps_by_name: HashMap<&'a str, Vec<usize>>,
    apps_by_set: HashMap<&'a str, Vec<usize>>,
    /// With the app that applies each, and when.
    objects_by_name: HashMap<&'a str, Vec<(usize, Position, &'a Object)>>,
    awaited: Vec<(usize, usize)>,
}

pub fn of(tree: &Tree) -> Result<Order> {
    let mut builder = Builder {
        tree,
        graph: Graph::new(),
        events: Vec::new(),
        apps_by_name: HashMap::new(),
        apps_by_set: HashMap::new(),
        objects_by_name: HashMap::new(),
        awaited: Vec::new(),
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
    }
    let times = builder
        .graph
        .solve()
        .map_err(|cycle| deadlock(tree, cycle))?;
    let depth = |(app, events): (&Node, &Events)| {
        let first = app.steps.iter().find(|(_, step)| !step.objects.is_empty());
        times[first.map_or(events.created, |(position, _)| events.waves[position].0)]
    };
    Ok(Order {
        depths: tree.apps.iter().zip(&builder.events).map(depth).collect(),
        awaited: builder.awaited,
    })
}

impl<'a> Builder<'a> {
    fn add(&mut self, index: usize, app: &'a Node) {
        let graph = &mut self.graph;
        let (created, synced, synced_below) =
            (graph.after_any(), graph.after_all(1), graph.after_all(0));
        let (mut last, mut waves) = (created, BTreeMap::new());
        // Argo CD moves a Namespace or a CRD up to its first user.
        let (mut namespaces, mut groups) = (HashMap::new(), HashMap::new());
        for (position, step) in &app.steps {
            let (applied, over) = (graph.after_all(0), graph.after_all(0));
            graph.need(applied, last, Why::Plain);
            graph.need(over, applied, Why::Plain);
            waves.insert(*position, (applied, over));
            last = over;
            if let Some(namespace) = app
                .gate_namespace
                .as_deref()
                .filter(|_| !step.waits.is_empty())
            {
                namespaces.entry(namespace).or_insert(*position);
            }
            for object in &step.objects {
                let name = object.document.name.as_str();
                let hoisted = match object.group_kind() {
                    NAMESPACE if app.created_namespace.as_deref() == Some(name) => {
                        app.steps.keys().next()
                    }
                    NAMESPACE => namespaces.get(name),
                    CRD => name
                        .split_once('.')
                        .and_then(|(_, group)| groups.get(group)),
                    _ => None,
                };
                let applied = (index, *hoisted.unwrap_or(position), object);
                self.objects_by_name.entry(name).or_default().push(applied);
                namespaces.entry(&object.namespace).or_insert(*position);
                groups.entry(object.document.group()).or_insert(*position);
            }
        }
        graph.need(synced, last, Why::Plain);
        graph.need(synced_below, synced, Why::Plain);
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
            .need(below.created, above.waves[&position].0, why);
        if first_parent == parent {
            self.graph
                .need(above.synced_below, below.synced_below, Why::Plain);
        }
    }

    fn wait(&mut self, app: usize, position: Position, entry: &'a Entry) {
        let expectation = &entry.expectation;
        if expectation.awaits(&Until::Deleted) {
            return;
        }
        let (target, over) = (&expectation.target, self.events[app].waves[&position].1);
        let why = || Why::Waits(app, position, entry);
        let is_required = target.name.is_some() && expectation.min_count != Some(0);
        let needs_sync = expectation.resources.is_empty()
            && parents::descends(expectation)
            && (expectation.children.is_some()
                || expectation.awaits(&Until::Healthy)
                || expectation.awaits(&Until::Synced));
        for other in self.apps_for(app, expectation) {
            // What need not exist is awaited only if it is certain to.
            if !is_required && (other == app || !self.exists_by(other, app, position)) {
                continue;
            }
            let events = &self.events[other];
            let needed = match (needs_sync, expectation.policy.recursive) {
                (true, true) => events.synced_below,
                (true, false) => events.synced,
                (false, _) => events.created,
            };
            self.graph.need(over, needed, why());
            self.awaited.push((app, other));
        }
        let kind = target.kind.group_kind();
        let Some(name) = target
            .name
            .as_deref()
            .filter(|_| is_required && kind != APPLICATION)
        else {
            return;
        };
        let (tree, exists) = (self.tree, self.graph.after_any());
        self.graph.need(over, exists, why());
        let mut providers = self.objects_by_name.get(name).cloned().unwrap_or_default();
        providers.retain(|(other, _, object)| {
            object.is(target)
                && (kind == APPLICATION_SET || tree.apps[*other].cluster == tree.apps[app].cluster)
        });
        for (other, at, object) in self.nearest(app, providers, |(other, ..)| *other) {
            let why = Why::Applies(other, at, object.subject());
            self.graph
                .need(exists, self.events[other].waves[&at].0, why);
            if other != app {
                self.awaited.push((app, other));
            }
        }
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
            key.as_ref().is_some_and(|(namespace, _)| {
                target
                    .namespace
                    .as_ref()
                    .is_none_or(|wanted| wanted == namespace)
            }) && selector.is_none_or(|selector| selector.matches(|key| other.labels[key].as_str()))
                && !filter.is_some_and(|filter| filter.ignore.iter().any(is_ignored))
        });
        self.nearest(app, found, |other| *other)
    }

    /// Those under the same root as `app`, or else under one other root. Under several, none is known to be meant.
    fn nearest<T>(&self, app: usize, mut found: Vec<T>, app_of: impl Fn(&T) -> usize) -> Vec<T> {
        let family = |one: &T| self.tree.apps[app_of(one)].family;
        let own = self.tree.apps[app].family;
        if found.iter().any(|one| family(one) != family(&found[0])) {
            found.retain(|one| family(one) == own);
        }
        found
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

fn deadlock(tree: &Tree, mut cycle: Vec<&Why<'_>>) -> Diagnostic {
    let first_wait = cycle.iter().position(|why| matches!(why, Why::Waits(..)));
    cycle.rotate_left(first_wait.unwrap_or_default());
    let (mut path, mut lines, mut location) = (Vec::new(), Vec::new(), None);
    for why in cycle {
        let (app, line) = match why {
            Why::Plain => continue,
            Why::Waits(app, position, entry) => {
                location.get_or_insert_with(|| entry.location.clone());
                (
                    *app,
                    format!(
                        "waits in {position} for {} ({})",
                        entry.expectation, entry.location
                    ),
                )
            }
            Why::Applies(app, position, subject) => {
                (*app, format!("applies {subject} only in {position}"))
            }
        };
        let name = tree.apps[app].name.as_str();
        path.push(name);
        lines.push(format!("{name} {line}"));
    }
    path.dedup();
    if path.len() == 1 || path.first() != path.last() {
        path.extend(path.first().copied());
    }
    lines.insert(0, format!("deadlock across apps: {}", path.join(" -> ")));
    let mut error = Diagnostic::new(crate::util::escape::lines(lines))
        .help("remove one of these waits, or apply what it waits for in an earlier wave");
    (error.has_lines, error.location) = (true, location.map(Box::new));
    error
}
