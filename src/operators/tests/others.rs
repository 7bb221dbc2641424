use crate::gate::Severity::Failing;
use crate::testing::Stage;

fn children_of(id: &str) -> Stage {
    let (kind, name) = id.split_once('/').unwrap();
    Stage::new(&format!("{{kind: {kind}, name: {name}, children: {{}}}}"))
}

#[test]
fn a_kafka_waits_for_the_brokers_of_its_node_pools() {
    let (kafka, brokers) = ("Kafka.kafka.strimzi.io/main", "StrimziPodSet.core.strimzi.io/main-brokers");
    let mut stage = children_of(kafka);
    stage.conditions(kafka, "NotReady=True/TimeoutException").waits("TimeoutException");
    stage.conditions(kafka, "NotReady=True/InvalidResourceException").blocks(Failing, "InvalidResource");
    stage.conditions(kafka, "Warning=True Ready=True").put(brokers, "metadata: {labels: {strimzi.io/cluster: main}}");
    stage.status(brokers, "pods: 3, readyPods: 3, currentPods: 2").waits("currentPods is 2 of 3");
    stage.status(brokers, "currentPods: 3").passes();
}

#[test]
fn a_certificate_is_explained_by_its_request_and_not_held_by_old_ones() {
    let (certificate, request) = ("Certificate.cert-manager.io/tls", "CertificateRequest.cert-manager.io/tls-1");
    let mut stage = children_of(certificate);
    stage.own(certificate, request).conditions(request, "Ready=False/Denied");
    stage.conditions(certificate, "Ready=True Issuing=True").waits("CertificateRequest/tls-1: Ready=False (Denied)");
    stage.conditions(certificate, "Ready=False Issuing=False/Failed").blocks(Failing, "Issuing=False");
    stage.conditions(certificate, "Ready=True").passes();
}

#[test]
fn a_knative_service_counts_only_its_newest_revision() {
    let service = "Service.serving.knative.dev/web";
    let mut stage = children_of(service);
    stage.conditions("Revision.serving.knative.dev/web-1", "Ready=False");
    stage
        .conditions(service, "Ready=True")
        .status(service, "latestCreatedRevisionName: web-3, latestReadyRevisionName: web-2")
        .waits("Revision web-3");
    stage.status(service, "latestReadyRevisionName: web-3").passes();
    stage.conditions(service, "Ready=False/RevisionFailed").blocks(Failing, "RevisionFailed");
}

#[test]
fn a_crossplane_provider_waits_for_its_current_revisions_pod() {
    let (provider, revision) = ("Provider.pkg.crossplane.io/aws", "ProviderRevision.pkg.crossplane.io/aws-2");
    let mut stage = children_of(provider);
    stage
        .conditions(provider, "Installed=True Healthy=True")
        .status(provider, "currentRevision: aws-2")
        .waits("no current revision");
    stage.deployment("aws-1", 0).own("ProviderRevision.pkg.crossplane.io/aws-1", "Deployment/aws-1");
    stage.put(revision, "{}").deployment("aws-2", 0).own(revision, "Deployment/aws-2").waits("Deployment/aws-2");
    stage.deployment("aws-2", 1).passes();
    stage.spec.expectations[0].children.as_mut().unwrap().min_count = Some(2);
    stage.waits("has 1 of at least 2 children");
}

#[test]
fn a_crossplane_claim_follows_its_reference() {
    let (claim, composite) = ("Database.example.com/main", "XDatabase.example.com/main-x");
    let mut stage = children_of(claim);
    stage.put(claim, "spec: {compositionRef: {name: small}, resourceRef: {apiVersion: example.com/v1, kind: XDatabase, name: main-x}}");
    stage
        .conditions(claim, "Synced=True Ready=True")
        .conditions(composite, "Ready=False/Creating")
        .waits("XDatabase/main-x");
    stage.conditions(composite, "Ready=True").passes();
    stage.conditions(claim, "Ready=True").waits("no Synced condition");
}
