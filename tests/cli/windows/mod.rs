//! What is particular to Windows. `tests/windows/run` runs these under Wine.

mod files;
mod launching;
mod lifetime;
mod system;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Home, TAPLINE};

/// The program of `tests/windows/peer.rs`, which `cargo test` builds.
fn peer() -> PathBuf {
    Path::new(TAPLINE).with_file_name(r"examples\peer.exe")
}

/// The shim in front of these words, recording to `c.jsonl`.
fn shim(home: &Home, server: &[&str]) -> Command {
    home.command(&[&["wrap", "-o", "c.jsonl", "--"], server].concat())
}

/// The same in front of the peer.
fn shim_of_peer(home: &Home, arguments: &[&str]) -> Command {
    shim(home, &[&[peer().to_str().unwrap()], arguments].concat())
}
