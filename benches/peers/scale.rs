//! Many children, and many events.

use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::fake::Fake;
use crate::measure::{mebibytes, row};
use crate::support::{Test, api, until, wavegate, write_files};
use crate::wait::{add_widgets, in_parallel, set_ready};

const SCRIPT: &str = "for _, c in ipairs(obj.status.conditions) do if c.status == 'True' then return {status = 'Healthy'} end end return {status = 'Progressing'}";

struct Placeholder(Child);

impl Placeholder {
    fn start(arguments: &str, argocd_cm: &std::path::Path) -> Self {
        let mut serve = wavegate();
        serve
            .args(["serve", "--listen=127.0.0.1:8099"])
            .args(arguments.split(' '))
            .env("WAVEGATE_ARGOCD_CM", argocd_cm);
        Self(serve.stderr(Stdio::null()).spawn().unwrap())
    }

    fn await_text(route: &str, text: &str) {
        until(text, || {
            api::request(
                "GET",
                &format!("http://127.0.0.1:8099{route}"),
                &[],
                &Value::Null,
            )
            .1
            .contains(text)
            .then_some(())
        });
    }

    fn cpu_microseconds(&self) -> f64 {
        std::fs::read_to_string(format!("/proc/{}/schedstat", self.0.id()))
            .unwrap()
            .split(' ')
            .next()
            .unwrap()
            .parse::<f64>()
            .unwrap()
            / 1e3
    }
}

impl Drop for Placeholder {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// Processor time for each change, peak memory, and seconds from the last change to the opening.
fn one_change_among(count: usize, argocd_cm: &std::path::Path) -> (f64, f64, f64) {
    let t = Test::new(&format!("bench-{count}"));
    t.apply("{apiVersion: example.com/v1, kind: Widget, metadata: {name: main}}");
    set_ready(&t, "main", "True");
    let uid = &t.get("Widget", "main")["metadata"]["uid"];
    add_widgets(
        &t,
        count,
        &json!([{"apiVersion": "example.com/v1", "kind": "Widget", "name": "main", "uid": uid}]),
    );
    t.await_object("ServiceAccount", "default");
    in_parallel(count, |index| {
        t.apply(&format!("{{apiVersion: v1, kind: Pod, metadata: {{name: p{index}, labels: {{app: other}}}}, spec: {{schedulerName: none, containers: [{{name: a, image: a}}]}}}}"));
    });
    set_ready(&t, "w0", "False");
    let placeholder = Placeholder::start(
        &format!("widget.example.com/main --children -n {}", t.ns),
        argocd_cm,
    );
    Placeholder::await_text("/readyz", "Widget/w0 is Progressing");
    let before = placeholder.cpu_microseconds();
    (0..500).for_each(|round| set_ready(&t, "w1", ["False", "True"][round % 2]));
    set_ready(&t, "w2", "False");
    Placeholder::await_text("/readyz", "Widget/w2 is Progressing");
    let each = (placeholder.cpu_microseconds() - before) / 501.0;
    for name in ["w0", "w2"] {
        set_ready(&t, name, "True");
    }
    let written = std::time::Instant::now();
    Placeholder::await_text("/readyz", "open");
    (
        each,
        mebibytes(placeholder.0.id(), "VmHWM"),
        written.elapsed().as_secs_f64(),
    )
}

fn many_events() {
    let (fake, empty) = (Fake::start(), tempfile::tempdir().unwrap());
    fake.state().store("w0", "Creating");
    let placeholder = Placeholder::start(
        &format!(
            "widget.example.com --kubeconfig {}",
            fake.kubeconfig.path().display()
        ),
        empty.path(),
    );
    until("a watch", || {
        (!fake.state().watches.is_empty()).then_some(())
    });
    let after = |events: usize| {
        (0..events).for_each(|index| {
            fake.state().set(
                &format!("w{}", index % 100),
                ["Ready", "Creating", "Failed"][index % 3],
            );
        });
        fake.state().set("last", &format!("After{events}"));
        fake.state().set("a", &format!("FailedAfter{events}"));
        Placeholder::await_text("/status", &format!("FailedAfter{events}"));
        mebibytes(placeholder.0.id(), "VmRSS")
    };
    let (early, late) = (after(1000), after(100_000));
    row(
        "A placeholder, before and after 100,000 events (fake server)",
        format!("{early:.1} MiB, then {late:.1} MiB"),
        "",
        "under 20 MiB, not growing",
        late < 20.0 && late < early + 1.0,
    );
}

pub fn all() {
    many_events();
    let argocd_cm = tempfile::tempdir().unwrap();
    write_files(
        argocd_cm.path(),
        &[("resource.customizations.health.example.com_Widget", SCRIPT)],
    );
    let [(few, _, soon), (many, memory, late)] =
        [100, 10_000].map(|count| one_change_among(count, argocd_cm.path()));
    let ours = format!("{many:.0} µs of CPU, {memory:.0} MiB");
    row(
        "One child changes among 10,000, with Lua, beside 10,000 pods",
        ours,
        format!("among 100: {few:.0} µs"),
        "independent of the count; within 128 MiB",
        many < few * 1.5 && memory < 128.0,
    );
    row(
        "The last of those turns healthy, until the gate opens",
        format!("{late:.1} s"),
        format!("among 100: {soon:.1} s"),
        "independent of the count",
        late < soon * 1.5,
    );
}
