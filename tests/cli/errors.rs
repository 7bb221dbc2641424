//! Bad input: file, line and remedy, and no manifest.

use crate::support::{CHILDREN, Repo, filter, object, run, wavegate};

const BAD_ANNOTATIONS: &[(&str, &str)] = &[
    (
        "wavegate.io/wait-fro: children",
        "did you mean `wavegate.io/wait-for`?",
    ),
    (
        "wavegte.io/wait-for: children",
        "did you mean `wavegate.io/wait-for`?",
    ),
    (
        "argocd.argoproj.io/sync-wave-add-childern: 'true'",
        "sync-wave-add-children",
    ),
    ("wavegate.io/wait-for: childrn", "did you mean `children`?"),
    ("wavegate.io/wait-for: ''", "is empty"),
    ("wavegate.io/wait-for: 'null'", "is empty"),
    ("wavegate.io/wait-for: '# children'", "is empty"),
    (
        "wavegate.io/wait-for: '{kind: sub, name: a, children: {minCount: 2}}'",
        "has no effect",
    ),
    (
        "wavegate.io/wait-for: '{kind: app, name: a, until: [healthy, degraded]}'",
        "one health at a time",
    ),
    ("wavegate.io/wait-for: kafka/main", "kafka.kafka.strimzi.io"),
    (
        "wavegate.io/wait-for: '{kind: Pod, selectr: a=b}'",
        "did you mean `selector`?",
    ),
    (
        "wavegate.io/wait-for: '{kind: Pod, until: helthy}'",
        "did you mean `healthy`?",
    ),
    (
        "wavegate.io/wait-for: '{kind: Pod, ready: self.status.phase = 1}'",
        "not valid CEL",
    ),
    (
        "wavegate.io/wait-for: '{kind: Pod, ready: slef.status.ready}'",
        "not valid CEL",
    ),
    ("wavegate.io/wait-for: '{kind: Secret}'", "only by name"),
    (
        "wavegate.io/wait-for: '{children: {}, placeholder: true, onTimeout: continue}'",
        "remove one",
    ),
    ("wavegate.io/wait-for: application/shop", "its own sync"),
    ("wavegate.io/requires: children", "use `wait-for`"),
    ("wavegate.io/timeout: 5 minutes", "not a duration"),
    (
        "wavegate.io/on-timeout: contine",
        "did you mean `continue`?",
    ),
    ("wavegate.io/open: now", "does not belong in Git"),
    ("wavegate.io/wait-for: '[]'", "`none`"),
    ("wavegate.io/wait-for: []", "`none`"),
    ("wavegate.io/requires: '[]'", "`none`"),
    (
        "wavegate.io/wait-for: '{kind: Pod, selector: {a: null}}'",
        "has no value",
    ),
    (
        "wavegate.io/wait-for: '{kind: Pod, selector: A_B/c=d}'",
        "label selector",
    ),
    (
        "wavegate.io/wait-for: '{kind: Pod, selector: {matchExpressions: [{key: a, operator: Exists, values: [b]}]}}'",
        "takes no values",
    ),
    (
        "wavegate.io/wait-for: '{kind: Secrt, plural: secrets}'",
        "the plural of Secret",
    ),
    (
        "wavegate.io/wait-for: '{kind: Secrt, group: core, plural: secrets}'",
        "the plural of Secret",
    ),
    (
        "wavegate.io/wait-for: '{kind: Pod, plural: secrets}'",
        "the plural of Secret",
    ),
    (
        "wavegate.io/wait-for: '{children: {kinds: [{kind: X, group: core, plural: secrets}]}}'",
        "the plural of Secret",
    ),
    (
        r#"wavegate.io/wait-for: '{kind: Pod, selector: {app: "a,b"}}'"#,
        "not a label value",
    ),
    (
        r#"wavegate.io/wait-for: '{kind: Pod, selector: {"a,b": c}}'"#,
        "not a label key",
    ),
    (
        r#"wavegate.io/wait-for: '{kind: Pod, selector: {matchExpressions: [{key: a, operator: In, values: ["b,c"]}]}}'"#,
        "not a label value",
    ),
    (
        "wavegate.io/colour: red",
        "use one of `wavegate.io/wait-for`",
    ),
];

#[test]
fn bad_annotations() {
    for (line, expected) in BAD_ANNOTATIONS {
        Repo::of(
            &[
                object("ConfigMap", "fine", &[]),
                object("Widget", "main", &[line]),
            ],
            "",
        )
        .render()
        .refuses(&["app/all.yaml:12", expected]);
    }
}

