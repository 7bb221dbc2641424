//! A preview as a table, and as a Mermaid picture.

use std::collections::BTreeSet;

use super::{AllowedKind, Preview, Wait, Wave};
use crate::spec::{OnSuperseded, OnTimeout};

const LISTED_OBJECTS: usize = 8;

fn listed(wave: &Wave) -> impl Iterator<Item = String> {
    let more = wave.objects.len().saturating_sub(LISTED_OBJECTS);
    wave.objects
        .iter()
        .take(LISTED_OBJECTS)
        .cloned()
        .chain((more > 0).then(|| format!("and {more} more")))
}

fn terms(wait: &Wait) -> String {
    let policy = wait.policy;
    let extras = [
        (policy.on_timeout == OnTimeout::Continue, ", then continue"),
        (wait.placeholder, ", with a placeholder"),
        (policy.recursive, ", recursive"),
        (policy.start_sync, ", starts its sync"),
        (
            policy.on_superseded == OnSuperseded::Fail,
            ", fails if superseded",
        ),
        (
            policy.on_superseded == OnSuperseded::Terminate,
            ", terminates if superseded",
        ),
    ];
    let said: String = extras
        .into_iter()
        .filter_map(|(applies, words)| applies.then_some(words))
        .collect();
    format!("timeout {}{said}", policy.timeout)
}

fn kinds(kinds: &BTreeSet<AllowedKind>) -> String {
    let names: Vec<_> = kinds
        .iter()
        .map(|AllowedKind { group, kind }| {
            format!("{group}/{kind}").trim_start_matches('/').to_owned()
        })
        .collect();
    if names.is_empty() {
        "none".into()
    } else {
        names.join(", ")
    }
}

impl Preview {
    pub fn table(&self) -> String {
        let mut lines = vec![format!("{:<9} {:>5}  CONTENT", "PHASE", "WAVE")];
        for wave in &self.waves {
            let gate = wave.gate.iter().flat_map(|gate| {
                let waits = gate
                    .waits_for
                    .iter()
                    .map(|wait| format!("  waits for {} [{}]", wait.expectation, terms(wait)));
                std::iter::once(format!("gate {}", gate.name)).chain(waits)
            });
            let head = format!(
                "{:<9} {:>5}",
                wave.position.phase.to_string(),
                wave.position.wave
            );
            lines.extend(listed(wave).chain(gate).enumerate().map(|(index, line)| {
                format!("{:<15}  {line}", if index == 0 { &head } else { "" })
            }));
        }
        lines.extend(self.grants());
        lines.extend(self.notes.iter().map(|note| format!("\nnote: {note}")));
        for warning in &self.warnings {
            lines.push(format!("\nwarning[{}]: {}", warning.code, warning.message));
            lines.extend(
                warning
                    .location
                    .iter()
                    .map(|location| format!(" --> {location}")),
            );
        }
        lines.join("\n")
    }

    fn grants(&self) -> Vec<String> {
        let gates: Vec<_> = self
            .waves
            .iter()
            .filter_map(|wave| wave.gate.as_ref())
            .collect();
        if gates.is_empty() {
            return vec!["\nNo gates: nothing in this source declares an expectation.".into()];
        }
        let project = &self.app_project;
        let mut lines = vec![
            "\nThe AppProject must permit".into(),
            format!(
                "  namespaces:       {}",
                project
                    .destinations
                    .iter()
                    .cloned()
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
            format!(
                "  namespaced kinds: {}",
                kinds(&project.namespace_resource_whitelist)
            ),
            format!(
                "  cluster kinds:    {}",
                kinds(&project.cluster_resource_whitelist)
            ),
        ];
        for gate in gates {
            lines.push(match &self.service_account {
                Some(account) => {
                    format!("\nRBAC that you must grant ServiceAccount {}/{account} for {}", gate.namespace, gate.name)
                }
                None => format!(
                    "\nRBAC that comes with {}, and that Argo CD's own account must hold to grant it",
                    gate.name
                ),
            });
            lines.extend(gate.rbac.iter().map(|grant| {
                format!(
                    "  {grant}{}",
                    if grant.namespace.is_none() {
                        ", cluster-wide"
                    } else {
                        ""
                    }
                )
            }));
        }
        lines
    }

    pub fn mermaid(&self) -> String {
        let escape = |line: String| {
            line.replace('#', "#35;")
                .replace('"', "#quot;")
                .replace('<', "#lt;")
                .replace('>', "#gt;")
                .replace('`', "#96;")
        };
        let label = |lines: Vec<String>| {
            lines
                .into_iter()
                .map(escape)
                .collect::<Vec<_>>()
                .join("<br>")
        };
        let mut nodes = Vec::new();
        for wave in &self.waves {
            if !wave.objects.is_empty() {
                nodes.push(format!(
                    "[\"{}\"]",
                    label(
                        std::iter::once(wave.position.to_string())
                            .chain(listed(wave))
                            .collect()
                    )
                ));
            }
            if let Some(gate) = &wave.gate {
                let waits = gate.waits_for.iter().map(|wait| wait.expectation.clone());
                nodes.push(format!(
                    "{{{{\"{}\"}}}}",
                    label(
                        std::iter::once(format!("Gate in {}", wave.position))
                            .chain(waits)
                            .collect()
                    )
                ));
            }
        }
        let declarations = nodes
            .iter()
            .enumerate()
            .map(|(index, node)| format!("  n{index}{node}"));
        let arrows = (1..nodes.len()).map(|index| format!("  n{} --> n{index}", index - 1));
        std::iter::once("flowchart TD".to_owned())
            .chain(declarations)
            .chain(arrows)
            .collect::<Vec<_>>()
            .join("\n")
    }
}
