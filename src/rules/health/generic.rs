//! The cautious rule for kinds without a check: one positive signal, and none against.
//!
//! <https://github.com/kubernetes/community/blob/master/contributors/devel/sig-architecture/api-conventions.md#typical-status-properties>

pub mod counts;
mod fields;
pub mod polarity;
mod words;

use serde_json::Value;

use super::conditions::present;
use super::reports::{self, Report};
use super::{Basis, Health, Status};
use crate::spec::kinds;
use crate::spec::kinds::GroupKind;
use crate::util::json;

/// Of all signals, the first in this order decides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Failure,
    Against,
    For,
    /// A detail that we cannot read. It outweighs only other details.
    Unclear,
    /// A detail that looks good, which must do where nothing speaks for the whole object.
    Hint,
    /// Its controller has taken it on, which is all that some kinds ever report.
    Receipt,
}

struct Signal {
    weight: Weight,
    text: String,
}

impl Signal {
    fn new(weight: Weight, text: impl Into<String>) -> Self {
        Self {
            weight,
            text: text.into(),
        }
    }

    fn under(self, place: &str) -> Self {
        Self::new(self.weight, format!("{place}: {}", self.text))
    }
}

const NO_SIGN: &str = "its status gives no sign of readiness";

pub fn judge(object: &Value) -> Health {
    let GroupKind { group, kind } = GroupKind::of(object);
    if kinds::is_builtin_group(group) {
        return Health::new(Status::Healthy, format!("a {kind} only has to exist"))
            .resting_on(Basis::Inert);
    }
    let status = &object["status"];
    let mut signals = polarity::signals(status, object);
    signals.extend(fields::signals(status, object));
    signals.extend(counts::signals(object));
    signals.extend(
        reports::of(object)
            .iter()
            .filter_map(|report| report_signal(report, object)),
    );
    signals.extend(
        reports::awaited(object).map(|parent| {
            Signal::new(Weight::Against, format!("parent {parent} has not reported"))
        }),
    );
    let Some(Signal { weight, text }) = strongest(signals) else {
        let message = fields::quoting(NO_SIGN, status);
        return Health::new(Status::Progressing, message).resting_on(Basis::Silent);
    };
    let (status, message, basis) = match (weight, pause(object)) {
        (Weight::Failure, _) => (Status::Degraded, text, Basis::Generic),
        (Weight::Against, _) => (Status::Progressing, text, Basis::Generic),
        (Weight::Unclear, _) => (
            Status::Progressing,
            format!("{NO_SIGN}: {text}"),
            Basis::Silent,
        ),
        (Weight::For | Weight::Hint | Weight::Receipt, Some(pause)) => {
            (Status::Suspended, pause, Basis::Generic)
        }
        (Weight::For | Weight::Hint | Weight::Receipt, None) => {
            (Status::Healthy, text, Basis::Generic)
        }
    };
    Health {
        is_tentative: weight == Weight::Receipt,
        ..Health::new(status, message).resting_on(basis)
    }
}

fn strongest(signals: Vec<Signal>) -> Option<Signal> {
    signals.into_iter().min_by_key(|signal| signal.weight)
}

/// A controller that is told to pause leaves its last good status in place.
fn pause(object: &Value) -> Option<String> {
    ["paused", "pause", "suspend", "suspended"]
        .iter()
        .find(|field| object["spec"][field] == true)
        .map(|field| format!("spec.{field} is true"))
}

/// Every controller that reports on the object must be content.
fn report_signal(report: &Report<'_>, object: &Value) -> Option<Signal> {
    let mut signals = polarity::signals(report.body, object);
    signals.extend(fields::signals(report.body, object));
    // Gatekeeper's pods say only which generation they have loaded, and what was wrong with it.
    let generation = json::number(report.body, &["observedGeneration"]);
    if let Some(generation) = generation.filter(|_| present(report.body).is_empty()) {
        let text = format!("generation {generation} is loaded");
        signals.push(Signal::new(Weight::Hint, text));
    }
    let signal = strongest(signals).unwrap_or_else(|| Signal::new(Weight::Unclear, "no verdict"));
    let weight = match (signal.weight, report.is_verdict) {
        (Weight::Failure, _) => Weight::Failure,
        (Weight::Against, _) | (Weight::Unclear, true) => Weight::Against,
        (Weight::For | Weight::Hint | Weight::Receipt, true) => Weight::Hint,
        (Weight::For | Weight::Hint | Weight::Receipt | Weight::Unclear, false) => return None,
    };
    Some(Signal { weight, ..signal }.under(&report.place))
}

#[cfg(test)]
mod tests;
