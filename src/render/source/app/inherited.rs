//! What a root tells a child that it has pinned, in the child's `plugin.env`. Live objects store it.

use serde::{Deserialize, Serialize};

use crate::util::diagnostic::{Diagnostic, Location, Result};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inherited {
    pub branch: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub spellings: Vec<String>,
    /// The `NAMESPACE/NAME` of each root above. If the child pinned one, none would move again.
    pub roots: Vec<String>,
}

impl Inherited {
    pub const VARIABLE: &str = "WAVEGATE_PIN";

    /// JSON in which neither Argo CD finds a `$VARIABLE`, nor an ApplicationSet a `{{template}}`.
    pub fn encode(&self) -> String {
        let json = serde_json::json!(self).to_string();
        json.replace('$', "\\u0024").replace("{{", "\\u007b\\u007b")
    }

    pub fn decode(text: &str) -> Result<Option<Self>> {
        if text.is_empty() {
            return Ok(None);
        }
        serde_json::from_str(text).map_err(|error| {
            Diagnostic::new(format!("the inherited pin cannot be read: {error}"))
                .at(Location::file(Self::VARIABLE))
                .help("remove it from `plugin.env`: only a root's render sets it")
        })
    }
}
