//! The sidecar's work.

use std::time::Instant;

use crate::measure::{Measured, cost, in_turns, row};
use crate::support::write_files;

const DEPLOYMENT: &str = include_str!("deployment.yaml");

/// One in a hundred is gated.
fn deployments(range: std::ops::Range<usize>) -> String {
    let one = |index: usize| {
        let annotation = if index.is_multiple_of(100) {
            "wavegate.io/wait-for: children"
        } else {
            "example.com/owner: platform"
        };
        DEPLOYMENT
            .replace("NAME", &format!("service-{index}"))
            .replace("WAVE", &(index / 500 % 10).to_string())
            .replace("ANNOTATION", annotation)
    };
    range.map(one).collect()
}

pub fn all() {
    let scratch = tempfile::tempdir().unwrap();
    std::env::set_current_dir(scratch.path()).unwrap();
    plain_manifests();
    many_variables();
    many_declarations();
    through_tools();
    init();
    refusals();
    std::env::set_current_dir("/").unwrap();
}

fn write(name: &str, text: &str) {
    write_files(".".as_ref(), &[(name, text)]);
}

fn render(dir: &str) -> crate::measure::Cost {
    cost(&format!("wavegate render {dir} --namespace=bench"))
}

fn plain_manifests() {
    write("small/all.yaml", &deployments(0..5000));
    write("large/all.yaml", &deployments(0..50_000));
    let rendered = crate::support::output(crate::support::wavegate().args([
        "render",
        "small",
        "--namespace=bench",
    ]));
    assert_eq!(
        ["Deployment", "Job"].map(|kind| rendered.matches(&format!("\nkind: {kind}\n")).count()),
        [5000, 10]
    );

    let [ours, peer, tenfold] = in_turns(
        5,
        [
            &|| render("small"),
            &|| cost("kubectl annotate --local -f small/all.yaml a=b -o yaml"),
            &|| render("large"),
        ],
    );
    let (speed, growth) = (peer.seconds / ours.seconds, tenfold.seconds / ours.seconds);
    row(
        "Render 5,000 Deployments, 1% gated",
        format!("{ours} ({speed:.1} times as fast)"),
        format!("`kubectl annotate --local`: {peer}"),
        "10 times as fast, in no more memory",
        speed >= 10.0 && ours.mebibytes <= peer.mebibytes,
    );
    row(
        "Ten times that input",
        format!("{tenfold} ({growth:.1} times the time)"),
        "",
        "at most 12 times the time",
        growth <= 12.0,
    );
}

/// Small Deployments whose bulk is twenty `env` entries.
fn many_variables() {
    let variable = |index| {
        format!("            - name: SETTING_{index}\n              value: \"value-{index}\"\n")
    };
    let spec = "spec:\n  template:\n    spec:\n      containers:\n        - name: server\n          image: server:1\n          env:\n".to_owned() + &(0..20).map(variable).collect::<String>();
    let one = |index| {
        let whole = deployments(index..index + 1);
        whole[..=whole.find("\nspec:").unwrap()].to_owned() + &spec
    };
    write("env/all.yaml", &(0..5000).map(one).collect::<String>());
    let [ours, peer] = in_turns(
        5,
        [&|| render("env"), &|| {
            cost("kubectl annotate --local -f env/all.yaml a=b -o yaml")
        }],
    );
    let speed = peer.seconds / ours.seconds;
    row(
        "Render 5,000 small Deployments of 20 `env` entries",
        format!("{ours} ({speed:.1} times as fast)"),
        format!("`kubectl annotate --local`: {peer}"),
        "10 times as fast",
        speed >= 10.0,
    );
}

