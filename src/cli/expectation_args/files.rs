//! `-f`: the objects that manifests describe.

use std::path::{Path, PathBuf};

use crate::render::config::{Declared, RawExpectation};
use crate::render::source::files;
use crate::spec::Selector;
use crate::spec::kinds::GroupKind;
use crate::util::diagnostic::{Diagnostic, Result};
use crate::yaml::{self, Document, Origin};

pub struct Manifests<'a> {
    /// The value of `--namespace`.
    pub namespace: Option<&'a str>,
    pub context_namespace: &'a str,
    pub selector: Option<&'a Selector>,
    pub reads_subfolders: bool,
}

impl Manifests<'_> {
    pub fn read(&self, path: &Path) -> Result<Vec<Declared>> {
        let mut documents = Vec::new();
        for file in files_of(path, self.reads_subfolders)? {
            let (name, text) = files::read(&file)?;
            documents.extend(yaml::read(&name, text)?);
        }
        // That is how a failed command before us in a pipe looks.
        if documents.is_empty() {
            return Err(
                Diagnostic::new(format!("`-f {}` holds no manifest", path.display()))
                    .help("check the path, or the command that feeds it"),
            );
        }
        documents
            .iter()
            .filter(|document| {
                self.selector
                    .is_none_or(|it| it.matches(|key| document.label(key)))
            })
            .map(|document| self.declared(document))
            .collect()
    }

    fn declared(&self, document: &Document) -> Result<Declared> {
        let Document { kind, name, .. } = document;
        if name.is_empty() {
            return Err(Diagnostic::new(format!("this {kind} has no name to wait for"))
                .at(document.location(&["metadata"]))
                .help("give it `metadata.name`, or choose it by its labels with --selector in place of -f"));
        }
        let written = Some(document.namespace.as_str()).filter(|it| !it.is_empty());
        if let Some((written, given)) = written.zip(self.namespace).filter(|(a, b)| a != b) {
            let message = format!("{kind}/{name} is in namespace {written}, not in {given}");
            return Err(Diagnostic::new(message)
                .at(document.location(&["metadata", "namespace"]))
                .help("leave out --namespace"));
        }
        // It is where `kubectl apply` put it, which need not be Argo CD's namespace.
        let for_apps = GroupKind::new(document.group(), kind)
            .is_argocd_app()
            .then(|| self.namespace.unwrap_or(self.context_namespace));
        Ok(Declared {
            raw: RawExpectation {
                kind: Some(kind.clone()),
                group: Some(document.group().into()),
                name: Some(name.clone()),
                namespace: written.or(for_apps).map(Into::into),
                ..RawExpectation::default()
            },
            origin: Origin::new(document.location(&[]).file, &format!("{kind}/{name}")),
        })
    }
}

/// As kubectl: the path itself, or the manifests in that folder.
fn files_of(path: &Path, reads_subfolders: bool) -> Result<Vec<PathBuf>> {
    if path.to_string_lossy().contains("://") {
        return Err(Diagnostic::new("-f does not take a URL")
            .help("download the file, or pipe it into `wavegate wait -f -`"));
    }
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut all: Vec<_> = std::fs::read_dir(path)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .map_err(|error| files::unreadable(path, &error))?;
    all.sort();
    let mut manifests = Vec::new();
    for entry in all {
        let extension = entry.extension().and_then(|it| it.to_str());
        if !entry.is_dir() && matches!(extension, Some("yaml" | "yml" | "json")) {
            manifests.push(entry);
        } else if reads_subfolders && entry.is_dir() && !entry.is_symlink() {
            manifests.extend(files_of(&entry, true)?);
        }
    }
    Ok(manifests)
}
