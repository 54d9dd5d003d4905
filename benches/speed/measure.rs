//! Timing in turn, and memory.

use std::process::Child;
use std::time::Instant;

pub const TAPLINE: &str = env!("CARGO_BIN_EXE_tapline");

pub fn seconds(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64()
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The median of each contender, from rounds in which each runs once, so that noise falls on all alike.
pub fn in_turn<const N: usize>(rounds: usize, mut measure: impl FnMut(usize) -> f64) -> [f64; N] {
    let mut samples = [const { Vec::new() }; N];
    for _ in 0..rounds {
        samples
            .iter_mut()
            .enumerate()
            .for_each(|(contender, samples)| samples.push(measure(contender)));
    }
    samples.map(median)
}

/// A line of a process's status, such as `VmRSS`, in MiB.
pub fn memory(process: &str, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(
        status
            .lines()
            .find(|line| line.starts_with(field))?
            .split_whitespace()
            .nth(1)?
            .parse::<f64>()
            .ok()?
            / 1024.0,
    )
}

/// Waits for a child, and returns the most memory that it was seen to have held.
pub fn peak_memory(mut child: Child) -> f64 {
    let mut peak = 0.0;
    while child.try_wait().unwrap().is_none() {
        peak = memory(&child.id().to_string(), "VmHWM").unwrap_or(peak);
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    peak
}
