//! All that differs between operating systems. Both modules offer the same names.

#[cfg(any(windows, test))]
mod program;

#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub use unix::*;

#[cfg(windows)]
mod windows;
use std::collections::BTreeMap;
use std::ffi::OsString;

use serde::{Deserialize, Serialize};
#[cfg(windows)]
pub use windows::*;

/// The variables of a process.
pub type Environment = BTreeMap<OsString, OsString>;

/// The process that started this one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Parent {
    pub pid: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// How a process ended. With neither field, that is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exit {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<i32>,
}

/// Whose fate a child shares.
#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    /// Ours, so that a host's signal to the group reaches it.
    Shared,
    /// Its own, so that it can be ended together with its children.
    Own,
}

pub struct Received {
    pub signal: i32,
    /// Known to come from a key such as Ctrl+C, which the terminal gives to our children as well.
    pub is_typed: bool,
}
