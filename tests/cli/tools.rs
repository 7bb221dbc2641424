//! Helm and Kustomize: their failures, and what a repository cannot get from them.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{CHILDREN, Repo, object, tool, write_files};

const CHART: (&str, &str) = ("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
const SHOWS_VALUES: (&str, &str) = (
    "templates/a.yaml",
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }} }\ndata: {{ toJson .Values }}",
);
const OUTSIDE: (&str, &str) = (
    "../../outside.yaml",
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: private}}",
);

#[test]
fn helm_3_and_4_render_a_chart_with_a_dependency_and_leave_the_folder_as_it_was() {
    for name in ["helm", "helm4"] {
        let Some(helm) = tool(name) else { return };
        let chart = "{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: shop, alias: inner, version: 1.0.0, repository: 'file://../inner'}]}";
        let widget = object("Widget", "main", &[CHILDREN]);
        let repo = Repo::new(&[
            ("Chart.yaml", chart),
            SHOWS_VALUES,
            ("../inner/Chart.yaml", CHART.1),
            ("../inner/templates/a.yaml", &widget),
            ("../prod.yaml", "tier: prod"),
        ]);
        symlink(helm, repo.path("../../helm")).unwrap();
        let path = repo.path("../..");
        let repo = repo.with("PATH", path);
        let objects = repo
            .render_with(&[(
                "helm",
                "{valueFiles: [/prod.yaml], parameters: [{name: app, value: $ARGOCD_APP_NAME}]}",
            )])
            .objects();
        let data = &objects.one("ConfigMap")["data"];
        assert_eq!(
            (json!([data["tier"], data["app"]]), objects.gates()),
            (json!(["prod", "shop"]), vec!["Sync 0".into()]),
            "{name}"
        );
        assert!(!repo.path("charts").exists() && !repo.path("Chart.lock").exists());
    }
}

#[test]
fn a_failing_tool_gives_its_message() {
    let (Some(_), Some(_)) = (tool("helm"), tool("kustomize")) else {
        return;
    };
    Repo::new(&[
        CHART,
        (
            "templates/a.yaml",
            "\n{{ required \"set a size\" .Values.size }}",
        ),
    ])
    .render()
    .refuses(&["shop/templates/a.yaml:2", "set a size"]);
    Repo::new(&[("kustomization.yaml", "resources: [absent.yaml]")])
        .render()
        .refuses(&["app/kustomization.yaml", "absent.yaml"]);
    Repo::new(&[CHART, ("templates/a.yaml", "kind: A\na: b: c")])
        .render_with(&[("helm", "valueFiles: null")])
        .refuses(&["shop/templates/a.yaml (as rendered):2"]);
    Repo::new(&[CHART])
        .with("PATH", "/nowhere")
        .render()
        .refuses(&["put `helm` on PATH"]);
    Repo::new(&[
        CHART,
        (
            "templates/a.yaml",
            &object("Widget", "a", &["wavegate.io/wait: x"]),
        ),
    ])
    .render()
    .refuses(&["shop/templates/a.yaml"]);
}

#[test]
fn what_a_plugin_cannot_do_names_the_way_round() {
    let way_round = "keep this source native";
    Repo::new(&[CHART])
        .render_with(&[(
            "helm",
            "{valueFiles: [$values/prod.yaml], ignoreMissingValueFiles: true}",
        )])
        .refuses(&["$values/prod.yaml", way_round]);
    Repo::new(&[("kustomization.yaml", "{}")])
        .render_with(&[("kustomize", "version: v4")])
        .refuses(&["kustomize.version", way_round]);
    Repo::new(&[("main.jsonnet", "{}")])
        .render()
        .refuses(&["app/main.jsonnet", way_round]);
}

#[test]
fn no_path_leaves_the_repository() {
    for block in [
        "valueFiles: [../../outside.yaml]",
        "valueFiles: [/../outside.yaml]",
        "valueFiles: ['../../*.yaml']",
        "valueFiles: [../link.yaml]",
        "valueFiles: [../folder/outside.yaml]",
        "fileParameters: [{name: a, path: ../../outside.yaml}]",
    ] {
        let repo = Repo::new(&[CHART, SHOWS_VALUES, OUTSIDE]);
        symlink("../outside.yaml", repo.path("../link.yaml"))
            .and_then(|()| symlink("..", repo.path("../folder")))
            .unwrap();
        repo.render_with(&[("helm", block)])
            .refuses(&["outside the repository"]);
    }
    Repo::new(&[CHART])
        .render_with(&[("helm", "valueFiles: ['file:///outside.yaml']")])
        .refuses(&["`file` is not allowed"]);
    for (marker, link) in [
        (CHART, "values.yaml"),
        (("kustomization.yaml", "resources: [a.yaml]"), "a.yaml"),
        (("b.txt", ""), "a.yaml"),
        (("b.txt", ""), ".wavegate.yaml"),
    ] {
        let repo = Repo::new(&[marker, OUTSIDE]);
        symlink(OUTSIDE.0, repo.path(link)).unwrap();
        repo.render().refuses(&["this link leaves the repository"]);
    }
}

#[test]
fn text_that_looks_like_a_flag_or_shell_stays_text() {
    let (Some(_), Some(_)) = (tool("helm"), tool("kustomize")) else {
        return;
    };
    let repo = Repo::new(&[
        CHART,
        SHOWS_VALUES,
        OUTSIDE,
        ("a.yaml,../../outside.yaml", "c: inside"),
    ])
    .with("PRIVATE", "value");
    let block = "{parameters: [{name: a, value: '`touch ran`; $(touch ran) $PRIVATE'}, {name: b, value: '--post-renderer=touch,c=d'}], valueFiles: ['a.yaml,../../outside.yaml']}";
    let data = repo
        .render_with(&[("helm", block)])
        .objects()
        .one("ConfigMap")["data"]
        .clone();
    assert_eq!(
        data,
        json!({"a": "`touch ran`; $(touch ran) ", "b": "--post-renderer=touch,c=d", "c": "inside"})
    );
    repo.render_with(&[("helm", "releaseName: --output-dir=ran")])
        .refuses(&["invalid release name"]);
    assert!(!repo.path("ran").exists());

    let kustomization = "resources: [a.yaml]\n";
    let repo = Repo::new(&[("kustomization.yaml", kustomization), ("a.yaml", OUTSIDE.1)]);
    assert_eq!(
        repo.render_with(&[("kustomize", "nameSuffix: --help")])
            .objects()
            .one("ConfigMap")["metadata"]["name"],
        "private--help"
    );
    assert_eq!(
        std::fs::read_to_string(repo.path("kustomization.yaml")).unwrap(),
        kustomization
    );
}

#[test]
fn only_argocd_cm_can_loosen_kustomize() {
    let Some(_) = tool("kustomize") else { return };
    let repo = Repo::new(&[
        ("kustomization.yaml", "resources: [../a.yaml]"),
        ("../a.yaml", OUTSIDE.1),
    ]);
    repo.render().refuses(&["security"]);
    let mounted = repo.path("../../cm");
    write_files(
        &mounted,
        &[(
            "kustomize.buildOptions",
            "--load-restrictor LoadRestrictionsNone",
        )],
    );
    assert_eq!(
        repo.with("WAVEGATE_ARGOCD_CM", mounted)
            .render()
            .objects()
            .0
            .len(),
        1
    );
}
