use serde_json::{Value, json};

use crate::rules::Severity::{Denied, Loading, Unapplied};
use crate::rules::store::{Change, KindChange, ReadError};
use crate::spec::{Content, FINGERPRINT, OwnApp, Target};
use crate::testing::{Scenario, at, spec, yaml};

use super::writes::{ARGO_CD, LAST_APPLIED};

const WIDGET: &str = "Widget.example.com/main";
const READY: &str = "observedGeneration: 1, phase: Ready";
const APPLIED: &str = "{'f:spec': {'f:size': {}}, 'f:metadata': {'f:annotations': {'f:a': {}}}}";

fn write(manager: &str, second: i64, fields: &str) -> Value {
    json!({"manager": manager, "time": at(second), "fieldsV1": yaml(fields)})
}

fn status_write(second: i64) -> Value {
    let mut entry = write("operator", second, "'f:status': {}");
    entry["subresource"] = "status".into();
    entry
}

fn written(scenario: &mut Scenario, entries: &[Value]) {
    let patch = json!({"metadata": {"managedFields": entries}});
    scenario.put(WIDGET, &patch.to_string());
}

fn annotate(scenario: &mut Scenario, key: &str, value: &str) {
    let patch = json!({"metadata": {"annotations": {key: value}}});
    scenario.put(WIDGET, &patch.to_string());
}

fn stamped_widget(scenario: &mut Scenario, wanted: &str) -> Target {
    scenario.spec.contents = Some([("new".into(), Content::of(&yaml(wanted)).encode())].into());
    Target {
        fingerprints: [("main".into(), "new".into())].into(),
        ..spec(WIDGET).expectations.remove(0).target
    }
}

/// A Ready widget that carries `stamp`, and a gate whose render wants `wanted` under the stamp `new`.
fn gate(wanted: &str, live: &str, stamp: &str) -> Scenario {
    let mut scenario = Scenario::new(WIDGET);
    scenario.spec.expectations[0].target = stamped_widget(&mut scenario, wanted);
    scenario.put(WIDGET, live).status(WIDGET, READY);
    annotate(&mut scenario, FINGERPRINT, stamp);
    scenario
}

fn declared() -> Scenario {
    let mut scenario = Scenario::new("deployment/web");
    let declarer = stamped_widget(&mut scenario, "spec: {size: 2}");
    scenario.spec.expectations[0].declarers.push(declarer);
    scenario.deployment("web", 1);
    scenario
}

#[test]
fn a_named_child_waits_until_its_declarer_is_applied_and_observed() {
    let mut scenario = declared();
    scenario.waits("main does not exist yet");
    scenario
        .put(WIDGET, "spec: {size: 1}")
        .status(WIDGET, READY);
    scenario.waits("differs from what this sync applies");
    scenario.put(WIDGET, "{metadata: {generation: 2}, spec: {size: 2}}");
    scenario.waits("not yet generation 2");
    scenario
        .status(WIDGET, "observedGeneration: 2, phase: Failed")
        .passes();
    scenario.deployment("web", 0).waits("Deployment/web");
}

#[test]
fn a_declarer_that_may_not_be_read_is_done_without() {
    let mut evaluator = declared().evaluator();
    let lost = |severity| {
        let error = ReadError {
            message: "no".into(),
            severity,
        };
        Change::Of("Widget".into(), KindChange::Lost(error))
    };
    evaluator.apply(1, lost(Loading), at(0));
    assert!(!evaluator.verdicts(at(60), at(0))[0].holds());
    evaluator.apply(1, lost(Denied), at(0));
    assert!(!evaluator.verdicts(at(9), at(0))[0].holds());
    let verdict = evaluator.verdicts(at(10), at(0)).remove(0);
    assert!(verdict.holds() && verdict.notices[0].contains("may not be read"));
}

#[test]
fn drift_is_any_edit_that_an_apply_would_undo() {
    let wanted = "{metadata: {labels: {a: b}}, spec: {size: 2.0, paused: false, zones: [{id: a}]}}";
    let live =
        "{metadata: {labels: {a: b, c: d}}, spec: {size: 2, added: 1, zones: [{id: a, added: 1}]}}";
    assert_eq!(gate(wanted, live, "new").passes(), "");
    for edit in [
        "spec: {size: 3}",
        "spec: {size: null}",
        "spec: {paused: true}",
        "spec: {zones: [{id: b}]}",
        "spec: {zones: [{id: a}, {id: b}]}",
        "metadata: {labels: {a: c}}",
    ] {
        gate(wanted, live, "new")
            .put(WIDGET, edit)
            .waits("has drifted");
    }
}

