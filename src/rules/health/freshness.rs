//! Whether a status describes the object's present spec.

use std::fmt;

use serde_json::Value;

use super::conditions::conditions;
use super::generic::polarity;
use super::reports;
use crate::util::json;

/// Where a status says which generation it describes.
const GENERATION_FIELDS: [&str; 4] = [
    "observedGeneration",
    "reconciledGeneration",
    "lastReconciledGeneration",
    "lastEvaluatedGeneration",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    Fresh,
    Stale {
        observed: i64,
        generation: i64,
    },
    /// The controller does not say which generation it has seen.
    Unstated,
}

impl fmt::Display for Freshness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stale {
                observed,
                generation,
            } => {
                write!(
                    f,
                    "its status describes generation {observed}, not yet generation {generation}"
                )
            }
            Self::Fresh | Self::Unstated => Ok(()),
        }
    }
}

pub fn freshness(object: &Value) -> Freshness {
    match (
        json::number(object, &["metadata", "generation"]),
        observed_generation(object),
    ) {
        (Some(generation), Some(observed)) if observed < generation => Freshness::Stale {
            observed,
            generation,
        },
        (Some(_), Some(_)) => Freshness::Fresh,
        _ => Freshness::Unstated,
    }
}

fn stated_generation(status: &Value) -> Option<i64> {
    GENERATION_FIELDS
        .iter()
        .find_map(|field| json::number(status, &[field]))
}

/// The oldest generation that any part of the verdict describes.
fn observed_generation(object: &Value) -> Option<i64> {
    let status = &object["status"];
    let mut stated = Vec::new();
    let reports = reports::of(object);
    for part in std::iter::once(status).chain(reports.iter().map(|report| report.body)) {
        stated.extend(stated_generation(part));
        let deciding = polarity::deciding(part, object).into_iter();
        stated.extend(deciding.filter_map(|condition| condition.observed_generation));
    }
    let in_other_conditions = || {
        conditions(object)
            .filter_map(|condition| condition.observed_generation)
            .max()
    };
    // External Secrets writes `<generation>-<hash>`.
    let in_synced_version = || {
        json::text(object, &["status", "syncedResourceVersion"])
            .split_once('-')?
            .0
            .parse()
            .ok()
    };
    // Some controllers leave a zero in one place and state the generation in another.
    let (set, unset): (Vec<_>, Vec<_>) = stated.into_iter().partition(|observed| *observed > 0);
    set.into_iter()
        .min()
        .or_else(in_other_conditions)
        .or(unset.first().copied())
        .or_else(in_synced_version)
}
