//! A Helm chart, through `helm template` with the arguments that Argo CD gives it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::tool::{Tool, cited_place};
use super::tree::Undo;
use super::{Block, HelmOptions, Request, files, value_files};
use crate::util::diagnostic::{Diagnostic, Location, Result};
use crate::util::json;
use crate::yaml::{self, Document};

/// Natively an administrator marks such a registry in its repository Secret, which a plugin is not given.
/// It is not an app's choice, because the sidecar's credentials would then travel unencrypted.
const PLAIN_HTTP_REGISTRIES: &str = "WAVEGATE_PLAIN_HTTP_REGISTRIES";

struct Helm<'a> {
    request: &'a Request<'a>,
    block: &'a Block<HelmOptions>,
    /// Thrown away after the render, so that no app leaves anything for the next.
    home: &'a Path,
}

pub fn render(request: &Request<'_>, block: &Block<HelmOptions>) -> Result<Vec<Document>> {
    if let Some(version) = block
        .options
        .version
        .as_deref()
        .filter(|version| !["", "v3", "v4"].contains(version))
    {
        let error = Diagnostic::new(format!("there is no Helm `{version}` in Argo CD"))
            .help("remove `version`");
        return Err(error.at(block.origin.location(&["version"])));
    }
    request.tree.check_links()?;
    let home = tempfile::tempdir().map_err(|error| unwritable(&error))?;
    let helm = Helm {
        request,
        block,
        home: home.path(),
    };
    let output = match helm.template()?.run() {
        Err(error) if error.message.contains("but missing in charts") => {
            let charts = request.tree.dir.join("charts");
            let before = request.tree.entries(&charts).unwrap_or_default();
            let _undo = Undo::of(
                ["charts", "Chart.lock", "requirements.lock"]
                    .map(|name| request.tree.dir.join(name))
                    .into_iter()
                    .chain(before.clone()),
            );
            let output = helm
                .build_dependencies()
                .and_then(|()| helm.template()?.run());
            let fetched = request
                .tree
                .entries(&charts)
                .unwrap_or_default()
                .into_iter()
                .filter(|path| !before.contains(path));
            fetched.for_each(|archive| drop(fs::remove_file(archive)));
            output
        }
        output => output,
    };
    yaml::read_helm_output(output.map_err(|error| {
        let chart = || Location::file(request.tree.show(&request.tree.dir.join("Chart.yaml")));
        let location = cited_place(&error.message).unwrap_or_else(chart);
        error.at(location)
    })?)
}

fn unwritable(error: &std::io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot write a temporary file: {error}")).help("make TMPDIR writable")
}

