//! Fills the volume that the sidecar runs from.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::embedded;
use crate::util::diagnostic::{Diagnostic, Result};

const PLUGIN: &str = include_str!("../../plugin.yaml");

/// Returns what to tell the user. Scripts that cannot be read are no error: that would keep the repo-server down.
pub fn init(dir: &Path, argocd_binary: Option<&Path>) -> Result<String> {
    let unwritable = |error: io::Error| {
        Diagnostic::new(format!("cannot write to {}: {error}", dir.display()))
            .help("mount a writable volume there")
    };
    install_program(dir).map_err(unwritable)?;
    let installed = format!("installed wavegate and plugin.yaml in {}", dir.display());
    let Some(binary) = argocd_binary else {
        return Ok(installed);
    };
    let health = dir.join("health");
    if health.exists() {
        fs::remove_dir_all(&health).map_err(unwritable)?;
    }
    match File::open(binary).and_then(embedded::scripts) {
        Ok(scripts) => {
            for (path, script) in scripts
                .iter()
                .map(|(name, script)| (health.join(name), script))
            {
                fs::create_dir_all(path.parent().unwrap_or(dir))
                    .and_then(|()| fs::write(&path, script))
                    .map_err(unwritable)?;
            }
            Ok(format!(
                "{installed}, with {} of Argo CD's health scripts",
                scripts.len()
            ))
        }
        Err(error) => Ok(format!(
            "{installed}\nwarning: cannot read health scripts from {}: {error}. Gates will use the scripts in argocd-cm and wavegate's own rules.",
            binary.display()
        )),
    }
}

fn install_program(dir: &Path) -> io::Result<()> {
    fs::create_dir_all(dir)?;
    // A program that is running can be replaced, but not overwritten.
    let unfinished = dir.join(".wavegate.new");
    fs::copy(std::env::current_exe()?, &unfinished)?;
    fs::rename(unfinished, dir.join("wavegate"))?;
    fs::write(dir.join("plugin.yaml"), PLUGIN)
}
