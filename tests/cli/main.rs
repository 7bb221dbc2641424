//! Tests of the built command, with real Helm, Kustomize, kubectl and argocd but no cluster.

mod deploy;
mod docs;
mod errors;
mod files;
mod freshness;
mod gates;
mod health;
mod layout;
mod native;
mod olm;
mod plan;
mod rollouts;
mod round_trip;
mod scripts;
mod serve;
mod sets;
mod settings;
mod slow;
mod snapshots;
mod support;
mod tools;
mod wait;
