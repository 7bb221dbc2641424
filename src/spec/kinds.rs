//! What is known of kinds without asking a cluster: their groups, spellings, plurals and scopes.

use Scope::{Cluster, Namespaced};

pub const ARGO: &str = "argoproj.io";
pub const OLM: &str = "operators.coreos.com";
pub const OLM_V1: &str = "olm.operatorframework.io";
pub const RBAC: &str = "rbac.authorization.k8s.io";
pub const ADMISSION: &str = "admissionregistration.k8s.io";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Namespaced,
    Cluster,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KnownKind {
    pub group: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    pub scope: Scope,
    short_names: &'static [&'static str],
}

impl KnownKind {
    fn is_spelled(&self, spelling: &str) -> bool {
        [self.kind, self.plural].iter().chain(self.short_names).any(|name| name.eq_ignore_ascii_case(spelling))
    }

    /// Whether users may leave out the group.
    fn is_common(&self) -> bool {
        is_builtin_group(self.group) || [ARGO, OLM, OLM_V1].contains(&self.group)
    }
}

type Row = (&'static str, &'static str, Scope, &'static [&'static str]);

/// Where two groups share a spelling, the earlier one gets it.
const GROUPS: &[(&str, &[Row])] = &[
    (
        "",
        &[
            ("ConfigMap", "configmaps", Namespaced, &["cm"]),
            ("Endpoints", "endpoints", Namespaced, &["ep"]),
            ("Event", "events", Namespaced, &["ev"]),
            ("LimitRange", "limitranges", Namespaced, &["limits"]),
            ("Namespace", "namespaces", Cluster, &["ns"]),
            ("Node", "nodes", Cluster, &["no"]),
            ("PersistentVolume", "persistentvolumes", Cluster, &["pv"]),
            ("PersistentVolumeClaim", "persistentvolumeclaims", Namespaced, &["pvc"]),
            ("Pod", "pods", Namespaced, &["po"]),
            ("PodTemplate", "podtemplates", Namespaced, &[]),
            ("ReplicationController", "replicationcontrollers", Namespaced, &["rc"]),
            ("ResourceQuota", "resourcequotas", Namespaced, &["quota"]),
            ("Secret", "secrets", Namespaced, &[]),
            ("Service", "services", Namespaced, &["svc"]),
            ("ServiceAccount", "serviceaccounts", Namespaced, &["sa"]),
        ],
    ),
    (
        "apps",
        &[
            ("ControllerRevision", "controllerrevisions", Namespaced, &[]),
            ("DaemonSet", "daemonsets", Namespaced, &["ds"]),
            ("Deployment", "deployments", Namespaced, &["deploy"]),
            ("ReplicaSet", "replicasets", Namespaced, &["rs"]),
            ("StatefulSet", "statefulsets", Namespaced, &["sts"]),
        ],
    ),
    ("batch", &[("CronJob", "cronjobs", Namespaced, &["cj"]), ("Job", "jobs", Namespaced, &[])]),
    ("autoscaling", &[("HorizontalPodAutoscaler", "horizontalpodautoscalers", Namespaced, &["hpa"])]),
    ("policy", &[("PodDisruptionBudget", "poddisruptionbudgets", Namespaced, &["pdb"])]),
    (
        ADMISSION,
        &[
            ("MutatingAdmissionPolicy", "mutatingadmissionpolicies", Cluster, &[]),
            ("MutatingAdmissionPolicyBinding", "mutatingadmissionpolicybindings", Cluster, &[]),
            ("MutatingWebhookConfiguration", "mutatingwebhookconfigurations", Cluster, &[]),
            ("ValidatingAdmissionPolicy", "validatingadmissionpolicies", Cluster, &[]),
            ("ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", Cluster, &[]),
            ("ValidatingWebhookConfiguration", "validatingwebhookconfigurations", Cluster, &[]),
        ],
    ),
    ("apiextensions.k8s.io", &[("CustomResourceDefinition", "customresourcedefinitions", Cluster, &["crd", "crds"])]),
    ("apiregistration.k8s.io", &[("APIService", "apiservices", Cluster, &[])]),
    ("certificates.k8s.io", &[("CertificateSigningRequest", "certificatesigningrequests", Cluster, &["csr"])]),
    ("coordination.k8s.io", &[("Lease", "leases", Namespaced, &[])]),
    ("discovery.k8s.io", &[("EndpointSlice", "endpointslices", Namespaced, &[])]),
    (
        "flowcontrol.apiserver.k8s.io",
        &[
            ("FlowSchema", "flowschemas", Cluster, &[]),
            ("PriorityLevelConfiguration", "prioritylevelconfigurations", Cluster, &[]),
        ],
    ),
    (
        "networking.k8s.io",
        &[
            ("IPAddress", "ipaddresses", Cluster, &["ip"]),
            ("Ingress", "ingresses", Namespaced, &["ing"]),
            ("IngressClass", "ingressclasses", Cluster, &[]),
            ("NetworkPolicy", "networkpolicies", Namespaced, &["netpol"]),
            ("ServiceCIDR", "servicecidrs", Cluster, &[]),
        ],
    ),
    ("node.k8s.io", &[("RuntimeClass", "runtimeclasses", Cluster, &[])]),
    (
        RBAC,
        &[
            ("ClusterRole", "clusterroles", Cluster, &[]),
            ("ClusterRoleBinding", "clusterrolebindings", Cluster, &[]),
            ("Role", "roles", Namespaced, &[]),
            ("RoleBinding", "rolebindings", Namespaced, &[]),
        ],
    ),
    (
        "resource.k8s.io",
        &[
            ("DeviceClass", "deviceclasses", Cluster, &[]),
            ("ResourceClaim", "resourceclaims", Namespaced, &[]),
            ("ResourceClaimTemplate", "resourceclaimtemplates", Namespaced, &[]),
            ("ResourceSlice", "resourceslices", Cluster, &[]),
        ],
    ),
    ("scheduling.k8s.io", &[("PriorityClass", "priorityclasses", Cluster, &["pc"])]),
    (
        "storage.k8s.io",
        &[
            ("CSIDriver", "csidrivers", Cluster, &[]),
            ("CSINode", "csinodes", Cluster, &[]),
            ("CSIStorageCapacity", "csistoragecapacities", Namespaced, &[]),
            ("StorageClass", "storageclasses", Cluster, &["sc"]),
            ("VolumeAttachment", "volumeattachments", Cluster, &[]),
            ("VolumeAttributesClass", "volumeattributesclasses", Cluster, &["vac"]),
        ],
    ),
    (
        ARGO,
        &[
            ("AppProject", "appprojects", Namespaced, &["appproj", "appprojs"]),
            ("Application", "applications", Namespaced, &["app", "apps"]),
            ("ApplicationSet", "applicationsets", Namespaced, &["appset", "appsets"]),
            ("Rollout", "rollouts", Namespaced, &["ro"]),
            ("Workflow", "workflows", Namespaced, &["wf"]),
        ],
    ),
    (
        OLM,
        &[
            ("CatalogSource", "catalogsources", Namespaced, &["catsrc"]),
            ("ClusterServiceVersion", "clusterserviceversions", Namespaced, &["csv", "csvs"]),
            ("InstallPlan", "installplans", Namespaced, &[]),
            ("OperatorGroup", "operatorgroups", Namespaced, &["og"]),
            ("Subscription", "subscriptions", Namespaced, &["sub", "subs"]),
        ],
    ),
    (
        OLM_V1,
        &[("ClusterCatalog", "clustercatalogs", Cluster, &[]), ("ClusterExtension", "clusterextensions", Cluster, &[])],
    ),
    (
        "kafka.strimzi.io",
        &[
            ("Kafka", "kafkas", Namespaced, &["k"]),
            ("KafkaConnect", "kafkaconnects", Namespaced, &["kc"]),
            ("KafkaMirrorMaker2", "kafkamirrormaker2s", Namespaced, &["kmm2"]),
            ("KafkaNodePool", "kafkanodepools", Namespaced, &["knp"]),
        ],
    ),
    ("core.strimzi.io", &[("StrimziPodSet", "strimzipodsets", Namespaced, &["sps"])]),
    (
        "cert-manager.io",
        &[
            ("Certificate", "certificates", Namespaced, &["cert", "certs"]),
            ("CertificateRequest", "certificaterequests", Namespaced, &["cr", "crs"]),
            ("ClusterIssuer", "clusterissuers", Cluster, &[]),
            ("Issuer", "issuers", Namespaced, &[]),
        ],
    ),
    ("acme.cert-manager.io", &[("Challenge", "challenges", Namespaced, &[]), ("Order", "orders", Namespaced, &[])]),
    (
        "pkg.crossplane.io",
        &[
            ("Configuration", "configurations", Cluster, &[]),
            ("ConfigurationRevision", "configurationrevisions", Cluster, &[]),
            ("Function", "functions", Cluster, &[]),
            ("FunctionRevision", "functionrevisions", Cluster, &[]),
            ("Provider", "providers", Cluster, &[]),
            ("ProviderRevision", "providerrevisions", Cluster, &[]),
        ],
    ),
    (
        "apiextensions.crossplane.io",
        &[("CompositeResourceDefinition", "compositeresourcedefinitions", Cluster, &["xrd", "xrds"])],
    ),
    (
        "serving.knative.dev",
        &[
            ("Configuration", "configurations", Namespaced, &["config", "cfg"]),
            ("Revision", "revisions", Namespaced, &["rev"]),
            ("Route", "routes", Namespaced, &["rt"]),
            ("Service", "services", Namespaced, &["kservice", "ksvc"]),
        ],
    ),
    (
        "external-secrets.io",
        &[
            ("ClusterExternalSecret", "clusterexternalsecrets", Cluster, &["ces"]),
            ("ClusterSecretStore", "clustersecretstores", Cluster, &["css"]),
            ("ExternalSecret", "externalsecrets", Namespaced, &["es"]),
        ],
    ),
];

