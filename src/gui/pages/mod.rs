//! What the window shows in place of a capture.

pub mod doctor;
pub mod hosts;
pub mod welcome;
