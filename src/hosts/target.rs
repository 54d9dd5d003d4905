//! A server to talk to, as a config or a command line names it.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use hyper::{HeaderMap, Uri};

use crate::base::platform::Environment;
use crate::base::text;
use crate::redact::Redactor;

#[derive(Clone, Debug)]
pub enum Target {
    /// `variables` are added to the environment that the caller chooses.
    Command {
        command: Vec<OsString>,
        name: Option<String>,
        cwd: Option<PathBuf>,
        variables: Environment,
    },
    Url {
        url: Uri,
        name: Option<String>,
        headers: HeaderMap,
    },
}

impl Target {
    pub fn url(url: &str) -> Result<Self> {
        Ok(Self::Url {
            url: crate::protocol::url::parse_url(url)?,
            name: None,
            headers: HeaderMap::new(),
        })
    }

    /// A command, or a URL that stands alone.
    pub fn from_words(command: Vec<OsString>) -> Result<Self> {
        ensure!(
            !command.is_empty(),
            "name the server: give its command after `--`, its URL, or --server NAME"
        );
        match command[0]
            .to_str()
            .filter(|word| command.len() == 1 && crate::protocol::url::is_url(word))
        {
            Some(url) => Self::url(url),
            None => Ok(Self::Command {
                command,
                name: None,
                cwd: None,
                variables: Environment::new(),
            }),
        }
    }

    /// In full, for a person who has to agree to it.
    pub fn describe(&self) -> String {
        match self {
            Self::Command { command, cwd, .. } => {
                let words: Vec<_> = command.iter().map(|word| word.to_string_lossy()).collect();
                let folder = cwd
                    .as_ref()
                    .map(|cwd| format!("  (in {})", cwd.display()))
                    .unwrap_or_default();
                text::command_line(&words) + &text::printable(folder)
            }
            Self::Url { url, .. } => {
                let mut shown = url.to_string();
                Redactor::default().mask_text(&mut shown);
                shown
            }
        }
    }
}
