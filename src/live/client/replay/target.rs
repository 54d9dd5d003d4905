//! The server that a capture was made of.

use std::ffi::OsStr;
use std::fmt;
use std::path::PathBuf;

use crate::base::{files, text};
use crate::capture::Header;
use crate::hosts::Target;
use crate::redact::Home;

/// Variables that a shell sets by itself, and that no server needs.
const SHELL_VARIABLES: [&str; 4] = ["_", "OLDPWD", "PWD", "SHLVL"];

/// Why a capture does not say which server to replay against. Each front end adds its own advice.
#[derive(Debug)]
pub enum NoTarget {
    /// A secret in its command or URL was masked.
    Masked,
    /// The folder that the server ran in is not there.
    FolderGone(PathBuf),
    /// It has no command.
    NoCommand,
    /// Its URL cannot be used, for this reason.
    BadUrl(anyhow::Error),
}

impl fmt::Display for NoTarget {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Masked => out.write_str(
                "a secret in the recorded command or URL was masked, so it cannot be used as \
                written",
            ),
            Self::FolderGone(folder) => {
                let folder = text::quote(&*folder.to_string_lossy());
                write!(out, "the recorded folder {folder} is gone")
            }
            Self::NoCommand => out.write_str("the capture names no command"),
            Self::BadUrl(error) => write!(out, "{error:#}"),
        }
    }
}

impl std::error::Error for NoTarget {}

/// The command or URL in a capture's header.
pub fn recorded_target(header: &Header) -> Result<Target, NoTarget> {
    if header.masked {
        return Err(NoTarget::Masked);
    }
    if header.is_http()
        && let Some(url) = &header.url
    {
        return Target::url(url).map_err(NoTarget::BadUrl);
    }
    let restored = |text: &String| with_own_home(header, text);
    let cwd = header.cwd.as_ref().map(restored).map(PathBuf::from);
    // `is_local` comes first: merely to look at a network path would reach another machine.
    if let Some(cwd) = &cwd
        && !(files::is_local(cwd) && cwd.is_dir())
    {
        return Err(NoTarget::FolderGone(cwd.clone()));
    }
    if header.command.is_empty() {
        return Err(NoTarget::NoCommand);
    }
    Ok(Target::Command {
        command: header
            .command
            .iter()
            .map(restored)
            .map(Into::into)
            .collect(),
        name: header.name.clone(),
        cwd,
        variables: Default::default(),
        inherited: None,
        host: None,
    })
}

/// An export has no home folder's name. Where its mask fits this user's, that is put back.
pub fn with_own_home(header: &Header, text: &str) -> String {
    let own = std::env::home_dir().unwrap_or_default();
    let own = own.to_string_lossy();
    match Home::at(&own) {
        Some(home) if header.exported => text.replace(&home.masked(&own), &own),
        _ => text.to_owned(),
    }
}

/// The recorded variables that the server will not get.
pub fn missing_variables(header: &Header, target: &Target) -> Vec<String> {
    let Target::Command {
        variables,
        inherited,
        ..
    } = target
    else {
        return Vec::new();
    };
    let is_missing = |name: &&String| {
        let is_inherited = match inherited {
            Some(inherited) => inherited.contains_key(OsStr::new(name)),
            None => std::env::var_os(name).is_some(),
        };
        let is_set = is_inherited || variables.contains_key(OsStr::new(name));
        !is_set && !SHELL_VARIABLES.contains(&name.as_str())
    };
    header
        .env
        .iter()
        .filter(is_missing)
        .map(text::printable)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_that_cannot_be_run_says_why() {
        let runnable = Header {
            command: vec!["cat".to_owned()],
            ..Header::default()
        };
        assert_eq!(recorded_target(&runnable).unwrap().describe(), "cat");
        let masked = Header {
            masked: true,
            ..runnable.clone()
        };
        assert!(matches!(recorded_target(&masked), Err(NoTarget::Masked)));
        let moved = Header {
            cwd: Some("no/such/folder".to_owned()),
            ..runnable
        };
        assert!(matches!(
            recorded_target(&moved),
            Err(NoTarget::FolderGone(_))
        ));
        assert!(matches!(
            recorded_target(&Header::default()),
            Err(NoTarget::NoCommand)
        ));
    }
}
