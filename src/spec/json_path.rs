//! `jsonpath={PATH}[=VALUE]`, in kubectl's dialect, which libraries for RFC 9535 do not read.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde_json::Value;

use crate::util::diagnostic::Invalid;

const LONGEST: usize = 1000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JsonPathTest {
    /// As written, without its braces.
    path: String,
    steps: Vec<Step>,
    /// `None`: any value will do.
    value: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Step {
    Field(String),
    /// Counts from the end if negative.
    Index(isize),
    Slice(Option<isize>, Option<isize>),
    Every,
    /// `..`
    Descendants,
    Filter(Vec<Step>, Option<Comparison>),
}

/// How a value may stand to a literal.
type Comparison = (&'static [Ordering], Value);

const OPERATORS: [(&str, &[Ordering]); 6] = [
    ("==", &[Ordering::Equal]),
    ("!=", &[Ordering::Less, Ordering::Greater]),
    ("<=", &[Ordering::Less, Ordering::Equal]),
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("<", &[Ordering::Less]),
    (">", &[Ordering::Greater]),
];

/// Why an object does not pass.
#[derive(Debug, PartialEq, Eq)]
pub enum Mismatch {
    NotYet(String),
    /// The path does not lead to one value that can be compared.
    Unusable(String),
}

impl JsonPathTest {
    /// What it finds is quoted only if `may_quote`.
    pub fn mismatch(&self, object: &Value, may_quote: bool) -> Option<Mismatch> {
        let path = &self.path;
        Some(match (&select(&self.steps, object)[..], &self.value) {
            ([] | [Value::Null], _) => Mismatch::NotYet(format!("does not have {path} yet")),
            ([_], None) => return None,
            ([Value::Array(_) | Value::Object(_)], Some(_)) => Mismatch::Unusable(format!(
                "has a list or a map at {path}, which cannot be compared with a value"
            )),
            ([found], Some(wanted)) => {
                let found = found.as_str().map_or(found.to_string(), Into::into);
                if found.trim() == wanted.trim() {
                    return None;
                }
                Mismatch::NotYet(if may_quote {
                    format!("has `{found}` at {path}, not `{wanted}`")
                } else {
                    format!("has another value at {path}")
                })
            }
            (several, _) => Mismatch::Unusable(format!(
                "has {} values at {path}, and the path must lead to one",
                several.len()
            )),
        })
    }
}

fn select<'a>(steps: &[Step], root: &'a Value) -> Vec<&'a Value> {
    steps.iter().fold(vec![root], |found, step| {
        found.into_iter().flat_map(|one| step.take(one)).collect()
    })
}

impl Step {
    fn take<'a>(&self, from: &'a Value) -> Vec<&'a Value> {
        let items = from.as_array().map_or(&[][..], Vec::as_slice);
        let place = |index: isize| {
            usize::try_from(index)
                .ok()
                .or(items.len().checked_add_signed(index))
        };
        match self {
            Self::Field(name) => from.get(name).into_iter().collect(),
            Self::Index(index) => Vec::from_iter(place(*index).and_then(|at| items.get(at))),
            Self::Slice(start, end) => {
                let bounds = start
                    .map_or(Some(0), place)
                    .zip(end.map_or(Some(items.len()), place));
                let slice = bounds.and_then(|(start, end)| items.get(start..end));
                slice.into_iter().flatten().collect()
            }
            Self::Every => match from.as_object() {
                Some(fields) => fields.values().collect(),
                None => items.iter().collect(),
            },
            Self::Descendants => {
                let below = Self::Every.take(from).into_iter();
                std::iter::once(from)
                    .chain(below.flat_map(|child| self.take(child)))
                    .collect()
            }
            Self::Filter(steps, comparison) => {
                let passes = |item: &&Value| match (&select(steps, item)[..], comparison) {
                    (found, None) => !found.is_empty(),
                    ([found], Some((allowed, literal))) => {
                        order(found, literal).is_some_and(|order| allowed.contains(&order))
                    }
                    (_, Some(_)) => false,
                };
                items.iter().filter(passes).collect()
            }
        }
    }
}

