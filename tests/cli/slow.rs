//! A gate whose health script is slow.

use crate::serve::{await_readyz, get};
use crate::support::fake::Fake;
use crate::support::process::Process;
use crate::support::{assert_has, wavegate, write_files};
use crate::wait::await_watch;

/// It takes two seconds to give up on each Widget that is Slow.
const SCRIPT: &str = "while obj.status.phase == 'Slow' do end
return {status = obj.status.phase == 'Ready' and 'Healthy' or 'Progressing', message = obj.status.phase}";
const UNJUDGED: &str = "is still being judged";

/// Far more than any test would wait for.
fn add_slow_widgets(fake: &Fake) {
    for index in 0..500 {
        fake.state().store(&format!("w{index}"), "Slow");
    }
}

fn start(fake: &Fake, arguments: &str) -> (Process, tempfile::TempDir) {
    let argocd_cm = tempfile::tempdir().unwrap();
    let key = "resource.customizations.health.example.com_Widget";
    write_files(argocd_cm.path(), &[(key, SCRIPT)]);
    let process = Process::start(
        wavegate()
            .args(arguments.split(' '))
            .args(["widget.example.com", "--kubeconfig"])
            .arg(fake.kubeconfig.path())
            .env("WAVEGATE_ARGOCD_CM", argocd_cm.path()),
    );
    (process, argocd_cm)
}

#[test]
fn the_timeout_comes_while_objects_are_still_being_judged() {
    let fake = Fake::start();
    add_slow_widgets(&fake);
    for (arguments, code) in [
        ("wait --timeout 2", 4),
        ("wait --timeout 2 --on-timeout continue", 0),
    ] {
        let (gate, _argocd_cm) = start(&fake, arguments);
        let ended = gate.finish();
        assert_eq!(ended.code, code, "{}", ended.err);
        assert_has(ended.err.lines().last().unwrap(), &[UNJUDGED]);
    }
}

#[test]
fn probes_and_signals_are_answered_meanwhile() {
    let fake = Fake::start();
    add_slow_widgets(&fake);
    let (mut placeholder, _argocd_cm) = start(&fake, "serve --listen 127.0.0.1:0");
    let address = placeholder.says("listening on ");
    await_readyz(&address, 503, UNJUDGED);
    assert_eq!(get(&address, "/livez").0, 200);
    placeholder.signal("TERM");
    assert_eq!(placeholder.finish().code, 143);
}

#[test]
fn an_object_that_is_not_judged_yet_does_not_pass_on_its_earlier_state() {
    let fake = Fake::start();
    fake.state().store("a", "Creating");
    fake.state().store("b", "Ready");
    let (mut gate, _argocd_cm) = start(&fake, "wait");
    gate.says("Creating");
    await_watch(&fake);
    // In one write, so that both have arrived before either is judged.
    let mut state = fake.state();
    let events = [("a", "Ready"), ("b", "Slow")].map(
        |(name, phase)| serde_json::json!({"type": "MODIFIED", "object": state.store(name, phase)}),
    );
    state.send_all(&events);
    drop(state);
    gate.says("it ran for more than 1s");
    fake.state().set("b", "Ready");
    assert_eq!(gate.finish().code, 0);
}
