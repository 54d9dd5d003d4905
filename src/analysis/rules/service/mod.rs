//! Rules about a server that speaks the protocol, and cannot do its work.

pub mod broken_call;
pub mod listing_failed;
pub mod never_listed;
pub mod nothing_offered;
pub mod ping_refused;
pub mod queued_call;

mod arguments;
mod failure_group;
mod wrong_tool;
