//! What is kept of one object. Most bodies are dropped as soon as they are judged.

use std::rc::Rc;

use jiff::Timestamp;
use serde_json::Value;

use crate::rules::health::{self, Health, Status};
use crate::rules::{Blocker, Severity};
use crate::util::json;

/// How much attention an object needs when a verdict is drawn up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bucket {
    Good,
    Waiting,
    Failing,
    Failed,
    /// Its verdict depends on other objects or on the time.
    Dependent,
}

impl Bucket {
    pub const ALL: [Self; 5] = [Self::Good, Self::Waiting, Self::Failing, Self::Failed, Self::Dependent];

    pub fn of(severity: Option<Severity>) -> Self {
        match severity {
            None => Self::Good,
            Some(Severity::Failing) => Self::Failing,
            Some(Severity::Failed) => Self::Failed,
            Some(_) => Self::Waiting,
        }
    }
}

#[derive(Debug)]
pub struct CachedObject {
    pub group: Box<str>,
    pub kind: Box<str>,
    /// `namespace/name`.
    pub key: Rc<str>,
    pub uid: Box<str>,
    pub resource_version: Box<str>,
    pub owners: Box<[Box<str>]>,
    pub created: Option<Timestamp>,
    /// One `key=value` to a line: far smaller than a map.
    labels: Box<str>,
    pub health: Health,
    /// It has finished, was superseded or is being deleted.
    pub is_spent: bool,
    pub pod_problem: Option<Box<str>>,
    pub bucket: Bucket,
    /// For a target that needs nothing else to be judged: what it blocks on.
    pub blockers: Box<[Blocker]>,
    pub body: Option<Box<Value>>,
}

impl CachedObject {
    pub fn key_of(object: &Value) -> String {
        format!("{}/{}", json::namespace(object), json::name(object))
    }

    pub fn new(object: &Value, health: Health) -> Self {
        let (group, kind) = json::group_and_kind(object);
        let metadata = &object["metadata"];
        let labels = metadata["labels"].as_object().into_iter().flatten();
        let is_spent = match (group, kind) {
            _ if !metadata["deletionTimestamp"].is_null() => true,
            ("", "Pod") => matches!(json::text(object, &["status", "phase"]), "Succeeded" | "Failed"),
            ("batch", "Job") => {
                ["Complete", "Failed"].iter().any(|end| health::condition(object, end).is_some_and(|end| end.is_true()))
            }
            ("apps", "ReplicaSet") => object["spec"]["replicas"] == 0,
            _ => false,
        };
        Self {
            group: group.into(),
            kind: kind.into(),
            key: Self::key_of(object).into(),
            uid: json::text(metadata, &["uid"]).into(),
            resource_version: json::text(metadata, &["resourceVersion"]).into(),
            owners: json::items(metadata, &["ownerReferences"])
                .iter()
                .map(|owner| json::text(owner, &["uid"]).into())
                .collect(),
            created: json::time(metadata, &["creationTimestamp"]),
            labels: labels
                .flat_map(|(key, value)| [key, "=", value.as_str().unwrap_or_default(), "\n"])
                .collect::<String>()
                .into(),
            is_spent,
            pod_problem: (kind == "Pod" && health.status != Status::Healthy)
                .then(|| health::pod_problem(object))
                .flatten()
                .map(Into::into),
            bucket: Bucket::of(severity(&health)),
            health,
            blockers: Box::default(),
            body: None,
        }
    }

    pub fn pair(&self) -> (&str, &str) {
        (&self.group, &self.kind)
    }

    pub fn namespace(&self) -> &str {
        self.key.split_once('/').map_or("", |(namespace, _)| namespace)
    }

    pub fn name(&self) -> &str {
        self.key.split_once('/').map_or("", |(_, name)| name)
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))
    }

    /// Null where the body was not kept.
    pub fn body(&self) -> &Value {
        self.body.as_deref().unwrap_or(&Value::Null)
    }

    /// `Kind/name`, with the namespace unless that is `home`.
    pub fn subject(&self, home: &str) -> String {
        match self.namespace() {
            namespace if namespace.is_empty() || namespace == home => format!("{}/{}", self.kind, self.name()),
            _ => format!("{}/{}", self.kind, self.key),
        }
    }

    /// Its health as a blocker, unless it is Healthy.
    pub fn health_blocker(&self, home: &str) -> Option<Blocker> {
        let Health { status, message, .. } = &self.health;
        let text = if message.is_empty() { format!("is {status}") } else { format!("is {status}: {message}") };
        Some(Blocker::new(self.subject(home), severity(&self.health)?, text))
    }
}

fn severity(health: &Health) -> Option<Severity> {
    match health.status {
        Status::Healthy => None,
        Status::Degraded if health.is_final => Some(Severity::Failed),
        Status::Degraded => Some(Severity::Failing),
        // Scripts often fail or say Unknown until a status is written.
        Status::Progressing | Status::Suspended | Status::Missing | Status::Unknown => Some(Severity::Waiting),
    }
}
