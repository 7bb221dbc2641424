//! Which apps a render tells its gate to expect of an ApplicationSet.

use serde_json::{Value, json};

use crate::support::{Objects, Repo, write_files, yaml};

const URL: &str = "https://git.example.com/apps.git";
const COMMIT: &str = "0123456789012345678901234567890123456789";
const FOLDERS: &str =
    "{git: {$HERE, directories: [{path: apps/skip, exclude: true}, {path: 'apps/*'}]}}";
const FILES: &str =
    "{git: {$HERE, files: [{path: 'envs/**/*.yaml'}, {path: envs/off, exclude: true}]}}";

fn repo(name: &str, generator: &str, rest: &str) -> Repo {
    let generator = generator
        .replace("$FOLDERS", FOLDERS)
        .replace("$FILES", FILES);
    let generator = generator.replace("$HERE", &format!("repoURL: '{URL}', revision: main"));
    let mut spec = yaml(&format!("{{generators: [{generator}], {rest}}}"));
    spec["goTemplate"] = (name.contains("{{.") || name.contains(" .")).into();
    spec["template"] = json!({"metadata": {"name": name}});
    let set = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "all", "namespace": "argocd"}, "spec": spec});
    Repo::new(&[
        ("all.yaml", serde_yaml::to_string(&set).unwrap().as_str()),
        (".wavegate.yaml", "auto: true"),
        ("../apps/a/deep/x", ""),
        ("../apps/B_2/x", ""),
        ("../apps/skip/x", ""),
        ("../apps/.hidden/x", ""),
        ("../apps/file", ""),
        ("../envs/eu/one.yaml", "env: {id: 1, on_call: 'yes'}"),
        (
            "../envs/us/two.yaml",
            "[{env: {id: 2}}, {env: {id: 3000000}}]",
        ),
        ("../envs/us/empty.yaml", ""),
        ("../envs/us/broken.yaml", "{"),
        ("../envs/off/four.yaml", "env: {id: 4}"),
        ("../envs/only-new-globbing.yaml", "env: {id: 5}"),
    ])
    .with("ARGOCD_APP_SOURCE_REPO_URL", URL)
    .with("ARGOCD_APP_SOURCE_TARGET_REVISION", "main")
    .with("ARGOCD_APP_REVISION", COMMIT)
}

fn expected(objects: &Objects) -> Value {
    objects.spec()["expectations"][0]["generated"]["argocd/all"].clone()
}

/// The globs, after `?` if there may be none at all.
fn names(name: &str, generator: &str, rest: &str) -> String {
    let expected = expected(&repo(name, generator, rest).render().objects());
    let apps = expected["apps"].as_array().into_iter().flatten();
    let or_none = (expected["orNone"] == true).then_some("?");
    let all = or_none
        .into_iter()
        .chain(apps.map(|app| app[0].as_str().unwrap()));
    all.collect::<Vec<_>>().join(" ")
}

#[test]
fn names_are_filled_in_as_far_as_they_are_certain() {
    for (name, generator, globs) in [
        ("x-{{ path.basenameNormalized }}", FOLDERS, "x-b-2 x-a"),
        ("{{path[0]}}-{{other}}", FOLDERS, "apps-* apps-*"),
        (
            r#"{{ index .path.segments 1 | lower | replace "_" "-" }}"#,
            FOLDERS,
            "b-2 a",
        ),
        (
            "x {{- normalize .path.path -}} y",
            FOLDERS,
            "xapps-b-2y xapps-ay",
        ),
        ("{{ .path.path | sha1sum }}-x", FOLDERS, "*-x *-x"),
        (
            "x{{ if .on }}-{{.path.basename}}{{ end }}",
            FOLDERS,
            "x* x*",
        ),
        ("{{path.basename}}-{{env.id}}", FILES, "eu-1 us-2 us-*"),
        (
            "{{.path.filename}}-{{.env.id}}",
            FILES,
            "one.yaml-1 two.yaml-2 two.yaml-*",
        ),
        (
            "{{values.v}}",
            "{git: {$HERE, pathParamPrefix: p, values: {v: 'v{{p.path.basename}}'}, directories: [{path: apps/a}]}}",
            "va",
        ),
        (
            "x",
            "{git: {$HERE, template: {metadata: {name: own}}, directories: [{path: 'apps/**/deep'}]}}",
            "own",
        ),
    ] {
        assert_eq!(names(name, generator, ""), globs, "{name}");
    }
    let patched = |patch: &str| {
        names(
            "{{.path.basenameNormalized}}",
            FOLDERS,
            &format!("templatePatch: \"{patch}\""),
        )
    };
    assert_eq!(patched(r"metadata:\n  name: other"), "* *");
    assert_eq!(patched("{{ toYaml .patch }}"), "* *");
    assert_eq!(
        patched(r"{{- if .x }}\nspec:\n  destination:\n    name: other\n{{- end }}"),
        "b-2 a"
    );
}

