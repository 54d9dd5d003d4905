//! The tabs of the open captures, one to a file. A tab may not know of the others.

pub mod calls;
pub mod compare;
pub mod event_table;
pub mod findings;
mod host_matrix;
pub mod replay;
mod replay_call;
mod replay_places;
mod replay_results;
pub mod server;
pub mod stats;
pub mod timeline;
