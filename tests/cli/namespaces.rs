//! Where gates run, and the warnings about it.

use crate::support::apps::{Apps, CREATES, GATED, PLUGIN, app, each, map, set};
use crate::support::{Repo, run, write_files, yaml};

/// The name and namespace of the gate of an app whose destination is `prod`.
fn gate(manifests: &[String], settings: &str) -> (String, String) {
    let objects = Repo::of(manifests, settings).render().objects();
    let field = |name| {
        objects.one("Job")["metadata"][name]
            .as_str()
            .unwrap()
            .to_owned()
    };
    (field("name"), field("namespace"))
}

#[test]
fn a_gate_leaves_its_destination_only_if_a_child_creates_that_too_late() {
    let first = app("first", 1, GATED, "");
    let creator = |wave| app("prod", wave, "", "").replace("---", CREATES);
    let (name, usual) = gate(std::slice::from_ref(&first), "");
    assert_eq!(usual, "prod");
    for wave in [1, 2] {
        assert_eq!(
            gate(&[first.clone(), creator(wave), map("later", 3)], ""),
            (name.clone(), "argocd".into())
        );
    }
    let namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: prod}\n".to_owned();
    for (more, settings) in [
        (creator(0), ""),
        (
            creator(2).replace("{namespace: prod}", "{namespace: prod, name: edge}"),
            "",
        ),
        (creator(2) + &map("earlier", 1), ""),
        (creator(2) + &namespace, ""),
        (creator(2), "serviceAccount: reader"),
        (creator(2), "imagePullSecrets: registry"),
        (creator(2), "defaults: {placeholder: true}"),
        (creator(2), "gateNamespace: prod"),
    ] {
        assert_eq!(
            gate(&[first.clone(), more], settings),
            (name.clone(), usual.clone()),
            "{settings}"
        );
    }
}

#[test]
fn without_a_destination_a_gate_runs_where_the_source_deploys() {
    let render = |settings| {
        Repo::of(&[app("first", 1, GATED, "")], settings)
            .with("ARGOCD_APP_NAMESPACE", "")
            .render()
    };
    assert_eq!(
        render("").objects().one("Job")["metadata"]["namespace"],
        "argocd"
    );
    render("requires: deployment/db").refuses(&[]);
    render("serviceAccount: reader").refuses(&["no namespace to run in"]);
}

/// An install whose default is `gateNamespace: gates`.
fn sharing(repo: Repo) -> Repo {
    write_files(
        &repo.path(".."),
        &[("defaults.yaml", "gateNamespace: gates")],
    );
    let defaults = repo.path("../defaults.yaml");
    repo.with("WAVEGATE_DEFAULTS", defaults)
}

#[test]
fn the_installs_namespace_is_no_place_to_find_nothing() {
    let render = |destination, settings: &str| {
        sharing(Repo::of(&[map("a", 0)], settings))
            .with("ARGOCD_APP_NAMESPACE", destination)
            .render()
    };
    for absent in ["name: old, until: deleted", "selector: a=b, minCount: 0"] {
        let settings = format!("requires: [{{kind: Pod, {absent}}}]");
        render("", &settings).refuses(&[".wavegate.yaml:1", "add `namespace`"]);
        for (destination, settings) in [
            ("prod", settings.clone()),
            ("", settings.replace("Pod,", "Pod, namespace: gates,")),
            ("", format!("{settings}\ngateNamespace: gates")),
        ] {
            let objects = render(destination, &settings).objects();
            assert_eq!(objects.one("Job")["metadata"]["namespace"], "gates");
        }
    }
}

#[test]
fn the_installs_namespace_may_be_missing_on_a_remote_cluster() {
    let warns = |destination, settings| {
        let root = app("root", 0, "", PLUGIN).replace("{namespace: root}", destination);
        let repo = sharing(Repo::of(
            &[map("a", 0)],
            &format!("requires: deployment/db\n{settings}"),
        ));
        write_files(&repo.path(".."), &[("root.yaml", &root)]);
        let mut plan = repo.command(&["plan", ".", "--application", "../root.yaml"], &[]);
        run(&mut plan, "").text().contains("missing-gate-namespace")
    };
    let remote = "{namespace: root, name: edge}";
    assert!(warns(remote, ""));
    assert!(!warns(remote, "gateNamespace: gates") && !warns("{namespace: root}", ""));
}

