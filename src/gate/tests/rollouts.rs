//! A gate in the sync of `root`, at commit `aaaaaaaa`.

use crate::gate::evaluate::{Ending, GateState, State};
use crate::rules::Severity::{Failed, Superseded, Terminating};
use crate::rules::store::{Change, KindChange, ReadError};
use crate::rules::{Deed, Severity};
use crate::spec::{OwnApp, PINNED, Source};
use crate::testing::{Scenario, add_good_app, at};

const ROOT: &str = "Application/root";
const CHILD: &str = "Application/child";
const REPOSITORY: &str = "https://git.example.com/apps.git";
const BUSY: &str = "health: {status: Progressing}";
const NEWER: &str = "sync: {status: OutOfSync, revision: bbbbbbbb}";

fn syncing(scenario: &mut Scenario, id: &str, commit: &str, started: i64) {
    let operation = format!("{{initiatedBy: {{automated: true}}, sync: {{revision: {commit}}}}}");
    let state = format!(
        "{{phase: Running, startedAt: '{}', operation: {operation}}}",
        at(started)
    );
    scenario.put(
        id,
        &format!("{{operation: {operation}, status: {{operationState: {state}}}}}"),
    );
}

fn gate(options: &str) -> Scenario {
    let mut scenario = Scenario::new(&format!("{{kind: Application, name: child, {options}}}"));
    scenario.spec.source = Some(Source {
        repository: REPOSITORY.into(),
        branch: "main".into(),
        revision: "aaaaaaaa".into(),
    });
    scenario.spec.application = Some(OwnApp {
        namespace: "shop".into(),
        name: "root".into(),
        pins: false,
    });
    add_good_app(&mut scenario, CHILD);
    add_good_app(&mut scenario, ROOT);
    syncing(&mut scenario, ROOT, "aaaaaaaa", -100);
    scenario
}

fn pinned(options: &str) -> Scenario {
    let mut scenario = gate(options);
    scenario.spec.application.as_mut().unwrap().pins = true;
    pin(&mut scenario, "aaaaaaaa");
    scenario
}

fn pin(scenario: &mut Scenario, commit: &str) {
    let source = format!("source: {{targetRevision: {commit}}}");
    scenario.put(CHILD, &format!("{{metadata: {{annotations: {{{PINNED}: '{REPOSITORY}#main@{commit}'}}}}, spec: {{{source}}}}}"));
    scenario.status(
        CHILD,
        &format!("sync: {{revision: {commit}, comparedTo: {{{source}}}}}"),
    );
}

fn by_hand(scenario: &mut Scenario, id: &str) {
    scenario.status(
        id,
        "operationState: {operation: {initiatedBy: {automated: false}}}",
    );
}

fn deeds(scenario: &Scenario) -> Vec<String> {
    let word = |deed| match deed {
        Deed::Terminate(_) => "terminate",
        Deed::StartSync(_) => "sync",
        Deed::Refresh => "refresh",
        Deed::Remind => "remind",
        Deed::Approve(_) => "approve",
    };
    scenario
        .verdict()
        .actions
        .into_iter()
        .map(|action| format!("{} {}", word(action.deed), action.name))
        .collect()
}

#[test]
fn the_commit_is_that_of_the_operation_unless_the_app_may_not_be_read() {
    let mut scenario = gate("");
    scenario.passes();
    syncing(&mut scenario, ROOT, "cccccccc", -100);
    scenario
        .status(ROOT, "sync: {revision: cccccccc}")
        .waits("not yet at cccccccc");
    for (severity, holds) in [(Severity::Denied, true), (Severity::Blind, false)] {
        let mut evaluator = crate::gate::evaluate::Evaluator::new(scenario.spec.clone()).unwrap();
        let own = evaluator.watches().len() - 1;
        for watch in 0..own {
            for change in scenario.listing(&evaluator.watches()[watch].watch_spec, 0) {
                evaluator.apply(watch, change, at(0));
            }
        }
        assert!(!evaluator.verdicts(at(0), at(0))[0].holds());
        evaluator.apply(
            own,
            Change::Undiscovered(ReadError {
                message: "no".into(),
                severity,
            }),
            at(0),
        );
        assert_eq!(evaluator.verdicts(at(0), at(0))[0].holds(), holds);
    }
}

