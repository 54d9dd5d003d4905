//! The diagnoses: one file a rule, each with its text, its [`role`] and its check.
//!
//! Rules see a session, never a file. No rule knows another: what several need is in `evidence`,
//! and which of them explains which follows from their roles.

mod capture;
mod content;
mod http;
mod jsonrpc;
mod process;
mod service;
mod sign_in;
mod stream;
mod versions;

mod claims;
mod detect;
mod evidence;
mod finding;
mod findings;
mod knowledge;
mod prelude;
mod registry;
mod role;
mod rounds;
mod rule;
#[cfg(test)]
mod tests;

pub use evidence::advice::own_frame;
pub use evidence::excerpt::Excerpt;
pub use evidence::{Exception, FailedAnswer, Testimony, exception_in};
pub use finding::{Finding, FixIn, Party, Severity};
use findings::Findings;
pub use registry::GROUPS;
pub use rounds::Rules;
pub use rule::Rule;
