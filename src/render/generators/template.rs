//! From a template and parameters to text, with a gap wherever the result is not certain.

use super::parameters::{Parameters, Style, printed};

/// After one of these, what is printed or what `.` means depends on a condition.
const BLOCKS: [&str; 5] = ["if", "range", "with", "define", "block"];

/// Pieces of text, with a gap between each two.
#[derive(Debug)]
pub struct Filled(Vec<String>);

impl Filled {
    pub fn exact(mut self) -> Option<String> {
        self.0.pop().filter(|_| self.0.is_empty())
    }

    pub fn glob(&self) -> String {
        self.0.join("*")
    }
}

pub fn fill(template: &str, parameters: &Parameters) -> Filled {
    let is_go = parameters.style == Style::Go;
    let (mut pieces, mut piece, mut rest) = (Vec::new(), String::new(), template);
    while let Some((mut before, opened)) = rest.split_once("{{") {
        let Some((mut action, after)) = opened.split_once("}}") else {
            break;
        };
        rest = after;
        if is_go && let Some(trimmed) = action.strip_prefix("- ") {
            (before, action) = (before.trim_end(), trimmed);
        }
        if is_go && let Some(trimmed) = action.strip_suffix(" -") {
            (rest, action) = (rest.trim_start(), trimmed);
        }
        piece.push_str(before);
        let value = match parameters.style {
            Style::Plain => parameters.get(action.trim()).and_then(printed),
            Style::Go => pipeline(action, parameters),
        };
        if let Some(value) = value {
            piece.push_str(&value);
            continue;
        }
        pieces.push(std::mem::take(&mut piece));
        let keyword = action.trim().split(|c: char| !c.is_alphabetic()).next();
        // A string or comment may hold the braces that seemed to end the action.
        let is_cut_short =
            action.matches('"').count() % 2 == 1 || action.contains(['`', '*', '\\']);
        if is_go && (is_cut_short || keyword.is_some_and(|word| BLOCKS.contains(&word))) {
            rest = "";
        }
    }
    pieces.push(piece + rest);
    Filled(pieces)
}

/// Fields, `index`, and the functions that names are commonly made with.
fn pipeline(action: &str, parameters: &Parameters) -> Option<String> {
    let mut piped = None;
    for command in action.split('|') {
        let words: Vec<_> = command.split_whitespace().collect();
        piped = Some(match words[..] {
            [word] if piped.is_none() => operand(word, parameters)?,
            ["index", field, key] if piped.is_none() => {
                let value = parameters.get(field.strip_prefix('.')?)?;
                match key.parse::<usize>() {
                    Ok(index) => printed(value.get(index)?)?,
                    Err(_) => printed(value.get(operand(key, parameters)?)?)?,
                }
            }
            [function, ref arguments @ ..] => {
                let given = arguments.iter().map(|word| operand(word, parameters));
                let given: Vec<_> = given.chain(piped.map(Some)).collect::<Option<_>>()?;
                call(function, &given)?
            }
            [] => return None,
        });
    }
    piped
}

fn operand(word: &str, parameters: &Parameters) -> Option<String> {
    match word.strip_prefix('.') {
        Some(path) => printed(parameters.get(path)?),
        None => serde_json::from_str(word).ok(),
    }
}

fn call(function: &str, arguments: &[String]) -> Option<String> {
    Some(match (function, arguments) {
        ("lower", [text]) => text.to_lowercase(),
        ("normalize", [text]) => normalize(text),
        ("replace", [old, new, text]) => text.replace(old, new),
        ("trimPrefix", [prefix, text]) => text.strip_prefix(prefix).unwrap_or(text).into(),
        ("trimSuffix", [suffix, text]) => text.strip_suffix(suffix).unwrap_or(text).into(),
        _ => return None,
    })
}

/// A DNS name, as Argo CD makes one.
pub fn normalize(name: &str) -> String {
    let keep = |c: char| {
        if c.is_ascii_alphanumeric() || c == '.' {
            c
        } else {
            '-'
        }
    };
    let name: String = name.to_lowercase().chars().map(keep).take(253).collect();
    name.trim_matches(['-', '.']).into()
}
