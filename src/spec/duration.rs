//! Lengths of time, as users write them.

use crate::util::diagnostic::Invalid;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;

/// Ten years. Anything longer is a slip, and would overflow a Job's deadline.
const LONGEST: Duration = Duration::from_hours(10 * 365 * 24);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct GoDuration(pub Duration);

impl GoDuration {
    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    /// In whole seconds, and zero if `end` is earlier.
    pub fn between(start: Timestamp, end: Timestamp) -> Self {
        let millis = u64::try_from(end.duration_since(start).as_millis()).unwrap_or_default();
        Self::seconds((millis + 500) / 1000)
    }

    pub fn after(self, start: Timestamp) -> Timestamp {
        start.checked_add(self.0).unwrap_or(Timestamp::MAX)
    }
}

impl FromStr for GoDuration {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let go_duration = || {
            // The parser takes empty text for zero, and panics on a number that overflows it.
            let is_modest = !text.is_empty()
                && text
                    .split(|c: char| !c.is_ascii_digit())
                    .all(|digits| digits.len() < 13);
            let parsed = is_modest
                .then(|| text.parse::<kube::core::Duration>().ok())
                .flatten()?;
            (!parsed.is_negative()).then(|| Duration::from(parsed))
        };
        let length = text
            .parse()
            .ok()
            .map(Duration::from_secs)
            .or_else(go_duration)
            .filter(|length| *length <= LONGEST);
        length.map(Self).ok_or_else(|| {
            Invalid::new(
                format!("`{text}` is not a duration"),
                "write it like `90s`, `1h30m` or `600`",
            )
        })
    }
}

impl fmt::Display for GoDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.0.as_secs();
        let parts = [
            (seconds / 3600, "h"),
            (seconds / 60 % 60, "m"),
            (seconds % 60, "s"),
            (self.0.subsec_millis().into(), "ms"),
        ];
        if parts.iter().all(|(count, _)| *count == 0) {
            return f.write_str("0s");
        }
        parts
            .iter()
            .filter(|(count, _)| *count > 0)
            .try_for_each(|(count, unit)| write!(f, "{count}{unit}"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timeout {
    After(GoDuration),
    Never,
}

impl Timeout {
    pub fn duration(self) -> Option<GoDuration> {
        match self {
            Self::After(duration) => Some(duration),
            Self::Never => None,
        }
    }
}

impl FromStr for Timeout {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text {
            "never" => Ok(Self::Never),
            _ => text
                .parse()
                .map(Self::After)
                .map_err(|error: Invalid| Invalid {
                    help: format!("{}, or `never`", error.help),
                    ..error
                }),
        }
    }
}

impl fmt::Display for Timeout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::After(duration) => duration.fmt(f),
            Self::Never => f.write_str("never"),
        }
    }
}

crate::util::textual::serde_as_text!(GoDuration, Timeout);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_go_durations_seconds_and_never() {
        for (text, shown) in [
            ("1800", "30m"),
            ("1.5h", "1h30m"),
            ("0", "0s"),
            ("1500ms", "1s500ms"),
            ("never", "never"),
        ] {
            assert_eq!(text.parse::<Timeout>().unwrap().to_string(), shown);
        }
        for text in [
            "",
            "-1",
            "-5m",
            "5 minutes",
            "1d",
            "99999999999999999999999h",
            "999999999999h",
            "1e30s",
        ] {
            assert!(text.parse::<Timeout>().is_err(), "{text}");
        }
    }
}
