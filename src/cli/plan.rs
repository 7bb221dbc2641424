//! `plan`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::print;
use super::render::Source;
use crate::install::Install;
use crate::render::config::WarningName;
use crate::render::plan::{self, Warning, application};
use crate::render::preview::{Preview, examine, text};
use crate::render::source::{App, Repositories};
use crate::render::tree::manifests::{self, Manifest};
use crate::render::tree::{Follower, Gap, View};
use crate::spec::exit;
use crate::spec::kinds::APPLICATION;
use crate::util::diagnostic::{Diagnostic, Location, Result};
use crate::util::{escape, json};
use crate::yaml::Document;

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    #[value(alias = "text")]
    Table,
    Json,
    Mermaid,
}

/// Show a source's waves and gates, the grants that they need, and warnings
#[derive(Args)]
#[command(after_help = "Examples:
  wavegate plan apps/kafka --namespace kafka
  wavegate plan apps/kafka --application argocd/kafka.yaml --strict --allow self-heal
  wavegate plan apps/kafka --namespace kafka -o mermaid
  wavegate plan --recursive --repo https://git.example.com/charts.git=../charts")]
pub struct Plan {
    #[command(flatten)]
    source: Source,
    /// How to print it
    #[arg(short, long, default_value = "table")]
    output: Format,
    /// Exit 1 if there is a warning
    #[arg(long)]
    strict: bool,
    /// Leave out this warning; may be repeated
    #[arg(long, value_name = "WARNING", value_delimiter = ',')]
    allow: Vec<WarningName>,
    /// Take names, namespaces, options and paths from these Applications and ApplicationSets; --app or DIR picks among several
    #[arg(long, value_name = "FILE")]
    application: Option<PathBuf>,
    /// Follow child Applications offline, show the rollout order, and refuse a deadlock across apps
    #[arg(short = 'R', long)]
    recursive: bool,
    /// Where a repository is checked out; may be repeated [default: this checkout's remotes]
    #[arg(long = "repo", value_name = "URL=DIR", value_parser = repository)]
    repositories: Vec<(String, PathBuf)>,
    /// Let Kustomize inflate Helm charts, as `kustomize.buildOptions` in argocd-cm does
    #[arg(long)]
    enable_helm: bool,
}

fn repository(text: &str) -> std::result::Result<(String, PathBuf), &'static str> {
    let parts = text
        .split_once('=')
        .filter(|(url, dir)| !url.is_empty() && !dir.is_empty());
    parts
        .map(|(url, dir)| (url.into(), dir.into()))
        .ok_or("write it as URL=DIR")
}

impl Plan {
    pub fn run(self) -> Result<ExitCode> {
        let mut install = Install::from_environment()?;
        if self.enable_helm {
            let options = install.argocd_cm.entry("kustomize.buildOptions".into());
            options.or_default().push_str(" --enable-helm");
        }
        let documents = self
            .application
            .as_deref()
            .map(manifests::read)
            .transpose()?
            .unwrap_or_default();
        let stated = documents.first().map(|first| first.namespace.clone());
        install.argocd_namespace = install
            .argocd_namespace
            .or(stated.filter(|stated| !stated.is_empty()));
        let base = App {
            is_preview: true,
            ..App::from_environment()?
        };
        let warnings = match &documents[..] {
            _ if self.recursive => self.tree(&documents, &base, &install)?,
            [] => self.one(&self.preview(&self.source.path, base, None, &install)?)?,
            [only] if only.kind == APPLICATION.kind => {
                self.one(&self.only(only, base, &install)?)?
            }
            several => self.several(several, &base, &install)?,
        };
        Ok(if self.strict && warnings > 0 {
            exit::ERROR.into()
        } else {
            ExitCode::SUCCESS
        })
    }

    fn preview(
        &self,
        dir: &Path,
        app: App,
        manifest: Option<&Value>,
        install: &Install,
    ) -> Result<Preview> {
        let (rendered, warnings) =
            examine(dir, &self.source.over(app), install, manifest, &self.allow)?;
        Ok(Preview::new(
            &rendered,
            warnings,
            plan::notes(&rendered.plan, manifest),
        ))
    }

    fn only(&self, document: &Document, base: App, install: &Install) -> Result<Preview> {
        let (given, manifest) = (&self.source.path, document.value()?);
        let dir = given.canonicalize().unwrap_or_default();
        let app = application::told(&manifest, application::source_for(&manifest, &dir), base)
            .map_err(|error| error.at(document.location(&["spec", "source", "plugin"])))?;
        let repositories = Repositories::new(&self.repositories)?;
        let path = match repositories.find(&app.repository) {
            _ if given != Path::new(".") => None,
            Some(repository) => repository.folder(&app.path)?.map(|folder| folder.dir),
            None => {
                Some(PathBuf::from(&app.path)).filter(|path| !dir.ends_with(path) && path.is_dir())
            }
        };
        self.preview(
            path.as_ref().unwrap_or(given),
            app,
            Some(&manifest),
            install,
        )
    }

    /// These return how many warnings they printed.
    fn one(&self, preview: &Preview) -> Result<usize> {
        self.show(
            &preview.warnings,
            &[],
            || preview.table(),
            || json!(preview),
            || preview.mermaid(),
        )
    }

