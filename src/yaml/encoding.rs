//! Bytes as editors save them, to text with LF line ends.

use crate::util::diagnostic::{Diagnostic, Location, Result};

/// Accepts UTF-8, and UTF-16 with a byte order mark.
pub fn decode(file: &str, bytes: Vec<u8>) -> Result<String> {
    let mut text = match bytes.as_slice() {
        [0xFF, 0xFE, rest @ ..] => utf16(file, rest, u16::from_le_bytes)?,
        [0xFE, 0xFF, rest @ ..] => utf16(file, rest, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            unreadable(file, valid.split(|byte| *byte == b'\n').count())
        })?,
    };
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(if text.contains('\r') { text.replace("\r\n", "\n") } else { text })
}

fn utf16(file: &str, bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    let (pairs, odd) = bytes.as_chunks::<2>();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| unreadable(file, text.split('\n').count()))?);
    }
    if odd.is_empty() { Ok(text) } else { Err(unreadable(file, text.split('\n').count())) }
}

fn unreadable(file: &str, line: usize) -> Diagnostic {
    Diagnostic::new("this line is neither UTF-8 nor UTF-16")
        .at(Location::line(file, line, 1))
        .help("save the file as UTF-8")
}
