//! The walkthrough and the runbook, run as they are written.

use std::process::{Command, Output};

use crate::support::{ROOT, state_dir, until};

/// Each fenced block, with its language.
fn blocks(page: &str) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(format!("{ROOT}/docs/{page}.md")).unwrap();
    let inside = text.split("```").skip(1).step_by(2);
    inside
        .map(|block| block.split_once('\n').unwrap())
        .map(|(language, body)| (language.into(), body.into()))
        .collect()
}

fn run(script: &str) -> Output {
    Command::new(format!("{ROOT}/examples/playground"))
        .args(["timeout", "300", "bash", "-euo", "pipefail", "-c", script])
        .output()
        .unwrap()
}

/// Its words, without the times, hashes and generated names that differ in each run.
fn steady_words(text: &str) -> Vec<&str> {
    let varies = |word: &str| {
        let is_hash = word.len() >= 7 && word.chars().all(|c| c.is_ascii_hexdigit());
        let is_generated =
            word.len() >= 5 && !word.to_lowercase().contains(['a', 'e', 'i', 'o', 'u', 'y']);
        word.contains(|c: char| c.is_ascii_digit()) || is_hash || is_generated
    };
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty() && !varies(word))
        .collect()
}

/// A line that ends in `[...]` was cut short for the page.
fn is_as_shown(printed: &str, shown: &str) -> bool {
    printed.lines().count() == shown.lines().count()
        && printed.lines().zip(shown.lines()).all(|(printed, shown)| {
            let (words, wanted) = (steady_words(printed), steady_words(shown));
            words == wanted || (shown.ends_with("[...]") && words.starts_with(&wanted))
        })
}

#[test]
fn the_walkthrough_and_the_runbook_work_as_written() {
    for folder in ["playground", "git/shop"] {
        let _ = std::fs::remove_dir_all(state_dir().join(folder));
    }
    let blocks = [blocks("walkthrough"), blocks("runbook")].concat();
    let mut outputs = 0;
    for (index, (language, script)) in blocks.iter().enumerate() {
        if language != "sh" {
            continue;
        }
        // A command that is shown with its output only reads, so it can be repeated as a reader would.
        if let Some((_, shown)) = blocks.get(index + 1).filter(|next| next.0 == "text") {
            let mut last = String::new();
            until(&format!("{script} to print:\n{shown}"), || {
                let printed = String::from_utf8(run(script).stdout).unwrap();
                if steady_words(&printed) != steady_words(&last) {
                    eprintln!("$ {script}{printed}");
                    last = printed;
                }
                is_as_shown(&last, shown).then_some(())
            });
            outputs += 1;
        } else {
            let output = run(script);
            let said = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success(), "{script}{said}");
        }
    }
    assert!(outputs > 0);
    let left = run(
        "kubectl get deployments -n shop -o name; kubectl delete namespace shop --wait=false >&2",
    );
    assert!(left.status.success() && left.stdout.is_empty(), "{left:?}");
}
