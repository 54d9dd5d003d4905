//! What the window shows in place of a capture. These pages may not know which captures are open.

pub mod call;
pub mod doctor;
mod host_options;
pub mod hosts;
pub mod welcome;
