//! What one object declares in its annotations.

use serde_json::Value;

use super::expectation::{RawExpectation, parse_expectations};
use super::options::Options;
use super::parse::parse;
use super::settings::Declared;
use crate::spec::{FINGERPRINT, GoDuration, OPEN, Timeout};
use crate::util::diagnostic::{Diagnostic, Result};
use crate::util::textual::{Flag, Whole};
use crate::yaml::{self, Document, Origin};

pub const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";
const ADD_CHILDREN: &str = "argocd.argoproj.io/sync-wave-add-children";
const WAIT_FOR_CHILDREN: &str = "argocd.argoproj.io/sync-wave-wait-for-children";
const KEYS: [&str; 12] = [
    "wavegate.io/wait-for",
    "wavegate.io/requires",
    "wavegate.io/timeout",
    "wavegate.io/on-timeout",
    "wavegate.io/grace",
    "wavegate.io/stable-for",
    "wavegate.io/on-sync-window",
    "wavegate.io/placeholder",
    "wavegate.io/rbac",
    "wavegate.io/stamp",
    ADD_CHILDREN,
    WAIT_FOR_CHILDREN,
];

#[derive(Debug, Default)]
pub struct Annotated {
    pub wait_for: Vec<Declared>,
    pub requires: Vec<Declared>,
    pub options: Options,
    /// It said that it wants no gate.
    pub is_exempt: bool,
    pub has_options: bool,
    /// Our annotations that were not written as strings, as strings.
    pub quoted: Vec<(String, String)>,
}

/// Ours, or so near to ours that it must be a slip.
pub fn is_ours(key: &str) -> bool {
    let Some((domain, name)) = key.split_once('/') else { return false };
    let is_near = |a: &str, b: &str, slips| {
        a.len().abs_diff(b.len()) <= slips && strsim::damerau_levenshtein(&a.to_lowercase(), b) <= slips
    };
    if domain == "argocd.argoproj.io" {
        return name.starts_with("sync-wave-")
            && (name.contains("child") || is_near(key, ADD_CHILDREN, 3) || is_near(key, WAIT_FOR_CHILDREN, 3));
    }
    let has_our_name = || KEYS.iter().any(|known| known.strip_prefix("wavegate.io/") == Some(name));
    domain == "wavegate.io" || ((domain.starts_with("wavegate") || is_near(domain, "wavegate.io", 2)) && has_our_name())
}

pub fn read(document: &Document) -> Result<Annotated> {
    let mut annotated = Annotated::default();
    for (key, value) in document.annotations().iter().filter(|(key, _)| is_ours(key) && key != FINGERPRINT) {
        let path = ["metadata", "annotations", key];
        let written = document.written(&path);
        let text = match value {
            Value::String(text) => text.clone(),
            Value::Number(number) => written.as_ref().map_or_else(|| number.to_string(), |(text, _)| text.clone()),
            Value::Null => String::new(),
            other => document.written_whole(&path).as_ref().unwrap_or(other).to_string(),
        };
        if !value.is_string() {
            annotated.quoted.push((key.clone(), text.clone()));
        }
        let location = document.location(&path);
        let first_line = written.map(|(_, line)| line).or(location.line).unwrap_or(1);
        let origin = Origin {
            offset: first_line.saturating_sub(1),
            shown: (!text.trim().contains('\n')).then_some(location.clone()),
            ..Origin::new(&location.file, &text)
        };
        let added = match key.as_str() {
            OPEN => Err(Diagnostic::new(format!("`{OPEN}` does not belong in Git"))
                .help("put it on the running Job with `kubectl annotate`")),
            _ if !KEYS.contains(&key.as_str()) => Err(Diagnostic::unknown("annotation", key, KEYS)),
            _ if yaml::parse_value("", &text).is_ok_and(|value| value.is_null()) => {
                Err(Diagnostic::new(format!("`{key}` is empty")).help("give it a value, or remove it"))
            }
            _ => annotated.add(key, &origin),
        };
        added.map_err(|error| {
            Diagnostic { location: origin.shown.clone().map(Box::new).or(error.location.clone()), ..error }.at(location)
        })?;
    }
    Ok(annotated)
}

impl Annotated {
    pub fn asks_for_a_gate(&self) -> bool {
        self.wait_for.iter().chain(&self.requires).any(|declared| !declared.raw.is_none)
    }

    fn add(&mut self, key: &str, origin: &Origin) -> Result<()> {
        let mut wait_for = |raw| self.wait_for.push(Declared { raw, origin: origin.clone() });
        match key.rsplit('/').next().unwrap_or_default() {
            "wait-for" => self.wait_for.extend(parse_expectations(origin)?),
            "requires" => self.requires.extend(parse_expectations(origin)?),
            "sync-wave-add-children" if Flag::is_set(parse(origin)?.0) => wait_for(RawExpectation::children(None)),
            "sync-wave-add-children" => self.is_exempt = true,
            "sync-wave-wait-for-children" => match parse::<Whole<i32>>(origin)?.0.unwrap_or_default().0 {
                0 => self.is_exempt = true,
                -1 => wait_for(RawExpectation { timeout: Some(Timeout::Never), ..RawExpectation::children(None) }),
                seconds @ 1.. => {
                    wait_for(RawExpectation::children(Some(GoDuration::seconds(seconds.unsigned_abs().into()))))
                }
                _ => {
                    return Err(Diagnostic::new("this must be a number of seconds")
                        .help("write `-1` for no time limit, or `0` for no gate"));
                }
            },
            option => self.add_option(option, origin)?,
        }
        // Both spellings together mean one wait, with the limit that the second gives.
        let is_bare = |declared: &Declared| {
            declared.origin.text.trim().parse::<Flag>().is_ok() || declared.origin.text.trim() == "children"
        };
        if self.wait_for.iter().any(|declared| declared.origin.text.trim().parse::<i32>().is_ok()) {
            self.wait_for.retain(|declared| !is_bare(declared));
        }
        Ok(())
    }

    fn add_option(&mut self, name: &str, origin: &Origin) -> Result<()> {
        let options = &mut self.options;
        match name {
            "timeout" => options.timeout = parse(origin)?.0,
            "on-timeout" => options.on_timeout = parse(origin)?.0,
            "grace" => options.grace = parse(origin)?.0,
            "stable-for" => options.stable_for = parse(origin)?.0,
            "on-sync-window" => options.on_sync_window = parse(origin)?.0,
            "placeholder" => options.placeholder = parse(origin)?.0,
            "rbac" => options.rbac = parse(origin)?.0,
            _ => options.stamp = parse(origin)?.0,
        }
        self.has_options = true;
        Ok(())
    }
}
