//! With nothing declared, the plugin renders what Argo CD itself does.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::manifests::config_map;
use crate::support::{ROOT, Test, api, harness, output, write_files, yaml};

fn rendered(t: &Test, suffix: &str, source: &Value) -> Vec<Value> {
    let mut app = t.application(suffix, &json!({"source": source}).to_string());
    // A merge patch would drop the nulls in Helm's values.
    app["spec"]["source"]["helm"] = source["helm"].clone();
    app["metadata"]["annotations"] = json!({"argocd.argoproj.io/skip-reconcile": "true"});
    assert_eq!(
        api::call(
            "POST",
            &api::path("Application", "argocd", ""),
            "application/json",
            &app
        )
        .0,
        201,
        "{app}"
    );
    t.existing(suffix).manifests()
}

#[test]
fn every_source_renders_as_it_does_natively() {
    let (t, repo) = (Test::new("parity"), tempfile::tempdir().unwrap());
    output(
        Command::new("cp")
            .args(["-a", &format!("{ROOT}/tests/fixtures/parity/.")])
            .arg(repo.path()),
    );
    let windows = |name| {
        format!(
            "\u{feff}{}data:\n  text: |\n    é\n    two\n",
            config_map(name, 0, "")
        )
        .replace('\n', "\r\n")
    };
    let wide = windows("wide")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    write_files(
        repo.path(),
        &[
            ("saved/bom.yaml", windows("bom").into_bytes()),
            ("saved/wide.yaml", wide),
        ],
    );
    harness(&["push", &t.ns, repo.path().to_str().unwrap()]);

    let sources = yaml(&std::fs::read_to_string(repo.path().join("sources.yaml")).unwrap());
    let mut differences = Vec::new();
    for (index, source) in sources.as_array().unwrap().iter().enumerate() {
        let blocks = source
            .as_object()
            .unwrap()
            .iter()
            .filter(|(field, _)| *field != "path");
        let parameters: Value = blocks
            .map(|(name, block)| json!({"name": name, "string": block.to_string()}))
            .collect();
        let mut native = source.clone();
        native["plugin"] = Value::Null;
        let expected = rendered(&t, &format!("{index}n"), &native);
        assert!(!expected.is_empty(), "{source}");
        let found = rendered(
            &t,
            &format!("{index}p"),
            &json!({"path": source["path"], "plugin": {"parameters": parameters}}),
        );
        if found != expected {
            let only_in = |all: &[Value], other: &[Value]| {
                all.iter()
                    .filter(|one| !other.contains(one))
                    .cloned()
                    .collect::<Value>()
            };
            differences.push(format!(
                "{source}\n  native: {}\n  plugin: {}",
                only_in(&expected, &found),
                only_in(&found, &expected)
            ));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
