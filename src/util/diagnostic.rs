//! Errors in what a user wrote: where, what, and how to mend it.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

/// Longer lines are cut, so that one line of minified JSON cannot flood Argo CD's UI.
const SNIPPET_CHARS: usize = 200;

/// A position in a file, a parameter or a tool's output.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Location {
    pub file: String,
    /// From 1.
    pub line: Option<usize>,
    /// From 1, in characters.
    pub column: Option<usize>,
    /// The text of that line. Left out wherever it could hold a Secret's data.
    pub snippet: Option<String>,
}

impl Location {
    pub fn file(file: impl Into<String>) -> Self {
        Self { file: file.into(), ..Self::default() }
    }

    pub fn line(file: impl Into<String>, line: usize, column: usize) -> Self {
        Self { file: file.into(), line: Some(line), column: Some(column), snippet: None }
    }

    #[must_use]
    pub fn showing(self, snippet: Option<&str>) -> Self {
        Self { snippet: snippet.map(|text| text.trim_end().chars().take(SNIPPET_CHARS).collect()), ..self }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}", self.file),
            None => f.write_str(&self.file),
        }
    }
}

/// One problem, printed as a compiler would.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    pub message: String,
    pub location: Option<Box<Location>>,
    pub help: Option<String>,
}

pub type Result<T> = std::result::Result<T, Diagnostic>;

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), location: None, help: None }
    }

    /// From text of the form `what is wrong; what to do`.
    pub fn with_remedy(text: impl AsRef<str>) -> Self {
        match text.as_ref().rsplit_once("; ") {
            Some((message, remedy)) => Self::new(message).help(remedy),
            None => Self::new(text.as_ref()),
        }
    }

    /// Sets the place, unless a more exact one is already known.
    #[must_use]
    pub fn at(mut self, location: Location) -> Self {
        self.location.get_or_insert_with(|| Box::new(location));
        self
    }

    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// `name` is not among the `valid` names of a `what`, such as a field.
    pub fn unknown<'a>(what: &str, name: &str, valid: impl IntoIterator<Item = &'a str>) -> Self {
        let unknown = Self::new(format!("unknown {what} `{name}`"));
        match nearest(name, valid) {
            Some(nearest) => unknown.help(format!("did you mean `{nearest}`?")),
            None => unknown.help("remove it"),
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut group = Group::with_title(Level::ERROR.primary_title(&self.message));
        match self.location.as_deref() {
            Some(Location { file, line: Some(line), column, snippet: Some(text) }) if !text.is_empty() => {
                let start = text.char_indices().nth(column.unwrap_or(1).saturating_sub(1)).map_or(0, |(at, _)| at);
                let marked = AnnotationKind::Primary.span(start..text.len());
                group = group.element(Snippet::source(text).path(file).line_start(*line).annotation(marked));
            }
            Some(Location { file, line: Some(line), column, .. }) => {
                group = group.element(Origin::path(file).line(*line).char_column(column.unwrap_or(1)));
            }
            Some(Location { file, .. }) => group = group.element(Origin::path(file)),
            None => {}
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help));
        }
        f.write_str(&Renderer::plain().render(&[group]))
    }
}

impl std::error::Error for Diagnostic {}

/// The valid name that `name` most resembles.
pub fn nearest<'a>(name: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        strsim::normalized_damerau_levenshtein(&name, &candidate) + strsim::jaro_winkler(&name, &candidate)
    };
    valid.into_iter().map(|valid| (likeness(valid), valid)).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, valid)| valid)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_file_line_snippet_and_nearest_name() {
        let location = Location::line("app.yaml", 7, 3).showing(Some("  timout: 5m"));
        let text = Diagnostic::unknown("field", "timout", ["grace", "timeout", "onTimeout"]).at(location).to_string();
        for part in ["error: unknown field `timout`", "app.yaml:7:3", "7 |   timout: 5m", "did you mean `timeout`?"] {
            assert!(text.contains(part), "{part} is not in:\n{text}");
        }
    }

    #[test]
    fn a_column_past_the_snippet_is_harmless() {
        let location = Location::line("a.json", 1, 9000).showing(Some(&"é".repeat(9000)));
        assert!(Diagnostic::new("bad").at(location).to_string().len() < 1500);
    }
}