fn order(a: &Value, b: &Value) -> Option<Ordering> {
    match (a, b) {
        (Value::String(a), Value::String(b)) => Some(a.cmp(b)),
        (Value::Bool(a), Value::Bool(b)) => Some(a.cmp(b)),
        _ => a.as_f64()?.partial_cmp(&b.as_f64()?),
    }
}

/// Reads steps for as long as there are any, and leaves the rest in `text`.
fn steps(text: &mut &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    loop {
        if eat(text, "..") {
            // A second one would multiply the cost, and find nothing new.
            if steps.contains(&Step::Descendants) {
                return None;
            }
            steps.push(Step::Descendants);
            if !text.starts_with('[') {
                steps.push(field(text)?);
            }
        } else if eat(text, "[") || eat(text, ".[") {
            steps.push(subscript(text)?);
            eat(text, "]").then_some(())?;
        } else if eat(text, ".") {
            steps.push(field(text)?);
        } else {
            return Some(steps);
        }
    }
}

fn eat(text: &mut &str, start: &str) -> bool {
    text.strip_prefix(start).map(|rest| *text = rest).is_some()
}

fn until<'a>(text: &mut &'a str, end: char) -> Option<&'a str> {
    let (taken, rest) = text.split_at(text.find(end)?);
    *text = rest;
    Some(taken)
}

fn field(text: &mut &str) -> Option<Step> {
    if eat(text, "*") {
        return Some(Step::Every);
    }
    let (mut name, mut rest) = (String::new(), text.chars());
    while let Some(next) = rest.next().filter(|c| !".[]{}()=!<>,$@ ".contains(*c)) {
        name.push(if next == '\\' { rest.next()? } else { next });
        *text = rest.as_str();
    }
    (!name.is_empty()).then_some(Step::Field(name))
}

fn quoted<'a>(text: &mut &'a str) -> Option<&'a str> {
    let quote = text.chars().next().filter(|c| "'\"".contains(*c))?;
    let (inner, rest) = text[1..].split_once(quote)?;
    *text = rest;
    Some(inner)
}

fn subscript(text: &mut &str) -> Option<Step> {
    if let Some(name) = quoted(text) {
        return Some(Step::Field(name.replace("\\.", ".")));
    }
    if eat(text, "?(") {
        return filter(text);
    }
    let bound = |text: &str| (!text.is_empty()).then(|| text.parse()).transpose().ok();
    let inner = until(text, ']')?.trim();
    Some(match inner.split_once(':') {
        Some((start, end)) => Step::Slice(bound(start)?, bound(end)?),
        None if inner == "*" => Step::Every,
        None => Step::Index(inner.parse().ok()?),
    })
}

fn filter(text: &mut &str) -> Option<Step> {
    *text = text.trim_start().strip_prefix('@')?;
    let steps = steps(text)?;
    *text = text.trim_start();
    let mut comparison = None;
    if let Some((_, allowed)) = OPERATORS.into_iter().find(|(sign, _)| eat(text, sign)) {
        *text = text.trim_start();
        let literal = match quoted(text) {
            Some(string) => string.into(),
            None => serde_json::from_str(until(text, ')')?).ok()?,
        };
        comparison = Some((allowed, literal));
    }
    *text = text.trim_start().strip_prefix(')')?;
    Some(Step::Filter(steps, comparison))
}

/// Takes what follows `jsonpath=`.
impl FromStr for JsonPathTest {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let read = || {
            // kubectl lets the braces and the first dot be left out.
            let mut rest = text;
            let has_braces = eat(&mut rest, "{");
            eat(&mut rest, "$");
            let dot = if rest.starts_with(['.', '[']) {
                ""
            } else {
                "."
            };
            let whole = format!("{dot}{rest}");
            let mut rest = whole.as_str();
            let steps = steps(&mut rest)?;
            let path = whole[..whole.len() - rest.len()].to_owned();
            (eat(&mut rest, "}") == has_braces).then_some(())?;
            let value = match rest.strip_prefix('=') {
                Some("") => return None,
                Some(value) => Some(value.trim_matches(['\'', '"']).to_owned()),
                None => rest.is_empty().then_some(None)?,
            };
            Some(Self { path, steps, value })
        };
        let help = "write it like `--for='jsonpath={.status.phase}=Running'`";
        if text.len() > LONGEST {
            let message = format!("this JSONPath test is longer than {LONGEST} bytes");
            return Err(Invalid::new(message, help));
        }
        read().ok_or_else(|| Invalid::new(format!("`{text}` is not a JSONPath test"), help))
    }
}

