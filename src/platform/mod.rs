//! All that differs between operating systems. Both modules offer the same names.

#[cfg(any(windows, test))]
mod program;

#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub use unix::*;

#[cfg(windows)]
mod windows;
#[cfg(windows)]
pub use windows::*;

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
