//! The label by which a gate's Job and pods name their app.

use sha2::{Digest, Sha256};

pub const APP_LABEL: &str = "wavegate.io/app";

const LONGEST_VALUE: usize = 63;
const HASH_DIGITS: usize = 10;

/// `app` is the name that Argo CD gives a plugin. One that is no label value keeps its start, and gains a hash.
pub fn app_label(app: &str) -> Option<String> {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    let is_allowed = |c: char| is_edge(c) || "-_.".contains(c);
    if app.is_empty() {
        return None;
    }
    let has_edges = app.starts_with(is_edge) && app.ends_with(is_edge);
    if app.len() <= LONGEST_VALUE && has_edges && app.chars().all(is_allowed) {
        return Some(app.to_owned());
    }
    let start: String = app
        .chars()
        .filter(|c| is_allowed(*c))
        .take(LONGEST_VALUE - HASH_DIGITS - 1)
        .collect();
    let digest = Sha256::digest(app);
    let bytes = digest[..HASH_DIGITS / 2].iter();
    let hash = bytes.fold(0_u64, |hash, byte| hash << 8 | u64::from(*byte));
    let value = format!("{start}-{hash:0HASH_DIGITS$x}");
    Some(value.trim_start_matches(|c| !is_edge(c)).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::Selector;

    #[test]
    fn a_name_that_fits_is_kept_and_others_stay_apart() {
        for name in ["shop", "team-a_shop.eu", &"a".repeat(63)] {
            assert_eq!(app_label(name).unwrap(), name);
        }
        assert_eq!(app_label(""), None);
        let long = "a".repeat(63);
        let odd = [&format!("{long}x"), &format!("{long}y"), "my app", "-", "é"];
        let labels = odd.map(|name| app_label(name).unwrap());
        for label in &labels {
            let selector = format!("{APP_LABEL}={label}").parse::<Selector>();
            assert!(selector.is_ok(), "{label}");
        }
        assert!(labels[0].starts_with(&long[..52]));
        assert_eq!(std::collections::BTreeSet::from(labels).len(), odd.len());
    }
}