impl fmt::Display for JsonPathTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "jsonpath={{{}}}", self.path)?;
        self.value
            .iter()
            .try_for_each(|value| write!(f, "={value}"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::yaml;

    fn mismatch(text: &str) -> Option<Mismatch> {
        let object = yaml(
            "{metadata: {labels: {a.io/name: web}}, status: {phase: Running, replicas: 3, ready: true, gone: null,
              conditions: [{type: Ready, status: 'True', size: 1}, {type: 'A]=b', status: 'False', size: 2, reason: Why}]}}",
        );
        text.parse::<JsonPathTest>()
            .unwrap()
            .mismatch(&object, true)
    }

    #[test]
    fn it_reads_the_paths_that_kubectl_does() {
        for (path, value) in [
            ("{.status.phase}", "Running"),
            (".status.phase", "'Running'"),
            ("status.replicas", "3"),
            ("{$.status.ready}", "true"),
            (r"{.metadata.labels.a\.io/name}", "web"),
            (r"{.metadata.labels['a\.io/name']}", "web"),
            ("{.metadata.labels.*}", "web"),
            ("{.status.conditions[0].type}", "Ready"),
            ("{.status.conditions[-1].size}", "2"),
            ("{.status.conditions[-1:].size}", "2"),
            ("{.status.conditions[*].reason}", "Why"),
            (r#"{.status.conditions[?(@.type=="Ready")].status}"#, "True"),
            ("{.status.conditions[?(@.type == 'A]=b')].status}", "False"),
            ("{.status.conditions[?(@.size>1)].size}", "2"),
            ("{.status.conditions[?(@.reason)].size}", "2"),
            ("{..reason}", "Why"),
        ] {
            assert_eq!(mismatch(path), None, "{path}");
            assert_eq!(mismatch(&format!("{path}={value}")), None, "{path}");
            let other = mismatch(&format!("{path}=other"));
            assert!(matches!(other, Some(Mismatch::NotYet(_))), "{path}");
        }
    }

    #[test]
    fn only_one_present_value_passes() {
        for text in [
            "{.status.absent}",
            "{.status.gone}",
            "{.status.conditions[2]}",
            "{.status.conditions[-3]}",
            "{.status.conditions[?(@.type=='Other')]}",
        ] {
            assert!(
                matches!(mismatch(text), Some(Mismatch::NotYet(_))),
                "{text}"
            );
        }
        for text in ["{.status.conditions[*].status}=True", "{.status}=x"] {
            assert!(matches!(mismatch(text), Some(Mismatch::Unusable(_))));
        }
        assert_eq!(mismatch("{.status.conditions}"), None);
    }

    #[test]
    fn a_secret_value_is_not_quoted() {
        let test: JsonPathTest = ".a=b".parse().unwrap();
        let said = Mismatch::NotYet("has another value at .a".into());
        assert_eq!(test.mismatch(&yaml("a: private"), false), Some(said));
    }

    #[test]
    fn what_is_not_understood_is_refused() {
        for text in [
            "",
            "{}",
            "{.a",
            ".a}",
            "{.a}=",
            "{.a}{.b}",
            "{.a[0,1]}",
            "{.a[?(@.b==c)]}",
            "{..a..b}",
            &".a".repeat(LONGEST),
        ] {
            assert!(text.parse::<JsonPathTest>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn what_parses_prints_as_the_same_test(text in r"([.{}\[\]é1a=:*\\)]|\[\?\(@|==|\['é'\]){0,10}") {
            if let Ok(test) = text.parse::<JsonPathTest>() {
                prop_assert_eq!(test.to_string()["jsonpath=".len()..].parse(), Ok(test));
            }
        }
    }
}
