//! `pin`: children that track this app's branch get the commit being rendered, so only a wave can move them.

use serde_json::{Value, json};

use super::application::names_the_plugin;
use super::{Inputs, Object};
use crate::render::config::Pin;
use crate::render::source::Inherited;
use crate::spec::kinds::APPLICATION;
use crate::spec::{PINNED, Source, is_commit, is_same_branch, is_same_repository};
use crate::util::credentials;
use crate::util::diagnostic::{Diagnostic, Location, Result};
use crate::util::json::{self, text};
use std::cell::RefCell;
use std::collections::BTreeSet;

const PREVIEW_COMMIT: &str = "0000000000000000000000000000000000000000";

pub fn apply(objects: &mut [Object], inputs: &Inputs<'_>) -> Result<()> {
    let setting = inputs.settings.pin.as_ref();
    let inherited = inputs.app.pinned_by();
    let is_default = setting.map_or(inherited.is_some(), |(pin, _)| pin.is_on);
    check(setting, inputs)?;
    let branches = RefCell::default();
    for object in objects {
        let own = object
            .declared
            .as_ref()
            .and_then(|declared| declared.pin.clone());
        if !object.group_kind().is_argocd_app() {
            if let Some((_, location)) = own {
                let error = Diagnostic::new("only Applications and ApplicationSets can be pinned");
                return Err(error.help("remove it").at(location));
            }
            continue;
        }
        if !own.as_ref().map_or(is_default, |(pin, _)| pin.is_on) || inputs.is_self_or_root(object)
        {
            continue;
        }
        check(own.as_ref(), inputs)?;
        let asked = own
            .iter()
            .chain(setting)
            .flat_map(|(pin, _)| &pin.spellings);
        let spellings = asked.chain(inherited.iter().flat_map(|inherited| &inherited.spellings));
        Pinner::new(
            spellings
                .map(|spelling| without_credentials(spelling))
                .collect(),
            &branches,
            inputs,
        )
        .pin(object)?;
        if ["main", "master"]
            .iter()
            .all(|branch| branches.borrow().contains(*branch))
        {
            let error = Diagnostic::new(
                "this app tracks HEAD, and its children both `main` and `master`, so `pin` cannot tell which is its own",
            );
            return Err(error
                .help("name the branch in this app's `targetRevision`")
                .at(object.document.location(&["spec"])));
        }
    }
    Ok(())
}

fn check(asked: Option<&(Pin, Location)>, inputs: &Inputs<'_>) -> Result<()> {
    let app = inputs.app;
    let Some((_, location)) = asked.filter(|(pin, _)| pin.is_on) else {
        return Ok(());
    };
    let error = match app.revision.as_str() {
        "" if app.is_preview => return Ok(()),
        "" => Diagnostic::new("`pin` needs the commit that is being rendered, and none was given")
            .help("outside Argo CD, set ARGOCD_APP_REVISION, ARGOCD_APP_SOURCE_REPO_URL and ARGOCD_APP_SOURCE_TARGET_REVISION, or use `wavegate plan`"),
        revision if is_commit(revision) => return Ok(()),
        revision => Diagnostic::new(format!("`pin` needs a Git commit, and this source's revision is `{revision}`"))
            .help("remove `pin`: a chart or an OCI image has no commit to hand down"),
    };
    Err(error.at(location.clone()))
}

/// The field by which a set does not update its apps' revisions. They would stay on their first pin for ever.
pub fn keeps_apps_on_their_revision(set: &Value) -> Option<&'static str> {
    if matches!(
        text(set, &["spec", "syncPolicy", "applicationsSync"]),
        "create-only" | "create-delete"
    ) {
        return Some("applicationsSync");
    }
    let rules = json::items(set, &["spec", "ignoreApplicationDifferences"]).iter();
    let paths = rules
        .flat_map(|rule| {
            ["jsonPointers", "jqPathExpressions"].map(|list| json::items(rule, &[list]))
        })
        .flatten();
    let covers_it = |path: &str| {
        let last = path.trim_end_matches(|c: char| !c.is_alphabetic() && c != ')');
        path.contains("spec")
            && ["spec", "source", "sources", "targetRevision", ")"]
                .iter()
                .any(|end| last.ends_with(end))
    };
    paths
        .filter_map(Value::as_str)
        .any(covers_it)
        .then_some("ignoreApplicationDifferences")
}

fn is_templated(text: &str) -> bool {
    text.contains("{{")
}

fn without_credentials(spelling: &str) -> String {
    if is_templated(spelling) {
        spelling.to_owned()
    } else {
        credentials::strip(spelling)
    }
}