#[test]
fn annotations_that_nothing_would_read() {
    for (lines, place) in [
        ("annotations:\n  wavegate.io/wait-for: children", "stdin:5"),
        (
            "  annotations:\n  wavegate.io/wait-for: children",
            "stdin:5",
        ),
        ("  labels:\n    wavegate.io/wait-for: children", "stdin:5"),
        (
            "  annotations:\n  - wavegate.io/wait-for: children",
            "stdin:4",
        ),
        (
            "  annotations:\n    wavegate.io/wait-for:children",
            "stdin:4",
        ),
        (
            "  annotations:\n    wavegate.io/wait-for: pod/a\n    wavegate.io/wait-for: pod/b",
            "stdin:6",
        ),
        (
            "  annotations:\n    wavegate.io/wait-for: pod/a\n  annotations: {a: b}",
            "stdin:6",
        ),
    ] {
        filter(format!("kind: ConfigMap\nmetadata:\n  name: a\n{lines}\n")).refuses(&[place]);
    }
    assert_eq!(
        filter(object("Widget", "main", &[CHILDREN, CHILDREN]))
            .objects()
            .gates()
            .len(),
        1
    );
    let mention = "kind: ConfigMap\ndata:\n  wavegate.io/wait-for: children\n";
    assert!(filter(mention).text().ends_with(mention));
}

#[test]
fn bad_settings() {
    for (line, expected) in [
        ("require: [application/a]", "did you mean `requires`?"),
        ("defaults: {timout: 5m}", "did you mean `timeout`?"),
        ("auto: maybe", "not true or false"),
        ("waveOffset: 1.5", "not a whole number"),
        (
            "rules: [{match: {kind: Wigdet}, waitFor: children}]",
            "the nearest is Widget/main",
        ),
        (
            "rules: [{match: {kind: Widget}, waitFor: null}]",
            "`waitFor` is empty",
        ),
        ("pod: {spec: {containers: [{name: gaet}]}}", "`name: gate`"),
        ("gates: [{wave: 1}]", "waits for nothing"),
        ("rules: [{match: {kind: Widget}, requires: []}]", "`none`"),
        ("rules: [{match: {kind: Widget}, waitFor: []}]", "`none`"),
        (
            "rules: [{match: {selector: {app: 'a,b'}}, wave: 1}]",
            "not a label value",
        ),
        (
            "gates: [{phase: Presync, waitFor: pod/a}]",
            "did you mean `PreSync`?",
        ),
        (
            "gates: [{phase: PreSync, waitFor: pod/a, placeholder: true}]",
            "cannot stand in the PreSync phase",
        ),
        ("gates: [{waitFor: children}]", "stands on none"),
        ("gateNamespace: My Team", "not a Kubernetes name"),
        ("pod: {tolerations: []}", "unknown field `tolerations`"),
        (
            "helm: {valuesFiles: [a.yaml]}",
            "did you mean `valueFiles`?",
        ),
    ] {
        Repo::of(
            &[object("Widget", "main", &[])],
            &format!("name: a\n{line}\n"),
        )
        .render()
        .refuses(&["app/.wavegate.yaml:2", line, expected]);
    }
    Repo::of(&[], "")
        .render_with(&[("timeOut", "5m")])
        .refuses(&["plugin parameter `timeOut`", "did you mean `timeout`?"]);
    Repo::new(&[(".wavegate.yml", "auto: true")])
        .render()
        .refuses(&["rename the file to .wavegate.yaml"]);
}

#[test]
fn certain_deadlocks() {
    let later = |kind, name| {
        [
            object("Widget", "main", &[CHILDREN]),
            object(kind, name, &["wave: '1'"]),
        ]
    };
    for (kind, settings) in [
        ("Deployment", "gates: [{waitFor: deployment/late}]"),
        ("ServiceAccount", "serviceAccount: late"),
        ("Secret", "imagePullSecrets: [late]"),
    ] {
        Repo::of(&later(kind, "late"), settings).render().refuses(&[
            "deadlock",
            &format!("{kind}/late"),
            "Sync wave 1",
        ]);
        assert_eq!(Repo::of(&later(kind, "other"), settings).render().code, 0);
    }
}

#[test]
fn only_argo_cds_own_kinds_count_as_applications_in_the_deadlock_check() {
    let token = [object("Secret", "token", &["wave: '1'"])];
    let waiting_for = |target: &str| {
        let argocd = "argocd: {server: 'https://argocd.example.com', tokenSecret: token}";
        Repo::of(&token, &format!("{argocd}\ngates: [{{waitFor: {target}}}]")).render()
    };
    waiting_for("application/other").refuses(&["deadlock", "Secret/token"]);
    for foreign in [
        "Application.app.k8s.io/argocd/shop",
        "ApplicationGateway.example.com/shop",
    ] {
        assert_eq!(waiting_for(foreign).objects().gates().len(), 1);
    }
}

