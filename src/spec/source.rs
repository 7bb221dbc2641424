//! Which branch of which repository an app follows.

use serde::{Deserialize, Serialize};

use crate::util::credentials;

/// The commit that the gated app is syncing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub repository: String,
    pub branch: String,
    pub revision: String,
}

impl Source {
    /// Whether a source with this `repoURL` and `targetRevision` follows the same branch.
    pub fn is_tracked_by(&self, url: &str, target_revision: &str) -> bool {
        repository(url) == repository(&self.repository)
            && is_same_branch(target_revision, &self.branch)
    }
}

/// The host and path, whatever the scheme and user.
fn repository(url: &str) -> String {
    let url = credentials::strip(url.trim()).to_lowercase();
    let address = url.split_once("://").map_or_else(
        || url.replacen(':', "/", 1),
        |(_, address)| address.to_owned(),
    );
    let address = address
        .split_once('@')
        .map_or(address.as_str(), |(_, address)| address)
        .trim_end_matches('/');
    address.strip_suffix(".git").unwrap_or(address).to_owned()
}

/// `HEAD` is taken for the usual default branches: a needless wait is better than an early start.
fn is_same_branch(a: &str, b: &str) -> bool {
    let [a, b] = [a, b]
        .map(|name| name.strip_prefix("refs/heads/").unwrap_or(name))
        .map(|name| if name.is_empty() { "HEAD" } else { name });
    a == b
        || matches!(
            (a, b),
            ("HEAD", "main" | "master") | ("main" | "master", "HEAD")
        )
}