/// Groups that the API server serves itself. Others that end in `.k8s.io`, such as the Gateway API, are CRDs.
const BUILTIN_GROUPS: &[&str] = &[
    "",
    "apps",
    "autoscaling",
    "batch",
    "extensions",
    "policy",
    ADMISSION,
    RBAC,
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "authentication.k8s.io",
    "authorization.k8s.io",
    "certificates.k8s.io",
    "coordination.k8s.io",
    "discovery.k8s.io",
    "events.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "internal.apiserver.k8s.io",
    "networking.k8s.io",
    "node.k8s.io",
    "resource.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
    "storagemigration.k8s.io",
];

pub fn is_builtin_group(group: &str) -> bool {
    BUILTIN_GROUPS.contains(&group)
}

pub fn all() -> impl Iterator<Item = KnownKind> {
    GROUPS.iter().flat_map(|(group, rows)| {
        rows.iter().map(|&(kind, plural, scope, short_names)| KnownKind { group, kind, plural, scope, short_names })
    })
}

/// The kinds that need no group.
pub fn common() -> impl Iterator<Item = KnownKind> {
    all().filter(KnownKind::is_common)
}

/// Looks up any of kubectl's spellings.
pub fn find(group: Option<&str>, spelling: &str) -> Option<KnownKind> {
    match group {
        Some(group) => all().find(|known| known.group == group && known.is_spelled(spelling)),
        None => common().find(|known| known.is_spelled(spelling)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_kinds_take_kubectl_spellings() {
        for spelling in ["deploy", "deployments", "Deployment", "deployment"] {
            assert_eq!(find(None, spelling).map(|known| (known.group, known.kind)), Some(("apps", "Deployment")));
        }
    }

    #[test]
    fn a_shared_name_needs_its_group() {
        assert_eq!(find(None, "service").unwrap().group, "");
        assert_eq!(find(Some("serving.knative.dev"), "services").unwrap().group, "serving.knative.dev");
        assert_eq!(find(Some("postgresql.cnpg.io"), "Subscription"), None);
        assert_eq!(find(None, "kafka"), None);
    }
}