#[test]
fn an_automated_sync_fails_once_its_child_has_followed_the_branch_whatever_on_timeout_says() {
    let mut scenario = gate("onTimeout: continue");
    scenario
        .status(CHILD, "sync: {revision: bbbbbbbb}")
        .waits("not yet at aaaaaaaa");
    scenario
        .status(ROOT, "sync: {revision: bbbbbbbb}")
        .blocks(Superseded, "has followed the branch");
    scenario.spec.expectations[0].is_requirement = true;
    let mut state = GateState::new(scenario.spec.clone(), at(0)).unwrap();
    state.evaluator = scenario.evaluator();
    assert_eq!(state.assess(at(0)).state, State::Ended(Ending::Superseded));
}

#[test]
fn a_manual_sync_takes_a_child_at_the_head_only_once_that_is_known_to_be_the_head() {
    let ahead = || {
        let mut scenario = gate("");
        by_hand(&mut scenario, ROOT);
        scenario
            .status(CHILD, "sync: {revision: bbbbbbbb}")
            .status(ROOT, NEWER);
        scenario
    };
    // Both may just not have heard of the commit that is being synced.
    ahead()
        .status(ROOT, &format!("reconciledAt: '{}'", at(0)))
        .waits("not yet at aaaaaaaa");
    ahead()
        .status(ROOT, &format!("reconciledAt: '{}'", at(81)))
        .passes();
    for id in [ROOT, CHILD] {
        ahead()
            .status(id, "history: [{revision: aaaaaaaa}]")
            .passes();
    }
    ahead()
        .status(ROOT, "history: [{revision: aaaaaaaa}]")
        .status(CHILD, "sync: {revision: cccccccc}")
        .waits("not yet at");
}

#[test]
fn on_superseded_acts_only_on_a_held_automated_sync_that_has_run_for_grace() {
    let overtaken = |options| {
        let mut scenario = gate(options);
        scenario.status(CHILD, BUSY).status(ROOT, NEWER);
        scenario
    };
    let terminate = "onSuperseded: terminate";
    overtaken("").waits("is Progressing");
    overtaken("onSuperseded: fail").blocks(Superseded, "superseded by commit bbbbbbbb");
    overtaken(terminate).blocks(Terminating, "superseded by commit bbbbbbbb");
    assert_eq!(deeds(&overtaken(terminate)), ["terminate root"]);
    overtaken("onSuperseded: terminate, grace: 101").waits("is Progressing");
    overtaken(terminate)
        .status(CHILD, "health: {status: Healthy}")
        .passes();
    overtaken(terminate)
        .status(ROOT, "sync: {status: Synced}")
        .waits("is Progressing");
    overtaken(terminate)
        .status(ROOT, "sync: {revision: aaaaaaaa}")
        .waits("is Progressing");
    overtaken(terminate)
        .put(ROOT, "spec: {syncPolicy: null}")
        .waits("is Progressing");
    let mut manual = overtaken(terminate);
    by_hand(&mut manual, ROOT);
    manual.waits("is Progressing");
}

#[test]
fn a_gate_never_terminates_or_opens_for_a_later_operation() {
    let mut scenario = gate("onSuperseded: terminate");
    let mut evaluator = scenario.evaluator();
    syncing(&mut scenario, ROOT, "bbbbbbbb", -90);
    scenario.status(ROOT, "sync: {status: OutOfSync, revision: cccccccc}");
    let change = KindChange::Put(scenario.objects[1].clone());
    evaluator.apply(
        evaluator.watches().len() - 1,
        Change::Of("Application".into(), change),
        at(0),
    );
    let verdict = evaluator.verdicts(at(0), at(0)).remove(0);
    assert!(
        verdict.actions.is_empty() && verdict.blockers[0].message.contains("has ended the sync")
    );
}

