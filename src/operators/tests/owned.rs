use crate::gate::Severity::{Failed, Failing};
use crate::gate::Span;
use crate::testing::{Stage, at};

const WIDGET: &str = "Widget.example.com/main";
const FAILED_JOB: &str = "Failed=True/BackoffLimitExceeded";

fn parent(filter: &str) -> Stage {
    let mut stage = Stage::new(&format!("{{kind: Widget.example.com, name: main, children: {{{filter}}}}}"));
    stage.put(WIDGET, "{}");
    stage
}

#[test]
fn situation_13_children_that_appear_late_are_awaited() {
    let mut stage = parent("");
    stage.deployment("foreign", 1).waits("has no children yet");
    stage.deployment("web", 0).own(WIDGET, "Deployment/web").waits("Deployment/web is Progressing");
    stage.deployment("web", 1).passes();
}

#[test]
fn no_children_pass_only_on_the_parents_own_word() {
    parent("").conditions(WIDGET, "Ready=True").passes();
    parent("").conditions(WIDGET, "Ready=False").waits("Ready=False");
    parent("minCount: 1").conditions(WIDGET, "Ready=True").waits("has no children yet");
    parent("minCount: 0").passes();
}

#[test]
fn healthy_children_do_not_excuse_their_parent() {
    let mut stage = parent("");
    stage.deployment("web", 1).own(WIDGET, "Deployment/web");
    stage.status(WIDGET, "phase: Failed").blocks(Failing, "phase is Failed");
    stage.put(WIDGET, "{metadata: {generation: 2}, status: {observedGeneration: 1}}").waits("is stale");
}

#[test]
fn healthy_children_do_not_excuse_a_broken_script() {
    let mut stage = parent("");
    stage.deployment("web", 1).own(WIDGET, "Deployment/web").passes();
    stage.script("example.com/Widget", "return obj.status.phase").waits("its health script failed");
}

#[test]
fn a_parent_without_a_generation_gets_ten_seconds_to_react() {
    let mut stage = parent("");
    let write = format!("metadata: {{managedFields: [{{time: '{}', fieldsV1: {{'f:spec': {{}}}}}}]}}", at(0));
    stage.conditions(WIDGET, "Ready=True").put(WIDGET, &write).now = 10;
    stage.waits("was just changed");
    assert_eq!(stage.verdict().recheck, Some(at(11)));
    stage.now = 11;
    stage.passes();
}

#[test]
fn the_older_annotation_goes_on_without_children_but_not_over_unwell_ones() {
    let mut stage = parent("");
    stage.spec.expectations[0].children.as_mut().unwrap().appear_within = Some(Span::seconds(30));
    stage.put(WIDGET, &format!("metadata: {{creationTimestamp: '{}'}}", at(0))).now = 29;
    stage.waits("has no children yet");
    stage.now = 31;
    assert!(stage.passes().contains("had no children within 30s"));
    stage.deployment("web", 0).own(WIDGET, "Deployment/web").waits("Deployment/web");
}

#[test]
fn it_descends_only_through_objects_without_a_check() {
    let (mut stage, shard) = (parent(""), "Shard.example.com/a");
    stage.own(WIDGET, shard).waits("Shard/a");
    stage.deployment("web", 0).own(shard, "Deployment/web").waits("Deployment/web");
    stage.deployment("web", 1).own("Deployment/web", "Pod/old").status("Pod/old", "phase: Failed").passes();
    stage.own(shard, WIDGET).passes();
}

#[test]
fn filters_narrow_and_widen_the_children() {
    let fill = |filter| {
        let mut stage = parent(filter);
        stage
            .deployment("web", 1)
            .own(WIDGET, "Deployment/web")
            .put("Deployment/web", "metadata: {labels: {tier: web}}");
        stage.deployment("canary-1", 0).own(WIDGET, "Deployment/canary-1");
        stage.status("pvc/data", "phase: Pending").own(WIDGET, "pvc/data");
        stage
    };
    fill("").waits("canary-1");
    fill("ignore: [deployment/canary-*]").passes();
    fill("selector: tier=web").passes();
    fill("ignore: [Deployment]").waits("has no children yet");
    fill("selector: tier=web, minCount: 2").waits("has 1 of at least 2 children");
    fill("ignore: [canary-1], kinds: [pvc]").waits("PersistentVolumeClaim/data");
}

#[test]
fn finished_children_are_ignored_only_under_a_parent_with_a_check() {
    let mut stage = parent("");
    stage.conditions(WIDGET, "Ready=True").own(WIDGET, "Job/first-try").conditions("Job/first-try", FAILED_JOB);
    stage.blocks(Failed, "Job/first-try");
    stage.script("example.com/Widget", "return {status = 'Healthy'}").passes();
    stage.deployment("web", 0).own(WIDGET, "Deployment/web").waits("Deployment/web");
}

#[test]
fn a_crashing_pod_gives_its_reason() {
    let mut stage = parent("");
    stage
        .deployment("web", 0)
        .own(WIDGET, "Deployment/web")
        .own("Deployment/web", "ReplicaSet/web-1")
        .own("ReplicaSet/web-1", "Pod/web-1-a");
    stage.put("ReplicaSet/web-1", "{spec: {replicas: 1}, status: {observedGeneration: 1}}");
    stage.status(
        "Pod/web-1-a",
        "phase: Running, containerStatuses: [{name: web, state: {waiting: {reason: CrashLoopBackOff}}}]",
    );
    stage.waits("CrashLoopBackOff");
}
