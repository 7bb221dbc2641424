//! `render` and `plan`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};

use super::print;

use crate::install::Install;
use crate::render;
use crate::render::plan::{self, Inputs, application};
use crate::render::preview::Preview;
use crate::render::source::{App, Parameter, files};
use crate::spec::exit;
use crate::util::diagnostic::Result;
use crate::yaml;

#[derive(Args)]
struct Source {
    /// A directory, Helm chart or kustomization; `-` reads manifests from stdin
    #[arg(default_value = ".", value_name = "DIR|-")]
    path: PathBuf,
    /// The Application's name [default: $ARGOCD_APP_NAME]
    #[arg(long, value_name = "NAME")]
    app: Option<String>,
    /// The destination namespace [default: $ARGOCD_APP_NAMESPACE]
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    /// A plugin parameter; may be repeated
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parameter)]
    parameters: Vec<Parameter>,
}

fn parameter(text: &str) -> std::result::Result<Parameter, String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok(Parameter {
        name: name.into(),
        string: Some(value.into()),
        ..Parameter::default()
    })
}

impl Source {
    fn over(&self, mut app: App) -> App {
        app.name = self.app.clone().unwrap_or(app.name);
        app.namespace = self.namespace.clone().unwrap_or(app.namespace);
        app.parameters.extend(self.parameters.iter().cloned());
        app
    }
}

/// Render a source and add its gates. This is what Argo CD runs
#[derive(Args)]
#[command(after_help = "Examples:
  wavegate render apps/kafka --app kafka --namespace kafka
  wavegate render charts/platform -n argocd --param auto=true --param 'helm={valueFiles: [prod.yaml]}'
  helm template . | wavegate render - --namespace shop")]
pub struct Render {
    #[command(flatten)]
    source: Source,
}

impl Render {
    pub fn run(self) -> Result<()> {
        let app = self.source.over(App::from_environment()?);
        let documents = render::render(&self.source.path, &app, &Install::from_environment()?)?
            .into_documents();
        print(|out| yaml::write(&documents, out))
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Json,
    Mermaid,
}

/// Show a source's waves and gates, the grants that they need, and warnings
#[derive(Args)]
#[command(after_help = "Examples:
  wavegate plan apps/kafka --namespace kafka
  wavegate plan apps/kafka --application argocd/kafka.yaml --strict
  wavegate plan apps/kafka --namespace kafka -o mermaid")]
pub struct Plan {
    #[command(flatten)]
    source: Source,
    /// How to print it
    #[arg(short, long, default_value = "table")]
    output: Format,
    /// Exit 1 if there is a warning
    #[arg(long)]
    strict: bool,
    /// Take the name, namespace, parameters and, if DIR is left out, the path from this Application
    #[arg(long, value_name = "FILE")]
    application: Option<PathBuf>,
}

impl Plan {
    pub fn run(mut self) -> Result<ExitCode> {
        let (mut app, mut manifest) = (App::from_environment()?, None);
        if let Some(path) = &self.application {
            let dir = self.source.path.canonicalize().unwrap_or_default();
            let (told, value) = application::read(
                &path.display().to_string(),
                &files::read_manifests(path)?,
                &dir,
                app,
            )?;
            if self.source.path == Path::new(".")
                && !dir.ends_with(&told.path)
                && Path::new(&told.path).is_dir()
            {
                self.source.path = told.path.clone().into();
            }
            (app, manifest) = (told, Some(value));
        }
        app.is_preview = true;
        let (app, mut install) = (self.source.over(app), Install::from_environment()?);
        let stated = manifest
            .as_ref()
            .and_then(|manifest| manifest["metadata"]["namespace"].as_str());
        install.argocd_namespace = install.argocd_namespace.or(stated.map(Into::into));
        let rendered = render::render(&self.source.path, &app, &install)?;
        let inputs = Inputs {
            app: &app,
            settings: &rendered.settings,
            argocd_namespace: install.argocd_namespace(),
        };
        let scripts = &rendered.surroundings.scripts;
        let mut warnings = plan::warnings(&rendered.plan, &inputs, scripts, manifest.as_ref());
        if rendered.surroundings.lacks_scripts {
            warnings.push(plan::Warning {
                code: "no-health-scripts",
                message: crate::install::NO_SCRIPTS.into(),
                location: None,
            });
        }
        let has_fingerprints = rendered
            .plan
            .gates
            .iter()
            .any(|gate| !gate.wanted.is_empty());
        if has_fingerprints && self.source.path != Path::new("-") {
            let again = render::render(&self.source.path, &app, &install)?;
            warnings.extend(plan::unstable::between_renders(&rendered.plan, &again.plan));
        }
        let notes = plan::notes(&rendered.plan, manifest.as_ref());
        let preview = Preview::new(&rendered, warnings, notes);
        print(|out| match self.output {
            Format::Table => writeln!(out, "{}", preview.table()),
            Format::Json => writeln!(out, "{:#}", serde_json::json!(preview)),
            Format::Mermaid => {
                preview.warnings.iter().for_each(|warning| {
                    eprintln!("warning[{}]: {}", warning.code, warning.message);
                });
                writeln!(out, "{}", preview.mermaid())
            }
        })?;
        Ok(if self.strict && !preview.warnings.is_empty() {
            exit::ERROR.into()
        } else {
            ExitCode::SUCCESS
        })
    }
}
