//! Timing in turn, and memory.

use std::process::Child;
use std::time::{Duration, Instant};

const KIB_PER_MIB: f64 = 1024.0;

/// The binary that is measured.
pub const TAPLINE: &str = env!("CARGO_BIN_EXE_tapline");

/// How long the work takes by the wall clock.
pub fn seconds(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64()
}

/// The middle sample, or the upper of the two in the middle.
pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The median of each contender, from rounds in which each runs once, so that noise falls on all
/// alike. `measure` is given the contender's place in the result.
pub fn in_turn<const N: usize>(rounds: usize, mut measure: impl FnMut(usize) -> f64) -> [f64; N] {
    let mut samples = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (contender, own) in samples.iter_mut().enumerate() {
            own.push(measure(contender));
        }
    }
    samples.map(median)
}

/// A line of a process's status, such as `VmRSS`, in MiB.
pub fn memory(process: &str, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find(|line| line.starts_with(field))?;
    let kibibytes: f64 = line.split_whitespace().nth(1)?.parse().ok()?;
    Some(kibibytes / KIB_PER_MIB)
}

/// Waits for a child, and returns the most memory that it was seen to have held.
pub fn peak_memory(mut child: Child) -> f64 {
    let mut peak = 0.0;
    while child.try_wait().unwrap().is_none() {
        peak = memory(&child.id().to_string(), "VmHWM").unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(1));
    }
    peak
}
