//! Where a tree starts: at the Applications of a file, at one folder, or at every folder that nothing else reaches.

use std::collections::HashSet;
use std::path::Path;

use super::follow::{Follower, Walk};
use super::manifests::{self, MOST_APPS, Manifest};
use super::{Gap, Tree};
use crate::render::plan::application::sources;
use crate::render::source::{self, App, offline, survey};
use crate::util::diagnostic::Result;
use crate::util::json::text;

impl Follower<'_> {
    pub fn applications(&self, roots: Vec<Manifest>, gaps: Vec<Gap>) -> Result<Tree> {
        let mut walk = Walk::new(self);
        walk.tree.gaps = gaps;
        for root in roots {
            walk.add(root, "", None)?;
        }
        walk.finish().map(|()| walk.tree)
    }

    pub fn folder(&self, dir: &Path) -> Result<Tree> {
        let (found, app) = (survey::roots(dir)?, (self.root)(self.environment.clone()));
        if found.is_empty() || !app.name.is_empty() {
            let (mut walk, own) = (Walk::new(self), self.own_application(dir, &app)?);
            return start(&mut walk, dir, &app, own).map(|()| walk.tree);
        }
        let (mut walks, mut reached, mut count) = (Vec::new(), Reached::default(), 0);
        for dir in found {
            let real = dir.canonicalize().unwrap_or_default();
            if reached.has(&real) {
                continue;
            }
            let mut walk = Walk::new(self);
            let outcome = match self.own_application(&dir, &app) {
                Ok(own) => start(&mut walk, &dir, &app, own),
                // It is only a guess that this folder is a source, and one that needs no options.
                Err(error) => {
                    let reason = format!(
                        "no app names it, and it does not render by itself: {}",
                        error.message
                    );
                    walk.tree
                        .gaps
                        .push(Gap::new(dir.display().to_string(), reason));
                    Ok(())
                }
            };
            for (folder, recurses) in walk.reached.drain(..) {
                if recurses {
                    reached.below.insert(folder.clone());
                }
                if folder != real {
                    reached.folders.insert(folder);
                }
            }
            count += walk.tree.apps.len();
            // Rendered as a root and again as a child, an app is counted twice.
            if count > 2 * MOST_APPS {
                return Err(manifests::too_many());
            }
            walks.push((real, outcome.map(|()| walk.tree)));
        }
        // Two folders may reach each other, and then the later one is never walked.
        let mut all = Tree::default();
        for (_, tree) in walks.into_iter().filter(|(real, _)| !reached.has(real)) {
            all.graft(tree?);
        }
        Ok(all)
    }

    /// The Application in `dir` whose source is `dir`.
    fn own_application(&self, dir: &Path, app: &App) -> Result<Option<Manifest>> {
        let settings = crate::render::settings(dir, app, self.install)?;
        let (asked, fallback) = (&settings.native, &settings.install_native);
        if !app.name.is_empty() || offline::obstacle(dir, app, asked, fallback)?.is_some() {
            return Ok(None);
        }
        let real = dir.canonicalize().ok();
        let is_here = |source: &serde_json::Value| {
            let repository = self.repositories.find(text(source, &["repoURL"]))?;
            let folder = repository.folder(source["path"].as_str()?).ok()??;
            Some(folder.dir.canonicalize().ok() == real)
        };
        let documents = source::render(dir, app, &self.install.argocd_cm, asked, fallback)?;
        let mut own = Vec::new();
        for document in documents
            .iter()
            .filter(|document| manifests::is_app(document))
        {
            if sources(&*document.value()?)
                .iter()
                .any(|source| is_here(source) == Some(true))
            {
                own.extend(manifests::expand(
                    document,
                    self.repositories,
                    &mut Vec::new(),
                )?);
            }
        }
        Ok(own.pop().filter(|_| own.is_empty()))
    }
}

fn start(walk: &mut Walk<'_>, dir: &Path, app: &App, own: Option<Manifest>) -> Result<()> {
    match own {
        Some(own) => drop(walk.add(own, "", None)?),
        None => walk.add_folder(dir, app)?,
    }
    walk.finish()
}

/// The folders that an app renders.
#[derive(Default)]
struct Reached {
    folders: HashSet<std::path::PathBuf>,
    /// With all that is below them.
    below: HashSet<std::path::PathBuf>,
}

impl Reached {
    fn has(&self, folder: &Path) -> bool {
        self.folders.contains(folder)
            || folder
                .ancestors()
                .skip(1)
                .any(|above| self.below.contains(above))
    }
}

impl Tree {
    fn graft(&mut self, other: Self) {
        let offset = self.apps.len();
        for mut app in other.apps {
            app.family = offset;
            app.parent = app
                .parent
                .map(|(parent, position)| (parent + offset, position));
            for child in app.steps.values_mut().flat_map(|step| &mut step.children) {
                *child += offset;
            }
            self.apps.push(app);
        }
        self.gaps.extend(other.gaps);
    }
}