#[test]
fn a_field_that_a_webhook_rewrote_is_no_drift() {
    let mut scenario = gate("spec: {size: 2}", "spec: {size: 3}", "new");
    written(&mut scenario, &[write("kubectl-edit", -60, APPLIED)]);
    scenario.waits("has drifted");
    written(&mut scenario, &[write(ARGO_CD, -60, APPLIED)]);
    scenario.passes();
}

#[test]
fn without_room_for_its_content_an_object_is_held_to_its_last_apply() {
    let mut scenario = gate("{}", "spec: {size: 3}", "new");
    scenario.spec.contents = Some([].into());
    annotate(&mut scenario, LAST_APPLIED, r#"{"spec": {"size": 2}}"#);
    scenario.waits("has drifted");
    scenario.put(WIDGET, "spec: {size: 2}").passes();
}

#[test]
fn a_difference_that_the_app_keeps_is_waited_out() {
    let drifted = || gate("spec: {size: 2}", "spec: {size: 3}", "new");
    let mut scenario = drifted();
    scenario.now = 89;
    scenario.waits("has drifted");
    scenario.now = 90;
    assert!(scenario.passes().contains("list that field in `stamp`"));

    let mut scenario = drifted();
    scenario.spec.name = "gate".into();
    scenario.spec.application = Some(OwnApp {
        namespace: "shop".into(),
        name: "own".into(),
        pins: false,
    });
    let sync = |phase| {
        format!(
            "operationState: {{phase: Running, syncResult: {{resources: [{{kind: Job, name: gate, hookPhase: {phase}}}]}}}}"
        )
    };
    scenario
        .status("Application/own", &sync("Failed"))
        .waits("has drifted");
    scenario
        .status("Application/own", &sync("Running"))
        .passes();
}

#[test]
fn another_fingerprint_on_the_same_content_is_applied() {
    let wanted = "{metadata: {annotations: {a: b}}, spec: {size: 2}}";
    gate(wanted, wanted, "another app's").passes();
    gate(wanted, "spec: {size: 1}", "old").blocks(Unapplied, "fingerprint");

    // This sync removes a field.
    let mut scenario = gate(wanted, wanted, "old");
    scenario
        .put(WIDGET, "spec: {added: 1}")
        .waits("gets time to apply it");
    annotate(&mut scenario, LAST_APPLIED, &yaml(wanted).to_string());
    scenario.passes();

    let mut scenario = gate(wanted, wanted, "old");
    let mut apply = write(ARGO_CD, -60, "'f:spec': {'f:size': {}, 'f:added': {}}");
    apply["operation"] = "Apply".into();
    written(&mut scenario, &[apply.clone()]);
    scenario
        .put(WIDGET, "spec: {added: 1}")
        .waits("gets time to apply it");
    apply["fieldsV1"] = yaml(APPLIED);
    written(&mut scenario, &[apply]);
    scenario.passes();
}

#[test]
fn annotations_that_never_arrive_are_awaited_until_argo_cd_writes() {
    let wanted = "{metadata: {annotations: {a: b}}, spec: {size: 2}}";
    let mut scenario = gate(wanted, "spec: {size: 2}", "old");
    written(&mut scenario, &[write(ARGO_CD, -1, APPLIED)]);
    scenario.waits("does not carry this sync's fingerprint");
    written(&mut scenario, &[write(ARGO_CD, 0, APPLIED)]);
    scenario.passes();
}

#[test]
fn a_change_of_annotations_alone_gets_time_to_show() {
    for manager in [ARGO_CD, "kubectl-annotate"] {
        let mut scenario = Scenario::new(WIDGET);
        scenario.status(WIDGET, READY);
        let change = write(
            manager,
            0,
            "'f:metadata': {'f:annotations': {'f:rotate': {}}}",
        );
        written(&mut scenario, &[change.clone(), status_write(-60)]);
        scenario.waits("raises no generation");
        scenario.now = 11;
        scenario.passes();
        scenario
            .status(WIDGET, "syncedResourceVersion: 1-abc")
            .waits("raises no generation");
        written(&mut scenario, &[change, status_write(1)]);
        scenario.passes();
    }
}

#[test]
fn a_heartbeat_without_a_status_subresource_is_no_change_of_spec() {
    for status in ["phase: Ready", "phase: Ready, observedGeneration: 8"] {
        let mut scenario = gate("{}", "metadata: {generation: 9}", "new");
        scenario
            .status(WIDGET, "observedGeneration: null")
            .status(WIDGET, status);
        let heartbeat = |second| {
            write(
                "operator",
                second,
                "{'f:spec': {'f:default': {}}, 'f:status': {}}",
            )
        };
        written(&mut scenario, &[write(ARGO_CD, -60, APPLIED), heartbeat(0)]);
        scenario.passes();
        written(&mut scenario, &[write(ARGO_CD, -1, APPLIED), heartbeat(0)]);
        scenario.waits("was just changed");
    }
    let mut scenario = gate("{}", "metadata: {generation: 3}", "new");
    let status = write("operator", -90, "'f:status': {}");
    written(&mut scenario, &[write(ARGO_CD, -60, APPLIED), status]);
    scenario.waits("is stale");
}

#[test]
fn an_edit_of_empty_or_zero_fields_is_not_taken_as_applied() {
    for (old, new) in [
        ("{size: 1}", "{size: 1, tls: {}}"),
        ("{size: 1, tls: {}}", "{size: 1}"),
        ("{size: 1}", "{size: 1, replicas: 0}"),
        ("{zones: [{id: a, image: b}]}", "{zones: [{id: a}]}"),
    ] {
        let (old, new) = (format!("spec: {old}"), format!("spec: {new}"));
        let mut client_side = gate(&new, &old, "old");
        annotate(&mut client_side, LAST_APPLIED, &yaml(&old).to_string());
        let mut server_side = gate(&new, &old, "old");
        let mut apply = write(ARGO_CD, -60, "'f:spec': {}");
        apply["operation"] = "Apply".into();
        written(&mut server_side, &[apply]);
        for mut scenario in [client_side, server_side] {
            scenario.waits("gets time to apply it");
            annotate(&mut scenario, FINGERPRINT, "new");
            scenario.passes();
        }
    }
}

#[test]
fn a_declarer_that_has_seen_its_edit_gets_time_to_act_on_it() {
    let mut scenario = declared();
    scenario
        .put(WIDGET, "{metadata: {generation: 2}, spec: {size: 2}}")
        .status(WIDGET, "observedGeneration: 2");
    written(
        &mut scenario,
        &[write(ARGO_CD, 0, APPLIED), status_write(0)],
    );
    scenario.conditions(WIDGET, "Ready=True").passes();
    scenario
        .conditions(WIDGET, "Ready=Unknown Reconciling=True")
        .waits("gets time to change its children");
    scenario.now = 90;
    assert!(scenario.passes().contains("may not have changed"));
}

#[test]
fn a_child_that_was_just_changed_gets_time_to_react() {
    let (mut scenario, child) = (
        Scenario::new("{kind: Widget.example.com, name: main, children: {}}"),
        "Db.example.com/db",
    );
    let entries = [write("operator", 0, "'f:spec': {}"), status_write(-800)];
    let changed = json!({"metadata": {"generation": 2, "managedFields": entries}});
    scenario.status(WIDGET, READY).own(WIDGET, child);
    scenario.status(child, "phase: Running").passes();
    scenario
        .put(child, &changed.to_string())
        .waits("Db/db was just changed");
    scenario.now = 11;
    scenario.passes();
}

#[test]
fn a_parent_that_sends_an_empty_status_is_not_its_childs_controller() {
    let child = "Db.example.com/db";
    let with = |status: &str, entries: &[Value]| {
        let mut scenario = Scenario::new("{kind: Widget.example.com, name: main, children: {}}");
        let changed = json!({"metadata": {"generation": 3, "managedFields": entries}});
        scenario.status(WIDGET, READY).own(WIDGET, child);
        scenario
            .status(child, status)
            .put(child, &changed.to_string());
        scenario
    };
    let fields = "{'f:metadata': {'f:ownerReferences': {}}, 'f:spec': {}, 'f:status': {}}";
    let parent = write("parent", 0, fields);
    let own = |second| write("db", second, "'f:status': {'f:phase': {}}");
    let (unstated, behind) = ("phase: Running", "phase: Running, observedGeneration: 1");
    with(unstated, &[parent.clone(), own(-800)]).waits("was just changed");
    with(behind, &[parent.clone(), own(-800)])
        .waits("describes generation 1, not yet generation 3");
    with(unstated, &[parent.clone(), own(1)]).passes();
    // Nobody else writes its status, so this is a heartbeat.
    with(unstated, &[parent]).passes();
}

#[test]
fn a_controllers_heartbeat_in_an_annotation_is_no_change_of_spec() {
    let mut scenario = gate("{}", "metadata: {generation: 2}", "new");
    scenario.status(WIDGET, "observedGeneration: null");
    for (manager, holds) in [("operator", true), ("kubectl-edit", false)] {
        let entries = [
            write(ARGO_CD, -60, APPLIED),
            write(manager, 0, APPLIED),
            status_write(-50),
        ];
        written(&mut scenario, &entries);
        assert_eq!(scenario.verdict().holds(), holds, "{manager}");
    }
}
