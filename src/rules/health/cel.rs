//! CEL predicates over `self`.

use std::collections::HashMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, LazyLock};

use cel::{Context, Env, ExecutionError, Program};
use serde_json::{Value, json};

/// The crate has no cost limit, and its parser recurses.
const MAX_CHARS: usize = 2000;
const MAX_NESTING: usize = 16;
const MAX_LOOPS: usize = 6;

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib().with_optional_support(true);
    env.add_extension(cel::extensions::strings)
        .expect("the string functions are added once");
    Arc::new(env)
});

const FUNCTIONS: &[&str] = &[
    "size",
    "contains",
    "startsWith",
    "endsWith",
    "matches",
    "string",
    "int",
    "uint",
    "double",
    "bool",
    "bytes",
    "type",
    "dyn",
    "duration",
    "timestamp",
    "hasValue",
    "value",
    "or",
    "orValue",
    "of",
    "ofNonZeroValue",
    "none",
    "charAt",
    "indexOf",
    "lastIndexOf",
    "lowerAscii",
    "upperAscii",
    "replace",
    "split",
    "substring",
    "trim",
    "join",
    "getFullYear",
    "getMonth",
    "getDayOfYear",
    "getDayOfMonth",
    "getDate",
    "getDayOfWeek",
    "getHours",
    "getMinutes",
    "getSeconds",
    "getMilliseconds",
];

pub struct Predicate(Program);

/// Why a predicate has no answer for an object.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Undecided {
    /// It may be written later.
    MissingField(String),
    Error(String),
}

impl Predicate {
    pub fn compile(source: &str) -> Result<Self, String> {
        check_size(source)?;
        let compiled = panic::catch_unwind(AssertUnwindSafe(|| ENV.compile(source)))
            .map_err(|_| "it cannot be parsed")?;
        let predicate = Self(compiled.map_err(|errors| {
            errors
                .to_string()
                .lines()
                .next()
                .unwrap_or_default()
                .replace("ERROR: <input>:", "at ")
        })?);
        predicate.check_names(source)?;
        match predicate.evaluate(&json!({})) {
            Ok(cel::Value::Bool(_)) | Err(_) => Ok(predicate),
            Ok(_) => Err("it must give true or false".into()),
        }
    }

    fn check_names(&self, source: &str) -> Result<(), String> {
        const KNOWN: &[&str] = &[
            "self",
            "optional",
            "int",
            "uint",
            "double",
            "bool",
            "string",
            "bytes",
            "list",
            "map",
            "null_type",
            "type",
        ];
        let references = self.0.references();
        let squeezed: String = source.split_whitespace().collect();
        let is_bound = |name: &str| {
            KNOWN.contains(&name)
                || name.starts_with('@')
                || squeezed.contains(&format!("({name},"))
        };
        if let Some(name) = references
            .variables()
            .into_iter()
            .filter(|name| !is_bound(name))
            .min()
        {
            return Err(format!("`{name}` is not defined; the object is `self`"));
        }
        let is_unknown = |name: &&str| {
            name.starts_with(char::is_alphabetic)
                && !FUNCTIONS.contains(&name.rsplit('.').next().unwrap_or(name))
        };
        match references.functions().into_iter().filter(is_unknown).min() {
            Some(name) => Err(format!("there is no function `{name}`")),
            None => Ok(()),
        }
    }

    fn evaluate(&self, object: &Value) -> Result<cel::Value, ExecutionError> {
        let mut context = Context::with_env(Arc::clone(&ENV));
        context.add_variable_from_value("self", to_cel(object));
        panic::catch_unwind(AssertUnwindSafe(|| self.0.execute(&context))).unwrap_or_else(|_| {
            Err(ExecutionError::function_error(
                "evaluation",
                "it overflowed",
            ))
        })
    }

