//! `plan --application` with a set or a file of several, and `--allow`.

use crate::support::apps::{Apps, PLUGIN, URL, app, each, map};
use crate::support::{CHILDREN, assert_has, object, run, tool, wavegate, write_files, yaml};

const CHART: &str = "{apiVersion: v2, name: shop, version: 1.0.0}";
const TEMPLATE: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Values.name }}";

#[test]
fn every_application_of_a_file_is_planned_unless_one_is_picked() {
    let file =
        app("a", 0, "", PLUGIN) + &app("b", 0, "", PLUGIN) + &app("c", 0, "", "chart: redis");
    let apps = Apps::new(&[
        ("apps.yaml", &file),
        ("a/all.yaml", &map("one", 0)),
        ("b/all.yaml", &map("two", 0)),
    ]);
    let plan = |more: &str| apps.plan(&format!("--application apps.yaml {more}"));
    assert_has(
        &plan("").text(),
        &[
            "==> a <==",
            "ConfigMap/one",
            "==> b <==",
            "ConfigMap/two",
            "c: its chart redis",
        ],
    );
    assert_eq!(
        each(&yaml(&plan("-o json").text())["apps"], "name"),
        ["a", "b"]
    );
    assert_has(&plan("-o mermaid").text(), &["subgraph a1[\"b\"]\n  a1n0["]);
    let alone = apps.plan("b").text();
    assert_eq!(
        [plan("b").text(), plan("--app b").text()],
        [alone.as_str(); 2]
    );
    plan("--app bb").refuses(&["unknown app `bb`"]);
    plan("--app c").refuses(&["no app of this file can be planned"]);
}

#[test]
fn the_working_folder_stands_in_only_where_it_can_be_the_source() {
    let apps = Apps::new(&[
        (".git/HEAD", ""),
        ("argocd/a.yaml", &app("a", 0, "", PLUGIN)),
        ("argocd/typo.yaml", &app("typo", 0, "", PLUGIN)),
        ("argocd/chart.yaml", &app("c", 0, "", "chart: shop")),
        ("a/all.yaml", &map("one", 0)),
        ("../copy/all.yaml", &map("one", 0)),
        ("shop/Chart.yaml", CHART),
        ("shop/values.yaml", "name: one"),
        ("shop/templates/a.yaml", TEMPLATE),
    ]);
    let plan = |dir: &str, file: &str| {
        let mut command = wavegate();
        command
            .args(["plan", "--application"])
            .arg(apps.top().join("argocd").join(file));
        run(command.current_dir(apps.top().join(dir)), "")
    };
    for dir in ["", "a", "argocd", "../copy"] {
        assert_has(&plan(dir, "a.yaml").text(), &["ConfigMap/one"]);
    }
    for dir in ["", "a", "argocd"] {
        plan(dir, "typo.yaml").refuses(&["no folder typo"]);
        plan(dir, "chart.yaml").refuses(&["its chart shop comes from"]);
    }
    if tool("helm").is_some() {
        assert_has(&plan("shop", "chart.yaml").text(), &["ConfigMap/one"]);
    }
}

#[test]
fn each_source_of_an_application_is_planned_or_named() {
    let file = |second: &str| {
        format!(
            "kind: Application\nmetadata: {{name: m}}\nspec: {{sources: [{{ref: values}}, {{path: a, {PLUGIN}}}, {{path: b, {second}}}]}}"
        )
    };
    let apps = Apps::new(&[
        ("m.yaml", &file(PLUGIN)),
        ("a/all.yaml", &map("one", 0)),
        ("b/all.yaml", &map("two", 0)),
    ]);
    assert_has(
        &apps.plan("--application m.yaml").text(),
        &[
            "==> m (a) <==",
            "ConfigMap/one",
            "==> m (b) <==",
            "ConfigMap/two",
        ],
    );
    assert_has(
        &apps.plan("b --application m.yaml").err,
        &["m (a): the folder picks another"],
    );
    write_files(&apps.top(), &[("m.yaml", file(""))]);
    let planned = apps.plan("--application m.yaml -o json");
    assert_has(
        &planned.err,
        &["m (b): this source does not name the plugin"],
    );
    assert_eq!(
        yaml(&planned.text())["waves"][0]["objects"],
        yaml("[ConfigMap/one]")
    );
}

#[test]
fn a_set_gives_each_app_its_own_helm_options() {
    let Some(_) = tool("helm") else { return };
    let set = format!(
        "kind: ApplicationSet
metadata: {{name: shops}}
spec:
  generators: [{{list: {{elements: [{{env: dev}}, {{env: prod}}]}}}}]
  template:
    metadata: {{name: '{{{{env}}}}'}}
    spec:
      source: {{repoURL: '{URL}', path: shop, helm: {{parameters: [{{name: name, value: 'for-{{{{env}}}}'}}]}}}}"
    );
    let apps = Apps::new(&[
        ("set.yaml", &set),
        ("shop/Chart.yaml", CHART),
        ("shop/templates/a.yaml", TEMPLATE),
    ]);
    for flag in ["", "--recursive"] {
        let shown = apps.plan(&format!("--application set.yaml {flag}")).text();
        assert_has(&shown, &["ConfigMap/for-dev", "ConfigMap/for-prod"]);
    }
}

#[test]
fn a_kustomization_takes_its_options_and_inflates_charts_on_request() {
    let Some(_) = tool("helm").and(tool("kustomize")) else {
        return;
    };
    let apps = Apps::new(&[
        ("app.yaml", &app("a", 0, "", "kustomize: {namePrefix: eu-}")),
        (
            "a/kustomization.yaml",
            "helmCharts: [{name: shop, releaseName: shop, valuesInline: {name: web}}]",
        ),
        ("a/charts/shop/Chart.yaml", CHART),
        ("a/charts/shop/values.yaml", "name: none"),
        ("a/charts/shop/templates/a.yaml", TEMPLATE),
    ]);
    for flag in ["", "--recursive"] {
        let plan = |more| apps.plan(&format!("--application app.yaml {flag} {more}"));
        plan("").refuses(&["--enable-helm"]);
        assert_has(&plan("--enable-helm").text(), &["ConfigMap/eu-web"]);
    }
}

#[test]
fn an_allowed_warning_is_neither_shown_nor_counted() {
    let plan = |settings: &str, flags: &str| {
        let settings = format!("defaults: {{timeout: never}}\n{settings}");
        Apps::new(&[
            ("all.yaml", &object("Subscription", "op", &[CHILDREN])),
            (".wavegate.yaml", &settings),
        ])
        .plan(&format!("-n prod --strict -o json {flags}"))
    };
    for (settings, flags, left) in [
        ("", "", &["no-timeout", "last-wave"][..]),
        ("", "--allow last-wave", &["no-timeout"]),
        ("allow: no-timeout", "", &["last-wave"]),
        ("allow: [no-timeout]", "--allow last-wave", &[]),
        ("", "--allow last-wave,no-timeout", &[]),
    ] {
        let planned = plan(settings, flags);
        assert_eq!(each(&yaml(&planned.out)["warnings"], "code"), left);
        assert_eq!(planned.code, i32::from(!left.is_empty()));
    }
    plan("allow: [last-wav]", "").refuses(&[
        "unknown warning `last-wav`",
        ".wavegate.yaml:2",
        "`last-wave`",
    ]);
    let misused = plan("", "--allow last-wav");
    assert_eq!(misused.code, 2);
    assert_has(&misused.err, &["did you mean `last-wave`?"]);
}
