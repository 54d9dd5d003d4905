//! Sums and lists over a session, worked out once for every front end.
//!
//! A query is a pure function of a session and its report. It reads no file, and knows nothing of
//! the window or the terminal: it returns values, and the front end words them.

pub mod calls;
pub mod catalog;
pub mod during;
pub mod events;
pub mod failures;
#[cfg(test)]
mod fixture;
pub mod stats;
pub mod summary;
pub mod traffic;
