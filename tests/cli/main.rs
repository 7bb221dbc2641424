//! Tests of the built command, with real Helm, Kustomize, kubectl and argocd but no cluster.

mod applications;
mod deploy;
mod docs;
mod errors;
mod escaping;
mod files;
mod freshness;
mod gates;
mod health;
mod layout;
mod namespaces;
mod olm;
mod plan;
mod rollouts;
mod round_trip;
mod serve;
mod sets;
mod settings;
mod slow;
mod snapshots;
mod support;
mod tools;
mod tree;
mod wait;
