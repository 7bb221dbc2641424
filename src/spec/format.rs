//! All that a gate's pod is told. Rendered manifests store it, so every later release must read every version.

use serde::{Deserialize, Serialize};

use super::{Expectation, Selector};
use crate::spec::Scripts;

/// Raised whenever an older gate would misread a newer spec, so that it refuses rather than opens early.
const VERSION: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// Of the Job, and of its placeholder. Empty on the command line.
    pub name: String,
    pub namespace: String,
    pub expectations: Vec<Expectation>,
    /// Where AppProjects are. Present only for a gate that reads Applications.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub argocd_namespace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub argocd: Option<ArgoApi>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub global_projects: Vec<GlobalProject>,
    #[serde(skip_serializing_if = "Scripts::is_empty")]
    pub scripts: Scripts,
}

/// Applications are read through Argo CD's API, with the token and CA that are mounted in the pod.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArgoApi {
    pub server: String,
}

/// The commit that the gated app is syncing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub repository: String,
    pub branch: String,
    pub revision: String,
}

/// A project whose sync windows also apply to the projects that its selector matches.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GlobalProject {
    pub name: String,
    pub selector: Option<Selector>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    spec: T,
}

impl Spec {
    /// JSON without a `$`, so that Kubernetes finds no `$(VAR)` to expand.
    pub fn encode(&self) -> String {
        let json = serde_json::to_string(&Versioned { version: VERSION, spec: self });
        json.expect("a spec has only text keys").replace('$', "\\u0024")
    }

    pub fn decode(text: &str) -> Result<Self, String> {
        let unreadable = |error| format!("the gate's spec cannot be read: {error}");
        let Versioned { version, .. } = serde_json::from_str::<Versioned<()>>(text).map_err(unreadable)?;
        if version > VERSION {
            return Err(format!(
                "the gate's spec has version {version}, and this image reads up to {VERSION}; use the sidecar's image"
            ));
        }
        let spec = serde_json::from_str::<Self>(text).map_err(unreadable)?;
        if spec.expectations.is_empty() { Err("the gate's spec holds no expectation".into()) } else { Ok(spec) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::fixture;

    #[test]
    fn a_stored_version_1_spec_opens_whole() {
        let stored = fixture("stored/spec-v1.json");
        let encoded = Spec::decode(&stored).unwrap().encode();
        assert!(!encoded.contains('$'));
        let value = |text| serde_json::from_str::<serde_json::Value>(text).unwrap();
        assert_eq!(value(&encoded), value(&stored));
    }

    #[test]
    fn a_newer_or_empty_spec_is_refused() {
        assert!(Spec::decode(r#"{"version": 2, "expectations": 7}"#).unwrap_err().contains("version 2"));
        assert!(Spec::decode(r#"{"version": 1}"#).unwrap_err().contains("no expectation"));
    }
}