    fn several(&self, documents: &[Document], base: &App, install: &Install) -> Result<usize> {
        let (repositories, apps, mut gaps) = self.expand(documents)?;
        let given = Some(&self.source.path).filter(|path| *path != Path::new("."));
        let (here, mut previews) = (
            self.source.path.canonicalize().unwrap_or_default(),
            Vec::new(),
        );
        for Manifest {
            value,
            location,
            doubt,
            ..
        } in &apps
        {
            let (name, source) = (json::name(value), application::source_for(value, &here));
            let located = |mut error: Diagnostic| {
                error.message = format!("in app {name}: {}", error.message);
                error.at(location.clone())
            };
            let found = match (doubt, given.filter(|_| self.source.app.is_some())) {
                (Some(reason), _) => Err((*reason).into()),
                (None, Some(dir)) => Ok(dir.clone()),
                (None, None) => repositories
                    .locate(source)
                    .map_err(located)?
                    .map(|folder| folder.dir),
            };
            match found {
                Ok(dir)
                    if given.is_none()
                        || dir.canonicalize().is_ok_and(|dir| dir.starts_with(&here)) =>
                {
                    let app = application::told(value, source, base.clone()).map_err(located)?;
                    previews.push((
                        name,
                        self.preview(&dir, app, Some(value), install)
                            .map_err(located)?,
                    ));
                }
                Err(reason) if given.is_none() => gaps.push(Gap::new(name, reason)),
                Ok(_) | Err(_) => {}
            }
        }
        match &previews[..] {
            [] => return Err(self.nothing_to_plan(&gaps)),
            [(_, only)] if given.is_some() || self.source.app.is_some() => return self.one(only),
            _ => {}
        }
        let warnings: Vec<_> = previews
            .iter()
            .flat_map(|(name, preview)| preview.warnings.iter().map(|warning| warning.of_app(name)))
            .collect();
        let as_json = || {
            let apps = previews
                .iter()
                .map(|(name, preview)| json!({"name": name, "plan": preview}));
            json!({"apps": apps.collect::<Value>(), "notFollowed": gaps, "warnings": warnings})
        };
        let table = || text::tables(&previews, Gap::lines(&gaps));
        self.show(&warnings, &gaps, table, as_json, || text::charts(&previews))
    }

    fn nothing_to_plan(&self, gaps: &[Gap]) -> Diagnostic {
        let reason = gaps.first().map_or_else(
            || format!("none has its source in {}", self.source.path.display()),
            |gap| format!("{}: {}", gap.subject, gap.reason),
        );
        let file = self.application.clone().unwrap_or_default();
        Diagnostic::new(format!("no app of this file can be planned; {reason}"))
            .help("run this in the repository's checkout, or give DIR and --app NAME")
            .at(Location::file(file.display().to_string()))
    }

    /// The file's apps, or the one that `--app` picks.
    fn expand(&self, documents: &[Document]) -> Result<(Repositories, Vec<Manifest>, Vec<Gap>)> {
        let (dir, mut gaps) = (&self.source.path, Vec::new());
        let mut repositories = Repositories::new(&self.repositories)?.with_remotes(dir);
        let mut apps = manifests::expand_near(dir, documents, &mut repositories, &mut gaps)?;
        if let Some(name) = self.source.app.as_ref().filter(|_| !apps.is_empty()) {
            let names = apps.iter().map(|app| json::name(&app.value));
            let index = names.clone().position(|other| other == name);
            let index = index.ok_or_else(|| Diagnostic::unknown("app", name, names))?;
            (apps, gaps) = (vec![apps.swap_remove(index)], Vec::new());
        }
        Ok((repositories, apps, gaps))
    }

    fn tree(&self, documents: &[Document], base: &App, install: &Install) -> Result<usize> {
        if self.source.path == Path::new("-") {
            return Err(
                Diagnostic::new("--recursive cannot follow manifests from stdin")
                    .help("give their folder, or pass them as --application -"),
            );
        }
        let (repositories, roots, gaps) = self.expand(documents)?;
        let follower = Follower {
            repositories: &repositories,
            install,
            allowed: &self.allow,
            root: &|app| self.source.over(app),
            environment: base,
        };
        let tree = match documents {
            [] => follower.folder(&self.source.path)?,
            _ => follower.applications(roots, gaps)?,
        };
        let view = View::of(&tree)?;
        self.show(
            &view.warnings,
            view.not_followed,
            || view.text(),
            || json!(view),
            || view.mermaid(),
        )
    }

    fn show(
        &self,
        warnings: &[Warning],
        gaps: &[Gap],
        table: impl FnOnce() -> String,
        json: impl FnOnce() -> Value,
        mermaid: impl FnOnce() -> String,
    ) -> Result<usize> {
        let shown = match self.output {
            Format::Table => table(),
            Format::Json => escape::json(&format!("{:#}", json())),
            Format::Mermaid => {
                let gaps = Gap::lines(gaps).into_iter().skip(1);
                for line in gaps.chain(warnings.iter().map(ToString::to_string)) {
                    eprintln!("{}", escape::line(&line));
                }
                mermaid()
            }
        };
        print(|out| writeln!(out, "{shown}")).map(|()| warnings.len())
    }
}
