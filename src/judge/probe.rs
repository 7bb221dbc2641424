//! The checks that need nothing but the target itself. They run once for each change of it.

use jiff::Timestamp;
use serde_json::Value;

use crate::gate::{Blocker, Expectation, Severity, Until};
use crate::health::cel::{Predicate, Undecided};
use crate::health::{self, Basis, Freshness};
use crate::operators;
use crate::world::{Seen, Standing};

pub struct Probe {
    ready: Option<Predicate>,
    failed: Option<Predicate>,
}

impl Probe {
    pub fn new(expectation: &Expectation) -> Result<Self, String> {
        let compile = |source: &Option<String>| source.as_deref().map(Predicate::compile).transpose();
        Ok(Self { ready: compile(&expectation.ready)?, failed: compile(&expectation.failed)? })
    }

    /// Records its findings in `seen`, and keeps `object` if more remains to be judged.
    pub fn file(&self, seen: &mut Seen, object: Value, expectation: &Expectation, home: &str, now: Timestamp) {
        let mut blockers = self.blockers(seen, &object, expectation, home);
        blockers.sort_by_key(|blocker| std::cmp::Reverse(blocker.severity));
        blockers.dedup();
        seen.standing = Standing::of(blockers.first().map(|blocker| blocker.severity));
        seen.blockers = blockers.into();
        let is_stamped = expectation.target.fingerprints.contains_key(seen.name());
        let is_parent = operators::descends(expectation) || operators::application::is_read_by_cel(expectation);
        let is_settling = health::may_predate_spec(&object) && operators::settled_at(&object) > Some(now);
        if is_stamped || is_parent || is_settling || expectation.awaits(&Until::Serving) {
            seen.standing = Standing::Dependent;
            seen.body = Some(Box::new(operators::without_bulk(object)));
        }
    }

    fn blockers(&self, seen: &Seen, object: &Value, expectation: &Expectation, home: &str) -> Vec<Blocker> {
        let subject = seen.subject(home);
        let waiting = |message: String| Blocker::new(&subject, Severity::Waiting, message);
        let is_deleting = seen.health.basis == Basis::Deleting;
        if expectation.awaits(&Until::Deleted) {
            let finalizers = object["metadata"]["finalizers"].as_array().filter(|_| is_deleting);
            return vec![waiting(
                finalizers
                    .map_or("still exists".into(), |all| format!("is held by finalizers {}", Value::from(all.clone()))),
            )];
        }
        if is_deleting {
            return vec![waiting("is being deleted".into())];
        }
        let reads_status = expectation.ready.is_some()
            || expectation.failed.is_some()
            || expectation.until.iter().any(|until| matches!(until, Until::Condition { .. }));
        if let stale @ Freshness::Stale { .. } = health::freshness(object)
            && reads_status
        {
            return vec![waiting(format!("is stale: {stale}"))];
        }
        let by_until = expectation.until.iter().filter_map(|until| match until {
            Until::Healthy if !operators::is_ours_alone(seen.pair()) => seen.ailment(home),
            Until::Condition { kind, status } => match health::condition(object, kind) {
                None => Some(waiting(format!("has no {kind} condition yet"))),
                Some(found) if found.is_stale(object) => {
                    Some(waiting(format!("has {kind} only for an earlier generation")))
                }
                // An Application's conditions have no status: to be listed is to be true.
                Some(found)
                    if found.status.is_empty()
                        && status.eq_ignore_ascii_case("True")
                        && seen.pair() == operators::APPLICATION =>
                {
                    None
                }
                Some(found) => (!found.status.eq_ignore_ascii_case(status)).then(|| waiting(format!("has {found}"))),
            },
            _ => None,
        });
        by_until.chain(self.by_cel(object, expectation, &subject)).collect()
    }

    fn by_cel(&self, object: &Value, expectation: &Expectation, subject: &str) -> Option<Blocker> {
        let block = |severity, message: String| Some(Blocker::new(subject, severity, message));
        let [ready, failed] =
            [&expectation.ready, &expectation.failed].map(|source| source.as_deref().unwrap_or_default());
        let said = object["status"]["message"].as_str().map(|message| format!(": {message}")).unwrap_or_default();
        match self.failed.as_ref().map(|failed| failed.test(object)) {
            Some(Ok(true)) => return block(Severity::Failing, format!("has failed, by `{failed}`{said}")),
            Some(Err(Undecided::Error(error))) => {
                return block(Severity::Waiting, format!("cannot be tested by `{failed}`: {error}"));
            }
            None | Some(Ok(false) | Err(Undecided::MissingField(_))) => {}
        }
        match self.ready.as_ref()?.test(object) {
            Ok(true) => None,
            Ok(false) => block(Severity::Waiting, format!("does not satisfy `{ready}` yet{said}")),
            Err(Undecided::MissingField(field)) => block(Severity::Waiting, format!("does not have {field} yet")),
            Err(Undecided::Error(error)) => block(Severity::Waiting, format!("cannot be tested by `{ready}`: {error}")),
        }
    }
}
