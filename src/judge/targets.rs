//! The verdict on one expectation: enough objects match, they are the ones that this sync applied, and all pass.

use crate::gate::{FINGERPRINT, Severity, Target, Until, Verdict};
use crate::json;
use crate::operators::{self, APPLICATION, APPLICATION_SET, Scene, application, serving};
use crate::world::{Group, Seen, Standing, Watch};

fn first(watch: &Watch) -> Option<&Seen> {
    watch.tables.values().next()?.all().iter().next()
}

pub fn matching<'a>(target: &'a Watch, owner: Option<&Watch>) -> Option<&'a Group> {
    let table = target.tables.values().next()?;
    match owner {
        Some(owner) => table.owned_by(&first(owner)?.uid),
        None => Some(table.all()),
    }
}

pub fn judge(target: &Watch, owner: Option<&Watch>, scene: &Scene<'_>) -> Verdict {
    let expectation = scene.expectation;
    if let Some(unready) =
        owner.zip(expectation.owner.as_ref()).and_then(|(watch, owner)| unready_owner(first(watch), owner, scene))
    {
        return unready;
    }
    let matches = matching(target, owner);
    let mut verdict = matches.map(|group| judge_all(group, scene)).unwrap_or_default();
    if expectation.awaits(&Until::Deleted) {
        let is_doubtful =
            verdict.holds() && operators::is_read_through_argocd(&(&expectation.target).into(), scene.spec);
        return if is_doubtful {
            Verdict::notice(format!("{} is gone, or the token may not read it", expectation.target))
        } else {
            verdict
        };
    }
    let dependent = || matches.into_iter().flat_map(|group| group.with(Standing::Dependent));
    let stamped = &expectation.target.fingerprints;
    if dependent().filter(|seen| stamped.contains_key(seen.name())).count() < stamped.len() {
        let arrived: std::collections::HashSet<_> = dependent().map(Seen::name).collect();
        let absent = stamped.keys().filter(|name| !arrived.contains(name.as_str()));
        return verdict.and(
            absent
                .map(|name| unapplied(format!("{}/{name}", expectation.target.kind.kind), "it does not exist"))
                .collect(),
        );
    }
    let is_named_set = expectation.target.name.is_some() && expectation.target.kind.pair() == APPLICATION_SET;
    let least = expectation.min_count.filter(|_| !is_named_set).unwrap_or(1);
    match matches.map_or(0, Group::len) {
        found if found >= least => {}
        0 if expectation.target.name.is_some() => {
            verdict.add(Verdict::waiting(expectation.target.to_string(), absence(scene)));
        }
        found => verdict.add(Verdict::waiting(
            expectation.target.to_string(),
            format!("has {found} matches, and needs at least {least}"),
        )),
    }
    verdict
}

fn absence(scene: &Scene<'_>) -> &'static str {
    let is_through_api = operators::is_read_through_argocd(&(&scene.expectation.target).into(), scene.spec);
    if is_through_api { "does not exist yet, or the token may not read it" } else { "does not exist yet" }
}

fn unapplied(subject: String, evidence: &str) -> Verdict {
    Verdict::block(subject, Severity::Unapplied, format!("was not applied: {evidence}"))
}

/// Argo CD creates the gate before the custom resources of its wave, so the gate can meet their old selves.
fn outdated(seen: &Seen, target: &Target, scene: &Scene<'_>) -> Option<Verdict> {
    let stamp = target.fingerprints.get(seen.name())?;
    (json::annotation(seen.body(), FINGERPRINT) != Some(stamp))
        .then(|| unapplied(scene.subject(seen), "the live object does not carry this sync's fingerprint"))
}

fn unready_owner(seen: Option<&Seen>, owner: &Target, scene: &Scene<'_>) -> Option<Verdict> {
    match seen {
        Some(seen) => outdated(seen, owner, scene).or_else(|| scene.unsettled(seen)),
        None if owner.fingerprints.is_empty() => Some(Verdict::waiting(owner.to_string(), "does not exist yet")),
        None => Some(unapplied(owner.to_string(), "it does not exist")),
    }
}

fn own_findings(seen: &Seen) -> Verdict {
    seen.blockers.iter().cloned().map(Verdict::from).collect()
}

fn judge_all(group: &Group, scene: &Scene<'_>) -> Verdict {
    let mut verdict: Verdict = group.with(Standing::Dependent).map(|seen| judge_dependent(seen, scene)).collect();
    for standing in [Standing::Failed, Standing::Failing, Standing::Waiting] {
        let mut unwell = group.with(standing);
        verdict.add(unwell.by_ref().take(Verdict::LISTED).map(own_findings).collect());
        verdict.unlisted += unwell.len();
    }
    verdict
}

fn judge_dependent(seen: &Seen, scene: &Scene<'_>) -> Verdict {
    let expectation = scene.expectation;
    if let Some(outdated) = outdated(seen, &expectation.target, scene) {
        return outdated;
    }
    // An Application proves its freshness by what it was compared to.
    let reads_status = expectation.until != [Until::Exists] && seen.pair() != APPLICATION;
    if let Some(unsettled) = scene.unsettled(seen).filter(|_| reads_status) {
        return unsettled;
    }
    if let Some(stale) = application::is_read_by_cel(expectation).then(|| application::staleness(seen, scene)).flatten()
    {
        return stale;
    }
    let mut verdict = own_findings(seen);
    if operators::descends(expectation) {
        verdict.add(operators::judge(seen, scene));
    }
    if expectation.awaits(&Until::Serving) {
        verdict.add(serving::judge(seen, scene));
    }
    verdict
}
