//! The sources of an Application, and the revisions that they resolved to.

use serde::Deserialize;
use serde_json::Value;

use crate::spec::Source;
use crate::util::json::{self, text, without_empties};

/// One source, in a form that can be compared with another.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(from = "Value")]
pub struct AppSource(Value);

impl From<Value> for AppSource {
    /// In Helm values, `false` and `""` mean something. Only nulls are lost, to the patch that writes the status.
    fn from(source: Value) -> Self {
        let mut comparable = without_empties(&source);
        let values = &source["helm"]["valuesObject"];
        if values.as_object().is_some_and(|values| !values.is_empty()) {
            json::map_mut(&mut comparable, &["helm"])
                .insert("valuesObject".into(), as_doubles(values));
        }
        Self(comparable)
    }
}

/// Argo CD's status patch takes every number through a double, which rounds integers above 2^53.
fn as_doubles(value: &Value) -> Value {
    match value {
        Value::Number(number) => number.as_f64().into(),
        Value::Array(items) => items.iter().map(as_doubles).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| (key.clone(), as_doubles(value)))
            .collect(),
        Value::Null | Value::Bool(_) | Value::String(_) => value.clone(),
    }
}

/// The fields of a source and of its blocks that every Argo CD since 2.12 knows.
const ALWAYS_KNOWN: [(&str, &str); 5] = [
    (
        "",
        "repoURL path targetRevision chart ref helm kustomize directory plugin",
    ),
    (
        "helm",
        "valueFiles parameters releaseName values valuesObject fileParameters version passCredentials ignoreMissingValueFiles skipCrds",
    ),
    (
        "kustomize",
        "namePrefix nameSuffix images commonLabels commonAnnotations version namespace replicas patches components \
    forceCommonLabels forceCommonAnnotations commonAnnotationsEnvsubst labelWithoutSelector",
    ),
    ("directory", "recurse jsonnet exclude include"),
    ("plugin", "name env parameters"),
];

impl AppSource {
    pub fn target_revision(&self) -> &str {
        text(&self.0, &["targetRevision"])
    }

    pub fn fields(&self) -> &Value {
        &self.0
    }

    /// Whether it follows the same branch of the same repository.
    pub fn tracks(&self, ours: &Source) -> bool {
        self.0["chart"].is_null()
            && ours.is_tracked_by(text(&self.0, &["repoURL"]), self.target_revision())
    }

    /// Without the newer fields that `recorded` lacks, as a controller that does not know them would record it.
    #[must_use]
    pub fn as_known_to(&self, recorded: &Self) -> Self {
        let mut source = self.0.clone();
        for (block, known) in ALWAYS_KNOWN {
            let pointer = if block.is_empty() {
                String::new()
            } else {
                format!("/{block}")
            };
            let recorded = recorded.0.pointer(&pointer).unwrap_or(&Value::Null);
            if let Some(Value::Object(fields)) = source.pointer_mut(&pointer) {
                fields.retain(|field, _| {
                    !recorded[field].is_null() || known.split(' ').any(|known| known == field)
                });
            }
        }
        source.into()
    }
}

/// Argo CD writes one source or several, and one revision for each.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Sources {
    source: Option<AppSource>,
    #[serde(rename = "sources")]
    several: Vec<AppSource>,
    revision: String,
    revisions: Vec<String>,
}

impl Sources {
    /// `sources` wins over `source`.
    pub fn sources(&self) -> Vec<AppSource> {
        let written = if self.several.is_empty() {
            self.source.as_slice()
        } else {
            &self.several
        };
        written
            .iter()
            .filter(|source| !source.0.is_null())
            .cloned()
            .collect()
    }

    pub fn has_several(&self) -> bool {
        !self.several.is_empty()
    }

    pub fn revisions(&self) -> &[String] {
        if self.revisions.is_empty() && !self.revision.is_empty() {
            std::slice::from_ref(&self.revision)
        } else {
            &self.revisions
        }
    }
}
