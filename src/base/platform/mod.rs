//! All that differs between operating systems. `unix` and `windows` offer the same names, and
//! neither knows anything of MCP or of captures.

#[cfg(any(windows, test))]
mod program;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::ErrorKind;

use serde::{Deserialize, Serialize};
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// A shell reports a process that a signal ended with this status plus the signal's number.
const SIGNALLED_STATUS: i32 = 128;

/// The variables of a process.
pub type Environment = BTreeMap<OsString, OsString>;

/// The process that started this one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Parent {
    /// Its process id.
    pub pid: u32,
    /// The name of its program, if the system tells.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// How a process ended. With neither field, that is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exit {
    /// The status that it exited with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<i64>,
    /// The signal that ended it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<i32>,
}

impl Exit {
    /// What a shell reports for a command that it cannot start.
    pub fn not_started(why: ErrorKind) -> Self {
        let code = if why == ErrorKind::NotFound { 127 } else { 126 };
        Self {
            code: Some(code),
            signal: None,
        }
    }

    /// The one number that a shell would report for it.
    fn shell_status(self) -> i32 {
        match self.code {
            Some(code) => code as i32,
            None => SIGNALLED_STATUS + self.signal.unwrap_or(0),
        }
    }
}

/// Which process group a child is put in.
#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    /// Ours, so that a host's signal to the group reaches it.
    Shared,
    /// Its own, so that it can be ended together with its children.
    Own,
}

/// A signal that has come to this process.
pub struct Received {
    /// Its number.
    pub signal: i32,
    /// Known to come from a key such as Ctrl+C, which the terminal gives to our children as well.
    pub is_typed: bool,
}
