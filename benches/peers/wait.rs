//! `wait` beside kubectl.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::measure::{Cost, Measured, cost, in_turns, row};
use crate::support::{Test, api, output, state_dir, until};

pub fn readiness(status: &str) -> Value {
    json!({"status": {"observedGeneration": 1, "conditions": [{"type": "Ready", "status": status}]}})
}

pub fn set_ready(t: &Test, name: &str, status: &str) {
    api::patch(
        &format!("{}/status", api::path("Widget", &t.ns, name)),
        &readiness(status),
    );
}

pub fn in_parallel(count: usize, work: impl Fn(usize) + Sync) {
    let work = &work;
    std::thread::scope(|scope| {
        (0..8)
            .for_each(|first| drop(scope.spawn(move || (first..count).step_by(8).for_each(work))));
    });
}

pub fn add_widgets(t: &Test, count: usize, owner: &Value) {
    in_parallel(count, |index| {
        let metadata = json!({"name": format!("w{index}"), "labels": {"set": "all"}, "ownerReferences": owner});
        api::apply(
            &t.ns,
            &json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata}),
        );
        set_ready(t, &format!("w{index}"), "True");
    });
}

/// An account that may read Widgets. The audit log counts its requests.
pub const READER: [&str; 3] = [
    "{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader}}",
    "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [example.com], resources: [widgets], verbs: [get, list, watch]}]}",
    "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: reader}, roleRef: {kind: Role, name: reader}, subjects: [{kind: ServiceAccount, name: reader, namespace: $NS}]}",
];

pub fn add_reader(t: &Test) {
    for object in READER {
        t.apply(object);
    }
}

/// That account's requests so far that hold `text`.
pub fn requests(t: &Test, text: &str) -> usize {
    let account = format!("system:serviceaccount:{}:", t.ns);
    std::fs::read_to_string(state_dir().join("log/audit.log"))
        .unwrap()
        .lines()
        .filter(|line| line.contains(&account) && line.contains(text))
        .count()
}

pub fn await_new_watch(t: &Test, before: usize) {
    until("a watch", || {
        (requests(t, r#""verb":"watch""#) > before).then_some(())
    });
    // The clock starts on a waiter that is idle.
    std::thread::sleep(Duration::from_millis(300));
}

pub fn all() {
    let t = Test::new("bench-wait");
    add_reader(&t);
    add_widgets(&t, 1000, &Value::Null);
    let kubeconfig = state_dir().join("reader.kubeconfig");
    std::fs::copy(state_dir().join("kubeconfig"), &kubeconfig).unwrap();
    let token = output(Command::new("kubectl").args(["create", "token", "reader", "-n", &t.ns]));
    output(
        Command::new("kubectl")
            .args([
                "config",
                "set-credentials",
                "admin",
                "--token",
                token.trim(),
                "--kubeconfig",
            ])
            .arg(&kubeconfig),
    );
    let flags = format!("-n {} --kubeconfig {}", t.ns, kubeconfig.display());

    let wait = || {
        cost(&format!(
            "wavegate wait widgets.example.com -l set=all --min-count 1000 {flags}"
        ))
    };
    wait();
    let count = requests(&t, "");
    let [ours, peer] = in_turns(
        11,
        [&wait, &|| {
            cost(&format!(
                "kubectl get widgets.example.com -l set=all -o name {flags}"
            ))
        }],
    );
    let is_met =
        ours.seconds <= peer.seconds && ours.mebibytes * 2.0 <= peer.mebibytes && count < 10;
    row(
        "Wait for 1,000 ready objects",
        format!("{ours}, {count} requests"),
        format!("one `kubectl get`: {peer}"),
        "no slower, in half the memory, under 10 requests",
        is_met,
    );

    let react = |program: &str| -> Cost {
        set_ready(&t, "w0", "False");
        let before = requests(&t, r#""verb":"watch""#);
        let waiter = Measured::start(&format!(
            "{program} wait widgets.example.com/w0 --for=condition=Ready {flags}"
        ));
        await_new_watch(&t, before);
        let written = Instant::now();
        set_ready(&t, "w0", "True");
        waiter.finish(written, 0)
    };
    let [ours, peer] = in_turns(21, [&|| react("wavegate"), &|| react("kubectl")]);
    row(
        "Status write to process exit",
        ours,
        format!("`kubectl wait`: {peer}"),
        "no slower, in a third of the memory",
        ours.seconds <= peer.seconds && ours.mebibytes * 3.0 <= peer.mebibytes,
    );
}
