//! Where every field of a text is written. Settings can have thousands of rules, and each asks.

use std::collections::HashMap;

use libyaml_safer::EventData;

use super::events::{Events, position};
use super::locate::may_hold_secret;
use crate::util::diagnostic::Location;

#[derive(Debug, Default)]
pub struct Outline {
    /// By parent, and key or index: the node. The root is node 0.
    children: HashMap<(usize, String), usize>,
    /// By node: its line and column, from 0.
    positions: Vec<(usize, usize)>,
    /// By line.
    snippets: Vec<Option<String>>,
}

/// A map or list whose end has not come yet.
struct Open {
    node: usize,
    is_map: bool,
    /// Keys count too.
    items: usize,
    key: Option<(String, (usize, usize))>,
}

impl Outline {
    /// Of as much as can be parsed.
    pub fn new(text: &str) -> Self {
        let is_shown = !may_hold_secret(text);
        let snippet = |line| {
            Location::default()
                .showing(Some(line).filter(|_| is_shown))
                .snippet
        };
        let mut outline = Self {
            snippets: text.lines().map(snippet).collect(),
            ..Self::default()
        };
        let (mut events, mut open) = (Events::new(text), Vec::<Open>::new());
        while let Ok(event) = events.next() {
            let (at, node) = (position(event.start_mark), outline.positions.len());
            let (is_map, scalar) = match event.data {
                EventData::StreamStart { .. } | EventData::DocumentStart { .. } => continue,
                EventData::DocumentEnd { .. } | EventData::StreamEnd => break,
                EventData::MappingEnd | EventData::SequenceEnd => {
                    open.pop();
                    continue;
                }
                EventData::MappingStart { .. } => (Some(true), None),
                EventData::SequenceStart { .. } => (Some(false), None),
                EventData::Scalar { value, .. } => (None, Some(value)),
                EventData::Alias { .. } => (None, None),
            };
            outline.positions.push(at);
            if let Some(parent) = open.last_mut() {
                let step = if !parent.is_map {
                    Some((parent.items.to_string(), at))
                } else if parent.items % 2 == 0 {
                    parent.key = scalar.map(|key| (key, at));
                    None
                } else {
                    parent.key.take()
                };
                parent.items += 1;
                if let Some((step, at)) = step {
                    outline.positions[node] = at;
                    outline.children.entry((parent.node, step)).or_insert(node);
                }
            }
            open.extend(is_map.map(|is_map| Open {
                node,
                is_map,
                items: 0,
                key: None,
            }));
        }
        outline
    }

    /// As `locate`.
    pub fn locate(&self, file: &str, first_line: usize, path: &[&str]) -> Location {
        let mut node = 0;
        for step in path {
            let Some(child) = self.children.get(&(node, (*step).to_owned())) else {
                break;
            };
            node = *child;
        }
        let (line, column) = self.positions.get(node).copied().unwrap_or_default();
        let line = line.min(self.snippets.len().saturating_sub(1));
        Location {
            snippet: self.snippets.get(line).cloned().flatten(),
            ..Location::line(file, first_line + line, column + 1)
        }
    }
}
