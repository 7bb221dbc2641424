//! `pin` and `dependsOn`, as users write them.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, Deserializer, SeqAccess, Visitor};

use crate::util::diagnostic::Invalid;
use crate::util::textual::Flag;
use crate::yaml::Origin;

/// `true`, `false`, or a list, which turns it on.
#[derive(Debug, Clone, Default)]
pub struct Pin {
    pub is_on: bool,
    /// Other ways in which children write this repository or its branch.
    pub spellings: Vec<String>,
}

impl<'de> Deserialize<'de> for Pin {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PinVisitor)
    }
}

struct PinVisitor;

impl<'de> Visitor<'de> for PinVisitor {
    type Value = Pin;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("`true`, `false` or a list of repository URLs")
    }

    fn visit_bool<E: de::Error>(self, is_on: bool) -> Result<Pin, E> {
        Ok(Pin {
            is_on,
            spellings: Vec::new(),
        })
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Pin, E> {
        let Ok(Flag(is_on)) = text.trim().parse() else {
            let help = "write `true`, `false` or a list of repository URLs";
            return Err(Invalid::new(format!("`pin` cannot be `{text}`"), help).into_serde());
        };
        self.visit_bool(is_on)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Pin, A::Error> {
        let spellings = Vec::deserialize(SeqAccessDeserializer::new(items))?;
        Ok(Pin {
            is_on: true,
            spellings,
        })
    }
}

impl JsonSchema for Pin {
    fn schema_name() -> Cow<'static, str> {
        "Pin".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["boolean", "string", "array"], "items": {"type": "string"}})
    }
}

/// `NAME` of an Application or ApplicationSet, or `KIND/[NAMESPACE/]NAME` of any object.
#[derive(Debug, Clone)]
pub struct Dependency {
    pub name: String,
    pub origin: Origin,
    pub is_from_a_rule: bool,
}

impl Dependency {
    /// Names parted by commas or spaces.
    pub fn list(text: &str, origin: &Origin) -> Vec<Self> {
        let names = text.split(|c: char| c == ',' || c.is_whitespace());
        let dependency = |name: &str| Self {
            name: name.into(),
            origin: origin.clone(),
            is_from_a_rule: false,
        };
        names
            .filter(|name| !name.is_empty())
            .map(dependency)
            .collect()
    }
}