fn warnings(root: &str, manifests: &str, settings: &str) -> Vec<String> {
    let apps = Apps::new(&[
        ("root.yaml", root),
        ("root/all.yaml", manifests),
        ("root/.wavegate.yaml", settings),
    ]);
    let planned = yaml(
        &apps
            .plan("--application root.yaml -o json --allow last-wave")
            .text(),
    );
    each(&planned["warnings"], "code")
        .into_iter()
        .map(Into::into)
        .collect()
}

#[test]
fn it_warns_of_a_namespace_that_nothing_creates() {
    let (root, child) = (app("root", 0, "", PLUGIN), app("a", 0, GATED, ""));
    assert_eq!(warnings(&root, &child, ""), ["missing-gate-namespace"]);
    for (root, more) in [
        (root.replace("---", CREATES), String::new()),
        (
            root.replace("{namespace: root}", "{namespace: argocd}"),
            String::new(),
        ),
        (root.clone(), map("beside", 0)),
        (
            root.clone(),
            "apiVersion: v1\nkind: Namespace\nmetadata: {name: root}".into(),
        ),
    ] {
        assert_eq!(warnings(&root, &(child.clone() + &more), ""), [""; 0]);
    }
}

#[test]
fn a_set_may_create_it_too_late_and_moves_no_gate() {
    let root = app("root", 0, "", PLUGIN).replace("{namespace: root}", "{namespace: shared}");
    let source = |wave| {
        app("a", 1, GATED, "") + &set("{list: {elements: [{n: b}]}}", "b", wave) + &map("later", 3)
    };
    let warns =
        |manifests: &str| warnings(&root, manifests, "").contains(&"missing-gate-namespace".into());
    assert!(warns(&source(2)) && warns(&source(2).replace("shared", "'{{n}}'")));
    assert!(!warns(&source(0)) && !warns(&source(2).replace("shared", "other")));
    assert_eq!(gate(&[source(2).replace("shared", "prod")], "").1, "prod");
}

#[test]
fn in_a_tree_another_app_may_create_it() {
    let codes = |namespace: &str| {
        let root = format!(
            "{}apiVersion: v1\nkind: Namespace\nmetadata: {{name: {namespace}}}",
            app("a", 0, "", PLUGIN)
        );
        let apps = Apps::new(&[
            ("root/all.yaml", &root),
            ("a/all.yaml", &app("b", 0, GATED, "")),
        ]);
        each(&apps.tree("root --allow last-wave")["warnings"], "code").join(" ")
    };
    assert_eq!([codes("a"), codes("other")], ["", "missing-gate-namespace"]);
}

#[test]
fn it_warns_of_an_application_sought_on_a_remote_cluster() {
    let on = |cluster: &str| {
        app("root", 0, "", PLUGIN).replace(
            "{namespace: root}",
            &format!("{{namespace: root, {cluster}}}"),
        )
    };
    let (manifests, requires) = (map("a", 0), "requires: application/db");
    for remote in ["name: edge", "server: 'https://edge.example.com'"] {
        assert_eq!(
            warnings(&on(remote), &manifests, requires),
            ["remote-application"]
        );
    }
    let through_the_api =
        format!("{requires}\nargocd: {{server: 'https://argocd.example.com', tokenSecret: token}}");
    for (cluster, settings) in [
        ("name: in-cluster", requires),
        ("server: 'https://kubernetes.default.svc'", requires),
        ("name: edge", &through_the_api),
        ("name: edge", "requires: deployment/db"),
    ] {
        assert_eq!(warnings(&on(cluster), &manifests, settings), [""; 0]);
    }
}