#[test]
fn no_part_of_a_credential_reaches_any_output() {
    for url in [
        "https://bob:hun@ter2@git.example.com/a.git",
        "https://bob:h/un@ter2@git.example.com/a.git",
        "https://git.example.com/a.git?token=hunter2",
    ] {
        let repo = Repo::of(&[object("Application", "child", &[CHILDREN])], "")
            .with("ARGOCD_APP_SOURCE_REPO_URL", url)
            .with("ARGOCD_APP_REVISION", "0123456789");
        let rendered = repo.render().text();
        let planned = run(&mut repo.command(&["plan", "-o=json"], &[]), "").text();
        let settings = format!("argocd: {{server: '{url}', tokenSecret: a}}");
        let refused = Repo::of(&[], &settings)
            .render()
            .refuses(&["without credentials"]);
        assert!(rendered.contains("https://git.example.com/a.git"));
        for output in [rendered, planned, refused] {
            assert!(
                !output.contains("ter2") && !output.contains("bob"),
                "{output}"
            );
        }
    }
}

#[test]
fn a_refused_argument_is_quoted_without_its_credential() {
    for line in [
        "URL",
        "schema URL",
        "plan --recursive --repo URL",
        "plan -o URL",
        "wait --timeout=URL deployment/a",
        "wait --revision URL application/a",
    ] {
        let line = line.replace("URL", "https://bob:hun@ter2@git.example.com/a.git");
        let ended = run(wavegate().args(line.split(' ')), "");
        let said = ended.err;
        assert_eq!((ended.code, ended.out.as_str()), (2, ""), "{line}: {said}");
        assert!(said.contains("https://***@git.example.com/a.git"), "{said}");
        assert!(!said.contains("ter2") && !said.contains("bob"), "{said}");
    }
}

#[test]
fn the_plural_of_a_kind_that_the_source_defines_cannot_be_borrowed() {
    let crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec: {group: x.io, names: {kind: Widget, plural: widgets}}";
    let waiting_for = |kind| {
        Repo::of(
            &[crd.into()],
            &format!("gates: [{{waitFor: {{kind: {kind}.x.io, plural: widgets}}}}]"),
        )
        .render()
    };
    waiting_for("Gadgt").refuses(&["the plural of Widget"]);
    assert_eq!(waiting_for("Widget").code, 0);
}

#[test]
fn a_gate_needs_a_namespace() {
    Repo::of(&[object("Widget", "main", &[CHILDREN])], "")
        .with("ARGOCD_APP_NAMESPACE", "")
        .render()
        .refuses(&["all.yaml:6", "gateNamespace"]);
}

#[test]
fn a_foreign_unquoted_annotation_would_drop_the_wave() {
    filter(object(
        "Widget",
        "main",
        &[CHILDREN, "example.com/scrape: true"],
    ))
    .refuses(&["stdin:7", "put its value in quotes"]);
}

#[test]
fn broken_or_empty_input_is_refused() {
    filter(object("ConfigMap", "fine", &[]) + "kind: ConfigMap\ndata: [a\nb: c\n")
        .refuses(&["stdin:9"]);
    for empty in ["", "\n", "# nothing\n---\n"] {
        filter(empty).refuses(&["holds no manifest"]);
    }
    run(
        &mut Repo::of(&[], "").command(&["render", "absent"], &[]),
        "",
    )
    .refuses(&["cannot read absent"]);
}

#[test]
fn a_secrets_data_is_never_shown() {
    for text in [
        "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  password: \"hunter2\n",
        "stringData:\n  password: hunter2: x\napiVersion: v1\nkind: Secret\nmetadata: {name: a}\n",
        "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  password: *hunter2\n",
        "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  password: !!int hunter2\n",
        r#"{"apiVersion": "v1", "kind": "Secret", "stringData": {"password": "hunter2"}, "metadata": {"name": "a", "annotations": {"wavegate.io/wait": "x"}}}"#,
        "metadata: {name: a}\nstringData: {password: hunter2}\n",
        "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata:\n---\n  password: hunter2\n",
        "kind: secret\ndata:\n  password: hunter2: x\n",
    ] {
        assert!(
            !filter(text).refuses(&["stdin:"]).contains("hunter2"),
            "{text}"
        );
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let manifest =
        |data: String| format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\n{data}\n");
    let level = |level: u32| {
        format!(
            "a{level}: &a{level} [{}]\n",
            format!("*a{},", level - 1).repeat(9)
        )
    };
    let aliases = "a0: &a0 [x]\n".to_owned() + &(1..30).map(level).collect::<String>();
    for (data, expected) in [
        (aliases.clone(), "alias"),
        (format!("a: {}", "[".repeat(100_000)), "deep"),
        (format!("a: {}", "x".repeat(17 << 20)), "too large"),
    ] {
        Repo::of(&[manifest(data)], "")
            .render()
            .refuses(&["all.yaml:", expected]);
    }
    Repo::of(&[], &aliases)
        .render()
        .refuses(&[".wavegate.yaml:", "alias"]);
}
