//! What one object declares in its annotations.

use serde_json::Value;

use super::expectation::Declared;
use super::expectation::not_empty;
use super::expectation::{RawExpectation, parse_expectations};
use super::options::Options;
use super::parse::parse;
use super::rollout::{Dependency, Pin};
use crate::spec::PINNED;
use crate::spec::{FINGERPRINT, GoDuration, OPEN, Timeout};
use crate::util::diagnostic::Location;
use crate::util::diagnostic::{Diagnostic, Result};
use crate::util::textual::{Flag, Whole};
use crate::yaml::{self, Document, Origin};

pub const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";
const ADD_CHILDREN: &str = "argocd.argoproj.io/sync-wave-add-children";
const WAIT_FOR_CHILDREN: &str = "argocd.argoproj.io/sync-wave-wait-for-children";

#[derive(Clone, Copy)]
enum Key {
    WaitFor,
    Requires,
    Timeout,
    OnTimeout,
    Grace,
    StableFor,
    OnSyncWindow,
    Placeholder,
    Rbac,
    Stamp,
    OnSuperseded,
    Recursive,
    StartSync,
    Pin,
    DependsOn,
    AddChildren,
    WaitForChildren,
}

const KEYS: &[(&str, Key)] = &[
    ("wavegate.io/wait-for", Key::WaitFor),
    ("wavegate.io/requires", Key::Requires),
    ("wavegate.io/timeout", Key::Timeout),
    ("wavegate.io/on-timeout", Key::OnTimeout),
    ("wavegate.io/grace", Key::Grace),
    ("wavegate.io/stable-for", Key::StableFor),
    ("wavegate.io/on-sync-window", Key::OnSyncWindow),
    ("wavegate.io/placeholder", Key::Placeholder),
    ("wavegate.io/rbac", Key::Rbac),
    ("wavegate.io/stamp", Key::Stamp),
    ("wavegate.io/on-superseded", Key::OnSuperseded),
    ("wavegate.io/recursive", Key::Recursive),
    ("wavegate.io/start-sync", Key::StartSync),
    ("wavegate.io/pin", Key::Pin),
    ("wavegate.io/depends-on", Key::DependsOn),
    (ADD_CHILDREN, Key::AddChildren),
    (WAIT_FOR_CHILDREN, Key::WaitForChildren),
];

fn key_names() -> impl Iterator<Item = &'static str> {
    KEYS.iter().map(|(name, _)| *name)
}

#[derive(Debug, Default)]
pub struct Annotated {
    pub wait_for: Vec<Declared>,
    pub requires: Vec<Declared>,
    pub depends_on: Vec<Dependency>,
    /// And where it is set.
    pub pin: Option<(Pin, Location)>,
    pub options: Options,
    /// It said that it wants no gate.
    pub is_exempt: bool,
    pub has_options: bool,
    /// Our annotations that were not written as strings, as strings.
    pub quoted: Vec<(String, String)>,
}

/// Ours, or so near to ours that it must be a slip.
pub fn is_ours(key: &str) -> bool {
    let Some((domain, name)) = key.split_once('/') else {
        return false;
    };
    let is_near = |a: &str, b: &str, slips| {
        a.len().abs_diff(b.len()) <= slips
            && strsim::damerau_levenshtein(&a.to_lowercase(), b) <= slips
    };
    if domain == "argocd.argoproj.io" {
        return name.starts_with("sync-wave-")
            && (name.contains("child")
                || is_near(key, ADD_CHILDREN, 3)
                || is_near(key, WAIT_FOR_CHILDREN, 3));
    }
    let has_our_name = || key_names().any(|known| known.strip_prefix("wavegate.io/") == Some(name));
    domain == "wavegate.io"
        || ((domain.starts_with("wavegate") || is_near(domain, "wavegate.io", 2)) && has_our_name())
}

