//! A kustomization, edited and built with the commands that Argo CD runs.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::tool::Tool;
use super::tree::Undo;
use super::{Block, KustomizeOptions, Request, files, unsupported};
use crate::util::diagnostic::{Diagnostic, Location, Result};
use crate::util::json;
use crate::yaml::{self, Document};

pub const FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub fn render(request: &Request<'_>, block: &Block<KustomizeOptions>) -> Result<Vec<Document>> {
    if block
        .options
        .version
        .as_ref()
        .is_some_and(|version| !version.is_empty())
    {
        return Err(unsupported(
            "`kustomize.version`",
            block.origin.location(&["version"]),
        ));
    }
    let tree = &request.tree;
    tree.check_links()?;
    let file = FILES
        .iter()
        .map(|name| tree.dir.join(name))
        .find(|path| path.is_file())
        .unwrap_or_else(|| tree.dir.join(FILES[0]));
    let _undo = Undo::of([file.clone()]);
    let kustomize = Kustomize { request, block };
    let output = kustomize.edit(&file).and_then(|()| kustomize.build());
    yaml::read_tool_output(
        "the output of kustomize build",
        output.map_err(|error| error.at(Location::file(tree.show(&file))))?,
    )
}

struct Kustomize<'a> {
    request: &'a Request<'a>,
    block: &'a Block<KustomizeOptions>,
}

impl Kustomize<'_> {
    fn tool(&self, words: &[&str]) -> Tool {
        let mut tool = Tool::new(&[&["kustomize"], words].concat(), &self.request.tree.dir);
        tool.command.envs(self.request.app.variables());
        tool
    }

    fn change(
        &self,
        words: [&str; 2],
        switches: &[(&str, bool)],
        operands: impl IntoIterator<Item = String>,
    ) -> Result<()> {
        let operands: Vec<_> = operands
            .into_iter()
            .filter(|operand| !operand.is_empty())
            .collect();
        if operands.is_empty() {
            return Ok(());
        }
        let mut tool = self.tool(&["edit", words[0], words[1]]);
        for (name, is_on) in switches {
            tool.switch(name, *is_on);
        }
        tool.operands(operands).run().map(drop)
    }

    fn edit(&self, file: &Path) -> Result<()> {
        let (app, options) = (self.request.app, &self.block.options);
        let pairs = |map: &BTreeMap<String, String>, is_expanded: bool| -> Vec<_> {
            map.iter()
                .map(|(key, value)| {
                    format!(
                        "{key}:{}",
                        if is_expanded {
                            app.expand(value)
                        } else {
                            value.clone()
                        }
                    )
                })
                .collect()
        };
        self.change(["set", "nameprefix"], &[], options.name_prefix.clone())?;
        self.change(["set", "namesuffix"], &[], options.name_suffix.clone())?;
        self.change(
            ["set", "image"],
            &[],
            options.images.iter().map(|image| app.expand(image)),
        )?;
        self.change(
            ["set", "replicas"],
            &[],
            options
                .replicas
                .iter()
                .map(|one| format!("{}={}", one.name, one.count.0)),
        )?;
        let label_switches = [
            ("force", options.force_common_labels.0),
            ("without-selector", options.label_without_selector.0),
            ("include-templates", options.label_include_templates.0),
        ];
        self.change(
            ["add", "label"],
            &label_switches,
            pairs(&options.common_labels, true),
        )?;
        let annotations = pairs(
            &options.common_annotations,
            options.common_annotations_envsubst.0,
        );
        self.change(
            ["add", "annotation"],
            &[("force", options.force_common_annotations.0)],
            annotations,
        )?;
        self.change(["set", "namespace"], &[], options.namespace.clone())?;
        if !options.patches.is_empty() {
            self.add_patches(file)?;
        }
        self.change(["add", "component"], &[], self.components()?)
    }

    fn add_patches(&self, file: &Path) -> Result<()> {
        let mut kustomization =
            yaml::parse_value(&self.request.tree.show(file), &files::read(file)?.1)?;
        let patches = [&kustomization, &self.block.value]
            .into_iter()
            .flat_map(|holder| json::items(holder, &["patches"]));
        let patches: Value = patches.cloned().collect();
        json::map_mut(&mut kustomization, &[]).insert("patches".into(), patches);
        std::fs::write(file, yaml::to_yaml(&kustomization)).map_err(|error| {
            Diagnostic::new(format!("cannot add the patches: {error}"))
                .help("make the file writable")
        })
    }

    fn components(&self) -> Result<Vec<String>> {
        let (tree, options) = (&self.request.tree, &self.block.options);
        let mut present = Vec::new();
        for (index, component) in options.components.iter().enumerate() {
            let path = tree.dir.join(component);
            if options.ignore_missing_components.0 && !(path.exists() && tree.contains(&path)) {
                continue;
            }
            if !tree.contains(&path) {
                let error = Diagnostic::new(format!("`{component}` is outside the repository"))
                    .help("move the component into the repository");
                return Err(error.at(self
                    .block
                    .origin
                    .location(&["components", &index.to_string()])));
            }
            present.push(component.clone());
        }
        Ok(present)
    }

    fn build(&self) -> Result<String> {
        let extra = self
            .request
            .argocd_cm
            .get("kustomize.buildOptions")
            .map_or("", String::as_str);
        let mut build = self.tool(&["build"]);
        build
            .command
            .arg(&self.request.tree.dir)
            .args(extra.split_whitespace())
            .current_dir(&self.request.tree.root);
        if extra.contains("--enable-helm") {
            let options = &self.block.options;
            let (kube_version, api_versions) = self
                .request
                .app
                .capabilities(options.kube_version.as_deref(), &options.api_versions);
            build.flag("helm-kube-version", kube_version);
            for version in api_versions {
                build.flag("helm-api-versions", version);
            }
        }
        build.run()
    }
}
