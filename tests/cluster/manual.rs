//! The walkthrough and the runbook, run as they are written.

use std::process::{Command, Output};

use crate::support::{ROOT, api, state_dir, until};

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

/// Returns what it printed.
#[track_caller]
fn succeed(script: &str) -> String {
    let output = run(script);
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{script}\n{said}");
    String::from_utf8(output.stdout).unwrap()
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

/// The page leaves out how the sync gets stuck, so this breaks a commit first, and reverts it afterwards.
fn roll_back_from_a_stuck_sync(session: &str) {
    let pins = "kubectl get applications database web -n argocd -o jsonpath='{.items[*].spec.source.targetRevision}'";
    let good = succeed(pins);
    succeed(
        "perl -pi -e 's/(image: .*)/$1-typo/' database/deployment.yaml
         git commit -qam 'Break the database' && git push -q origin main
         argocd app get shop --refresh
         argocd app set shop --sync-policy automated",
    );
    until("the sync to be stuck", || {
        let status = String::from_utf8(run("wavegate status shop").stdout).unwrap();
        status.contains(" cannot start: ").then_some(())
    });
    assert_ne!(succeed(pins), good);
    for command in session.lines().map(|line| line.strip_prefix("$ ").unwrap()) {
        succeed(command);
        if command.contains("terminate-op") {
            // As the page says, the request can be lost.
            until("the termination to take", || {
                let app = api::get(&api::path("Application", "argocd", "shop"));
                if app["status"]["operationState"]["phase"] == "Running" {
                    run(command);
                }
                app["operation"].is_null().then_some(())
            });
        }
    }
    assert_eq!(succeed(pins), good);
    succeed(
        "git revert --no-edit HEAD && git push -q origin main && argocd app get shop --refresh",
    );
}

#[test]
fn the_walkthrough_and_the_runbook_work_as_written() {
    for folder in ["playground", "git/shop"] {
        let _ = std::fs::remove_dir_all(state_dir().join(folder));
    }
    let blocks = [blocks("walkthrough"), blocks("runbook")].concat();
    let (mut outputs, mut rollbacks) = (0, 0);
    for (index, (language, script)) in blocks.iter().enumerate() {
        if language == "console" && script.contains("argocd app rollback") {
            roll_back_from_a_stuck_sync(script);
            rollbacks += 1;
        }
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
            succeed(script);
        }
    }
    assert!(outputs > 0 && rollbacks > 0);
    let left = run(
        "kubectl get deployments -n shop -o name; kubectl delete namespace shop --wait=false >&2",
    );
    assert!(left.status.success() && left.stdout.is_empty(), "{left:?}");
}