#[test]
fn only_apps_that_must_exist_are_expected() {
    let matrix = |factors: &str| format!("{{matrix: {{generators: [{factors}]}}}}");
    let merge = |parts: &str| format!("{{merge: {{mergeKeys: [key], generators: [{parts}]}}}}");
    let git = |rest: &str| format!("{{git: {{repoURL: {rest}, directories: [{{path: apps/a}}]}}}}");
    let selected = |selector: &str| {
        format!("{{git: {{$HERE, directories: [{{path: 'apps/*'}}]}}, selector: {selector}}}")
    };
    let dependent = "{git: {$HERE, directories: [{path: 'envs/{{.name}}'}]}}";
    for (generator, globs) in [
        (git(&format!("'{URL}', revision: other")), ""),
        (git("elsewhere, revision: main"), ""),
        (git(&format!("mirror, revision: '{COMMIT}'")), "a-*"),
        ("{list: {elements: [{name: x}]}}".into(), ""),
        (selected("{matchLabels: {path.basename: a}}"), "a-*"),
        (selected("{matchLabels: {unknown: a}}"), ""),
        (
            selected(
                "{matchExpressions: [{key: path.basename, operator: NotIn, values: [a, skip]}]}",
            ),
            "b-2-*",
        ),
        (
            matrix("$FOLDERS, {list: {elements: [{name: x}, {name: z}]}}"),
            "b-2-x b-2-z a-x a-z",
        ),
        (matrix("$FOLDERS, {list: {elements: []}}"), ""),
        (matrix("{clusters: {}}, $FOLDERS"), "? b-2-* a-*"),
        (matrix("{clusters: {}}, $FOLDERS") + ", {clusters: {}}", ""),
        (
            matrix("$FOLDERS, {clusters: {selector: {matchLabels: {app: '{{.path.basename}}'}}}}"),
            "",
        ),
        (matrix(&format!("{{clusters: {{}}}}, {dependent}")), ""),
        (
            matrix(&format!(
                "{{list: {{elements: [{{name: eu}}, {{name: mars}}]}}}}, {dependent}"
            )),
            "eu-eu",
        ),
        (
            merge("$FOLDERS, {list: {elements: [{name: x}]}}"),
            "b-2-* a-*",
        ),
        (
            matrix(&(matrix("{clusters: {}}, $FOLDERS") + ", {list: {elements: [{name: x}]}}")),
            "? b-2-* a-*",
        ),
        (merge("$FOLDERS, {plugin: {}}"), "*-* *-*"),
        (merge("{clusters: {}}, $FOLDERS"), ""),
    ] {
        assert_eq!(
            names("{{.path.basenameNormalized}}-{{.name}}", &generator, ""),
            globs,
            "{generator}"
        );
    }
}

#[test]
fn a_new_folder_changes_only_what_the_gate_expects() {
    let repo = repo("{{path.basenameNormalized}}", FOLDERS, "");
    let before = repo.render().objects();
    write_files(&repo.path("../apps"), &[("c/x", "")]);
    let after = repo.render().objects();
    let apps = json!([["b-2", "apps/B_2"], ["a", "apps/a"], ["c", "apps/c"]]);
    assert_eq!(expected(&after), json!({"count": 3, "apps": apps}));
    assert_eq!(before.one("ApplicationSet"), after.one("ApplicationSet"));
    assert_eq!(before.one("Job")["metadata"], after.one("Job")["metadata"]);
}

#[test]
fn more_apps_than_a_spec_can_name_are_counted() {
    let repo = repo("{{path.basenameNormalized}}", FOLDERS, "");
    for index in 0..1000 {
        write_files(&repo.path("../apps"), &[(&format!("{index:060}/x"), "")]);
    }
    assert_eq!(expected(&repo.render().objects()), json!({"count": 1002}));
}
