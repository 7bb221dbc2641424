//! What a render wants of one object, as a short hash for each field. Jobs store it, so the hashing must never change.
//!
//! Fields are hashed one by one because a live object has defaults that the render lacks.

use std::collections::BTreeMap;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::kinds::{GroupKind, SECRET};

/// In hex digits: six for the place and four for the value.
const PLACE_DIGITS: usize = 6;
const FIELD_DIGITS: usize = PLACE_DIGITS + 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// A label or an annotation.
    pub is_metadata: bool,
    hash: u32,
}

/// The hash of a field's value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ValueHash(u16);

impl ValueHash {
    /// `false`, `0`, `""`, `[]` or `{}`, which Go leaves out when it writes an object back.
    pub const ZERO: Self = Self(0);
    /// The user left this field out.
    pub const ANY: Self = Self(1);
}

/// One scalar or empty map of an object, or the length of one list.
pub struct Field<'a> {
    pub place: Place,
    pub value: ValueHash,
    /// The keys that lead to it, or to the outermost list that holds it.
    pub keys: &'a [&'a str],
    pub is_in_list: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Content(pub BTreeMap<Place, ValueHash>);

impl Content {
    pub fn of(object: &Value) -> Self {
        Self::of_some(object, |_| true)
    }

    pub fn of_some(object: &Value, is_wanted: impl Fn(&Field<'_>) -> bool) -> Self {
        let mut content = Self::default();
        visit_fields(object, &mut |field| {
            if is_wanted(&field) {
                content.0.insert(field.place, field.value);
            }
        });
        content
    }

    /// The fields outside the metadata, a dot, and those inside.
    pub fn encode(&self) -> String {
        let part = |is_metadata: bool| {
            let fields = self.0.iter();
            fields
                .filter(|(place, _)| place.is_metadata == is_metadata)
                .map(|(place, value)| format!("{:06x}{:04x}", place.hash, value.0))
                .collect::<Vec<_>>()
                .concat()
        };
        format!("{}.{}", part(false), part(true))
    }

    pub fn decode(text: &str) -> Option<Self> {
        let (body, metadata) = text.split_once('.')?;
        let mut content = Self::default();
        for (part, is_metadata) in [(body, false), (metadata, true)] {
            for start in (0..part.len()).step_by(FIELD_DIGITS) {
                let field = part.get(start..start + FIELD_DIGITS)?;
                let (place, value) = field.split_at_checked(PLACE_DIGITS)?;
                let hash = u32::from_str_radix(place, 16).ok()?;
                let value = ValueHash(u16::from_str_radix(value, 16).ok()?);
                content.0.insert(Place { is_metadata, hash }, value);
            }
        }
        Some(content)
    }
}

/// It differs between two apps that apply the same object, and no controller acts on it.
fn is_bookkeeping(key: &str) -> bool {
    let domains = ["wavegate.io/", "argocd.argoproj.io/"];
    domains.iter().any(|domain| key.starts_with(domain))
        || key == "kubectl.kubernetes.io/last-applied-configuration"
        || key == "app.kubernetes.io/instance"
}

fn visit_fields(object: &Value, visit: &mut dyn FnMut(Field<'_>)) {
    // A hash could give a Secret's data away, and charts copy that data into annotations.
    let is_secret = GroupKind::of(object) == SECRET;
    let mut walk = Walk {
        keys: Vec::new(),
        visit,
    };
    for (key, value) in object.as_object().into_iter().flatten() {
        let is_data = is_secret && matches!(key.as_str(), "data" | "stringData");
        if !is_data && !matches!(key.as_str(), "apiVersion" | "kind" | "metadata" | "status") {
            walk.keys = vec![key];
            walk.down(value, &step(&Sha256::new(), key), false);
        }
    }
    for map in ["labels", "annotations"] {
        for (key, value) in object["metadata"][map].as_object().into_iter().flatten() {
            if !is_secret && !is_bookkeeping(key) {
                walk.keys = vec!["metadata", map, key];
                walk.down(value, &step(&step(&Sha256::new(), map), key), false);
            }
        }
    }
}

fn step(path: &Sha256, key: &str) -> Sha256 {
    path.clone().chain_update(key).chain_update([0])
}

struct Walk<'a, 'v> {
    keys: Vec<&'a str>,
    visit: &'v mut dyn FnMut(Field<'_>),
}

impl<'a> Walk<'a, '_> {
    fn down(&mut self, value: &'a Value, path: &Sha256, is_in_list: bool) {
        let text = match value {
            Value::Null => return,
            Value::Object(fields) if fields.is_empty() => "0".into(),
            Value::Object(fields) => {
                let depth = self.keys.len();
                for (key, value) in fields {
                    if !is_in_list {
                        self.keys.push(key);
                    }
                    self.down(value, &step(path, key), is_in_list);
                    self.keys.truncate(depth);
                }
                return;
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.down(item, &step(path, &index.to_string()), true);
                }
                items.len().to_string()
            }
            // The API server writes 1.0 as 1.
            Value::Number(number) => number.as_f64().unwrap_or_default().to_string(),
            Value::Bool(_) | Value::String(_) => value.to_string(),
        };
        let value = if matches!(text.as_str(), "0" | "false" | "\"\"") {
            ValueHash::ZERO
        } else {
            let digest = step(path, &text).finalize();
            ValueHash(u16::from_be_bytes([digest[0], digest[1]]).max(ValueHash::ANY.0 + 1))
        };
        let digest = path.clone().finalize();
        (self.visit)(Field {
            place: Place {
                is_metadata: self.keys[0] == "metadata",
                hash: u32::from_be_bytes([0, digest[0], digest[1], digest[2]]),
            },
            value,
            keys: &self.keys,
            is_in_list,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::yaml;

    #[test]
    fn it_is_read_back_and_holds_nothing_of_a_secret() {
        let content = Content::of(&yaml("{metadata: {labels: {a: b}}, spec: {c: [1, 0]}}"));
        assert_eq!(content.0.len(), 4);
        assert_eq!(Content::decode(&content.encode()), Some(content));
        assert_eq!(Content::decode("12345é789.x"), None);
        let secret = "{apiVersion: v1, kind: Secret, data: {a: b}, stringData: {a: b}, metadata: {annotations: {a: b}}}";
        assert_eq!(Content::of(&yaml(secret)), Content::default());
    }
}