impl Helm<'_> {
    fn tool(&self, words: &[&str]) -> Tool {
        let mut tool = Tool::new(&[&["helm"], words].concat(), &self.request.tree.dir);
        let homes = [
            ("XDG_CACHE_HOME", "cache"),
            ("XDG_CONFIG_HOME", "config"),
            ("XDG_DATA_HOME", "data"),
            ("HELM_CONFIG_HOME", ""),
        ];
        tool.command
            .envs(homes.map(|(variable, folder)| (variable, self.home.join(folder))));
        tool
    }

    fn template(&self) -> Result<Tool> {
        let (app, options) = (self.request.app, &self.block.options);
        let or = |given: &Option<String>, default: &str| {
            given
                .clone()
                .filter(|given| !given.is_empty())
                .unwrap_or_else(|| default.to_owned())
        };
        let (kube_version, api_versions) =
            app.capabilities(options.kube_version.as_deref(), &options.api_versions);
        let mut helm = self.tool(&["template", "."]);
        helm.flag("name-template", or(&options.release_name, app.bare_name()))
            .flag("namespace", or(&options.namespace, &app.namespace))
            .flag("kube-version", kube_version)
            .switch("include-crds", !options.skip_crds.0)
            .switch("skip-schema-validation", options.skip_schema_validation.0)
            .switch("skip-tests", options.skip_tests.0);
        for ((flag, name), value) in self.parameters()? {
            helm.flag(flag, format!("{name}={}", escape_commas(&value)));
        }
        for file in value_files::resolve(self.request, self.block)?
            .into_iter()
            .chain(self.inline_values()?)
        {
            // Helm reads this flag as CSV, so a comma in a name would start a second, unchecked file.
            helm.flag("values", format!("\"{}\"", file.replace('"', "\"\"")));
        }
        for version in api_versions {
            helm.flag("api-versions", version);
        }
        Ok(helm)
    }

    /// By flag and name, so that a repeated name keeps its last value.
    fn parameters(&self) -> Result<BTreeMap<(&'static str, &str), String>> {
        let mut all = BTreeMap::new();
        for parameter in &self.block.options.parameters {
            let flag = if parameter.force_string.0 {
                "set-string"
            } else {
                "set"
            };
            all.insert(
                (flag, parameter.name.as_str()),
                self.request.app.expand(&parameter.value),
            );
        }
        for (index, parameter) in self.block.options.file_parameters.iter().enumerate() {
            let location = || {
                self.block
                    .origin
                    .location(&["fileParameters", &index.to_string()])
            };
            let path = value_files::locate(self.request, &parameter.path, location)?.argument();
            // Either would let Helm read a second path, which we have not checked.
            if parameter.name.contains(['=', ',']) || path.contains('\\') {
                let error = Diagnostic::new(
                    "a file parameter cannot have `=` or `,` in its name, nor `\\` in its path",
                );
                return Err(error
                    .help("give each file a parameter of its own")
                    .at(location()));
            }
            all.insert(("set-file", &parameter.name), path);
        }
        Ok(all)
    }

    /// `valuesObject` replaces `values`.
    fn inline_values(&self) -> Result<Option<String>> {
        let object = self
            .block
            .options
            .values_object
            .map(|_| yaml::to_yaml(&self.block.value["valuesObject"]));
        let Some(values) = object.or_else(|| self.block.options.values.clone()) else {
            return Ok(None);
        };
        let path = self.home.join("values.yaml");
        fs::write(&path, values).map_err(|error| unwritable(&error))?;
        Ok(Some(path.to_string_lossy().into_owned()))
    }

    fn build_dependencies(&self) -> Result<()> {
        // The sidecar's own repositories, with their credentials. Helm writes to this file, so it gets a copy.
        let own = std::env::var_os("HELM_REPOSITORY_CONFIG")
            .map(PathBuf::from)
            .filter(|path| path.is_file());
        let known = own
            .map(|path| files::read(&path))
            .transpose()?
            .map(|(_, text)| text)
            .unwrap_or_default();
        let known_urls = yaml::parse_value("HELM_REPOSITORY_CONFIG", &known)?;
        let known_urls: Vec<_> = json::items(&known_urls, &["repositories"])
            .iter()
            .map(|one| json::text(one, &["url"]).trim_end_matches('/'))
            .collect();
        if !known_urls.is_empty() {
            fs::write(self.home.join("repositories.yaml"), &known)
                .map_err(|error| unwritable(&error))?;
            self.tool(&["repo", "update"]).run()?;
        }
        let urls = self.dependency_repositories()?;
        for (index, url) in urls.iter().enumerate() {
            if (url.starts_with("https://") || url.starts_with("http://"))
                && !known_urls.contains(&url.trim_end_matches('/'))
            {
                let mut add = self.tool(&["repo", "add"]);
                add.switch("pass-credentials", self.block.options.pass_credentials.0)
                    .operands([&format!("dependency-{index}"), url])
                    .run()?;
            }
        }
        // Helm has one switch for all of a chart's dependencies.
        let plain = std::env::var(PLAIN_HTTP_REGISTRIES).unwrap_or_default();
        self.tool(&["dependency", "build"])
            .switch("plain-http", urls.iter().any(|url| is_listed(url, &plain)))
            .run()
            .map(drop)
            .map_err(with_dependency_help)
    }

    fn dependency_repositories(&self) -> Result<Vec<String>> {
        let mut urls = Vec::new();
        for path in ["Chart.yaml", "requirements.yaml"]
            .map(|name| self.request.tree.dir.join(name))
            .iter()
            .filter(|path| path.is_file())
        {
            let name = self.request.tree.show(path);
            let chart = yaml::parse_value(&name, &files::read(path)?.1)?;
            for url in json::items(&chart, &["dependencies"])
                .iter()
                .map(|dependency| json::text(dependency, &["repository"]))
            {
                if url.strip_prefix("file://").is_some_and(|path| {
                    !self
                        .request
                        .tree
                        .contains(&self.request.tree.dir.join(path))
                }) {
                    let error = Diagnostic::new(format!(
                        "the dependency `{url}` is outside the repository"
                    ));
                    return Err(error
                        .help("move that chart into the repository")
                        .at(Location::file(name)));
                }
                urls.push(url.to_owned());
            }
        }
        urls.sort();
        urls.dedup();
        Ok(urls)
    }
}

/// Whether `url` is in one of the OCI `registries`, which are `HOST[:PORT]` with commas between them.
fn is_listed(url: &str, registries: &str) -> bool {
    let host = url
        .strip_prefix("oci://")
        .and_then(|rest| rest.split('/').next());
    registries
        .split(',')
        .map(str::trim)
        .any(|listed| !listed.is_empty() && host == Some(listed))
}

fn with_dependency_help(error: Diagnostic) -> Diagnostic {
    if error.message.contains("HTTP response to HTTPS client") {
        return error.help(format!(
            "if this OCI registry has no TLS, add its HOST[:PORT] to {PLAIN_HTTP_REGISTRIES} in the sidecar's environment"
        ));
    }
    error.help("a plugin is not given Argo CD's repository credentials: mount your own in the sidecar, or commit the chart under charts/")
}

/// A value in braces is a list, and keeps its commas.
fn escape_commas(value: &str) -> String {
    if value.starts_with('{') && value.ends_with('}') {
        value.to_owned()
    } else {
        value.replace("\\,", ",").replace(',', "\\,")
    }
}
