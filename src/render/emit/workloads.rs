//! A gate's hook Job, and its placeholder Deployment.

use serde_json::{Value, json};

use super::{Surroundings, metadata, pod, spec};
use crate::render::plan::{Entry, Gate, Inputs, short_hash};
use crate::spec::{CONTAINER, PLACEHOLDER_PORT, Spec, TEMPLATE, TEMPLATE_VARIABLE, exit};
use crate::util::diagnostic::{Diagnostic, Result};

/// Linux allows an environment variable 128 KiB.
const MAX_SPEC_BYTES: usize = 120 << 10;
/// Time for the pod to start and to report, beyond the timeout.
const DEADLINE_MARGIN_SECONDS: u64 = 60;

pub struct Workload<'a> {
    pub gate: &'a Gate,
    pub entries: Vec<&'a Entry>,
    pub spec: Spec,
    pub is_placeholder: bool,
    pub inputs: &'a Inputs<'a>,
}

impl<'a> Workload<'a> {
    /// The Job, and the placeholder if any expectation asks for one.
    pub fn all(gate: &'a Gate, inputs: &'a Inputs<'a>, surroundings: &Surroundings) -> Result<Vec<Self>> {
        let workload = |is_placeholder: bool| {
            let entries: Vec<_> =
                gate.entries.iter().filter(|entry| entry.has_placeholder || !is_placeholder).collect();
            let mut spec = spec::build(gate, &entries, inputs, surroundings);
            // With the commit in its template, every commit would restart the placeholder.
            spec.source.take_if(|_| is_placeholder);
            Self { gate, entries, spec, is_placeholder, inputs }
        };
        let all: Vec<_> =
            [false, true].map(workload).into_iter().filter(|workload| !workload.entries.is_empty()).collect();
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
        let own = || format!("{}{}", self.gate.name, if self.is_placeholder { "-p" } else { "" });
        self.inputs.settings.service_account.clone().unwrap_or_else(own)
    }

    fn deadline_seconds(&self) -> Option<u64> {
        let longest = self.spec.expectations.iter().map(|expectation| expectation.policy.timeout).max()?;
        Some(longest.duration()?.0.as_secs() + DEADLINE_MARGIN_SECONDS)
    }

    /// `all` is what `Self::all` gave. The Job carries its placeholder's hash, so the two are made together.
    pub fn objects(all: &[Self]) -> Vec<Value> {
        let (deployment, hash) = all.get(1).map(Self::deployment).unzip();
        std::iter::once(all[0].job(hash)).chain(deployment).collect()
    }

    fn job(&self, placeholder_hash: Option<String>) -> Value {
        let verdicts = [exit::USAGE, exit::FAILED, exit::TIMED_OUT];
        let mut spec = json!({
            "backoffLimit": 6,
            "podFailurePolicy": {"rules": [
                {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]},
                {"action": "FailJob", "onExitCodes": {"containerName": CONTAINER, "operator": "In", "values": verdicts}},
            ]},
        });
        if let Some(seconds) = self.deadline_seconds() {
            spec["activeDeadlineSeconds"] = seconds.into();
        }
        spec["template"] = pod::template(
            self,
            &json!({"spec": {"restartPolicy": "Never", "containers": [{"name": CONTAINER, "args": ["wait"]}]}}),
        );
        if let Some(hash) = placeholder_hash {
            spec["template"]["metadata"]["annotations"][TEMPLATE] = hash.into();
        }
        // A failed Job stays, for people to read.
        let metadata = metadata(
            &self.gate.name,
            Some(&self.gate.namespace),
            self.gate.position,
            Some("BeforeHookCreation,HookSucceeded"),
        );
        json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec})
    }

    /// With the hash of its pod template.
    fn deployment(&self) -> (Value, String) {
        let labels = json!({"wavegate.io/placeholder": self.gate.name});
        let probe = |path, period, failures| json!({"httpGet": {"path": path, "port": "status"}, "periodSeconds": period, "timeoutSeconds": 5, "failureThreshold": failures});
        let container = json!({
            "name": CONTAINER,
            "args": ["serve"],
            "ports": [{"name": "status", "containerPort": PLACEHOLDER_PORT, "protocol": "TCP"}],
            "readinessProbe": probe("/readyz", 1, 1),
            "livenessProbe": probe("/livez", 20, 3),
        });
        let mut template =
            pod::template(self, &json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}}));
        let hash = short_hash(&template);
        let marks = json!({"metadata": {"annotations": {TEMPLATE: hash}}, "spec": {"containers": [{"name": CONTAINER, "env": [{"name": TEMPLATE_VARIABLE, "value": hash}]}]}});
        pod::merge(&mut template, &marks);
        let spec = json!({
            "replicas": 1,
            "revisionHistoryLimit": 1,
            "progressDeadlineSeconds": self.deadline_seconds().unwrap_or(i32::MAX.unsigned_abs().into()),
            // The old pod goes first: it may be ready on expectations that no longer count.
            "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}},
            "selector": {"matchLabels": labels},
            "template": template,
        });
        let metadata = metadata(&self.gate.name, Some(&self.gate.namespace), self.gate.position, None);
        (json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}), hash)
    }
}
