//! Tests of the built binary. They need nothing but Rust and, on Unix, `sh`.

mod commands;
#[cfg(unix)]
mod doctor;
mod export;
mod hosts;
mod proxy;
mod replay;
mod rules;
#[cfg(unix)]
mod shim;
mod sketch;
mod support;
mod survival;
