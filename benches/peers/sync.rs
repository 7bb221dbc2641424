//! Whole syncs in Argo CD, beside the hook Job that people write by hand.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::measure::{mebibytes, median, row, spread};
use crate::support::manifests::{after, balancer, config_map, widget};
use crate::support::{Test, api, harness, output, until, yaml};
use crate::wait::{READER, add_reader, await_new_watch, set_ready};

const ROUNDS: usize = 15;
const BY_HAND: &str = "{apiVersion: batch/v1, kind: Job, metadata: {name: by-hand, annotations: {argocd.argoproj.io/hook: Sync,
    argocd.argoproj.io/hook-delete-policy: 'BeforeHookCreation,HookSucceeded'}}, spec: {template: {spec: {restartPolicy: Never, serviceAccountName: reader,
    containers: [{name: wait, image: 'local.test/kubectl:test', args: ['exec kubectl wait widget/main --for=condition=Ready --timeout=5m']}]}}}}";

#[derive(Clone, Copy, PartialEq)]
enum Gate {
    Ours,
    OursOnChildren,
    ByHand,
    None,
    ByHandWithRbac,
}

/// That Job with its account and RBAC as hooks, as ours has them.
fn with_own_rbac() -> String {
    let hook = |object: &str| {
        let annotations = "{argocd.argoproj.io/hook: Sync, argocd.argoproj.io/hook-delete-policy: 'BeforeHookCreation,HookSucceeded'}";
        let mut object = yaml(object);
        object["metadata"] = yaml(&format!("{{name: own, annotations: {annotations}}}"));
        object.to_string()
    };
    READER
        .map(|object| hook(&object.replace("name: reader", "name: own")))
        .join("\n---\n")
        + "\n---\n"
        + &BY_HAND.replace("reader", "own")
}

fn prepared(gate: Gate, status: &str) -> Test {
    let t = Test::new(&format!(
        "bench{}-{}",
        gate as u8,
        jiff::Timestamp::now().subsec_millisecond()
    ));
    add_reader(&t);
    t.apply(&widget(1, 0, ""));
    set_ready(&t, "main", status);
    let first = match gate {
        Gate::Ours => config_map("first", 0, "wait-for: widget.example.com/main"),
        Gate::OursOnChildren => config_map(
            "first",
            0,
            "wait-for: {kind: widget.example.com, name: main, children: {}}",
        ),
        Gate::ByHand => config_map("first", 0, "") + "---\n" + BY_HAND,
        Gate::ByHandWithRbac => config_map("first", 0, "") + "---\n" + &with_own_rbac(),
        Gate::None if status == "True" => config_map("first", 0, ""),
        Gate::None => balancer("first"),
    };
    t.app_of(&[&format!("---\n{first}"), &after()])
        .await_out_of_sync();
    t
}

/// Seconds from `since` until each holds, in order.
fn times<const N: usize>(since: Instant, stages: [&dyn Fn() -> bool; N]) -> [f64; N] {
    stages.map(|has_come| {
        while !has_come() {
            assert!(since.elapsed().as_secs() < 120);
            std::thread::sleep(Duration::from_millis(20));
        }
        since.elapsed().as_secs_f64()
    })
}

/// Until the pod has Succeeded, the Job is Complete, and the next wave is applied; then the waiter's memory.
fn after_ready(gate: Gate, round: usize) -> [f64; 4] {
    let t = prepared(gate, "False");
    t.existing("").sync();
    let first = |kind| {
        api::list(&api::path(kind, &t.ns, ""))
            .pop()
            .unwrap_or_default()
    };
    let mut memory = 0.0;
    if gate == Gate::None {
        t.await_object("Service", "first");
    } else {
        await_new_watch(&t, 0);
        let container = until("its container", || {
            first("Pod")["status"]["containerStatuses"][0]["containerID"]
                .as_str()
                .map(|id| id.replace("containerd://", ""))
        });
        let tasks = output(Command::new("ctr").args(["-n", "k8s.io", "tasks", "list"]));
        memory = mebibytes(
            tasks
                .split_once(&container)
                .unwrap()
                .1
                .split_whitespace()
                .next()
                .unwrap(),
            "VmHWM",
        );
    }
    // Past Argo CD's pause after a wave, and at a different point of the kubelet's one-second cycle each round.
    std::thread::sleep(Duration::from_millis(3000 + (1000 * round / ROUNDS) as u64));
    let written = Instant::now();
    if gate == Gate::None {
        t.balance("first");
    } else {
        set_ready(&t, "main", "True");
    }
    let is = |object: Value, path: &str| {
        object.is_null() || object.pointer(path).is_some_and(|value| value != "Running")
    };
    let [pod, job, wave] = times(
        written,
        [
            &|| is(first("Pod"), "/status/phase"),
            &|| is(first("Job"), "/status/completionTime"),
            &|| t.has("ConfigMap", "after"),
        ],
    );
    [pod, job, wave, memory]
}

