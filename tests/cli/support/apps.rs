//! A repository of several apps, and runs of `plan` at its top.

use serde_json::Value;

use super::{Run, run, wavegate, write_files, yaml};

pub const URL: &str = "https://git.example.com/apps.git";
pub const PLUGIN: &str = "plugin: {name: wavegate}";
pub const GATED: &str = ", wavegate.io/wait-for: children";

/// In place of the `---` that ends an `app`.
pub const CREATES: &str = "  syncPolicy: {syncOptions: [CreateNamespace=true]}\n---";

/// An Application whose folder and destination have its name. `source` and `annotations` are further fields.
pub fn app(name: &str, wave: i32, annotations: &str, source: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: {name}, namespace: argocd, annotations: {{argocd.argoproj.io/sync-wave: '{wave}'{annotations}}}}}
spec:
  source: {{repoURL: '{URL}', path: {name}, {source}}}
  destination: {{namespace: {name}}}
---
"
    )
}

pub fn map(name: &str, wave: i32) -> String {
    super::object("ConfigMap", name, &[&format!("wave: '{wave}'")])
}

pub struct Apps(tempfile::TempDir);

impl Apps {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let apps = Self(tempfile::tempdir().unwrap());
        write_files(&apps.top(), files);
        apps
    }

    pub fn top(&self) -> std::path::PathBuf {
        self.0.path().join("repo")
    }

    pub fn plan(&self, arguments: &str) -> Run {
        let mut command = wavegate();
        command.arg("plan").args(arguments.split_whitespace());
        run(command.current_dir(self.top()), "")
    }

    pub fn recursive(&self, arguments: &str) -> Run {
        self.plan(&format!("--recursive --repo {URL}=. {arguments}"))
    }

    #[track_caller]
    pub fn tree(&self, arguments: &str) -> Value {
        yaml(&self.recursive(&format!("-o json {arguments}")).text())
    }
}

/// A set whose apps have the name `{{n}}`, and the folder `path`. They create the namespace `shared`.
pub fn set(generator: &str, path: &str, wave: i32) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {{name: set, namespace: argocd, annotations: {{argocd.argoproj.io/sync-wave: '{wave}'}}}}
spec:
  generators: [{generator}]
  template:
    metadata: {{name: '{{{{n}}}}'}}
    spec:
      source: {{repoURL: '{URL}', path: '{path}'}}
      destination: {{namespace: shared}}
      syncPolicy: {{syncOptions: [CreateNamespace=true]}}
---
"
    )
}

/// One field of each item.
pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item[field].as_str().unwrap()).collect()
}
