//! Our annotations where nothing would read them.

use serde_json::Value;

use super::annotations::is_ours;
use crate::spec::{APP_LABEL, FINGERPRINT, PINNED, TEMPLATE};
use crate::util::diagnostic::{Diagnostic, Result};
use crate::util::json;
use crate::yaml::Document;

/// The maps in which a slip of indentation leaves an annotation.
const NEARBY: [&[&str]; 4] = [
    &[],
    &["annotations"],
    &["metadata"],
    &["metadata", "annotation"],
];

/// These belong on a pod template: a render writes all but the last, in which `deploy/` names the gates' image.
const ON_TEMPLATES: [&str; 4] = [FINGERPRINT, PINNED, TEMPLATE, "wavegate.io/image"];

fn may_hold_one(document: &Document) -> bool {
    document.may_mention("wavegate.io/") || document.may_mention("/sync-wave-")
}

fn our_keys(map: &Value) -> impl Iterator<Item = &String> {
    map.as_object()
        .into_iter()
        .flat_map(|map| map.keys())
        .filter(|key| is_ours(key))
}

pub fn check(document: &Document) -> Result<()> {
    let refuse = |key: &str, path: &[&str]| {
        let error = Diagnostic::new(format!(
            "`{key}` is not an annotation here, and would be ignored"
        ));
        Err(error
            .help("write it under `metadata.annotations`, as `key: value`")
            .at(document.location(path)))
    };
    if let Some((key, _)) = document
        .labels()
        .iter()
        .find(|(key, _)| is_ours(key) && key != APP_LABEL)
    {
        return refuse(key, &["metadata", "labels", key]);
    }
    if !may_hold_one(document) {
        return Ok(());
    }
    let object = document.value()?;
    for path in NEARBY {
        if let Some(key) = our_keys(json::at(&object, path)).next() {
            return refuse(key, &[path, &[key]].concat());
        }
    }
    // A list, or one line without a space after its colon.
    let annotations = &object["metadata"]["annotations"];
    let text = if annotations.is_object() {
        String::new()
    } else {
        annotations.to_string()
    };
    text.split(['"', ':', '=', ' '])
        .find(|word| is_ours(word))
        .map_or(Ok(()), |key| refuse(key, &["metadata", "annotations"]))
}

/// One that only the object's template has. Tools copy an object's annotations there, so that alone is no slip.
pub fn on_template(document: &Document) -> Option<String> {
    let object = may_hold_one(document).then(|| document.value().ok())??;
    let is_lost =
        |key: &&String| !ON_TEMPLATES.contains(&key.as_str()) && document.annotation(key).is_none();
    our_keys(&object["spec"]["template"]["metadata"]["annotations"])
        .find(is_lost)
        .cloned()
}
