//! The folders of `src` are the architecture.

use std::path::{Path, PathBuf};

use crate::support::ROOT;

/// The module's own file, and every file under its folder.
fn files(module: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(module)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    let nested = entries.flat_map(|path| {
        if path.is_dir() {
            files(&path)
        } else {
            vec![path]
        }
    });
    nested
        .chain([module.with_extension("rs")])
        .filter(|path| path.is_file())
        .collect()
}

/// The first word of every path that starts at the crate's root, or could climb out to it.
fn imported(source: &str, depth: usize) -> Vec<&str> {
    assert!(!source.contains("crate::{"), "import one module at a time");
    let climb = "super::".repeat(depth);
    let paths = source
        .split("crate::")
        .skip(1)
        .chain(source.split(climb.as_str()).skip(1));
    paths
        .filter_map(|path| {
            path.split(|c: char| !c.is_alphanumeric() && c != '_')
                .next()
        })
        .collect()
}

#[test]
fn neither_side_imports_the_other_and_what_they_share_imports_neither() {
    let src = Path::new(ROOT).join("src");
    let both = &["gate", "render", "cli", "install"][..];
    for (module, forbidden) in [
        ("render", &["gate", "cli"][..]),
        ("gate", &["render", "cli"]),
        ("rules", both),
        ("spec", both),
        ("yaml", both),
        ("util", both),
    ] {
        let files = files(&src.join(module));
        assert!(files.len() > 1, "{module} has no files");
        for file in files {
            let source = std::fs::read_to_string(&file).unwrap();
            let depth = file.strip_prefix(&src).unwrap().components().count();
            for other in imported(&source, depth) {
                assert!(
                    !forbidden.contains(&other),
                    "{} imports {other}",
                    file.display()
                );
            }
        }
    }
}

#[test]
fn there_are_at_most_ten_top_level_modules() {
    let lib = std::fs::read_to_string(format!("{ROOT}/src/lib.rs")).unwrap();
    let modules = lib
        .lines()
        .filter(|line| line.trim_start_matches("pub ").starts_with("mod "));
    assert!((1..=10).contains(&modules.count()));
}
