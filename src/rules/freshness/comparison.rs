//! How a live object stands to what the render wants. It is worked out once for each change of the object.

use jiff::Timestamp;
use serde_json::Value;

use super::writes::{self, LAST_APPLIED};
use crate::spec::{Content, FINGERPRINT, Field, Place, Spec, Target, ValueHash};
use crate::util::json;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    /// Applying it again would change nothing.
    Same,
    /// It was applied from this render, and has been edited since.
    Drifted,
    /// It is from another render, and has all that this one wants outside the metadata.
    Alike,
    Different,
}

#[derive(Debug, Clone, Copy)]
pub struct Comparison {
    pub likeness: Likeness,
    pub last_apply: Option<Timestamp>,
}

impl Comparison {
    /// `None` where only the fingerprint can tell. The render stamps every object that it compares, except a declarer.
    pub fn new(object: &Value, target: &Target, spec: &Spec, is_declarer: bool) -> Option<Self> {
        let stamp = target.fingerprints.get(json::name(object))?;
        let told = spec.contents.as_ref()?.get(stamp);
        let has_stamp = json::annotation(object, FINGERPRINT) == Some(stamp);
        let wanted = match told {
            Some(told) => Content::decode(told)?,
            // The spec had no room for it. Under this render's stamp, the object's own record is as good.
            None if has_stamp => last_applied(object)?,
            None => return None,
        };
        let live = Content::of(object);
        let mut lacking = lacking(&wanted, &live);
        let likeness = if has_stamp || is_record_of(&wanted, object, is_declarer) {
            // An edit takes a field from Argo CD. One that it still holds was rewritten on admission.
            let untouched = Content::of_some(object, |field| is_only_argo_cds(field, object));
            if lacking.all(|place| untouched.0.contains_key(place)) {
                Likeness::Same
            } else {
                Likeness::Drifted
            }
        } else if lacking.all(|place| place.is_metadata) {
            Likeness::Alike
        } else {
            Likeness::Different
        };
        Some(Self {
            likeness,
            last_apply: writes::last_apply(object),
        })
    }
}

/// The fields that `found` does not have as wanted.
fn lacking<'a>(wanted: &'a Content, found: &'a Content) -> impl Iterator<Item = &'a Place> {
    let differs = |(place, value): &(&Place, &ValueHash)| {
        **value != ValueHash::ANY && found.0.get(place).unwrap_or(&ValueHash::ZERO) != *value
    };
    wanted.0.iter().filter(differs).map(|(place, _)| place)
}

fn last_applied(object: &Value) -> Option<Content> {
    let manifest = serde_json::from_str(json::annotation(object, LAST_APPLIED)?).ok()?;
    Some(Content::of(&manifest))
}

fn is_only_argo_cds(field: &Field<'_>, object: &Value) -> bool {
    let mut owners = writes::entries(object)
        .filter(|entry| writes::owns(entry, field.keys))
        .peekable();
    owners.peek().is_some() && owners.all(|entry| entry["manager"] == writes::ARGO_CD)
}

/// Whether the last apply was of just this content, so that the next will neither add nor remove a field.
fn is_record_of(wanted: &Content, object: &Value, is_declarer: bool) -> bool {
    let has_no_more = |record: &Content| record.0.keys().all(|place| wanted.0.contains_key(place));
    // To add `tls: {}` or `replicas: 0` is a change too.
    let has_no_less = |record: &Content| {
        let mut fields = wanted.0.iter();
        fields.all(|(place, value)| *value == ValueHash::ANY || record.0.get(place) == Some(value))
    };
    let server_side: Vec<_> = writes::entries(object)
        .filter(|entry| writes::is_applier(entry) && entry["operation"] == "Apply")
        .collect();
    if server_side.is_empty() {
        let record = last_applied(object).unwrap_or_else(|| Content::of(object));
        return has_no_more(&record) && has_no_less(&record);
    }
    // Inside a list, a default cannot be told from what was applied. Under another stamp it counts as a change.
    // A declarer has no stamp, and would then wait in every sync.
    let applied = Content::of_some(object, |field| {
        !(field.is_in_list && is_declarer)
            && server_side
                .iter()
                .any(|entry| writes::owns(entry, field.keys))
    });
    has_no_more(&applied) && has_no_less(&Content::of(object))
}