    pub fn test(&self, object: &Value) -> Result<bool, Undecided> {
        match self.evaluate(object) {
            Ok(cel::Value::Bool(answer)) => Ok(answer),
            Ok(_) => Err(Undecided::Error("it gave neither true nor false".into())),
            // An error can quote the values that it met.
            Err(ExecutionError::NoSuchKey(_)) if object["kind"] == "Secret" => {
                Err(Undecided::MissingField("a field that it reads".into()))
            }
            Err(_) if object["kind"] == "Secret" => {
                Err(Undecided::Error("it cannot be evaluated".into()))
            }
            Err(ExecutionError::NoSuchKey(field)) => {
                Err(Undecided::MissingField(format!("the field `{field}`")))
            }
            Err(ExecutionError::IndexOutOfBounds(_)) => {
                Err(Undecided::MissingField("a list item that it reads".into()))
            }
            Err(error) => Err(Undecided::Error(error.to_string())),
        }
    }
}

fn check_size(source: &str) -> Result<(), String> {
    let depths = source.chars().scan(0_usize, |depth, character| {
        match character {
            '(' | '[' | '{' => *depth += 1,
            ')' | ']' | '}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    let loops: usize = [".all(", ".exists(", ".exists_one(", ".map(", ".filter("]
        .iter()
        .map(|name| source.matches(name).count())
        .sum();
    if source.len() > MAX_CHARS
        || depths.max().unwrap_or_default() > MAX_NESTING
        || loops > MAX_LOOPS
    {
        return Err(format!(
            "the limits are {MAX_CHARS} characters, {MAX_NESTING} levels of brackets and {MAX_LOOPS} loops"
        ));
    }
    Ok(())
}

/// Whole numbers become `int`, as in Kubernetes, and null fields are absent.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => number.as_i64().map_or_else(
            || number.as_f64().unwrap_or_default().into(),
            cel::Value::Int,
        ),
        Value::String(text) => text.clone().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(map) => {
            let present = map.iter().filter(|(_, value)| !value.is_null());
            present
                .map(|(key, value)| (key.clone(), to_cel(value)))
                .collect::<HashMap<_, _>>()
                .into()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn test(source: &str) -> Result<bool, Undecided> {
        let status =
            json!({"phase": "Up", "ready": 3, "conditions": [{"type": "Ready", "status": "True"}]});
        Predicate::compile(source)
            .unwrap_or_else(|error| panic!("{source}: {error}"))
            .test(&json!({"status": status}))
    }

    #[test]
    fn the_documented_forms_work() {
        for source in [
            "self.status.phase == 'Up' && self.status.ready + 1 >= 4",
            "self.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')",
            "self.status.conditions.filter(c, c.type == 'Ready').all(c, c.status != 'False')",
            "!has(self.status.error) && size(self.status.conditions) == 1",
            "self.status.phase in ['Up'] && self.status.phase.matches('^U') && self.status.phase.lowerAscii() == 'up'",
            "self.?spec.?paused.orValue(false) == false",
            "timestamp('2026-01-01T00:00:00Z') + duration('1h') > timestamp('2026-01-01T00:00:00Z')",
        ] {
            assert_eq!(test(source), Ok(true), "{source}");
        }
        assert_eq!(test("self.status.ready > 3"), Ok(false));
    }

    #[test]
    fn a_missing_field_is_named() {
        assert_eq!(
            test("self.status.url != ''"),
            Err(Undecided::MissingField("the field `url`".into()))
        );
        assert!(matches!(
            test("self.status.conditions[4].type == 'A'"),
            Err(Undecided::MissingField(_))
        ));
    }

    #[test]
    fn mistakes_are_refused_when_compiled() {
        let deep = format!("{}true{}", "(".repeat(500), ")".repeat(500));
        for source in [
            "self.a ==",
            "status.phase == 'Up'",
            "self.a.startswith('b')",
            "1 + 1",
            "",
            &deep,
        ] {
            assert!(Predicate::compile(source).is_err(), "{source}");
        }
    }

    #[test]
    fn an_error_never_quotes_a_secret() {
        let secret = json!({"kind": "Secret", "data": {"key": "hunter2"}});
        for source in ["int(self.data.key) > 1", "self.data[self.data.key] == ''"] {
            assert!(
                !format!(
                    "{:?}",
                    Predicate::compile(source)
                        .unwrap()
                        .test(&secret)
                        .unwrap_err()
                )
                .contains("hunter2")
            );
        }
    }
}
