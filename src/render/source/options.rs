//! Argo CD's own `helm`, `kustomize` and `directory` blocks, as written in an Application.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::util::diagnostic::Location;
use crate::util::textual::{Flag, Whole};
use crate::yaml::Origin;

/// Templates write an empty list as `null`.
fn even_if_null<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

#[derive(Debug, Clone, Default)]
pub struct Block<T> {
    pub options: T,
    /// The same block by Go's rules, for the parts that are handed on as they are.
    pub value: Value,
    pub origin: Origin,
}

#[derive(Debug, Clone, Default)]
pub struct Native {
    pub helm: Option<Block<HelmOptions>>,
    pub kustomize: Option<Block<KustomizeOptions>>,
    pub directory: Option<Block<DirectoryOptions>>,
}

impl Native {
    fn origins(&self) -> impl Iterator<Item = (&'static str, &Origin)> {
        let origins = [
            ("helm", self.helm.as_ref().map(|block| &block.origin)),
            (
                "kustomize",
                self.kustomize.as_ref().map(|block| &block.origin),
            ),
            (
                "directory",
                self.directory.as_ref().map(|block| &block.origin),
            ),
        ];
        origins
            .into_iter()
            .filter_map(|(name, origin)| Some((name, origin?)))
    }

    /// Of the blocks that are set.
    pub fn names(&self) -> Vec<&'static str> {
        self.origins().map(|(name, _)| name).collect()
    }

    pub fn location(&self) -> Location {
        self.origins()
            .last()
            .map(|(_, origin)| origin.location(&[]))
            .unwrap_or_default()
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct HelmOptions {
    pub release_name: Option<String>,
    pub namespace: Option<String>,
    #[serde(deserialize_with = "even_if_null")]
    pub value_files: Vec<String>,
    pub ignore_missing_value_files: Flag,
    pub values: Option<String>,
    #[schemars(with = "Option<serde_json::Map<String, Value>>")]
    pub values_object: Option<IgnoredAny>,
    #[serde(deserialize_with = "even_if_null")]
    pub parameters: Vec<HelmParameter>,
    #[serde(deserialize_with = "even_if_null")]
    pub file_parameters: Vec<HelmFileParameter>,
    pub kube_version: Option<String>,
    #[serde(deserialize_with = "even_if_null")]
    pub api_versions: Vec<String>,
    pub skip_crds: Flag,
    pub skip_schema_validation: Flag,
    pub skip_tests: Flag,
    pub pass_credentials: Flag,
    pub version: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct HelmParameter {
    pub name: String,
    #[serde(default)]
    pub value: String,
    #[serde(default)]
    pub force_string: Flag,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HelmFileParameter {
    pub name: String,
    pub path: String,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct KustomizeOptions {
    pub name_prefix: Option<String>,
    pub name_suffix: Option<String>,
    pub namespace: Option<String>,
    #[serde(deserialize_with = "even_if_null")]
    pub images: Vec<String>,
    #[serde(deserialize_with = "even_if_null")]
    pub replicas: Vec<Replicas>,
    #[serde(deserialize_with = "even_if_null")]
    pub common_labels: BTreeMap<String, String>,
    pub force_common_labels: Flag,
    pub label_without_selector: Flag,
    pub label_include_templates: Flag,
    #[serde(deserialize_with = "even_if_null")]
    pub common_annotations: BTreeMap<String, String>,
    pub force_common_annotations: Flag,
    pub common_annotations_envsubst: Flag,
    #[schemars(with = "Vec<serde_json::Map<String, Value>>")]
    #[serde(deserialize_with = "even_if_null")]
    pub patches: Vec<IgnoredAny>,
    #[serde(deserialize_with = "even_if_null")]
    pub components: Vec<String>,
    pub ignore_missing_components: Flag,
    pub kube_version: Option<String>,
    #[serde(deserialize_with = "even_if_null")]
    pub api_versions: Vec<String>,
    pub version: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Replicas {
    pub name: String,
    pub count: Whole<u32>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct DirectoryOptions {
    pub recurse: Flag,
    pub include: Option<String>,
    pub exclude: Option<String>,
    /// Read files with any extension, so that only `include` and `exclude` choose among them.
    pub disable_extension_filter: Flag,
    /// Accepted because Argo CD's UI writes it. It has no effect: a Jsonnet file is an error.
    #[schemars(with = "Option<serde_json::Map<String, Value>>")]
    pub jsonnet: Option<IgnoredAny>,
}