#[test]
fn under_pin_a_long_rollout_goes_on_until_one_wave_is_stuck() {
    let overtaken = || {
        let mut scenario = pinned("onSuperseded: terminate");
        scenario.status(CHILD, BUSY).status(ROOT, NEWER).now = 59;
        scenario
    };
    overtaken().waits("is Progressing");
    overtaken()
        .status(ROOT, "operationState: {retryCount: 1}")
        .blocks(Terminating, "superseded");
    overtaken()
        .status(CHILD, "health: {status: Degraded}")
        .blocks(Terminating, "superseded");
    let mut stuck = overtaken();
    stuck.now = 60;
    stuck.blocks(Terminating, "superseded");
}

#[test]
fn a_pinned_child_must_be_compared_at_the_gates_commit() {
    pinned("").passes();
    pinned("")
        .status(CHILD, "sync: {revision: cccccccc}")
        .waits("not yet at aaaaaaaa");
    let mut behind = pinned("");
    pin(&mut behind, "cccccccc");
    behind.waits("not yet at aaaaaaaa");
    // Its owner fixed it at that commit.
    behind.put(CHILD, "metadata: {annotations: null}").passes();
}

#[test]
fn only_a_pinned_childs_stuck_automated_sync_of_an_old_commit_is_terminated() {
    let with = |mut scenario: Scenario, commit, started| {
        syncing(&mut scenario, CHILD, commit, started);
        scenario
    };
    let terminate = "onSuperseded: terminate";
    assert_eq!(
        deeds(&with(pinned(terminate), "cccccccc", -60)),
        ["terminate child"]
    );
    let mut manual = with(pinned(terminate), "cccccccc", -60);
    by_hand(&mut manual, CHILD);
    for spared in [
        manual,
        with(pinned(terminate), "aaaaaaaa", -60),
        with(pinned(terminate), "cccccccc", -59),
        with(pinned(""), "cccccccc", -60),
        with(gate(terminate), "cccccccc", -60),
    ] {
        spared.waits("is syncing");
        assert!(deeds(&spared).is_empty());
    }
}

#[test]
fn a_pinned_child_that_argo_cd_would_leave_half_synced_is_synced_again() {
    let ended = "operationState: {phase: Failed, message: Operation terminated, syncResult: {revision: cccccccc, resources: [{status: Synced}]}}";
    assert_eq!(
        deeds(pinned("onSuperseded: terminate").status(CHILD, ended)),
        ["sync child"]
    );
    assert!(deeds(pinned("onSuperseded: fail").status(CHILD, ended)).is_empty());
}

#[test]
fn a_gate_that_can_sync_a_child_again_does_so_at_any_doubt() {
    for last in [
        "retryCount: 1, syncResult: {revision: cccccccc}",
        "syncResult: {revision: cccccccc, resources: [{status: Synced}, {status: SyncFailed}]}",
    ] {
        let failed = format!("operationState: {{phase: Failed, {last}}}");
        assert_eq!(
            deeds(pinned("onSuperseded: terminate").status(CHILD, &failed)),
            ["sync child"]
        );
        gate("").status(CHILD, &failed).passes();
    }
    let only_hooks = "operationState: {phase: Failed, syncResult: {revision: cccccccc, resources: [{hookType: PostSync, syncPhase: PostSync, hookPhase: Failed}]}}";
    gate("").status(CHILD, only_hooks).waits("needs a new sync");
}

#[test]
fn a_retry_that_took_the_head_is_not_superseded_by_the_commit_before_it() {
    let mut scenario = gate("onSuperseded: terminate");
    scenario.status(ROOT, NEWER).status(
        ROOT,
        "operationState: {retryCount: 1, operation: {retry: {refresh: true}}}",
    );
    scenario
        .status(CHILD, "sync: {revision: bbbbbbbb}")
        .waits("not yet at aaaaaaaa");
    assert!(deeds(&scenario).is_empty());
}

#[test]
fn a_gate_fails_when_its_app_is_deleted() {
    gate("")
        .put(
            ROOT,
            &format!("metadata: {{deletionTimestamp: '{}'}}", at(0)),
        )
        .blocks(Superseded, "root is being deleted");
}

