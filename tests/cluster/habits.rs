//! The same command lines, given to `wavegate wait` and to the tools that it replaces.

use std::path::Path;
use std::process::{Command, Output};

use serde_json::json;

use crate::support::manifests::{balancer, config_map, crd};
use crate::support::{Test, api, assert_has, output, wavegate, write_files};

/// Whether it passes, and what follows `kubectl wait`.
const KUBECTL: &[(bool, &str)] = &[
    (true, "deploy shop --for=condition=Available"),
    (true, "deploy shop cart --for=condition=available"),
    (false, "deploy shop absent --for=condition=Available"),
    (true, "deploy,job --all --for=condition=Available"),
    (false, "deploy,svc --all --for=condition=Available"),
    (false, "job,sts --all --for=condition=Available"),
    (true, "deploy,svc shop --for=create"),
    (true, "deploy absent --for=delete"),
    (false, "deploy shop -l a=c --for=delete"),
    (false, "habits.habits/main --for=delete"),
    (
        true,
        "crd habits.habits.example.com --for=condition=Established",
    ),
    (true, "-f shop.yaml,cart.yml -R --for=condition=Available"),
    (false, "deploy shop --for=delete"),
    (true, "-f shop.yaml --for=condition=Available"),
    (false, "-f . --for=condition=Available"),
    (
        true,
        "deploy --field-selector metadata.name!=shop --for=condition=Available",
    ),
    (
        false,
        "deploy --field-selector metadata.name=absent --for=condition=Available",
    ),
    (
        false,
        "deploy --field-selector spec.unknown=a --for=condition=Available",
    ),
    (true, "deploy/shop --for=jsonpath={.spec.replicas}=0"),
    (false, "deploy/shop --for=jsonpath={.spec.replicas}=1"),
    (true, "deploy/shop --for=jsonpath=spec.selector"),
    (false, "deploy/shop --for=jsonpath={.spec.absent}"),
    (
        true,
        r"deploy/shop --for=jsonpath={.metadata.labels.a\.io/name}=shop",
    ),
    (
        true,
        r#"deploy/shop --for=jsonpath={.status.conditions[?(@.type=="Available")].status}=True"#,
    ),
    (
        false,
        "deploy/shop --for=jsonpath={.status.conditions[*].status}=True",
    ),
    (true, "habit main --for=jsonpath={.status.sizes[-1]}=2"),
    (true, "hbt/main --for=condition=Ready=false"),
    (false, "habits --all --for=condition=Ready"),
    (false, "zebra main --for=create"),
];

/// Whether it passes, and what follows `argocd app wait`.
const ARGOCD: &[(bool, &str)] = &[
    (true, "$NS-good --health --sync --operation"),
    (true, "argocd/$NS-good $NS-drifted --health"),
    (false, "$NS-drifted --sync"),
    (true, "$NS-drifted --operation"),
    (true, "$NS-paused --health --suspended"),
    (false, "$NS-paused --health --degraded"),
    (true, "$NS-broken --degraded --sync"),
    (false, "$NS-broken --health"),
    (true, "$NS-hooked --health --sync"),
    (true, "-l test=$NS --suspended"),
    (false, "$NS-absent --health"),
    (true, "$NS-good -l test=$NS --health --suspended"),
    (false, "$NS-good -l test=$NS --health"),
];

fn deployment(name: &str, more: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: {name}, labels: {{a.io/name: {name}}}}}\n\
         spec: {{{more}, selector: {{matchLabels: {{a: {name}}}}}, template: {{metadata: {{labels: {{a: {name}}}}},\n  \
         spec: {{containers: [{{name: a, image: 'local.test/absent:1', imagePullPolicy: Never}}]}}}}}}\n"
    )
}

/// Pushes the sources of all the apps.
fn push(t: &Test, good: &str, drifted: &str) {
    let hook = "apiVersion: batch/v1\nkind: Job\nmetadata: {name: hook, annotations: {argocd.argoproj.io/hook: PostSync}}\n\
        spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'local.test/pause:1', command: [sh, -c, 'exit 1']}]}}}\n";
    let data =
        |name: &str, value: &str| format!("{}data: {{a: {value}}}\n", config_map(name, 0, ""));
    t.push(&[
        ("good/a.yaml", &data("good", good)),
        ("drifted/a.yaml", &data("drifted", drifted)),
        (
            "paused/a.yaml",
            &deployment("paused", "replicas: 0, paused: true"),
        ),
        (
            "broken/a.yaml",
            &deployment("broken", "progressDeadlineSeconds: 1"),
        ),
        ("hooked/a.yaml", &data("hooked", "a")),
        ("hooked/hook.yaml", hook),
    ]);
}

fn settle_apps(t: &Test) {
    push(t, "a", "a");
    let apps = [
        ("good", "Healthy"),
        ("drifted", "Healthy"),
        ("paused", "Suspended"),
        ("broken", "Degraded"),
        ("hooked", "Healthy"),
    ]
    .map(|(name, health)| {
        let mut app = t.application(name, &format!("{{source: {{path: {name}}}}}"));
        app["spec"]["source"]
            .as_object_mut()
            .unwrap()
            .remove("plugin");
        api::apply("argocd", &app);
        t.existing(name).sync();
        (t.existing(name), health)
    });
    for (app, health) in &apps {
        app.await_state("Synced", health);
    }
    t.existing("hooked").assert_fails();
    t.existing("paused")
        .patch(&json!({"metadata": {"labels": {"test": t.ns}}}));
    t.patch("ConfigMap", "drifted", "{data: {a: edited}}");
    for (app, _) in &apps {
        app.refresh();
    }
    t.existing("drifted").await_state("OutOfSync", "Healthy");
}

