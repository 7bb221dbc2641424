//! Files and manifests, as tests write them.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

pub fn documents(yaml: &str) -> Vec<Value> {
    let parsed = serde_yaml::Deserializer::from_str(yaml).map(|document| {
        Value::deserialize(document).unwrap_or_else(|error| panic!("{error} in:\n{yaml}"))
    });
    parsed.filter(|value| !value.is_null()).collect()
}

pub fn yaml(text: &str) -> Value {
    documents(text).pop().unwrap_or_default()
}

pub fn write_files(root: &Path, files: &[(&str, impl AsRef<[u8]>)]) {
    for (name, content) in files {
        let path = root.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

/// Polls until `probe` gives something.
#[track_caller]
pub fn until<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let (started, mut pause) = (std::time::Instant::now(), 10);
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(
            started.elapsed().as_secs() < 180,
            "gave up waiting for {what}"
        );
        std::thread::sleep(std::time::Duration::from_millis(pause));
        pause = (pause * 2).min(250);
    }
}

/// Data that is not ours to keep, in a folder beside the checkout. `None`, and a line that says
/// so, where it is absent. In CI that is a failure.
pub fn shared(path: &str) -> Option<std::path::PathBuf> {
    let found = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../shared")
        .join(path);
    if !found.exists() {
        assert!(
            std::env::var_os("CI").is_none(),
            "the test data {} is missing",
            found.display()
        );
        announce(&format!("SKIPPED what needs the test data {path}"));
    }
    found.exists().then_some(found)
}

/// Past the test runner's capture, so that a skipped test is seen.
pub fn announce(line: &str) {
    std::io::Write::write_all(&mut std::io::stderr(), format!("{line}\n").as_bytes()).unwrap();
}
