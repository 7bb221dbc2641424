//! The settings that an Application would give the plugin, for `plan --application`.

use std::path::Path;

use serde_json::Value;

use crate::render::source::{App, Parameter};
use crate::spec::kinds::APPLICATION;
use crate::util::diagnostic::{Diagnostic, Location, Result};
use crate::util::json::{self, items, text};
use crate::yaml::{self, Document};

pub fn names_the_plugin(source: &Value) -> bool {
    // A second sidecar, for another version or settings, needs a name of its own.
    text(source, &["plugin", "name"]).starts_with("wavegate")
}

pub fn sources(application: &Value) -> &[Value] {
    match items(application, &["spec", "sources"]) {
        [] => std::slice::from_ref(&application["spec"]["source"]),
        several => several,
    }
}

/// The first Application among `documents`, and what Argo CD would tell the plugin about its source in `dir`.
pub fn read(file: &str, documents: &[Document], dir: &Path, base: App) -> Result<(App, Value)> {
    let missing = || {
        Diagnostic::new("this file holds no Application")
            .help("give the Application's own manifest")
            .at(Location::line(file, 1, 1))
    };
    let document = documents
        .iter()
        .find(|document| {
            document.kind == APPLICATION.kind
                && (document.group() == APPLICATION.group || document.api_version.is_empty())
        })
        .ok_or_else(missing)?;
    let application = document.value()?.into_owned();
    let sources = sources(&application);
    let is_here = |source: &Value| {
        source["path"]
            .as_str()
            .is_some_and(|path| dir.ends_with(path.trim_start_matches("./")))
    };
    let source = sources
        .iter()
        .min_by_key(|source| (!is_here(source), !names_the_plugin(source)))
        .unwrap_or(&sources[0]);
    let given = items(source, &["plugin", "parameters"])
        .iter()
        .map(|parameter| serde_json::from_value(parameter.clone()));
    let mut parameters = given
        .collect::<std::result::Result<Vec<Parameter>, _>>()
        .map_err(|error| {
            Diagnostic::new(format!("a plugin parameter cannot be read: {error}"))
                .help("quote its value")
                .at(document.location(&["spec", "source", "plugin"]))
        })?;
    // A source that is still native is previewed as it would be after the switch.
    for name in ["helm", "kustomize", "directory"]
        .into_iter()
        .filter(|name| source[name].is_object())
    {
        parameters.push(Parameter {
            name: name.into(),
            string: Some(yaml::to_yaml(&source[name])),
            ..Parameter::default()
        });
    }
    let app = App {
        name: json::name(&application).into(),
        namespace: text(&application, &["spec", "destination", "namespace"]).into(),
        project: text(&application, &["spec", "project"]).into(),
        repository: text(source, &["repoURL"]).into(),
        path: text(source, &["path"]).into(),
        target_revision: text(source, &["targetRevision"]).into(),
        parameters,
        ..base
    };
    Ok((app, application))
}
