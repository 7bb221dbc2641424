//! One object, with no cluster to ask.

use jiff::Timestamp;
use serde_json::Value;

use crate::gate::{Expectation, Severity, Spec};
use crate::health::{Basis, Checks, Health, Status};
use crate::json;
use crate::operators::{self, APPLICATION, Scene};
use crate::world::{Seen, View};

/// Argo CD's verdict. It has none for an Application, which gets a gate's.
pub fn offline(checks: &mut Checks, object: &Value, now: Timestamp) -> Health {
    let health = checks.judge(object, now);
    if json::group_and_kind(object) != APPLICATION || !matches!(health.basis, Basis::Generic | Basis::Silent) {
        return health;
    }
    let mut seen = Seen::new(object, health);
    seen.body = Some(Box::new(object.clone()));
    let view = View { watches: &[], related: &[] };
    let scene = Scene { spec: &Spec::default(), expectation: &Expectation::default(), view, now, started: now };
    match operators::judge(&seen, &scene).blockers.first() {
        None => Health::new(Status::Healthy, ""),
        Some(blocker) if blocker.severity >= Severity::Failing => {
            Health::new(Status::Degraded, format!("it {}", blocker.message))
        }
        Some(blocker) => Health::new(Status::Progressing, format!("it {}", blocker.message)),
    }
}
