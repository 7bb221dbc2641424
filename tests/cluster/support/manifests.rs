//! Objects that many tests use, and the moves of the operators that the tests play.

use serde_json::{Value, json};

use super::{Test, yaml};

pub const AUTOMATED: &str =
    "syncPolicy: {automated: {}, retry: {limit: 1, backoff: {duration: 1s}}}";
pub const CHILDREN: &str = "wait-for: children";
pub const READY: &str = "{observedGeneration: 1, phase: Ready}";

/// A JSON merge patch.
pub fn merge(base: &mut Value, patch: &Value) {
    let (Some(fields), Some(patch)) = (base.as_object_mut(), patch.as_object()) else {
        return *base = patch.clone();
    };
    for (key, value) in patch {
        if value.is_null() {
            fields.remove(key);
        } else {
            merge(fields.entry(key).or_insert(Value::Null), value);
        }
    }
}

/// `ours` are annotations, without their `wavegate.io/`.
pub fn in_wave(mut object: Value, wave: i32, ours: &str) -> String {
    let ours = yaml(&format!("{{{ours}}}"));
    let ours = ours.as_object().unwrap().iter().map(|(key, value)| {
        (
            format!("wavegate.io/{key}"),
            value.as_str().map_or(value.to_string(), Into::into),
        )
    });
    let annotations: Value = ours
        .chain([("argocd.argoproj.io/sync-wave".into(), wave.to_string())])
        .collect();
    merge(
        &mut object,
        &json!({"metadata": {"annotations": annotations}}),
    );
    serde_yaml::to_string(&object).unwrap()
}

pub fn config_map(name: &str, wave: i32, ours: &str) -> String {
    in_wave(
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}),
        wave,
        ours,
    )
}

/// Shows whether the wave after a gate has begun.
pub fn after() -> String {
    config_map("after", 5, "")
}

pub fn widget(size: u32, wave: i32, ours: &str) -> String {
    in_wave(
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "main"}, "spec": {"size": size}}),
        wave,
        ours,
    )
}

/// Progressing for Argo CD until `Test::balance` gives it an address.
pub fn balancer(name: &str) -> String {
    let spec = "{type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]}";
    format!("apiVersion: v1\nkind: Service\nmetadata: {{name: {name}}}\nspec: {spec}\n")
}

pub fn crd(group: &str, kind: &str, version: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let versions = json!([{"name": version, "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}}]);
    let spec = json!({"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": versions});
    let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": format!("{plural}.{group}")}, "spec": spec});
    serde_yaml::to_string(&crd).unwrap()
}

/// An operator in wave 1, and its custom resource in wave 2.
pub fn operator_source(ours: &str) -> String {
    let group = json!({"apiVersion": "operators.coreos.com/v1", "kind": "OperatorGroup", "metadata": {"name": "only"}});
    let subscription = json!({"apiVersion": "operators.coreos.com/v1alpha1", "kind": "Subscription", "metadata": {"name": "widgets"}, "spec": {"name": "widgets"}});
    [
        in_wave(group, 1, ""),
        in_wave(subscription, 1, ours),
        widget(1, 2, ""),
        config_map("after", 2, ""),
    ]
    .join("---\n")
}

impl Test {
    pub fn balance(&self, name: &str) {
        self.status(
            "Service",
            name,
            "{loadBalancer: {ingress: [{ip: 10.0.0.1}]}}",
        );
    }

    /// As far as Argo CD's own check looks, the operator is installed after this.
    pub fn olm_installs(&self, csv_status: &str) {
        self.await_object("Subscription", "widgets");
        self.apply("{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, metadata: {name: widgets.v1}, spec: {version: 1.0.0}}");
        self.csv(csv_status);
        let conditions = "[{type: CatalogSourcesUnhealthy, status: 'False'}]";
        self.status(
            "Subscription",
            "widgets",
            &format!(
                "{{state: AtLatestKnown, currentCSV: widgets.v1, installedCSV: widgets.v1, conditions: {conditions}}}"
            ),
        );
    }

    pub fn csv(&self, status: &str) {
        self.status("ClusterServiceVersion", "widgets.v1", status);
    }

    /// A real Job that the Widget owns.
    pub fn widget_runs(&self, name: &str, script: &str) {
        let uid = &self.await_object("Widget", "main")["metadata"]["uid"];
        self.apply(&format!(
            "{{apiVersion: batch/v1, kind: Job, metadata: {{name: {name}, ownerReferences: [{{apiVersion: example.com/v1, kind: Widget, name: main, uid: {uid}}}]}},
              spec: {{backoffLimit: 0, template: {{spec: {{restartPolicy: Never,
                containers: [{{name: work, image: 'local.test/pause:1', command: [sh, -c, '{script}']}}]}}}}}}}}"
        ));
    }

    /// A Widget that the Widget `main` owns.
    pub fn widget_part(&self, status: &str) {
        let uid = &self.await_object("Widget", "main")["metadata"]["uid"];
        let owner = format!("{{apiVersion: example.com/v1, kind: Widget, name: main, uid: {uid}}}");
        self.apply(&format!(
            "{{apiVersion: example.com/v1, kind: Widget, metadata: {{name: part, ownerReferences: [{owner}]}}}}"
        ));
        self.status("Widget", "part", status);
    }
}
