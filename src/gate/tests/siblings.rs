use crate::rules::store::{Change, KindChange, ReadError};
use crate::rules::{Severity, Verdict};
use crate::testing::{Scenario, at};

const PARENT: &str = "Widget.example.com/main";
const SIBLING: &str = "Gadget.example.com/other";
const BROKEN: &str = "500: conversion webhook for example.com/v1, Kind=Gadget failed: no endpoints";

fn parent(children: &str) -> Scenario {
    let mut scenario = Scenario::new(&format!(
        "{{kind: Widget, group: example.com, name: main, children: {children}}}"
    ));
    scenario
        .conditions(PARENT, "Ready=True")
        .conditions(SIBLING, "Ready=True");
    scenario.deployment("web", 1).own(PARENT, "Deployment/web");
    scenario
}

fn without_gadgets(scenario: &Scenario, message: &str) -> Verdict {
    let mut evaluator = scenario.evaluator();
    for watch in 0..evaluator.watches().len() {
        let error = ReadError {
            message: message.into(),
            severity: Severity::Blind,
        };
        evaluator.apply(
            watch,
            Change::Of("Gadget".into(), KindChange::Lost(error)),
            at(0),
        );
    }
    evaluator.verdicts(at(0), at(0)).remove(0)
}

#[test]
fn a_sibling_kind_that_cannot_be_converted_gives_only_a_notice() {
    let mut scenario = parent("true");
    let verdict = without_gadgets(&scenario, BROKEN);
    assert_eq!(verdict.blockers, []);
    assert!(verdict.notices[0].starts_with("Gadget.example.com was not checked"));
    assert!(!without_gadgets(&scenario, "503: try later").holds());
    assert!(!without_gadgets(scenario.deployment("web", 0), BROKEN).holds());
}

#[test]
fn any_sign_of_children_of_that_kind_keeps_the_gate_shut() {
    let owned = "{metadata: {ownerReferences: [{kind: Gadget, uid: unseen}]}}";
    for (scenario, sign) in [
        (
            &mut parent("{kinds: [Gadget.example.com]}"),
            "`kinds` names it",
        ),
        (parent("true").own(PARENT, SIBLING), "seen earlier"),
        (parent("true").put("Pod/a", owned), "owned by one"),
        (
            parent("true").put(PARENT, "{spec: {ref: {kind: Gadget}}}"),
            "refers to one",
        ),
    ] {
        let blockers = without_gadgets(scenario, BROKEN).blockers;
        assert!(blockers[0].message.contains(sign), "{blockers:?}");
    }
}