struct Pinner<'a> {
    source: Source,
    /// How the sources that were pinned name the branch.
    branches: &'a RefCell<BTreeSet<String>>,
    /// What a child that names the plugin is told.
    inherited: Inherited,
}

impl<'a> Pinner<'a> {
    fn new(
        spellings: Vec<String>,
        branches: &'a RefCell<BTreeSet<String>>,
        inputs: &Inputs<'_>,
    ) -> Self {
        let mut source = inputs.app.source();
        if source.revision.is_empty() {
            source.revision = PREVIEW_COMMIT.into();
        }
        let (namespace, name) = inputs.own_application();
        let mut roots = inputs
            .app
            .pinned_by()
            .map(|above| above.roots.clone())
            .unwrap_or_default();
        roots.push(format!("{namespace}/{name}"));
        let inherited = Inherited {
            branch: source.branch.clone(),
            spellings,
            roots,
        };
        Self {
            source,
            branches,
            inherited,
        }
    }

    fn pin(&self, object: &mut Object) -> Result<()> {
        let mut value = object.document.value()?.into_owned();
        object.is_pinned = if object.group_kind() == APPLICATION {
            self.application(&mut value)
        } else {
            keeps_apps_on_their_revision(&value).is_none()
                && value.get_mut("spec").is_some_and(|spec| self.set(spec))
        };
        if object.is_pinned {
            object.document.set_value(value);
        }
        Ok(())
    }

    fn is_listed(&self, text: &str) -> bool {
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        self.inherited
            .spellings
            .iter()
            .any(|spelling| squeezed(spelling) == squeezed(text))
    }

    /// Gives `source` the commit in `field`, if it tracks our branch.
    fn revision(&self, source: &mut Value, field: &str) -> bool {
        let url = text(source, &["repoURL"]);
        let revision = match &source[field] {
            Value::String(revision) => revision,
            Value::Null => "",
            _ => return false,
        };
        let mut known = self
            .inherited
            .spellings
            .iter()
            .chain([&self.source.repository]);
        let is_ours = self.is_listed(url) || known.any(|known| is_same_repository(known, url));
        // Beside our own URL, a templated revision is more likely a branch for each app.
        let is_likewise = self.is_listed(revision) || (is_templated(revision) && is_templated(url));
        let tracks = is_same_branch(revision, &self.source.branch) || is_likewise;
        if url.is_empty() || !is_ours || !tracks || !text(source, &["chart"]).is_empty() {
            return false;
        }
        if !is_likewise {
            self.branches
                .borrow_mut()
                .insert(revision.trim_start_matches("refs/heads/").to_owned());
        }
        source[field] = self.source.revision.clone().into();
        true
    }

    /// An Application, or a template for one.
    fn application(&self, app: &mut Value) -> bool {
        let Some(spec) = app.get_mut("spec").and_then(Value::as_object_mut) else {
            return false;
        };
        let sources = spec
            .iter_mut()
            .flat_map(|(field, value)| match (field.as_str(), value) {
                ("sources", Value::Array(several)) => several.as_mut_slice(),
                ("source", one) => std::slice::from_mut(one),
                _ => &mut [],
            });
        let mut is_pinned = false;
        for source in sources {
            if self.revision(source, "targetRevision") {
                is_pinned = true;
                self.hand_down(source);
            }
        }
        if is_pinned {
            json::map_mut(app, &["metadata", "annotations"])
                .insert(PINNED.into(), self.source.to_pin().into());
        }
        is_pinned
    }

    fn hand_down(&self, source: &mut Value) {
        if !names_the_plugin(source) {
            return;
        }
        let mut variables = json::items(source, &["plugin", "env"]).to_vec();
        variables.retain(|variable| variable["name"] != Inherited::VARIABLE);
        variables.push(json!({"name": Inherited::VARIABLE, "value": self.inherited.encode()}));
        source["plugin"]["env"] = variables.into();
    }

    /// A set's spec, or a generator's. Each may have a template, and generators of its own.
    fn set(&self, spec: &mut Value) -> bool {
        let mut is_pinned = spec
            .get_mut("template")
            .is_some_and(|template| self.application(template));
        let generators = spec.get_mut("generators").and_then(Value::as_array_mut);
        let generators = generators
            .into_iter()
            .flatten()
            .filter_map(Value::as_object_mut);
        for (kind, generator) in generators.flatten() {
            is_pinned |= kind == "git" && self.revision(generator, "revision");
            is_pinned |= self.set(generator);
        }
        is_pinned
    }
}
