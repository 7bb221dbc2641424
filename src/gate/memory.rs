//! Watches the gate's own memory. The kernel kills without a word, so the gate gives up just before, and says why.

use std::fs::read_to_string;
use std::path::Path;
use std::task::Poll;
use std::time::{Duration, Instant};

const LOOK_EVERY: Duration = Duration::from_millis(100);
const BUSY_LOOK_EVERY: Duration = Duration::from_millis(1);

/// Ends, with the reason, when the limit is nearly reached. Without a limit it never ends.
pub async fn until_exhausted() -> String {
    let root = Path::new("/");
    let mut known = limit(root);
    while let Some((most, used)) = known.zip(used(root)) {
        if is_nearly_all(used, most) {
            // A running pod can be given more.
            known = limit(root);
            if known == Some(most) {
                return format!(
                    "the gate is running out of memory: it uses {} MiB of its limit of {} MiB. Raise `limits.memory` in the setting `resources`, or wait for fewer objects in this wave",
                    used >> 20,
                    most >> 20
                );
            }
        }
        next_look().await;
    }
    std::future::pending().await
}

/// Memory grows as objects arrive. Each wakes the task that this shares with the gate, so a busy gate looks far more often.
async fn next_look() {
    let last = Instant::now();
    let woken = std::future::poll_fn(|_| {
        if last.elapsed() < BUSY_LOOK_EVERY {
            Poll::Pending
        } else {
            Poll::Ready(())
        }
    });
    let _ = tokio::time::timeout(LOOK_EVERY, woken).await;
}

/// The rest is for the program's code, the kernel's buffers, and the last words.
fn is_nearly_all(used: u64, limit: u64) -> bool {
    used > limit - limit / 8
}

/// In bytes, without mapped files, which the kernel can drop.
fn used(root: &Path) -> Option<u64> {
    let status = read_to_string(root.join("proc/self/status")).ok()?;
    let field = status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:"))?;
    let kibibytes: u64 = field.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes << 10)
}

/// The lowest from this process's cgroup upwards. In a container, its own is often mounted as the root.
fn limit(root: &Path) -> Option<u64> {
    /// Version 1 writes "no limit" as a number near 2^63.
    const UNLIMITED: u64 = 1 << 60;
    let mut limits = Vec::<u64>::new();
    for line in read_to_string(root.join("proc/self/cgroup")).ok()?.lines() {
        let (mount, file, path) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", path] => ("sys/fs/cgroup", "memory.max", path),
            [_, controllers, path] if controllers.split(',').any(|name| name == "memory") => {
                ("sys/fs/cgroup/memory", "memory.limit_in_bytes", path)
            }
            _ => continue,
        };
        for group in Path::new(path.trim_start_matches('/')).ancestors() {
            let text = read_to_string(root.join(mount).join(group).join(file)).unwrap_or_default();
            limits.extend(text.trim().parse::<u64>());
        }
    }
    limits.into_iter().filter(|limit| *limit < UNLIMITED).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit_of(cgroup: &str, files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        let files = files
            .iter()
            .map(|(name, text)| (format!("sys/fs/cgroup/{name}"), *text));
        for (name, text) in files.chain([("proc/self/cgroup".into(), cgroup)]) {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        limit(root.path())
    }

    #[test]
    fn the_limit_is_found_under_both_versions_of_cgroups() {
        assert_eq!(limit_of("0::/\n", &[("memory.max", "128\n")]), Some(128));
        assert_eq!(limit_of("0::/\n", &[("memory.max", "max\n")]), None);
        let nested = [("pod/gate/memory.max", "max"), ("pod/memory.max", "64")];
        assert_eq!(limit_of("0::/pod/gate\n", &nested), Some(64));
        let (v1, file) = (
            "5:cpu:/a\n4:memory:/pod/gate\n0::/\n",
            "memory/memory.limit_in_bytes",
        );
        assert_eq!(limit_of(v1, &[(file, "128\n")]), Some(128));
        assert_eq!(limit_of(v1, &[(file, "9223372036854771712\n")]), None);
    }

    #[test]
    fn it_gives_up_only_near_the_limit() {
        assert!(is_nearly_all(113 << 20, 128 << 20));
        assert!(!is_nearly_all(111 << 20, 128 << 20));
    }
}