fn whole_sync(gate: Gate) -> f64 {
    let t = prepared(gate, "True");
    let started = Instant::now();
    t.existing("").sync();
    times(
        started,
        [&|| t.existing("").get()["status"]["operationState"]["phase"] == "Succeeded"],
    )[0]
}

pub fn all() {
    harness(&["program-image", "local.test/kubectl:test", "kubectl"]);
    let gates = [Gate::Ours, Gate::OursOnChildren, Gate::ByHand, Gate::None];
    let ours = [(0, "one named object"), (1, "`children`")];

    let rounds: Vec<_> = (0..ROUNDS)
        .map(|round| gates.map(|gate| after_ready(gate, round)))
        .collect();
    let all = |gate: usize, stage: usize| rounds.iter().map(move |round| round[gate][stage]);
    let middle = |gate, stage| median(all(gate, stage));
    let stages = |gate| {
        format!(
            "{}; pod Succeeded at {:.2}, Job Complete at {:.2}",
            spread(all(gate, 2)),
            middle(gate, 0),
            middle(gate, 1)
        )
    };
    for (gate, what) in ours {
        let peers = format!(
            "Job with `kubectl wait`: {}. An object in Git: {}",
            stages(2),
            spread(all(3, 2))
        );
        row(
            &format!("Child ready to next wave applied, {what}"),
            stages(gate),
            peers,
            "no slower than that Job",
            middle(gate, 2) <= middle(2, 2),
        );
    }
    let memory = middle(0, 3).max(middle(1, 3));
    row(
        "A waiting gate's pod",
        format!("{memory:.0} MiB"),
        format!("that Job: {:.0} MiB", middle(2, 3)),
        "under 25 MiB",
        memory < 25.0,
    );

    let gates = [
        Gate::Ours,
        Gate::OursOnChildren,
        Gate::ByHand,
        Gate::None,
        Gate::ByHandWithRbac,
    ];
    let rounds: Vec<_> = (0..ROUNDS).map(|_| gates.map(whole_sync)).collect();
    let all = |gate: usize| rounds.iter().map(move |round| round[gate]);
    for (gate, what) in ours {
        let peers = format!(
            "that Job: {}. With its own RBAC: {}. No gate: {}",
            spread(all(2)),
            spread(all(4)),
            spread(all(3))
        );
        row(
            &format!("A sync with nothing to wait for, {what}"),
            spread(all(gate)),
            peers,
            "no slower than that Job",
            median(all(gate)) <= median(all(2)),
        );
    }
}

pub fn crowd() {
    let tests: Vec<_> = (0..50)
        .map(|index| Test::new(&format!("crowd{index}")))
        .collect();
    let apps: Vec<_> = tests
        .iter()
        .map(|t| t.app_of(&[&widget(1, 0, "wait-for: children"), &after()]))
        .collect();
    let started = Instant::now();
    apps.iter().for_each(crate::support::App::sync);
    for t in &tests {
        t.status("Widget", "main", "{observedGeneration: 1, phase: Creating}");
    }
    for t in &tests {
        t.assert_held("phase is Creating");
    }
    let (held, released) = (started.elapsed().as_secs(), Instant::now());
    let holding = tests
        .iter()
        .filter(|t| !t.has("ConfigMap", "after"))
        .count();
    for t in &tests {
        t.status("Widget", "main", "{phase: Ready}");
    }
    let finished = apps
        .iter()
        .map(crate::support::App::assert_succeeds)
        .count();
    let ours = format!(
        "{holding} holding after {held} s; {finished} finished {} s after their release",
        released.elapsed().as_secs()
    );
    row(
        "50 gated apps synced at once",
        ours,
        "",
        "all hold and all finish",
        holding == 50 && finished == 50,
    );
}
