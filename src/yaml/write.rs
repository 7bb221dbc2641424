//! Values to block-style YAML that people can read and that Go reads back unchanged.

use std::fmt::Write;

use serde_json::Value;

use super::scalar::{self, Plain};

/// YAML allows an ordinary key 1,024 characters.
const MAX_SIMPLE_KEY_BYTES: usize = 1000;

pub fn to_yaml(value: &Value) -> String {
    let mut out = String::new();
    node(&mut out, value, 0);
    out
}

/// Writes `value` from the present column, with any further lines at `indent`.
fn node(out: &mut String, value: &Value, indent: usize) {
    match value {
        Value::Object(map) if !map.is_empty() => {
            for (index, (key, value)) in map.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                entry(out, key, value, indent);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                out.push_str("- ");
                node(out, item, indent + 2);
            }
        }
        Value::String(text) if indent > 0 && suits_a_block(text) => {
            out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
            for line in text.lines() {
                pad(out, if line.is_empty() { 0 } else { indent });
                out.extend([line, "\n"]);
            }
        }
        Value::String(text) => {
            string(out, text);
            out.push('\n');
        }
        other => drop(writeln!(out, "{other}")),
    }
}

fn entry(out: &mut String, key: &str, value: &Value, indent: usize) {
    let start = out.len();
    string(out, key);
    if out.len() - start > MAX_SIMPLE_KEY_BYTES {
        out.insert_str(start, "? ");
        out.push('\n');
        pad(out, indent);
    }
    out.push(':');
    if value.as_object().is_some_and(|map| !map.is_empty())
        || value.as_array().is_some_and(|items| !items.is_empty())
    {
        out.push('\n');
        pad(out, indent + 2);
    } else {
        out.push(' ');
    }
    node(out, value, indent + 2);
}

fn pad(out: &mut String, width: usize) {
    out.extend(std::iter::repeat_n(' ', width));
}

fn string(out: &mut String, text: &str) {
    if suits_plain(text) {
        out.push_str(text);
    } else if text.contains('"') && !text.contains(needs_escape) {
        out.extend(["'", &text.replace('\'', "''"), "'"]);
    } else {
        out.push('"');
        for character in text.chars() {
            match character {
                '"' | '\\' => out.extend(['\\', character]),
                '\n' => out.push_str("\\n"),
                '\t' => out.push_str("\\t"),
                _ if needs_escape(character) => {
                    let _ = write!(out, "\\u{:04X}", u32::from(character));
                }
                _ => out.push(character),
            }
        }
        out.push('"');
    }
}

fn needs_escape(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

fn suits_plain(text: &str) -> bool {
    let starts_safely = text
        .starts_with(|c: char| c.is_alphanumeric() || matches!(c, '/' | '_' | '$' | '('))
        || text
            .strip_prefix("--")
            .is_some_and(|flag| flag.starts_with(char::is_alphabetic));
    // Go keeps dates and `1:30` as text, but other tools that read our output do not.
    let may_be_a_time = text.starts_with(|c: char| c.is_ascii_digit()) && text.contains(['-', ':']);
    starts_safely
        && !may_be_a_time
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && !text.contains(needs_escape)
        && scalar::resolve(text) == Plain::Text
}

fn suits_a_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\t', '\n'])
        && !text.ends_with("\n\n")
        && !text.contains(|c| needs_escape(c) && c != '\n' && c != '\t')
        && text.lines().all(|line| !line.ends_with([' ', '\t']))
}
