//! What a gate's pod is told: its expectations, and no more of the install than they can need.

use super::Surroundings;
use crate::gate::{ArgoApi, Need, Source, Spec, Until};
use crate::operators::{self, APPLICATION, APPLICATION_SET};
use crate::plan::{Entry, Gate, Inputs};

pub fn build(gate: &Gate, entries: &[&Entry], inputs: &Inputs<'_>, surroundings: &Surroundings) -> Spec {
    let expectations = entries.iter().map(|entry| entry.expectation.clone()).collect();
    let mut spec = Spec { name: gate.name.clone(), namespace: gate.namespace.clone(), expectations, ..Spec::default() };
    let needs: Vec<_> = spec.expectations.iter().flat_map(|expectation| operators::needs(expectation, &spec)).collect();
    if needs.iter().any(|need| need.is(APPLICATION) || need.is(APPLICATION_SET)) {
        let app = inputs.app;
        spec.argocd_namespace = Some(inputs.argocd_namespace.to_owned());
        spec.argocd = inputs.settings.argocd.as_ref().map(|argocd| ArgoApi { server: argocd.server.clone() });
        spec.global_projects.clone_from(&surroundings.global_projects);
        spec.source = (!app.repository.is_empty() && !app.revision.is_empty()).then(|| Source {
            repository: without_credentials(&app.repository),
            branch: app.target_revision.clone(),
            revision: app.revision.clone(),
        });
    }
    let judged = spec
        .expectations
        .iter()
        .filter(|expectation| expectation.children.is_some() || expectation.awaits(&Until::Healthy));
    let judged: Vec<_> = judged.flat_map(|expectation| operators::needs(expectation, &spec)).collect();
    let kinds: Vec<_> = judged.iter().filter_map(scripted_kind).collect();
    spec.scripts = surroundings.scripts.narrowed(&kinds);
    spec
}

fn scripted_kind(need: &Need) -> Option<(&str, Option<&str>)> {
    match need.kind.as_deref() {
        Some(kind) if operators::is_ours_alone((&need.group, kind)) => None,
        // For a kind that we do not know, the user's spelling may not be the one that scripts are filed under.
        kind => Some((
            &need.group,
            kind.filter(|kind| {
                crate::kinds::find(Some(&need.group), kind).is_some() || crate::kinds::is_builtin_group(&need.group)
            }),
        )),
    }
}

/// Whoever can read the Job can read its spec.
fn without_credentials(url: &str) -> String {
    match url.split_once("://") {
        Some((scheme, address)) => format!("{scheme}://{}", address.split_once('@').map_or(address, |(_, host)| host)),
        None => url.to_owned(),
    }
}
