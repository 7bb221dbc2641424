//! A cluster with so many APIs that Linux refuses `KUBE_API_VERSIONS`, and Argo CD can start no plugin for it.

use serde_json::{Value, json};

use crate::support::manifests::{CHILDREN, after, crd, widget};
use crate::support::{Test, api, assert_has, name, output, until, wavegate, write_files, yaml};

/// One CRD whose long names and many versions stand for some thousands of kinds. It goes when this is dropped.
struct WideApi(String);

impl WideApi {
    fn new() -> Self {
        let group = format!("{0}.{0}.{0}.example.com", "g".repeat(58));
        let mut crd = yaml(&crd(&group, &format!("K{}", "k".repeat(55)), "v1"));
        let version = |number| {
            let mut version = crd["spec"]["versions"][0].clone();
            version["name"] = format!("v{number:062}").into();
            version["storage"] = (number == 0).into();
            version["subresources"] = json!({});
            version
        };
        crd["spec"]["versions"] = (0..240).map(version).collect();
        api::apply("", &crd);
        Self(api::path("CustomResourceDefinition", "", name(&crd)))
    }
}

impl Drop for WideApi {
    fn drop(&mut self) {
        api::call("DELETE", &self.0, "", &Value::Null);
        until("the CRD to go", || {
            api::get(&self.0).is_null().then_some(())
        });
    }
}

#[test]
fn where_no_plugin_can_start_gates_that_were_rendered_beforehand_still_hold() {
    let (t, dir) = (Test::new("wide"), tempfile::tempdir().unwrap());
    let source = [widget(1, 0, CHILDREN), after()].join("---\n");
    write_files(dir.path(), &[("app.yaml", &source)]);
    let rendered = output(wavegate().arg("render").arg(dir.path()).args([
        "--app",
        &t.ns,
        "--namespace",
        &t.ns,
    ]));
    t.push(&[("app.yaml", &source), ("rendered/all.yaml", &rendered)]);
    let _wide = WideApi::new();

    let plugged = t.app("plugin", "{}");
    let said = until("the render to fail", || {
        plugged
            .patch(&json!({"metadata": {"annotations": {"argocd.argoproj.io/refresh": "hard"}}}));
        plugged.refresh();
        plugged.get()["status"]["conditions"][0]["message"]
            .as_str()
            .map(str::to_owned)
    });
    assert_has(&said, &["argument list too long"]);

    let app = t.app("", "source: {path: rendered, plugin: null}");
    app.sync();
    t.status("Widget", "main", "{observedGeneration: 1}");
    t.assert_held("has no children yet");
}