#[test]
fn a_gate_that_may_terminate_ends_only_an_automated_sync_of_its_deleted_app() {
    let deleted = |options| {
        let mut scenario = gate(options);
        scenario.put(
            ROOT,
            &format!("metadata: {{deletionTimestamp: '{}'}}", at(0)),
        );
        scenario
    };
    let mut scenario = deleted("onSuperseded: terminate");
    scenario.blocks(Terminating, "root is being deleted");
    assert_eq!(deeds(&scenario), ["terminate root"]);
    scenario
        .status(ROOT, "operationState: {phase: Terminating}")
        .blocks(Terminating, "is terminating its sync");
    assert!(deeds(&scenario).is_empty());

    let mut manual = deleted("onSuperseded: terminate");
    by_hand(&mut manual, ROOT);
    for scenario in [manual, deleted("onSuperseded: fail")] {
        scenario.blocks(Superseded, "root is being deleted");
        assert!(deeds(&scenario).is_empty());
    }
}

#[test]
fn start_sync_starts_a_manual_or_failed_child_once_and_within_its_windows() {
    let manual = |options| {
        let mut scenario = gate(options);
        scenario.put(CHILD, "{spec: {syncPolicy: {automated: null, syncOptions: [A=b], retry: {limit: 3, refresh: true}}}, status: {sync: {status: OutOfSync}}}");
        scenario
    };
    let start = "startSync: true";
    assert!(deeds(&manual("")).is_empty());
    let Deed::StartSync(operation) = manual(start).verdict().actions.remove(0).deed else {
        panic!()
    };
    assert_eq!(
        operation["sync"],
        serde_json::json!({"prune": false, "syncOptions": ["A=b"], "revision": "aaaaaaaa"})
    );

    assert_eq!(operation["retry"], serde_json::json!({"limit": 3}));

    let failed = "operationState: {phase: Failed, syncResult: {revision: aaaaaaaa}}";
    assert_eq!(deeds(gate(start).status(CHILD, failed)), ["sync child"]);
    let ours = format!("operationState: {{operation: {operation}}}");
    gate(start)
        .status(CHILD, failed)
        .status(CHILD, &ours)
        .blocks(Failed, "no retry is coming");

    let mut running = manual(start);
    syncing(&mut running, CHILD, "cccccccc", -600);
    assert!(deeds(&running).is_empty());
    let window = "spec: {syncWindows: [{kind: deny, schedule: '* * * * *', duration: 1h, applications: ['*'], manualSync: true}]}";
    let mut denied = manual(start);
    denied
        .put("AppProject/team", window)
        .waits("is not started because a sync window");
    assert!(deeds(&denied).is_empty());
}

#[test]
fn a_request_that_argo_cd_has_not_taken_up_holds_the_gate_and_calls_for_a_reminder() {
    let queued = "{operation: {sync: {}}, status: {operationState: null}}";
    let refresh =
        |value| format!("{{metadata: {{annotations: {{argocd.argoproj.io/refresh: '{value}'}}}}}}");
    let start = "startSync: true";
    for (request, message) in [
        (queued, "has a sync queued"),
        (&refresh("normal"), "has a refresh pending"),
    ] {
        for mut scenario in [gate(start), pinned("onSuperseded: terminate")] {
            scenario.put(CHILD, request).waits(message);
            assert_eq!(deeds(&scenario), ["remind child"]);
        }
        assert!(deeds(gate("").put(CHILD, request)).is_empty());
    }
    let mut behind = gate(start);
    behind.status(CHILD, "sync: {revision: cccccccc}");
    assert_eq!(deeds(&behind), ["refresh child"]);
    assert_eq!(
        deeds(behind.put(CHILD, &refresh("normal"))),
        ["remind child"]
    );

    // A reminder would weaken it.
    assert!(deeds(gate(start).put(CHILD, queued).put(CHILD, &refresh("hard"))).is_empty());
    let mut running = gate(start);
    syncing(&mut running, CHILD, "aaaaaaaa", -10);
    assert!(deeds(&running).is_empty());

    // Argo CD's API is asked to refresh whatever lags.
    for until in ["healthy", "synced"] {
        let mut scenario = gate(&format!("{start}, until: [{until}]"));
        scenario
            .put(CHILD, queued)
            .status(CHILD, "sync: {status: OutOfSync}")
            .waits("has a sync queued");
        assert_eq!(
            scenario.verdict().blockers[0].refresh,
            Some(("shop".into(), "child".into()))
        );
    }
}

