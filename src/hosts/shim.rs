//! The words that `attach` puts in front of a server's command.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Server;
use crate::capture::{Mode, store};

/// This program, and the options that it is to be started with.
pub struct Shim {
    /// An absolute path, since a host may not have the user's `PATH`.
    pub(super) program: String,
    /// Such as `--repair`.
    mode_flags: Vec<String>,
    /// `$TAPLINE_HOME`, which has to become a flag because hosts strip the variable.
    home: Option<String>,
}

impl Shim {
    /// This program, with the flags of these modes in this order.
    pub fn with_modes(modes: &[Mode]) -> Result<Self> {
        Ok(Self {
            program: absolute_text(std::env::current_exe()?)?,
            mode_flags: modes
                .iter()
                .map(|mode| format!("--{}", mode.as_ref()))
                .collect(),
            home: store::chosen_home().map(absolute_text).transpose()?,
        })
    }

    /// Whether the server has a shim already that can be started and has all of these modes.
    pub(super) fn is_already_in(&self, server: &Server) -> bool {
        let options = server.shim_options();
        let has_modes = self.mode_flags.iter().all(|flag| options.contains(flag));
        server.is_attached() && has_modes && which::which(&server.words[0]).is_ok()
    }

    /// The arguments that go before the server's own command, from `wrap` to `--`.
    ///
    /// The options of a shim that is there already are kept, since they may keep secrets out of
    /// its captures.
    pub(super) fn arguments_for(&self, server: &Server) -> Vec<String> {
        let mut arguments = vec!["wrap".to_owned()];
        arguments.extend_from_slice(server.shim_options());
        add_unless_given(&mut arguments, "--name", &server.name);
        if let Some(home) = &self.home {
            add_unless_given(&mut arguments, "--home", home);
        }
        for flag in &self.mode_flags {
            if !arguments.contains(flag) {
                arguments.push(flag.clone());
            }
        }
        arguments.push("--".to_owned());
        arguments
    }
}

/// Adds the flag and its value, unless it is there already as `--flag value` or `--flag=value`.
fn add_unless_given(arguments: &mut Vec<String>, flag: &str, value: &str) {
    if arguments.iter().any(|argument| argument.starts_with(flag)) {
        return;
    }
    if value.starts_with('-') {
        // As a word of its own, it would be read as another flag.
        arguments.push(format!("{flag}={value}"));
    } else {
        arguments.push(flag.to_owned());
        arguments.push(value.to_owned());
    }
}

fn absolute_text(path: PathBuf) -> Result<String> {
    let path = std::path::absolute(path)?;
    let text = path
        .to_str()
        .context("a config cannot hold a path that is not UTF-8")?;
    Ok(text.to_owned())
}
