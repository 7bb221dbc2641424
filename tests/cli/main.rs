//! Tests of the built command, with real Helm, Kustomize, kubectl and argocd but no cluster.

mod deploy;
mod docs;
mod errors;
mod files;
mod freshness;
mod gates;
mod habits;
mod health;
mod job_health;
mod layout;
mod olm;
mod plan;
mod rollouts;
mod round_trip;
mod serve;
mod sets;
mod settings;
mod slow;
mod snapshots;
mod status;
mod support;
mod tools;
mod wait;
