//! All that talks to a peer.

pub mod client;
pub mod demo;
pub mod doctor;
pub mod http;
pub mod mock;
pub mod replay;
pub mod shim;
