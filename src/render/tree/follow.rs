//! Renders each app, and then the apps that it applies.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::manifests::{self, MOST_APPS, Manifest};
use super::{Gap, Node, Source, Tree};
use crate::install::Install;
use crate::render::config::{self, Layers, Settings, WarningName};
use crate::render::plan::application::{self, names_the_plugin};
use crate::render::plan::{self, Object, Position, Warning};
use crate::render::preview::examine;
use crate::render::source::{self, App, Inherited, Repositories, offline};
use crate::spec::{PINNED, is_same_branch};
use crate::util::diagnostic::{Diagnostic, Result};
use crate::util::json::{self, items, text};
use crate::yaml::Document;

const MOST_LEVELS: usize = 20;

pub struct Follower<'a> {
    pub repositories: &'a Repositories,
    pub install: &'a Install,
    pub allowed: &'a [WarningName],
    /// What the environment and the command line say of a root.
    pub root: &'a dyn Fn(App) -> App,
    pub environment: &'a App,
}

/// The apps below some roots.
pub(super) struct Walk<'a> {
    follower: &'a Follower<'a>,
    pub tree: Tree,
    /// Each folder that was rendered, and whether with those below it.
    pub reached: Vec<(PathBuf, bool)>,
    known: HashMap<(String, String), usize>,
    pending: VecDeque<(usize, Manifest)>,
}

impl<'a> Walk<'a> {
    pub fn new(follower: &'a Follower<'a>) -> Self {
        Self {
            follower,
            tree: Tree::default(),
            reached: Vec::new(),
            known: HashMap::new(),
            pending: VecDeque::new(),
        }
    }

    /// An app is followed once, however many apply it. So a root may manage itself.
    pub fn add(
        &mut self,
        manifest: Manifest,
        namespace: &str,
        parent: Option<(usize, Position)>,
    ) -> Result<usize> {
        let (value, index) = (&manifest.value, self.tree.apps.len());
        let argocd = self.follower.install.argocd_namespace();
        let namespace = [json::namespace(value), namespace]
            .into_iter()
            .find(|one| !one.is_empty())
            .unwrap_or(argocd);
        let key = (namespace.to_owned(), json::name(value).to_owned());
        let known = *self.known.entry(key.clone()).or_insert(index);
        if known != index {
            return Ok(known);
        }
        self.tree.apps.push(Node {
            name: if namespace == argocd {
                key.1.clone()
            } else {
                format!("{namespace}/{}", key.1)
            },
            key: Some(key),
            labels: value["metadata"]["labels"].clone(),
            cluster: application::cluster(value).map(Into::into),
            created_namespace: application::created_namespace(value).map(Into::into),
            parent,
            set: manifest.set.clone().map(|set| (namespace.into(), set)),
            is_whole: true,
            ..Node::default()
        });
        if index >= MOST_APPS {
            return Err(manifests::too_many().at(manifest.location));
        }
        if self.tree.lineage(index).count() >= MOST_LEVELS {
            let message = format!(
                "apps are nested more than {MOST_LEVELS} deep: {}",
                self.tree.path_to(index)
            );
            return Err(Diagnostic::new(message)
                .help("check for an app that renders its own folder under a new name")
                .at(manifest.location));
        }
        self.pending.push_back((index, manifest));
        Ok(index)
    }

    /// A root of which only the folder is known.
    pub fn add_folder(&mut self, dir: &Path, app: &App) -> Result<()> {
        let (index, path) = (self.tree.apps.len(), dir.display().to_string());
        let argocd = self.follower.install.argocd_namespace();
        let (namespace, name) = app.name.split_once('_').unwrap_or((argocd, &app.name));
        let key = (!name.is_empty()).then(|| (namespace.to_owned(), name.to_owned()));
        self.known.extend(key.clone().map(|key| (key, index)));
        self.tree.apps.push(Node {
            name: if name.is_empty() {
                path.clone()
            } else {
                name.into()
            },
            key,
            is_whole: true,
            ..Node::default()
        });
        let source = Source {
            path,
            is_native: false,
            revision: None,
        };
        self.render(index, source, dir, app, None)
    }

    pub fn finish(&mut self) -> Result<()> {
        while let Some((index, manifest)) = self.pending.pop_front() {
            if let Some(reason) = manifest.doubt {
                self.skip(index, reason);
                continue;
            }
            for source in application::sources(&manifest.value) {
                self.source(index, &manifest.value, source)
                    .map_err(|mut error| {
                        error.message =
                            format!("in app {}: {}", self.tree.path_to(index), error.message);
                        error.at(manifest.location.clone())
                    })?;
            }
        }
        Ok(())
    }

    fn skip(&mut self, index: usize, reason: impl AsRef<str>) {
        let node = &mut self.tree.apps[index];
        node.is_whole = false;
        self.tree.gaps.push(Gap::new(&node.name, reason));
    }