/// One rule, or one gate with a selector, for each object.
fn many_declarations() {
    let rule = |index: usize| {
        format!(
            "- {{match: {{name: service-{index}}}, wave: {}, waitFor: children}}\n",
            index / 50
        )
    };
    let gate = |index: usize| {
        format!(
            "- {{wave: {}, waitFor: {{kind: Deployment, selector: app.kubernetes.io/name=service-{index}}}}}\n",
            index / 50
        )
    };
    for (field, line) in [
        ("rules", &rule as &dyn Fn(usize) -> String),
        ("gates", &gate),
    ] {
        for count in [500, 5000] {
            write(&format!("{field}{count}/all.yaml"), &deployments(0..count));
            write(
                &format!("{field}{count}/.wavegate.yaml"),
                &format!("{field}:\n{}", (0..count).map(line).collect::<String>()),
            );
        }
        let [few, many] = in_turns(
            5,
            [&|| render(&format!("{field}500")), &|| {
                render(&format!("{field}5000"))
            }],
        );
        let growth = many.seconds / few.seconds;
        row(
            &format!("5,000 `{field}` over as many Deployments"),
            format!("{many} ({growth:.1} times the time)"),
            format!("500 of each: {few}"),
            "at most 12 times the time",
            growth <= 12.0,
        );
    }
}

fn through_tools() {
    write(
        "chart/Chart.yaml",
        "{apiVersion: v2, name: large, version: 1.0.0}",
    );
    write("chart/values.yaml", "labels: {team: platform, tier: web}");
    write(
        "tree/kustomization.yaml",
        &format!(
            "{{namePrefix: prod-, resources: {:?}}}",
            (0..30)
                .map(|index| format!("base{index}"))
                .collect::<Vec<_>>()
        ),
    );
    for index in 0..30 {
        let part = deployments(index * 10..index * 10 + 10);
        write(
            &format!("chart/templates/{index}.yaml"),
            &part.replace(
                "        team: platform",
                "        {{- toYaml .Values.labels | nindent 8 }}",
            ),
        );
        write(&format!("tree/base{index}/all.yaml"), &part);
        write(
            &format!("tree/base{index}/kustomization.yaml"),
            "resources: [all.yaml]",
        );
    }
    for (work, dir, tool) in [
        ("A Helm chart", "chart", "helm template"),
        ("A Kustomize tree", "tree", "kustomize build"),
    ] {
        let [ours, peer] = in_turns(31, [&|| render(dir), &|| cost(&format!("{tool} {dir}"))]);
        let extra = (ours.seconds / peer.seconds - 1.0) * 100.0;
        row(
            &format!("{work} of 300 Deployments"),
            format!("{ours} ({extra:+.1}%)"),
            format!("`{tool}`: {peer}"),
            "at most 5% slower",
            extra <= 5.0,
        );
    }
}

fn init() {
    let [init] = in_turns(
        5,
        [&|| {
            cost(&format!(
                "wavegate init installed --argocd-binary {}",
                crate::support::output(std::process::Command::new("which").arg("argocd")).trim()
            ))
        }],
    );
    row(
        "`init` on Argo CD's binary",
        init,
        "",
        "under a second",
        init.seconds < 1.0,
    );
}

fn refusals() {
    let level = |level: u32| {
        format!(
            "a{level}: &a{level} [{}]\n",
            format!("*a{},", level - 1).repeat(9)
        )
    };
    let aliases = "a0: &a0 [x]\n".to_owned() + &(1..30).map(level).collect::<String>();
    let refusals = [
        aliases,
        format!("a: {}", "[".repeat(1 << 20)),
        format!("a: [{}]", "a,".repeat(7 << 20)),
        "#\n".repeat(60 << 20),
    ]
    .map(|data| {
        write(
            "past/all.yaml",
            &format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\n{data}"),
        );
        let started = Instant::now();
        Measured::start("wavegate render past").finish(started, 1)
    });
    let worst = refusals
        .into_iter()
        .reduce(|a, b| crate::measure::Cost {
            seconds: a.seconds.max(b.seconds),
            mebibytes: a.mebibytes.max(b.mebibytes),
        })
        .unwrap();
    row(
        "Refuse input past a limit (worst of four)",
        worst,
        "",
        "a second and 256 MiB",
        worst.seconds < 1.0 && worst.mebibytes < 256.0,
    );
}