pub fn read(document: &Document) -> Result<Annotated> {
    let mut annotated = Annotated::default();
    for (key, value) in document
        .annotations()
        .iter()
        .filter(|(key, _)| is_ours(key) && key != FINGERPRINT && key != PINNED)
    {
        let path = ["metadata", "annotations", key];
        let written = document.written(&path);
        let text = match value {
            Value::String(text) => text.clone(),
            Value::Number(number) => written
                .as_ref()
                .map_or_else(|| number.to_string(), |(text, _)| text.clone()),
            Value::Null => String::new(),
            other => document
                .written_whole(&path)
                .as_ref()
                .unwrap_or(other)
                .to_string(),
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
        let added = annotated.add(key, &origin);
        added.map_err(|error| {
            Diagnostic {
                location: origin
                    .shown
                    .clone()
                    .map(Box::new)
                    .or(error.location.clone()),
                ..error
            }
            .at(location)
        })?;
    }
    Ok(annotated)
}

impl Annotated {
    pub fn asks_for_a_gate(&self) -> bool {
        self.wait_for
            .iter()
            .chain(&self.requires)
            .any(|declared| !declared.raw.is_none)
    }

    fn add(&mut self, name: &str, origin: &Origin) -> Result<()> {
        if name == OPEN {
            return Err(Diagnostic::new(format!("`{OPEN}` does not belong in Git"))
                .help("put it on the running Job with `kubectl annotate`"));
        }
        let Some((_, key)) = KEYS.iter().find(|(known, _)| *known == name) else {
            return Err(Diagnostic::unknown("annotation", name, key_names()));
        };
        if yaml::parse_value("", &origin.text).is_ok_and(|value| value.is_null()) {
            return Err(
                Diagnostic::new(format!("`{name}` is empty")).help("give it a value, or remove it")
            );
        }
        match key {
            Key::WaitFor => self
                .wait_for
                .extend(not_empty(name, parse_expectations(origin)?)?),
            Key::Requires => self
                .requires
                .extend(not_empty(name, parse_expectations(origin)?)?),
            Key::DependsOn => self.add_dependencies(origin)?,
            Key::Pin => self.pin = parse(origin)?.0.map(|pin| (pin, origin.location(&[]))),
            Key::OnSuperseded => self.options_mut().on_superseded = parse(origin)?.0,
            Key::Recursive => self.options_mut().recursive = parse(origin)?.0,
            Key::StartSync => self.options_mut().start_sync = parse(origin)?.0,
            Key::AddChildren if Flag::is_set(parse(origin)?.0) => {
                self.wait_for(RawExpectation::children(None), origin);
            }
            Key::AddChildren => self.is_exempt = true,
            Key::WaitForChildren => self.add_wait_for_children(origin)?,
            Key::Timeout => self.options_mut().timeout = parse(origin)?.0,
            Key::OnTimeout => self.options_mut().on_timeout = parse(origin)?.0,
            Key::Grace => self.options_mut().grace = parse(origin)?.0,
            Key::StableFor => self.options_mut().stable_for = parse(origin)?.0,
            Key::OnSyncWindow => self.options_mut().on_sync_window = parse(origin)?.0,
            Key::Placeholder => self.options_mut().placeholder = parse(origin)?.0,
            Key::Rbac => self.options_mut().rbac = parse(origin)?.0,
            Key::Stamp => self.options_mut().stamp = parse(origin)?.0,
        }
        // Both spellings together mean one wait, with the limit that the second gives.
        let is_bare = |declared: &Declared| {
            declared.origin.text.trim().parse::<Flag>().is_ok()
                || declared.origin.text.trim() == "children"
        };
        if self
            .wait_for
            .iter()
            .any(|declared| declared.origin.text.trim().parse::<i32>().is_ok())
        {
            self.wait_for.retain(|declared| !is_bare(declared));
        }
        Ok(())
    }

    fn wait_for(&mut self, raw: RawExpectation, origin: &Origin) {
        self.wait_for.push(Declared {
            raw,
            origin: origin.clone(),
        });
    }

    fn add_wait_for_children(&mut self, origin: &Origin) -> Result<()> {
        match parse::<Whole<i32>>(origin)?.0.unwrap_or_default().0 {
            0 => self.is_exempt = true,
            -1 => self.wait_for(
                RawExpectation {
                    timeout: Some(Timeout::Never),
                    ..RawExpectation::children(None)
                },
                origin,
            ),
            seconds @ 1.. => {
                let patience = GoDuration::seconds(seconds.unsigned_abs().into());
                self.wait_for(RawExpectation::children(Some(patience)), origin);
            }
            ..-1 => {
                return Err(Diagnostic::new("this must be a number of seconds")
                    .help("write `-1` for no time limit, or `0` for no gate"));
            }
        }
        Ok(())
    }

    fn add_dependencies(&mut self, origin: &Origin) -> Result<()> {
        let text = origin.text.trim();
        let is_yaml_list = text.starts_with('[') || text.starts_with("- ");
        let names = if is_yaml_list {
            parse::<Vec<String>>(origin)?
                .0
                .unwrap_or_default()
                .join(",")
        } else {
            text.to_owned()
        };
        self.depends_on = Dependency::list(&names, origin);
        if self.depends_on.is_empty() {
            return Err(Diagnostic::new("this names no dependency")
                .help("write it like `db, cache`, or remove it"));
        }
        Ok(())
    }

    fn options_mut(&mut self) -> &mut Options {
        self.has_options = true;
        &mut self.options
    }
}
