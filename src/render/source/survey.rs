//! Finds the folders of a repository that may be the root of a tree of apps.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::tree::Tree;
use super::{CONFIG_FILE, detect, files};
use crate::util::diagnostic::Result;

/// The folders and charts below `dir` that hold Applications, outermost first. None if `dir` is a source itself.
pub fn roots(dir: &Path) -> Result<Vec<PathBuf>> {
    let tree = Tree::open(dir, "")?;
    if tree.dir.join(CONFIG_FILE).exists() || detect(&tree, |_| true)? != "directory" {
        return Ok(Vec::new());
    }
    let (mut found, mut pending) = (BTreeSet::new(), vec![(tree.dir.clone(), None)]);
    while let Some((folder, chart)) = pending.pop() {
        let chart = chart.or_else(|| folder.join("Chart.yaml").is_file().then(|| folder.clone()));
        for path in tree.entries(&folder)? {
            let is_hidden = path
                .file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            if is_hidden || path.is_symlink() {
                continue;
            }
            if path.is_dir() {
                pending.push((path, chart.clone()));
            } else if holds_apps(&path) {
                if folder == tree.dir {
                    return Ok(Vec::new());
                }
                let root = chart.as_ref().unwrap_or(&folder);
                found.insert((root.components().count(), tree.show(root)));
            }
        }
    }
    Ok(found.into_iter().map(|(_, root)| root.into()).collect())
}

/// By its text, since a template cannot be parsed.
fn holds_apps(path: &Path) -> bool {
    let is_kind = |line: &str| {
        let kind = line
            .strip_prefix("kind:")
            .and_then(|rest| rest.split_whitespace().next());
        kind.is_some_and(|kind| {
            ["Application", "ApplicationSet"].contains(&kind.trim_matches(['"', '\'']))
        })
    };
    path.extension()
        .is_some_and(|extension| extension == "yaml" || extension == "yml")
        && path.is_file()
        && files::read(path).is_ok_and(|(_, text)| text.lines().any(is_kind))
}
