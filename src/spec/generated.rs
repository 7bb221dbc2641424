//! What an ApplicationSet must have generated before it can pass.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Generated {
    /// A glob for the name of each app.
    pub names: Vec<String>,
}
