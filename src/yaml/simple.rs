//! Recognises the plain YAML that most manifests are written in, many times faster than the parser reads it.
//!
//! A render needs only the head of most objects, but must know that the rest is valid. Whatever is not recognised here goes
//! to the parser, so this may refuse anything, and must accept nothing that the loader would refuse.

use super::scalar::{self, Plain};

/// Keeps a text well within the loader's limits on values and depth.
const LONGEST: usize = 256 << 10;
const DEEPEST: usize = 64;
/// The parser looks only so far for the colon after a key.
const LONGEST_KEY: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Block {
    Map,
    List,
}

/// The block collections that are open, each with its column.
struct Nesting {
    open: Vec<(usize, Block)>,
    /// The last key or dash has no value yet.
    awaits_value: bool,
}

/// Whether `text` is certainly valid as the last fields of a top-level block map.
pub fn is_valid(text: &str) -> bool {
    let is_printable = |byte: u8| matches!(byte, b' '..=b'~' | b'\n');
    // The loader also refuses some repeated keys of ours.
    if text.len() > LONGEST
        || !text
            .bytes()
            .fold(true, |all, byte| all & is_printable(byte))
        || text.contains("wavegate.io/")
    {
        return false;
    }
    let mut nesting = Nesting {
        open: vec![(0, Block::Map)],
        awaits_value: false,
    };
    text.as_bytes()
        .split(|byte| *byte == b'\n')
        .all(|line| nesting.line(line).is_some())
}

impl Nesting {
    fn line(&mut self, line: &[u8]) -> Option<()> {
        let mut rest = line.trim_ascii_start();
        if is_end(rest) {
            return Some(());
        }
        let mut is_item = false;
        while rest == b"-" || rest.starts_with(b"- ") {
            self.enter(line.len() - rest.len(), Block::List)?;
            (rest, is_item) = (rest[1..].trim_ascii_start(), true);
        }
        if let Some(after) = key(rest) {
            self.enter(line.len() - rest.len(), Block::Map)?;
            rest = after;
        } else if !is_item {
            return None;
        }
        self.awaits_value = is_end(rest);
        (self.awaits_value || is_value(rest)).then_some(())
    }

    fn enter(&mut self, column: usize, block: Block) -> Option<()> {
        let (outer_column, outer) = *self.open.last()?;
        // A list may stand at the column of the key that holds it.
        let is_inside = column > outer_column
            || (column == outer_column && (outer, block) == (Block::Map, Block::List));
        if std::mem::replace(&mut self.awaits_value, true) && is_inside {
            self.open.push((column, block));
            return (self.open.len() < DEEPEST).then_some(());
        }
        let has_ended = |open: &mut (usize, Block)| {
            open.0 > column || (*open == (column, Block::List) && block == Block::Map)
        };
        while self.open.pop_if(has_ended).is_some() {}
        (self.open.last() == Some(&(column, block))).then_some(())
    }
}

/// `rest` comes after a space, or starts a line.
fn is_end(rest: &[u8]) -> bool {
    matches!(rest, [] | [b'#', ..])
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.' | b'/')
}

/// What follows a plain key, its colon and its spaces.
fn key(text: &[u8]) -> Option<&[u8]> {
    let (key, rest) = text.split_at(text.iter().position(|byte| !is_word(*byte))?);
    let is_text = key.first()?.is_ascii_alphabetic()
        && key.len() <= LONGEST_KEY
        && !key.eq_ignore_ascii_case(b"null");
    (is_text && matches!(rest, [b':'] | [b':', b' ', ..])).then(|| rest[1..].trim_ascii_start())
}

/// Whether it is one value, and then at most a comment.
fn is_value(text: &[u8]) -> bool {
    if matches!(text[0], b'"' | b'\'' | b'[' | b'{') {
        return flow(text, 0).is_some_and(|rest| {
            rest.is_empty() || (rest[0] == b' ' && is_end(rest.trim_ascii_start()))
        });
    }
    let has_key =
        text.contains(&b':') && (text.ends_with(b":") || text.windows(2).any(|pair| pair == b": "));
    !has_key && is_plain(text.split(|byte| *byte == b' ').next().unwrap_or(text))
}

/// Whether a plain scalar that starts with this word has a value in JSON.
fn is_plain(word: &[u8]) -> bool {
    match word {
        [b'a'..=b'z' | b'A'..=b'Z' | b'/' | b'$', ..] | [b'-', b'-', ..] => true,
        [b'0'..=b'9', ..] | [b'-', b'0'..=b'9' | b'a'..=b'z', ..] => {
            match str::from_utf8(word).map(scalar::resolve) {
                Ok(Plain::Text) => true,
                Ok(Plain::Int(number)) => i64::try_from(number).is_ok(),
                Ok(Plain::Float(number)) => number.is_finite(),
                Ok(Plain::Null | Plain::Bool(_)) | Err(_) => false,
            }
        }
        _ => false,
    }
}

/// What follows a quoted scalar, a word, or a flow collection of those that ends on this line.
fn flow(text: &[u8], depth: usize) -> Option<&[u8]> {
    let (first, rest) = text.split_first().filter(|_| depth < DEEPEST)?;
    let close = match first {
        b'"' | b'\'' => {
            let end = rest
                .iter()
                .position(|byte| byte == first || *byte == b'\\')?;
            return (rest[end] == *first).then(|| &rest[end + 1..]);
        }
        b'[' => b']',
        b'{' => b'}',
        _ => {
            let (word, rest) = text.split_at(
                text.iter()
                    .position(|byte| !is_word(*byte) && *byte != b'=')?,
            );
            return is_plain(word).then_some(rest);
        }
    };
    let mut rest = rest.trim_ascii_start();
    while *rest.first()? != close {
        let value = if close == b'}' { key(rest)? } else { rest };
        rest = flow(value, depth + 1)?.trim_ascii_start();
        if *rest.first()? != close {
            rest = rest.strip_prefix(b",")?.trim_ascii_start();
        }
    }
    Some(&rest[1..])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::yaml::parse_value;

    const USUAL: &str = "spec:\n  # why\n  list:\n  - name: a # here\n    args: [--port=80, \"a: b\", 'c']\n    env:\n      - {name: A, value: \"1\"}\n      - - 1.5\n      -\n        url: http://a/b\n  empty:\n  size: -3\n";

    #[test]
    fn usual_manifests_are_recognised_and_broken_ones_are_not() {
        assert!(is_valid(USUAL));
        for rest in [
            " a: b\n  c: d",
            "  a: b\n c: d",
            " a: b: c",
            " a: 'b",
            " a: [b",
            " a: .inf",
            " a: -.inf",
            " null: a",
            " a: *b",
            " - a\n b: c",
            "\ta: b",
        ] {
            let text = format!("spec:\n{rest}\n");
            assert!(
                !is_valid(&text) && parse_value("", &text).is_err(),
                "{rest}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(20_000))]

        #[test]
        fn what_it_accepts_the_loader_accepts(edits in prop::collection::vec((0..USUAL.len(), 0..3usize, "( |  |\n|- |: |a:|null|1e999|[-:#,'\"\\\\{}\\[\\]a1.&*!|>?%@~])?"), 1..4)) {
            let mut text = USUAL.to_owned();
            for (at, length, inserted) in edits {
                let at = at.max("spec:".len()).min(text.len());
                text.replace_range(at..text.len().min(at + length), &inserted);
            }
            prop_assert!(!is_valid(&text) || parse_value("", &format!("kind: A\n{text}")).is_ok(), "{text}");
        }
    }
}
