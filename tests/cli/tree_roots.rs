//! What `plan --recursive` finds in a repository, and what it says it left out.

use crate::support::apps::{Apps, GATED, PLUGIN, URL, app, each, map, set};
use crate::support::{assert_has, tool, write_files, yaml};

#[test]
fn an_overlay_is_a_root_and_its_base_is_not() {
    let Some(_) = tool("kustomize") else { return };
    let tree = Apps::new(&[
        ("base/kustomization.yaml", "resources: [apps/a.yaml]"),
        ("base/apps/a.yaml", &app("a", 0, "", "")),
        ("base/stray.yaml", &app("b", 0, "", "")),
        (
            "prod/kustomization.yaml",
            "{resources: [../base], namePrefix: prod-}",
        ),
        ("plain/kustomization.yaml", "resources: [all.yaml]"),
        ("plain/all.yaml", &map("plain", 0)),
        ("a/all.yaml", &map("a", 0)),
    ])
    .tree("");
    assert_eq!(each(&tree["apps"], "name"), ["prod", "prod-a"]);
    assert_eq!(each(&tree["notFollowed"], "subject"), ["base/stray.yaml"]);
}

#[test]
fn a_chart_is_a_root_if_it_renders_an_app() {
    let Some(_) = tool("helm") else { return };
    let apps = Apps::new(&[
        (
            "root/Chart.yaml",
            "{apiVersion: v2, name: root, version: 1.0.0}",
        ),
        (
            "root/templates/_app.tpl",
            &format!(
                "{{{{ define \"app\" }}}}\n{}{{{{ end }}}}",
                app("a", 0, "", "")
            ),
        ),
        ("root/templates/a.yaml", "{{ include \"app\" . }}"),
        ("a/all.yaml", &map("a", 0)),
    ]);
    assert_eq!(each(&apps.tree("")["apps"], "name"), ["root", "a"]);
    write_files(&apps.top(), &[("root/templates/a.yaml", "")]);
    apps.recursive("").refuses(&[
        "no app to follow",
        "root: no app names it, and it renders no app",
    ]);
}

#[test]
fn a_source_at_the_top_hides_nothing_below_it() {
    let apps = Apps::new(&[
        ("root.yaml", &app("a", 0, "", "")),
        ("a/all.yaml", &map("a", 0)),
        ("prod/b.yaml", &app("b", 0, "", "")),
        ("b/all.yaml", &map("b", 0)),
    ]);
    assert_eq!(each(&apps.tree("")["notFollowed"], "subject"), ["prod"]);
    write_files(&apps.top(), &[(".git/HEAD", "")]);
    assert_eq!(
        each(&apps.tree("")["apps"], "name"),
        [".", "a", "prod", "b"]
    );
    std::fs::rename(apps.top().join("root.yaml"), apps.top().join("prod/a.yaml")).unwrap();
    write_files(&apps.top(), &[(".wavegate.yaml", "auto: true")]);
    assert_eq!(each(&apps.tree("")["apps"], "name"), ["prod", "a", "b"]);
}

#[test]
fn an_empty_tree_is_an_error() {
    let apps = Apps::new(&[
        ("a/all.yaml", &map("a", 0)),
        ("root.yaml", &app("typo", 0, "", "")),
    ]);
    apps.recursive("a").refuses(&["no app to follow"]);
    apps.recursive("--application root.yaml")
        .refuses(&["no folder typo"]);
}

#[test]
fn a_name_that_is_used_for_two_apps_is_a_warning() {
    let first = app("a", 0, "", "");
    let codes = |from: &str, to: &str| {
        let apps = Apps::new(&[(
            "root/apps.yaml",
            &(first.clone() + &first.replace(from, to)),
        )]);
        each(&apps.tree("root")["warnings"], "code").join(" ")
    };
    assert_eq!(codes("path: a", "path: b"), "duplicate-application");
    assert_eq!(
        codes("{namespace: a}", "{namespace: b}"),
        "duplicate-application"
    );
    assert_eq!(codes("path: a", "path: ./a/, targetRevision: v1"), "");
}

#[test]
fn a_git_generator_names_the_files_that_it_leaves_out() {
    let generator = format!("{{git: {{repoURL: '{URL}', files: [{{path: envs/*/app.json}}]}}}}");
    let apps = Apps::new(&[
        ("root/set.yaml", &set(&generator, "a", 0)),
        ("a/all.yaml", &map("a", 0)),
        ("envs/dev/app.json", r#"{"n": "dev"}"#),
    ]);
    assert_eq!(apps.tree("root")["notFollowed"], yaml("[]"));
    write_files(
        &apps.top(),
        &[
            ("envs/prod/eu/app.json", r#"{"n": "eu"}"#),
            ("envs/bad/app.json", "{,,"),
        ],
    );
    assert_has(
        &apps.recursive("root").text(),
        &[
            "envs/prod/eu/app.json matches under only one",
            "envs/bad/app.json cannot be read",
        ],
    );
}

#[test]
fn the_requirements_of_a_source_that_cannot_be_rendered_count() {
    let chart = "chart: redis, plugin: {name: wavegate, parameters: [{name: requires, array: [application/b]}]}";
    let apps = |gate| {
        Apps::new(&[(
            "root/apps.yaml",
            &(app("a", 0, gate, chart) + &app("b", 1, "", "")),
        )])
    };
    apps(GATED)
        .recursive("root")
        .refuses(&["root -> a -> root"]);
    assert_eq!(apps("").tree("root")["order"], yaml("[[root, b], [a]]"));
}

#[test]
fn applications_on_another_cluster_are_for_the_argo_cd_there() {
    let apps = |cluster: &str| {
        let edge = app("edge", 0, GATED, PLUGIN).replace(
            "{namespace: edge}",
            &format!("{{namespace: argocd, name: {cluster}}}"),
        );
        Apps::new(&[
            ("root/apps.yaml", &(edge + &app("db", 1, "", ""))),
            (
                "edge/apps.yaml",
                &(app("web", 0, GATED, PLUGIN) + &app("db", 1, "", "chart: db")),
            ),
            ("web/.wavegate.yaml", "requires: configmap/db/db"),
            ("db/all.yaml", &map("db", 0)),
        ])
    };
    apps("in-cluster").recursive("root").refuses(&["deadlock"]);
    let tree = apps("edge").tree("root");
    assert_eq!(
        each(&tree["apps"], "name"),
        ["root", "edge", "db", "web", "db"]
    );
    assert_eq!(tree["apps"][4]["argocdCluster"], "edge");
}
