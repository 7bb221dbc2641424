//! Files as people save them.

use crate::support::{CHILDREN, Objects, Repo, filter, object, yaml};

const SETTINGS: &str = "# settings\nwaveOffset: 1\ndefaults:\n  timeout: 90\n";

fn widget() -> String {
    object("Widget", "main", &[CHILDREN]).replace("---\n", "spec:\n  note: |\n    é\n    two\n")
}

fn clean() -> Objects {
    Repo::of(&[widget()], SETTINGS).render().objects()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn encodings_and_line_ends_make_no_difference() {
    let variants: [fn(&str) -> Vec<u8>; 6] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| {
            utf16(
                &format!("\u{feff}{}", text.replace('\n', "\r\n")),
                u16::to_le_bytes,
            )
        },
        |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
        |text| text.trim_end().into(),
        |text| format!("# top\n---\n\n--- # empty\n{text}...\n---\n# end\n").into(),
    ];
    for (index, save) in variants.into_iter().enumerate() {
        assert_eq!(
            Repo::new(&[
                ("all.yaml", save(&widget())),
                (".wavegate.yaml", save(SETTINGS))
            ])
            .render()
            .objects(),
            clean(),
            "variant {index}"
        );
    }
}

#[test]
fn lists_json_and_anchors_make_no_difference() {
    let json = yaml(&widget());
    let anchored = "apiVersion: v1\nkind: List\nshared: &shared {apiVersion: example.com/v1, kind: Widget}\nitems:\n- {<<: *shared, metadata: METADATA, spec: SPEC}";
    for (name, text) in [
        ("all.json", format!("{json:#}").replace("  ", "\t")),
        ("all.yaml", json.to_string()),
        (
            "all.yml",
            format!("apiVersion: v1\nkind: List\nitems: [{json}]"),
        ),
        (
            "all.yaml",
            anchored
                .replace("METADATA", &json["metadata"].to_string())
                .replace("SPEC", &json["spec"].to_string()),
        ),
    ] {
        assert_eq!(
            Repo::new(&[(name, text.as_str()), (".wavegate.yaml", SETTINGS)])
                .render()
                .objects(),
            clean(),
            "{text}"
        );
    }
}

#[test]
fn another_encoding_matters_only_in_a_value() {
    let render = |bytes: &[u8]| {
        Repo::new(&[
            ("all.yaml", [widget().as_bytes(), bytes].concat()),
            (".wavegate.yaml", SETTINGS.into()),
        ])
        .render()
    };
    assert_eq!(render(b"# caf\xe9\n").objects(), clean());
    render(b"  place: caf\xe9\n").refuses(&["all.yaml:11", "UTF-8"]);
}

#[test]
fn a_version_keeps_its_last_zero() {
    let least = |annotation, settings| {
        let rendered = Repo::of(&[object("Subscription", "op", &[annotation])], settings)
            .render()
            .objects();
        rendered.spec()["expectations"][0]["minVersion"].clone()
    };
    assert_eq!(
        least("wavegate.io/wait-for: {minVersion: 1.10}", ""),
        "1.10"
    );
    assert_eq!(
        least(
            "",
            "rules: [{match: {}, waitFor: {<<: {grace: 5}, minVersion: 1.10}}]"
        ),
        "1.10"
    );
    assert_eq!(
        least(
            "",
            "# <<:\nrules: [{match: {}, waitFor: {minVersion: 1.10}}]"
        ),
        "1.10"
    );
}

#[test]
fn files_that_are_no_manifests_are_passed_over() {
    let widget = widget();
    let files = [
        ("all.yaml", widget.as_str()),
        (".wavegate.yaml", SETTINGS),
        ("values.yaml", "replicas: 3"),
        ("list.yaml", "- a"),
        ("broken.yaml", "{{ x }"),
        ("empty.yaml", ""),
        ("README.md", "kind: A"),
        ("sub/a.yaml", &widget),
    ];
    assert_eq!(Repo::new(&files).render().objects(), clean());
}

#[test]
fn ambiguous_files_get_a_message_that_names_the_cause() {
    filter(utf16(&widget(), u16::to_le_bytes)).refuses(&["UTF-16"]);
    filter(
        widget()
            .chars()
            .map(|c| u8::try_from(c).unwrap())
            .collect::<Vec<_>>(),
    )
    .refuses(&["stdin:9", "UTF-8"]);
    filter(widget().replace("  name", "\tname")).refuses(&["stdin:4", "tab"]);
    filter(widget().replace("kind: ", "kind:\u{a0}")).refuses(&["stdin:2", "non-breaking space"]);
    filter(format!("```yaml\n{}```", widget())).refuses(&["stdin:1", "Markdown fence"]);
    filter(widget() + "---\nreplicas: 3\n").refuses(&["stdin:12", "no `kind`"]);
    Repo::of(&[], "auto: true\n---\nauto: false")
        .render()
        .refuses(&["more than one document"]);
    Repo::of(&[], "auto: true\nauto: false")
        .render()
        .refuses(&["duplicate"]);
    Repo::of(&[], "<<: {name: a}\nauto: true\nauto: false")
        .render()
        .refuses(&["duplicate"]);
    Repo::of(&[], "<<: {name: a}\n---\nauto: false")
        .render()
        .refuses(&["more than one document"]);
}