fn settle_objects(t: &Test, dir: &Path) {
    let habits = crd("habits.example.com", "Habit", "v1");
    t.apply(&habits.replace("plural: habits", "plural: habits\n    shortNames: [hbt]"));
    let files = [
        ("shop.yaml", deployment("shop", "replicas: 0")),
        ("cart.yml", deployment("cart", "replicas: 0")),
        ("service.yaml", balancer("shop")),
    ];
    write_files(dir, &files);
    for (_, manifest) in &files {
        t.apply(manifest);
    }
    t.apply("{apiVersion: habits.example.com/v1, kind: Habit, metadata: {name: main}}");
    let status = "{sizes: [1, 2], conditions: [{type: Ready, status: 'False'}]}";
    t.status("habits.example.com/v1/Habit", "main", status);
    output(Command::new("kubectl").args([
        "wait",
        "deploy",
        "--all",
        "--for=condition=Available",
        "-n",
        &t.ns,
    ]));
}

fn run(mut command: Command, dir: &Path, line: &str) -> Output {
    command
        .args(line.split(' '))
        .current_dir(dir)
        .envs([
            ("HOME", dir),
            ("ARGOCD_SERVER", Path::new("127.0.0.1:8443")),
        ])
        .env("ARGOCD_AUTH_TOKEN", &*api::ADMIN)
        .output()
        .unwrap()
}

fn said(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

/// A line that must pass gets all the time that a busy machine needs. The others end by their timeout.
fn timeout(passes: bool) -> u32 {
    if passes { 120 } else { 3 }
}

fn compare_with_kubectl(t: &Test, dir: &Path, passes: bool, line: &str) {
    let line = format!(
        "wait {line} -n {} -o name --timeout={}s",
        t.ns,
        timeout(passes)
    );
    let [theirs, ours] = [Command::new("kubectl"), wavegate()].map(|it| run(it, dir, &line));
    for ended in [&theirs, &ours] {
        assert_eq!(ended.status.success(), passes, "{line}: {}", said(ended));
    }
    // For `create` and `delete`, what kubectl prints depends on what it found at its start.
    if passes && !line.contains("--for=create") && !line.contains("--for=delete") {
        let [theirs, ours] = [theirs, ours].map(|it| String::from_utf8(it.stdout).unwrap());
        assert_eq!(ours, theirs, "{line}");
    }
}

fn compare_with_argocd(t: &Test, dir: &Path, passes: bool, line: &str) {
    let line = t.fill(&format!("wait {line} --timeout {}", timeout(passes)));
    for (command, line) in [
        (Command::new("argocd"), format!("app {line} --insecure")),
        (wavegate(), format!("{line} --insecure --argocd")),
        (wavegate(), line.clone()),
    ] {
        let ended = run(command, dir, &line);
        assert_eq!(ended.status.success(), passes, "{line}: {}", said(&ended));
    }
}

/// Argo CD has no webhook here, so only a refresh shows it a commit.
fn follow_commits(t: &Test, dir: &Path) {
    let wait = |line: String, code: i32, why: &str| {
        let ended = run(wavegate(), dir, &t.fill(&format!("wait $NS-good {line}")));
        assert_eq!(ended.status.code(), Some(code), "{line}: {}", said(&ended));
        assert_has(&said(&ended), &[why]);
    };
    let first = t.head();
    wait(format!("--revision {}", &first[..7]), 0, "open");
    wait(
        "--health --argocd --grace 0 --timeout 2".into(),
        1,
        "--insecure",
    );
    push(t, "b", "a");
    let second = t.head();
    // Argo CD may need longer than a short timeout to fetch the commit.
    let unsynced = format!("--health --revision {second} --timeout 3");
    wait(format!("{unsynced} --refresh"), 4, "timed out");
    t.existing("good").await_that("the commit", |app| {
        app["status"]["sync"]["revision"] == second
    });
    wait(unsynced, 4, "needs a manual sync");
    t.existing("good")
        .patch(&json!({"spec": {"syncPolicy": {"automated": {}}}}));
    wait(format!("--revision {second} --timeout 120"), 0, "open");
    push(t, "c", "a");
    wait(
        format!("--revision {second} --refresh --argocd --insecure --grace 0"),
        3,
        "has moved on",
    );
    wait(format!("--revision {} --timeout 120", t.head()), 0, "open");
    // This commit changes nothing in the app, so it is never synced.
    push(t, "c", "b");
    wait(
        format!("--revision {} --refresh --timeout 60", t.head()),
        0,
        "open",
    );
}

#[test]
fn command_lines_end_as_they_do_in_kubectl_and_argocd() {
    let (objects, apps) = (&Test::new("habits-kubectl"), &Test::new("habits-argocd"));
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            settle_objects(objects, dir);
            for (passes, line) in KUBECTL {
                scope.spawn(move || compare_with_kubectl(objects, dir, *passes, line));
            }
        });
        settle_apps(apps);
        for (passes, line) in ARGOCD {
            scope.spawn(move || compare_with_argocd(apps, dir, *passes, line));
        }
    });
    follow_commits(apps, dir);
}
