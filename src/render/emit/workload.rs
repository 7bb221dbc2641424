//! What a gate's Job or placeholder is to run.

use super::{Surroundings, spec};
use crate::render::plan::{Entry, Gate, Inputs};
use crate::spec::{GateKind, Spec};
use crate::util::diagnostic::{Diagnostic, Result};

/// Linux allows an environment variable 128 KiB.
const MAX_SPEC_BYTES: usize = 120 << 10;
/// Time for the pod to start and to report, beyond the timeout.
const DEADLINE_MARGIN_SECONDS: u64 = 60;

pub struct Workload<'a> {
    pub gate: &'a Gate,
    pub entries: Vec<&'a Entry>,
    pub spec: Spec,
    pub kind: GateKind,
    pub inputs: &'a Inputs<'a>,
}

impl<'a> Workload<'a> {
    /// The Job, and the placeholder if any expectation asks for one.
    pub fn all(
        gate: &'a Gate,
        inputs: &'a Inputs<'a>,
        surroundings: &Surroundings,
    ) -> Result<Vec<Self>> {
        let workload = |kind: GateKind| {
            let is_placeholder = kind == GateKind::Placeholder;
            let entries: Vec<_> = gate
                .entries
                .iter()
                .filter(|entry| entry.has_placeholder || !is_placeholder)
                .collect();
            let mut spec = spec::build(gate, &entries, inputs, surroundings);
            // With the commit in its template, every commit would restart the placeholder.
            spec.source.take_if(|_| is_placeholder);
            Self {
                gate,
                entries,
                spec,
                kind,
                inputs,
            }
        };
        let all: Vec<_> = [GateKind::Job, GateKind::Placeholder]
            .map(workload)
            .into_iter()
            .filter(|workload| !workload.entries.is_empty())
            .collect();
        if all[0].spec.encode().len() > MAX_SPEC_BYTES {
            let error = Diagnostic::new(format!(
                "the gate in {} has too many expectations and scripts for one pod",
                gate.position
            ));
            return Err(error
                .help("use one `selector` in place of many names, or spread the objects over several waves")
                .at(gate.entries[0].location.clone()));
        }
        Ok(all)
    }

    /// A hook and an ordinary object must not share a name.
    pub fn account(&self) -> String {
        match (&self.inputs.settings.service_account, self.kind) {
            (Some(account), _) => account.clone(),
            (None, GateKind::Job) => self.gate.name.clone(),
            (None, GateKind::Placeholder) => format!("{}-p", self.gate.name),
        }
    }

    pub fn deadline_seconds(&self) -> Option<u64> {
        let longest = self
            .spec
            .expectations
            .iter()
            .map(|expectation| expectation.policy.timeout)
            .max()?;
        Some(longest.duration()?.0.as_secs() + DEADLINE_MARGIN_SECONDS)
    }
}
