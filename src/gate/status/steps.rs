//! The next step for each kind of cause. The rules give causes as sentences, so those are what is matched.

use serde_json::Value;

use super::world::Id;
use crate::rules::Blocker;
use crate::spec::OPEN;
use crate::spec::kinds::{INSTALL_PLAN, SUBSCRIPTION};
use crate::util::json;

/// People paste these commands, and a name that the cluster refused can be any text.
fn quoted(word: &str) -> String {
    if word
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c))
    {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// As the argocd command takes it.
fn qualified(app: &Value) -> String {
    format!("{}/{}", json::namespace(app), json::name(app))
}

/// As kubectl takes it.
pub fn arguments(id: &Id) -> String {
    let kind = format!("{}.{}", id.kind.to_lowercase(), id.group);
    let object = quoted(&format!("{}/{}", kind.trim_end_matches('.'), id.name));
    match id.namespace.as_str() {
        "" => object,
        namespace => format!("-n {} {object}", quoted(namespace)),
    }
}

/// `own` is what the app is without regard to the gate above it, which may not be allowed to read sync windows.
pub fn for_app(app: &Value, blocker: &Blocker, own: Option<&Blocker>) -> String {
    let says = |words| {
        own.into_iter()
            .chain([blocker])
            .any(|one| one.message.contains(words))
    };
    let name = qualified(app);
    if says("sync window") {
        let project = quoted(json::text(app, &["spec", "project"]));
        format!("Wait for the sync window, or change it: argocd proj windows list {project}")
    } else if says("needs a manual sync") {
        format!("Sync it: argocd app sync {name}")
    } else if says("no retry is coming") || says("needs a new sync") {
        format!("Push a fix, or sync it again: argocd app sync {name}")
    } else if says("Error") {
        format!(
            "Correct its source or its spec, then refresh it: argocd app get {name} --hard-refresh"
        )
    } else if says("is syncing") || says("has a sync queued") {
        format!("Let its sync run, and follow it: argocd app wait {name} --operation")
    } else if says("is OutOfSync") {
        format!("See what differs: argocd app diff {name}")
    } else {
        format!("Have Argo CD look at it again: argocd app get {name} --refresh")
    }
}

pub fn for_gate(app: &Value, gate: &Id, has_failed: bool) -> String {
    if has_failed {
        return format!(
            "Once the cause is gone, sync again: argocd app sync {}",
            qualified(app)
        );
    }
    let gate = arguments(gate);
    let by_hand = if gate.contains(" job.batch/") {
        format!(" To open it by hand: kubectl annotate {gate} {OPEN}=REASON")
    } else {
        String::new()
    };
    format!("Read its Events with `kubectl describe {gate}`.{by_hand}")
}

/// `id` is `None` for what does not exist, or is no single object.
pub fn for_object(id: Option<&Id>, message: &str) -> String {
    let command = message.split_once("kubectl patch installplan ");
    match (command.and_then(|(_, rest)| rest.split(' ').next()), id) {
        (Some(plan), Some(id)) if id.group_kind() == SUBSCRIPTION => {
            let plan = arguments(&Id::new(INSTALL_PLAN, &id.namespace, plan));
            format!(
                r#"Approve it: kubectl patch {plan} --type merge -p '{{"spec":{{"approved":true}}}}'"#
            )
        }
        (_, Some(id)) => format!(
            "Read its status and Events: kubectl describe {}",
            arguments(id)
        ),
        (_, None) => {
            "Check that something creates it, and that the expectation names it correctly.".into()
        }
    }
}

pub fn for_pod(pod: &Id, problem: &str, crashed: Option<(&str, bool)>) -> String {
    let pod = arguments(pod);
    if let Some((container, is_previous)) = crashed {
        let previous = if is_previous { " --previous" } else { "" };
        return format!("Read its whole log: kubectl logs {pod} -c {container}{previous}");
    }
    let advice = match problem.split(':').next().unwrap_or_default() {
        reason if reason.contains("Image") => {
            "Correct the image's name or its pull secret, or push the image"
        }
        "Unschedulable" => "Make room on a node, or change the pod's requests and placement",
        "CreateContainerConfigError" => "Supply what the container's settings refer to",
        _ => "Find out why it does not start",
    };
    format!("{advice}. For details: kubectl describe {pod}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::kinds::POD;

    #[test]
    fn nothing_from_a_name_or_a_status_becomes_a_command() {
        let step = for_object(
            Some(&Id::new(POD, "a b", "it's; id")),
            "kubectl patch installplan x; id",
        );
        assert!(
            step.ends_with(r"kubectl describe -n 'a b' 'pod/it'\''s; id'"),
            "{step}"
        );
    }
}
