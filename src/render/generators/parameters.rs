//! One parameter set of a generator. A parameter that is absent or null is unknown.

use serde_json::{Map, Value};

use super::template::{self, Filled};
use crate::util::json::{items, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// `{{path.basename}}`, over flat keys.
    Plain,
    /// `{{.path.basename}}`, over nested maps.
    Go,
}

impl Style {
    pub fn of(set: &Value) -> Self {
        if set["spec"]["goTemplate"] == true {
            Self::Go
        } else {
            Self::Plain
        }
    }
}

#[derive(Debug, Clone)]
pub struct Parameters {
    pub(super) style: Style,
    pub(super) values: Map<String, Value>,
    /// The folder or file in Git that it comes from.
    pub origin: Option<String>,
}

impl Parameters {
    pub(super) fn new(style: Style, values: &Map<String, Value>) -> Self {
        let mut parameters = Self {
            style,
            values: Map::new(),
            origin: None,
        };
        for (key, value) in values {
            parameters.insert(key, value.clone());
        }
        parameters
    }

    pub(super) fn insert(&mut self, key: &str, value: Value) {
        match (self.style, value) {
            (Style::Plain, Value::Object(fields)) => {
                for (field, value) in fields {
                    self.insert(&format!("{key}.{field}"), value);
                }
            }
            (Style::Plain, Value::Array(items)) => {
                for (index, value) in items.into_iter().enumerate() {
                    self.insert(&format!("{key}.{index}"), value);
                }
            }
            (_, value) => drop(self.values.insert(key.into(), value)),
        }
    }

    /// The value at a dotted path.
    pub(super) fn get(&self, path: &str) -> Option<&Value> {
        if self.style == Style::Plain {
            return self.values.get(path);
        }
        let mut steps = path.split('.');
        let top = self.values.get(steps.next()?)?;
        steps.try_fold(top, |value, step| value.get(step))
    }

    pub fn fill(&self, template: &str) -> Filled {
        template::fill(template, self)
    }

    /// Fills every string. `None` if one needs a parameter that is unknown.
    pub fn fill_all(&self, template: &Value) -> Option<Value> {
        match template {
            Value::String(text) => self.fill(text).exact().map(Value::from),
            Value::Array(items) => items.iter().map(|item| self.fill_all(item)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(key, value)| Some((self.fill(key).exact()?, self.fill_all(value)?)))
                .collect(),
            Value::Null | Value::Bool(_) | Value::Number(_) => Some(template.clone()),
        }
    }

    /// Both sets in one, where this one wins.
    pub(super) fn over(&self, other: &Self) -> Self {
        let mut values = other.values.clone();
        overlay(&mut values, &self.values);
        Self {
            style: self.style,
            values,
            origin: other.origin.clone().or_else(|| self.origin.clone()),
        }
    }

    pub(super) fn first_words(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(|key| first_word(key))
    }

    /// `is_unknown` is given each key, and its first word.
    pub(super) fn forget(&mut self, is_unknown: impl Fn(&str, &str) -> bool) {
        for (key, value) in &mut self.values {
            if is_unknown(key, first_word(key)) {
                *value = Value::Null;
            }
        }
    }

    /// Whether a post-selector keeps this set, whatever its unknown parameters are.
    pub(super) fn is_surely_selected(&self, selector: &Value) -> bool {
        let label = |key: &str| {
            // Older controllers do not show a selector the `values` of a Go template.
            let is_shown = self.style == Style::Plain || first_word(key) != "values";
            self.get(key).filter(|_| is_shown).and_then(printed)
        };
        let mut labels = selector["matchLabels"].as_object().into_iter().flatten();
        let holds = |expression: &Value| {
            let Some(found) = label(text(expression, &["key"])) else {
                return false;
            };
            let is_listed = items(expression, &["values"]).contains(&found.into());
            match text(expression, &["operator"]) {
                "In" => is_listed,
                "NotIn" => !is_listed,
                operator => operator == "Exists",
            }
        };
        labels.all(|(key, wanted)| label(key).is_some_and(|found| *wanted == found))
            && items(selector, &["matchExpressions"]).iter().all(holds)
    }
}

fn first_word(key: &str) -> &str {
    key.split(['.', '[']).next().unwrap_or(key)
}

fn overlay(base: &mut Map<String, Value>, top: &Map<String, Value>) {
    for (key, value) in top {
        match (base.get_mut(key), value) {
            (Some(Value::Object(base)), Value::Object(top)) => overlay(base, top),
            _ => drop(base.insert(key.clone(), value.clone())),
        }
    }
}

/// As Go prints it. It reads numbers as floats, and gives large ones an exponent.
pub(super) fn printed(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(flag) => Some(flag.to_string()),
        Value::Number(number) => number
            .as_u64()
            .filter(|whole| *whole < 1_000_000)
            .map(|whole| whole.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}
