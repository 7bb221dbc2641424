//! Judges one object by itself. Users' Lua and CEL run here and can take any time, so a case can go to another thread.

use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;
use serde_json::Value;

use super::Role;
use super::target_check::TargetCheck;
use crate::rules::health::{Basis, Checks, StatusSchema};
use crate::rules::parents;
use crate::rules::store::{Body, Bucket, CachedObject};
use crate::spec::Spec;
use crate::spec::kinds::GroupKind;

pub(super) struct Examiner {
    pub spec: Arc<Spec>,
    pub checks: Mutex<Checks>,
    /// One for each expectation.
    pub target_checks: Vec<TargetCheck>,
}

/// An object that has arrived, and has not been judged.
pub struct Case {
    pub(super) examiner: Arc<Examiner>,
    pub(super) watch: usize,
    pub(super) role: Role,
    pub(super) schema: Option<StatusSchema>,
    pub(super) kind: String,
    pub(super) object: Value,
}

pub struct Finding {
    pub(super) watch: usize,
    pub(super) kind: String,
    pub(super) cached: CachedObject,
    /// The object, if its script reads the clock.
    pub(super) timed: Option<Value>,
}

impl Case {
    pub fn examine(self, now: Timestamp) -> Finding {
        let (examiner, object) = (self.examiner, self.object);
        let is_ours = parents::replaces_script(GroupKind::of(&object));
        let is_deleting = !object["metadata"]["deletionTimestamp"].is_null();
        let health = if is_ours && !is_deleting {
            Checks::judge_without_scripts(&object)
        } else {
            let checks = examiner.checks.lock();
            let mut checks = checks.unwrap_or_else(PoisonError::into_inner);
            checks.judge_for_gate(&object, now)
        };
        let health = match &self.schema {
            Some(schema) => schema.review(health, &object),
            None => health,
        };
        let mut cached = CachedObject::new(&object, health);
        let timed = cached.health.is_timed.then(|| object.clone());
        match self.role {
            Role::Target(index) => {
                examiner.target_checks[index].file(
                    &mut cached,
                    object,
                    &examiner.spec.expectations[index],
                    &examiner.spec.namespace,
                    now,
                );
            }
            Role::Owner => cached.body = Body::json(object),
            Role::OwnApp => {}
            Role::Related => {
                if is_ours || matches!(cached.health.basis, Basis::Generic | Basis::Silent) {
                    cached.bucket = Bucket::Dependent;
                }
                cached.body = parents::body_to_keep(object);
            }
        }
        Finding {
            watch: self.watch,
            kind: self.kind,
            cached,
            timed,
        }
    }
}