#[test]
fn a_refusal_to_start_a_sync_stands_until_someone_else_asks_for_one() {
    let is_denied = |scenario: &Scenario| {
        let mut evaluator = crate::gate::evaluate::Evaluator::new(scenario.spec.clone()).unwrap();
        for watch in 0..evaluator.watches().len() {
            for change in scenario.listing(&evaluator.watches()[watch].watch_spec, 0) {
                evaluator.apply(watch, change, at(0));
            }
        }
        evaluator
            .refusals
            .insert("Application/shop/child".into(), "cannot be changed".into());
        let blockers = evaluator.verdicts(at(0), at(0)).remove(0).blockers;
        blockers
            .iter()
            .any(|blocker| blocker.severity == Severity::Denied)
    };
    let mut scenario = gate("startSync: true");
    assert!(is_denied(scenario.put(
        CHILD,
        "{spec: {syncPolicy: {automated: null}}, status: {sync: {status: OutOfSync}}}"
    )));
    assert!(!is_denied(scenario.put(
        CHILD,
        "{operation: {sync: {}}, status: {operationState: null}}"
    )));
}

fn nest(scenario: &mut Scenario, parent: &str, children: &[&str]) {
    let entry = |id: &&str| {
        let (kind, name) = id.split_once('/').unwrap();
        serde_json::json!({"group": "argoproj.io", "kind": kind, "namespace": "shop", "name": name, "status": "Synced"})
    };
    scenario.status(
        parent,
        &format!(
            "resources: {}",
            children.iter().map(entry).collect::<serde_json::Value>()
        ),
    );
}

#[test]
fn recursive_follows_apps_and_sets_to_any_depth_and_survives_cycles() {
    let (set, deep) = ("ApplicationSet/set", "Application/deep");
    let tree = |options| {
        let mut scenario = gate(options);
        for id in ["Application/made", deep] {
            add_good_app(&mut scenario, id);
        }
        scenario
            .conditions(set, "ResourcesUpToDate=True")
            .own(set, "Application/made");
        nest(&mut scenario, CHILD, &[ROOT, set]);
        nest(&mut scenario, "Application/made", &[deep]);
        nest(&mut scenario, deep, &[CHILD, deep]);
        scenario
    };
    assert_eq!(tree("recursive: true").passes(), "");
    tree("recursive: true")
        .status(deep, BUSY)
        .waits("Application/deep is Progressing");
    tree("recursive: true")
        .remove(deep)
        .waits("is a resource of Application/made");
    assert!(
        tree("")
            .status(deep, BUSY)
            .passes()
            .contains("ApplicationSet/set, which was not judged")
    );
}

#[test]
fn a_list_needs_each_of_its_names_and_minds_no_other() {
    let mut scenario = gate("");
    let target = &mut scenario.spec.expectations[0].target;
    (target.name, target.is_list) = (None, true);
    target.fingerprints = [("child", ""), ("second", "new")]
        .map(|(name, stamp)| (name.into(), stamp.into()))
        .into();
    scenario.blocks(Severity::Unapplied, "Application/second");
    add_good_app(&mut scenario, "Application/second");
    scenario.blocks(Severity::Unapplied, "fingerprint");
    scenario
        .put(
            "Application/second",
            "metadata: {annotations: {wavegate.io/fingerprint: new}}",
        )
        .passes();
    scenario
        .status(CHILD, BUSY)
        .waits("Application/child is Progressing");
    scenario
        .remove(CHILD)
        .waits("Application/child does not exist yet");
}
