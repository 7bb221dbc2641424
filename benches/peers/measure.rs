//! Time and memory of a process.

use std::fmt;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// Peak resident memory.
    pub mebibytes: f64,
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0} ms, {:.0} MiB", self.seconds * 1e3, self.mebibytes)
    }
}

pub fn row(
    work: &str,
    ours: impl fmt::Display,
    peer: impl fmt::Display,
    target: &str,
    is_met: bool,
) {
    println!(
        "| {work} | {ours} | {peer} | {target} | {} |",
        if is_met { "yes" } else { "**no**" }
    );
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median, the least and the most, in seconds.
pub fn spread(seconds: impl Iterator<Item = f64> + Clone) -> String {
    let (least, most) = (
        seconds.clone().fold(f64::MAX, f64::min),
        seconds.clone().fold(0.0, f64::max),
    );
    format!("{:.2} s ({least:.2} to {most:.2})", median(seconds))
}

/// Medians. The contestants take turns, so that a busy moment falls on all alike.
pub fn in_turns<const N: usize>(rounds: usize, contestants: [&dyn Fn() -> Cost; N]) -> [Cost; N] {
    let costs: Vec<_> = (0..rounds).map(|_| contestants.map(|run| run())).collect();
    std::array::from_fn(|index| Cost {
        seconds: median(costs.iter().map(|round| round[index].seconds)),
        mebibytes: median(costs.iter().map(|round| round[index].mebibytes)),
    })
}

pub struct Measured(Child);

impl Measured {
    /// `line` is split at spaces. The word `wavegate` is the binary that the cluster runs.
    pub fn start(line: &str) -> Self {
        Self::start_with(line, &[])
    }

    pub fn start_with(line: &str, variables: &[(&str, &str)]) -> Self {
        let ours = crate::support::wavegate();
        let words = line.split(' ').map(|word| {
            if word == "wavegate" {
                ours.get_program()
            } else {
                word.as_ref()
            }
        });
        Self(
            Command::new("/usr/bin/time")
                .args(["-f", "%M"])
                .args(words)
                .envs(variables.iter().copied())
                .stdout(Stdio::null())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap(),
        )
    }

    pub fn finish(self, since: Instant, code: i32) -> Cost {
        let output = self.0.wait_with_output().unwrap();
        let (seconds, said) = (
            since.elapsed().as_secs_f64(),
            String::from_utf8_lossy(&output.stderr),
        );
        assert_eq!(output.status.code(), Some(code), "{said}");
        Cost {
            seconds,
            mebibytes: said.lines().last().unwrap().parse::<f64>().unwrap() / 1024.0,
        }
    }
}

pub fn cost(line: &str) -> Cost {
    let started = Instant::now();
    Measured::start(line).finish(started, 0)
}

/// `VmRSS` or `VmHWM` of a running process.
pub fn mebibytes(pid: impl fmt::Display, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status
        .split_once(field)
        .unwrap()
        .1
        .split_whitespace()
        .nth(1)
        .unwrap()
        .parse::<f64>()
        .unwrap()
        / 1024.0
}
