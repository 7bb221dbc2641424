//! Applications for a `Scenario`.

use super::{Scenario, at};

/// Synced and Healthy at commit `aaaaaaaa` of `main`.
pub fn add_good_app(scenario: &mut Scenario, id: &str) {
    let spec = "source: {repoURL: 'https://git.example.com/apps.git', path: a, targetRevision: main}, destination: {namespace: a}";
    scenario.put(
        id,
        &format!("spec: {{{spec}, project: team, syncPolicy: {{automated: {{}}}}}}"),
    );
    scenario.status(id, &format!("health: {{status: Healthy}}, reconciledAt: '{}', sync: {{status: Synced, revision: aaaaaaaa, comparedTo: {{{spec}}}}}", at(-60)));
}
