//! A scratch repository, and runs of `wavegate` in it.

pub mod apps;
pub mod fake;
pub mod process;
#[path = "../support/text.rs"]
mod text;
#[path = "../support/values.rs"]
pub mod values;

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

pub use text::{announce, assert_has, documents, shared, until, write_files, yaml};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// With nothing of the caller's environment but its PATH.
pub fn command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("KUBECONFIG", "/dev/null")
        .env("HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

pub fn wavegate() -> Command {
    command(env!("CARGO_BIN_EXE_wavegate"))
}

/// `None`, and a line that says so, where it is not installed. In CI that is a failure.
pub fn tool(name: &str) -> Option<PathBuf> {
    let found = std::env::split_paths(&std::env::var_os("PATH").unwrap())
        .map(|dir| dir.join(name))
        .find(|path| path.is_file());
    if found.is_none() {
        assert!(std::env::var_os("CI").is_none(), "{name} is not on PATH");
        announce(&format!(
            "SKIPPED a test that needs {name}; tests/run installs it"
        ));
    }
    found
}

pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub fn run(command: &mut Command, stdin: impl AsRef<[u8]>) -> Run {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(stdin.as_ref()).unwrap();
    input.rewind().unwrap();
    let output = command.stdin(input).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run {
        code: output.status.code().unwrap(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

impl Run {
    #[track_caller]
    pub fn text(self) -> String {
        assert_eq!(self.code, 0, "{}", self.err);
        self.out
    }

    #[track_caller]
    pub fn objects(self) -> Objects {
        Objects(documents(&self.text()))
    }

    /// It exits 1 with a remedy and no output. Returns what it said.
    #[track_caller]
    pub fn refuses(self, parts: &[&str]) -> String {
        assert_eq!(
            (self.code, self.out.as_str()),
            (1, ""),
            "expected {parts:?}: {}",
            self.err
        );
        assert_has(&self.err, parts);
        assert_has(&self.err, &["help: "]);
        self.err
    }
}

#[derive(Debug, PartialEq)]
pub struct Objects(pub Vec<Value>);

impl Objects {
    pub fn all(&self, kind: &str) -> Vec<&Value> {
        self.0
            .iter()
            .filter(|object| object["kind"] == kind)
            .collect()
    }

    #[track_caller]
    pub fn one(&self, kind: &str) -> &Value {
        let all = self.all(kind);
        assert_eq!(all.len(), 1, "{kind} in {:?}", self.0);
        all[0]
    }

    /// The phase and wave of each gate.
    pub fn gates(&self) -> Vec<String> {
        let place = |job| {
            format!(
                "{} {}",
                annotation(job, "argocd.argoproj.io/hook"),
                annotation(job, "argocd.argoproj.io/sync-wave")
            )
        };
        self.all("Job").into_iter().map(place).collect()
    }

    /// What the only gate's pod is told.
    #[track_caller]
    pub fn spec(&self) -> Value {
        serde_json::from_str(
            self.one("Job")["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"]
                .as_str()
                .unwrap(),
        )
        .unwrap()
    }
}

pub fn annotation<'a>(object: &'a Value, key: &str) -> &'a str {
    object["metadata"]["annotations"][key]
        .as_str()
        .unwrap_or_default()
}

/// A manifest of a common kind. Its annotations start on line 6, one to a line.
pub fn object(kind: &str, name: &str, annotations: &[&str]) -> String {
    let version = match kind {
        "Deployment" => "apps/v1",
        "Application" | "ApplicationSet" => "argoproj.io/v1alpha1",
        "Subscription" => "operators.coreos.com/v1alpha1",
        "Widget" => "example.com/v1",
        _ => "v1",
    };
    let lines = annotations
        .iter()
        .flat_map(|line| ["    ", line, "\n"])
        .collect::<String>();
    let lines = lines.replace(" wave:", " argocd.argoproj.io/sync-wave:");
    format!(
        "apiVersion: {version}\nkind: {kind}\nmetadata:\n  name: {name}\n  annotations:\n{lines}---\n"
    )
}

pub const CHILDREN: &str = "wavegate.io/wait-for: children";

/// The app is its folder `app`.
pub struct Repo {
    outside: tempfile::TempDir,
    pub environment: Vec<(&'static str, String)>,
}

impl Repo {
    /// File names are relative to the app's folder.
    pub fn new(files: &[(&str, impl AsRef<[u8]>)]) -> Self {
        let repo = Self {
            outside: tempfile::tempdir().unwrap(),
            environment: Vec::new(),
        };
        std::fs::create_dir_all(repo.path("")).unwrap();
        write_files(&repo.path(""), files);
        repo
    }

    pub fn of(manifests: &[String], settings: &str) -> Self {
        Self::new(&[
            ("all.yaml", manifests.concat().as_str()),
            (".wavegate.yaml", settings),
        ])
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.outside.path().join("repo/app").join(name)
    }

    pub fn with(mut self, variable: &'static str, value: impl AsRef<Path>) -> Self {
        self.environment
            .push((variable, value.as_ref().to_str().unwrap().into()));
        self
    }

    /// As Argo CD would run it.
    pub fn command(&self, arguments: &[&str], parameters: &[(&str, &str)]) -> Command {
        let parameters: Value = parameters
            .iter()
            .map(|(name, text)| json!({"name": name, "string": text}))
            .collect();
        let mut command = wavegate();
        command
            .args(arguments)
            .current_dir(self.path(""))
            .env("ARGOCD_APP_PARAMETERS", parameters.to_string());
        command
            .envs([
                ("ARGOCD_APP_NAME", "shop"),
                ("ARGOCD_APP_NAMESPACE", "prod"),
                ("ARGOCD_APP_SOURCE_PATH", "app"),
            ])
            .envs(self.environment.clone());
        command
    }

    pub fn render_with(&self, parameters: &[(&str, &str)]) -> Run {
        run(&mut self.command(&["render"], parameters), "")
    }

    pub fn render(&self) -> Run {
        self.render_with(&[])
    }
}

pub fn filter(stdin: impl AsRef<[u8]>) -> Run {
    run(&mut Repo::of(&[], "").command(&["render", "-"], &[]), stdin)
}
