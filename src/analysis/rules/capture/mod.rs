//! Rules on the capture itself: what is missing from it, and what was not checked.
//!
//! They hold nothing against the client or the server.

pub mod analysis_limit;
pub mod damaged_capture;
pub mod unfinished_capture;