    fn source(&mut self, index: usize, manifest: &Value, source: &Value) -> Result<()> {
        let [path, chart, revision] =
            ["path", "chart", "targetRevision"].map(|field| text(source, &[field]));
        if source["ref"].is_string() && path.is_empty() && chart.is_empty() {
            return Ok(());
        }
        let folder = if source["plugin"].is_object() && !names_the_plugin(source) {
            Err("another plugin renders it".into())
        } else {
            self.follower.repositories.locate(source)?
        };
        let folder = match folder {
            Ok(folder) => folder,
            Err(reason) => {
                self.skip(index, reason);
                return Ok(());
            }
        };
        let mut variables = items(source, &["plugin", "env"]).iter();
        let pin = variables.find(|variable| variable["name"] == Inherited::VARIABLE);
        let base = App {
            revision: String::new(),
            inherited: Inherited::decode(pin.map_or("", |pin| text(pin, &["value"])))?,
            ..self.follower.environment.clone()
        };
        let mut app = application::told(manifest, source, base)?;
        let node = &self.tree.apps[index];
        (app.name, app.path) = (node.name.replacen('/', "_", 1), folder.path.clone());
        if node.parent.is_none() {
            app = (self.follower.root)(app);
        }
        let is_usual =
            is_same_branch(revision, "HEAD") || json::annotation(manifest, PINNED).is_some();
        let shown = Source {
            path: folder.path,
            is_native: !names_the_plugin(source),
            revision: (!is_usual).then(|| revision.into()),
        };
        self.render(index, shown, &folder.dir, &app, Some(manifest))
    }

    fn render(
        &mut self,
        index: usize,
        shown: Source,
        dir: &Path,
        app: &App,
        manifest: Option<&Value>,
    ) -> Result<()> {
        let Follower {
            install, allowed, ..
        } = *self.follower;
        let settings = if shown.is_native {
            Settings::read(Layers {
                parameters: &app.parameters,
                ..Layers::default()
            })?
        } else {
            crate::render::settings(dir, app, install)?
        };
        let (asked, fallback) = (&settings.native, &settings.install_native);
        let recurses = asked
            .directory
            .as_ref()
            .is_some_and(|block| block.options.recurse.0);
        self.reached
            .extend(dir.canonicalize().ok().map(|dir| (dir, recurses)));
        if let Some(reason) = offline::obstacle(dir, app, asked, fallback)? {
            self.skip(index, reason);
            return Ok(());
        }
        let node = &mut self.tree.apps[index];
        let objects = if shown.is_native {
            let documents = source::render(dir, app, &install.argocd_cm, asked, fallback)?;
            let warning = ignored_declarations(&documents, dir);
            node.warnings
                .extend(warning.filter(|warning| !WarningName::is_among(warning.code, allowed)));
            let native = |document| plan::native(document, &app.namespace);
            documents.into_iter().map(native).collect()
        } else {
            let (rendered, warnings) = examine(dir, app, install, manifest, allowed)?;
            node.warnings.extend(warnings);
            for gate in rendered.plan.gates {
                node.gate_namespace = Some(gate.namespace);
                node.steps
                    .entry(gate.position)
                    .or_default()
                    .waits
                    .extend(gate.entries);
            }
            rendered.plan.objects
        };
        node.sources.push(shown);
        let mut users = objects
            .into_iter()
            .filter(|object| !plan::is_generated(&object.document));
        users.try_for_each(|object| self.place(index, object))
    }

    fn place(&mut self, index: usize, mut object: Object) -> Result<()> {
        let Some(position) = object.positions().min() else {
            return Ok(());
        };
        let mut children = Vec::new();
        if object.group_kind().is_argocd_app() {
            for manifest in manifests::expand(
                &object.document,
                self.follower.repositories,
                &mut self.tree.gaps,
            )? {
                children.push(self.add(manifest, &object.namespace, Some((index, position)))?);
            }
        }
        // A body keeps the text of its whole source in memory.
        let Document {
            api_version,
            kind,
            name,
            ..
        } = &object.document;
        let head = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
        (object.document, object.declared) = (Document::generated(head), None);
        let step = self.tree.apps[index].steps.entry(position).or_default();
        step.children.extend(children);
        step.objects.push(object);
        Ok(())
    }
}

fn ignored_declarations(documents: &[Document], dir: &Path) -> Option<Warning> {
    let declares = |document: &&Document| {
        document
            .annotations()
            .iter()
            .any(|(key, _)| config::is_ours(key))
    };
    let settings = dir.join(source::CONFIG_FILE);
    let location = match documents.iter().find(declares) {
        Some(document) => document.location(&["kind"]).to_string(),
        None if settings.exists() => settings.display().to_string(),
        None => return None,
    };
    Some(Warning {
        code: "plugin-not-named",
        message: "This is for wavegate, but the Application does not name the plugin, so Argo CD will render no gate. Set `plugin: {name: wavegate}` on its source.".into(),
        location: Some(location),
    })
}
