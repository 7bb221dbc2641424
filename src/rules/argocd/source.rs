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
            json::map_mut(&mut comparable, &["helm"]).insert("valuesObject".into(), values.clone());
        }
        Self(comparable)
    }
}

impl AppSource {
    pub fn fields(&self) -> &Value {
        &self.0
    }

    /// Whether it follows the same branch of the same repository.
    pub fn tracks(&self, ours: &Source) -> bool {
        self.0["chart"].is_null()
            && ours.is_tracked_by(
                text(&self.0, &["repoURL"]),
                text(&self.0, &["targetRevision"]),
            )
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
