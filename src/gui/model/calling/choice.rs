//! A server that the person has chosen, and the words that name it on a command line.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::gui::model::target;
use crate::hosts::{self, Config, Given, Server, Target};
use crate::live::client::caller;
use crate::live::sign_in;
use crate::protocol::mcp::Revision;
use crate::protocol::url::add_header;

/// All that is needed to connect, now or again.
#[derive(Clone)]
pub struct ServerChoice {
    /// The server.
    pub target: Target,
    /// The revision to ask for, in place of the newest that the server has.
    pub revision: Option<Revision>,
    /// The `file:` URIs that are offered as roots.
    pub roots: Vec<String>,
    /// Whether the person has asked to sign in, if the server wants that.
    pub signs_in: bool,
    /// Who Tapline then is to the provider.
    pub client: sign_in::Options,
    /// Where its host does something else than its entry seems to say.
    pub remarks: Vec<String>,
    /// The flags that name its entry in a config, if it has one.
    pub(super) entry: Option<Vec<String>>,
    /// The capture that it was taken from, if any.
    pub(super) recorded_in: Option<PathBuf>,
}

/// The fields of the form that connects.
#[derive(Default)]
pub struct Fields {
    /// A command, with any variables in front of it, or a URL.
    pub command: String,
    /// Where a command starts.
    pub folder: String,
    /// For a URL, a `Name: value` on each line.
    pub headers: String,
    /// A client that is registered at the provider.
    pub client_id: String,
    /// The port or the address that the browser comes back to.
    pub callback: String,
    /// A folder on each line.
    pub roots: String,
    /// `None` for the newest that the server has.
    pub revision: Option<Revision>,
}

impl Fields {
    /// The server that has been typed.
    pub fn typed(&self) -> Result<ServerChoice> {
        let mut target = target::parse_in_folder(&self.command, &self.folder)?;
        if let Target::Url { headers, .. } = &mut target {
            for line in filled_lines(&self.headers) {
                let pair = line.split_once(':');
                let (name, value) = pair.context("write a header as \"Name: value\"")?;
                add_header(headers, name.trim(), value.trim())?;
            }
        }
        self.with_settings(ServerChoice::of(target))
    }

    /// A config's server, as its host would start it.
    pub fn configured(&self, config: &Config, server: &Server) -> Result<ServerChoice> {
        let imitation = hosts::target(config, server, &Given::default())?;
        self.with_settings(ServerChoice {
            remarks: imitation.remarks,
            entry: Some(entry_words(&server.name, &config.path)),
            ..ServerChoice::of(imitation.target)
        })
    }

    fn with_settings(&self, choice: ServerChoice) -> Result<ServerChoice> {
        let roots = filled_lines(&self.roots).map(caller::root_uri);
        let callback = filled_lines(&self.callback)
            .next()
            .map(sign_in::callback_address);
        Ok(ServerChoice {
            client: sign_in::Options {
                client_id: filled_lines(&self.client_id).next().map(String::from),
                callback: callback
                    .transpose()
                    .context("the callback cannot be used")?,
                ..sign_in::Options::default()
            },
            revision: self.revision,
            roots: roots.collect::<Result<_>>()?,
            ..choice
        })
    }
}

/// The flags that name a config's entry on a command line.
pub fn entry_words(server: &str, config: &Path) -> Vec<String> {
    vec![
        format!("--server={server}"),
        format!("--config={}", config.display()),
    ]
}

fn filled_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

impl ServerChoice {
    /// This server, with no roots and in its newest revision.
    pub fn of(target: Target) -> Self {
        Self {
            target,
            revision: None,
            roots: Vec::new(),
            signs_in: false,
            client: sign_in::Options::default(),
            remarks: Vec::new(),
            entry: None,
            recorded_in: None,
        }
    }

    /// Its command or URL, safe to show.
    pub fn description(&self) -> String {
        self.target.describe()
    }

    /// What makes `tapline call` talk to the same server in the same way, from any folder.
    pub fn words(&self) -> Vec<String> {
        let mut words = Vec::new();
        let revision = self.revision.map(Revision::name);
        words.extend(revision.map(|name| format!("--protocol={name}")));
        words.extend(self.roots.iter().map(|root| format!("--root={root}")));
        words.extend(self.entry.clone().unwrap_or_else(|| words_of(&self.target)));
        words
    }
}

fn words_of(target: &Target) -> Vec<String> {
    let mut words = Vec::new();
    match target {
        Target::Command {
            command,
            cwd,
            variables,
            ..
        } => {
            let folder = std::path::absolute(cwd.as_deref().unwrap_or(Path::new(".")));
            words.extend(folder.map(|folder| format!("--cwd={}", folder.display())));
            for (name, value) in variables {
                words.push(format!("--env={}={}", name.display(), value.display()));
            }
            words.push("--".to_owned());
            words.extend(command.iter().map(|word| word.display().to_string()));
        }
        Target::Url { url, headers, .. } => {
            words.push(format!("--url={url}"));
            for (name, value) in headers {
                let value = String::from_utf8_lossy(value.as_bytes());
                words.push(format!("--header={name}: {value}"));
            }
        }
    }
    words
}
