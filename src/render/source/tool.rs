//! Runs Helm or Kustomize: without a shell, and with only the environment that they need.

use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};

use super::files::read_capped;
use crate::util::diagnostic::{Diagnostic, Location, Result};
use crate::yaml;

const PASSED_ON: &[&str] = &[
    "PATH",
    "HOME",
    "TMPDIR",
    "TZ",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "XDG_CONFIG_HOME",
    "KUSTOMIZE_PLUGIN_HOME",
    "HELM_PLUGINS",
    "HELM_REGISTRY_CONFIG",
    "DOCKER_CONFIG",
    // With these and a mounted token, Helm takes the pod's namespace as its default, as it does natively.
    "KUBERNETES_SERVICE_HOST",
    "KUBERNETES_SERVICE_PORT",
    "ARGOCD_ASK_PASS_SOCK",
    "ARGOCD_BINARY_NAME",
    "ARGOCD_GIT_ASKPASS_NONCE",
];
const LONGEST_COMPLAINT: u64 = 16 << 10;

pub struct Tool {
    pub command: Command,
    name: String,
}

impl Tool {
    /// `words` is the program and its subcommand.
    pub fn new(words: &[&str], dir: &Path) -> Self {
        let is_passed_on = |name: &str| PASSED_ON.contains(&name) || name.starts_with("GIT_");
        let environment =
            std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_passed_on));
        let mut command = Command::new(words[0]);
        // Without a kubeconfig, a chart cannot learn anything of whoever renders it.
        command
            .args(&words[1..])
            .current_dir(dir)
            .env_clear()
            .envs(environment)
            .env("KUBECONFIG", "/dev/null");
        Self {
            command,
            name: words.join(" "),
        }
    }

    pub fn flag(&mut self, name: &str, value: impl AsRef<str>) -> &mut Self {
        if !value.as_ref().is_empty() {
            self.command.arg(format!("--{name}={}", value.as_ref()));
        }
        self
    }

    pub fn switch(&mut self, name: &str, is_on: bool) -> &mut Self {
        self.command.args(is_on.then(|| format!("--{name}")));
        self
    }

    /// These can never be taken for flags.
    pub fn operands(
        &mut self,
        operands: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>,
    ) -> &mut Self {
        self.command.arg("--").args(operands);
        self
    }

    /// Its output. An error that it reports has no place yet.
    pub fn run(&mut self) -> Result<String> {
        let name = &self.name;
        let cannot_run = |error: io::Error| {
            let program = name.split(' ').next().unwrap_or_default();
            Diagnostic::new(format!("cannot run `{name}`: {error}")).help(format!(
                "put `{program}` on PATH, and make sure that TMPDIR is writable"
            ))
        };
        let mut complaints = tempfile::tempfile().map_err(cannot_run)?;
        let stderr = complaints.try_clone().map_err(cannot_run)?;
        let mut child = self
            .command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(stderr)
            .spawn()
            .map_err(cannot_run)?;
        let output = child
            .stdout
            .take()
            .map_or(Ok(Vec::new()), |stdout| read_capped(name, stdout, 0));
        if output.is_err() {
            child.kill().map_err(cannot_run)?;
        }
        let (status, output) = (child.wait().map_err(cannot_run)?, output?);
        if status.success() {
            return yaml::decode(name, &output);
        }
        let mut said = Vec::new();
        complaints
            .rewind()
            .and_then(|()| complaints.take(LONGEST_COMPLAINT).read_to_end(&mut said))
            .map_err(cannot_run)?;
        let said = String::from_utf8_lossy(&said);
        let mut error = Diagnostic::new(format!("`{name}` failed ({status}): {}", said.trim()));
        error.has_lines = true;
        Err(error.help(format!(
            "fix what it reports; running `{name}` in the app's folder shows the same"
        )))
    }
}

/// The first `file.yaml:12` in a tool's message.
pub fn cited_place(message: &str) -> Option<Location> {
    if let Some((template, rest)) = message
        .split_once("YAML parse error on ")
        .and_then(|(_, rest)| rest.split_once(':'))
    {
        let line = rest
            .split_once("line ")
            .and_then(|(_, rest)| rest.split(':').next()?.parse().ok());
        return Some(Location::line(
            format!("{template} (as rendered)"),
            line.unwrap_or(1),
            1,
        ));
    }
    message.split([' ', '(', ')', '\n']).find_map(|word| {
        let mut parts = word.split(':');
        let file = parts
            .next()
            .filter(|file| file.contains('/') && file.contains('.'))?;
        let line = parts.next()?.parse().ok()?;
        Some(Location::line(
            file,
            line,
            parts
                .next()
                .and_then(|column| column.parse().ok())
                .unwrap_or(1),
        ))
    })
}
