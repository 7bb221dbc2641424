//! Bytes as editors save them, to text with LF line ends.

use crate::util::diagnostic::{Diagnostic, Location, Result};

/// Accepts UTF-8, and UTF-16 with a byte order mark.
pub fn decode(file: &str, bytes: &[u8]) -> Result<String> {
    let (text, error) = decode_lossy(file, bytes);
    error.map_or(Ok(text), Err)
}

/// The text with U+FFFD for each byte that cannot be read, and an error about the first of them.
pub fn decode_lossy(file: &str, bytes: &[u8]) -> (String, Option<Diagnostic>) {
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(bytes);
    let error = has_errors.then(|| {
        let line = text
            .split('\n')
            .take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER))
            .count()
            + 1;
        Diagnostic::new("this line is neither UTF-8 nor UTF-16")
            .at(Location::line(file, line, 1))
            .help("save the file as UTF-8")
    });
    (text.replace("\r\n", "\n"), error)
}
