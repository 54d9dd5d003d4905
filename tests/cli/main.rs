//! Tests of the built binary. They need nothing but Rust and, on Unix, `sh`.

mod blame;
#[cfg(unix)]
mod calling;
mod commands;
mod content_rules;
#[cfg(unix)]
mod doctor;
mod doctor_http;
mod excerpts;
mod export;
mod formats;
mod hosts;
mod http_rules;
mod import;
mod labels;
#[cfg(unix)]
mod launching;
mod layers;
mod packaged;
mod partial;
mod portability;
mod proxy;
mod redaction;
mod replay;
mod rules;
mod serve;
#[cfg(unix)]
mod shim;
mod sketch;
mod snapshots;
mod store;
mod support;
mod survival;
#[cfg(unix)]
mod watch;
#[cfg(windows)]
mod windows;
