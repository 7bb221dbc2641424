//! Text from a manifest or a status cannot move the cursor or start a line.

use crate::support::apps::{Apps, app};
use crate::support::fake::Fake;
use crate::support::process::Process;
use crate::support::{assert_has, run, wavegate};

/// In YAML's escapes, and in ours.
const WRITTEN: &str = r#""a\e[2J\nforged\u202e""#;
const SHOWN: &str = r"a\u{1b}[2J\nforged\u{202e}";

#[track_caller]
fn assert_escaped(text: &str) {
    assert_has(text, &[SHOWN]);
    assert!(
        !text.contains(['\u{1b}', '\u{202e}']) && !text.contains("\nforged"),
        "{text:?}"
    );
}

#[test]
fn in_plans_and_errors() {
    let manifest = format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {WRITTEN}, annotations: {{a: 1}}}}\n---\n"
    );
    let child = app("a", 0, "", "").replace("name: a,", &format!("name: {WRITTEN},"));
    let apps = Apps::new(&[
        ("all.yaml", &(manifest + &child)),
        ("bad/.wavegate.yaml", &format!("{WRITTEN}: 1")),
    ]);
    for flag in ["", "--recursive"] {
        assert_escaped(&apps.plan(flag).text());
        let picture = apps.plan(&format!("{flag} -o mermaid"));
        assert_escaped(&picture.err);
        assert_escaped(&picture.text());
    }
    assert_escaped(&apps.plan("bad").refuses(&[]));
}

#[test]
fn in_health() {
    let pod = format!(
        "apiVersion: v1\nkind: Pod\nmetadata: {{name: {WRITTEN}}}\nstatus: {{phase: Failed, message: {WRITTEN}}}"
    );
    assert_escaped(&run(wavegate().arg("health"), pod).text());
}

#[test]
fn in_the_log_of_a_wait() {
    let fake = Fake::start();
    fake.state().store("a\u{1b}[2J\nforged\u{202e}", "Failed");
    let ended = Process::against(&fake, "wait widget.example.com --grace 0").finish();
    assert_eq!(ended.code, 3, "{}", ended.err);
    assert_escaped(&ended.err);
}
