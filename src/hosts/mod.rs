//! Hosts' config files: where they are, which servers they hold, and how the shim goes in and out.
//! Also what each host accepts from a server.
//!
//! It starts no server and reads no traffic. It never prints or asks: the terminal and the window
//! do that.

mod choice;
mod config;
mod discovery;
mod edit;
mod folders;
mod habits;
mod known;
mod launch;
mod limits;
mod logs;
mod profile;
mod program;
mod recorded;
mod server;
mod shim;
mod target;
mod tree;

pub use choice::{Configs, ServerIndex};
pub use config::Config;
pub use discovery::{Found, find};
pub use edit::Edit;
pub use habits::Passes;
pub use known::{HOSTS, Host};
pub use launch::{
    Given, Imitation, as_host, missing_program, short_environment, target, why_skipped,
};
#[cfg(test)]
pub use limits::LIMITS;
pub use limits::{Effect, Limit, Problem};
pub use logs::{LogFile, find_logs};
pub use profile::{AskedHosts, Profile};
pub use program::Program;
pub use recorded::{RecordedEntry, entry_of};
pub use server::Server;
pub use shim::{Shim, ShimOptions};
pub use target::{HeadersHelper, Target};
