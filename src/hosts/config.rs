//! One config file, and the servers in it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use lazy_regex::regex;

use super::Host;
use super::tree::{Content, Item, Syntax};
use crate::base::{files, text};
use crate::redact::Redactor;

const SERVER_TABLES: [&str; 4] = ["mcpServers", "servers", "mcp_servers", "context_servers"];

#[derive(Clone)]
pub struct Config {
    pub path: PathBuf,
    pub host: Option<&'static Host>,
    /// The project's folder, unless it is the user's own config.
    pub project: Option<PathBuf>,
    pub servers: Vec<Server>,
    pub(super) text: String,
    pub(super) syntax: Syntax,
    /// The encoding that the file's byte-order mark names, if it has one.
    marked: Option<&'static Encoding>,
}

#[derive(Clone, Debug)]
pub struct Server {
    pub name: String,
    /// The project that a user's config keeps it under.
    pub project: Option<String>,
    /// The command and its arguments as written. Empty for a server that is not a command.
    pub words: Vec<String>,
    pub url: Option<String>,
    pub(super) entry: Item,
    /// The table that holds the command.
    pub(super) launch: Item,
}

impl Config {
    /// Reads and parses the file at `path`.
    pub fn read(
        path: &Path,
        host: Option<&'static Host>,
        project: Option<PathBuf>,
    ) -> Result<Self> {
        let is_toml = path
            .extension()
            .is_some_and(|extension| extension == "toml");
        let syntax = if is_toml { Syntax::Toml } else { Syntax::Json };
        let empty = Self {
            path: path.to_owned(),
            host,
            project,
            servers: Vec::new(),
            text: String::new(),
            syntax,
            marked: None,
        };
        let bytes =
            files::read_whole(path).with_context(|| format!("cannot read {}", path.display()))?;
        empty.with_bytes(&bytes)
    }

    /// The same file with other content.
    pub(super) fn with_bytes(&self, bytes: &[u8]) -> Result<Self> {
        let parse = || {
            let (text, _, is_malformed) = UTF_8.decode(bytes);
            ensure!(!is_malformed, "it is not UTF-8");
            let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
            Ok(Self {
                marked,
                ..self.with_text(text.into_owned())?
            })
        };
        parse().with_context(|| format!("cannot read {}", self.path.display()))
    }

    pub(super) fn with_text(&self, text: String) -> Result<Self> {
        let root = Item::parse(&text, self.syntax)?;
        let projects = root
            .get("projects")
            .map_or(&[][..], Item::members)
            .iter()
            .map(|(path, item)| (Some(path), item));
        let mut servers = Vec::new();
        for (project, holder) in [(None, &root)]
            .into_iter()
            .chain(
                root.get("settings")
                    .unwrap_or(&root)
                    .get("mcp")
                    .map(|item| (None, item)),
            )
            .chain(projects)
        {
            let entries = SERVER_TABLES
                .iter()
                .filter_map(|key| holder.get(key))
                .flat_map(Item::members);
            servers.extend(entries.map(|(name, entry)| Server::new(name, project, entry, &text)));
        }
        if servers.is_empty() {
            // Some files are nothing but the table of servers.
            let entries = root.members().iter().filter(|(_, entry)| {
                self.host.is_none_or(|host| host.id == "claude-code")
                    && entry.get("command").is_some()
            });
            servers.extend(
                entries
                    .filter(|_| root.get("projects").is_none())
                    .map(|(name, entry)| Server::new(name, None, entry, &text)),
            );
        }
        Ok(Self {
            text,
            servers,
            path: self.path.clone(),
            project: self.project.clone(),
            ..*self
        })
    }

    /// The file's bytes, in the encoding that it was saved in.
    pub(super) fn bytes(&self) -> Vec<u8> {
        let text = format!(
            "{}{}",
            if self.marked.is_some() {
                "\u{feff}"
            } else {
                ""
            },
            self.text
        );
        match self.marked.filter(|&encoding| encoding != UTF_8) {
            Some(encoding) => text
                .encode_utf16()
                .flat_map(if encoding == UTF_16BE {
                    u16::to_be_bytes
                } else {
                    u16::to_le_bytes
                })
                .collect(),
            None => text.into_bytes(),
        }
    }

    pub fn host_title(&self) -> &'static str {
        self.host.map_or("the host", |host| host.title)
    }
}

impl Server {
    fn new(name: &str, project: Option<&String>, entry: &Item, text: &str) -> Self {
        let nested = ["command", "transport"]
            .into_iter()
            .filter_map(|key| entry.get(key))
            .find(|item| !item.members().is_empty());
        let launch = nested.unwrap_or(entry).clone();
        let url = ["url", "serverUrl", "httpUrl"]
            .into_iter()
            .find_map(|key| launch.get(key)?.text())
            .map(String::from);
        let mut server = Self {
            name: name.to_owned(),
            project: project.cloned(),
            words: Vec::new(),
            url,
            entry: entry.clone(),
            launch,
        };
        let word = |item: &Item| item.text().unwrap_or(&text[item.span.clone()]).to_owned();
        server.words = server
            .command()
            .into_iter()
            .flat_map(|command| [command].into_iter().chain(server.arguments()))
            .map(word)
            .collect();
        server
    }

    /// What stands where the command belongs, whether or not it is one.
    fn command_item(&self) -> Option<&Item> {
        self.launch.get("command").or(self.launch.get("path"))
    }

    pub(super) fn command(&self) -> Option<&Item> {
        self.command_item()
            .filter(|item| item.text().is_some_and(|text| !text.trim().is_empty()))
    }

    /// What is wrong with the `command` of an entry that has no URL to use in its place.
    pub fn command_fault(&self) -> Option<&'static str> {
        if self.command().is_some() || self.url.is_some() {
            return None;
        }
        Some(match self.command_item()?.value {
            Content::Null => "\"command\" is null",
            Content::Text(_) => "\"command\" is empty",
            Content::List(_) => "\"command\" is a list",
            Content::Table(_) | Content::Other => "\"command\" is not a string",
        })
    }

    /// Why an entry with no words cannot be started, and what to do.
    pub fn why_no_command(&self) -> String {
        let name = text::quote(&self.name);
        if self.url.is_some() {
            return format!("{name} is not a command; for a URL, use `tapline proxy`");
        }
        match self.command_fault() {
            Some(fault) => format!(
                "in {name}, {fault}: set it to the program that starts the server, with its arguments in \"args\""
            ),
            None => format!("{name} has no \"command\": add the program that starts the server"),
        }
    }

    pub(super) fn arguments(&self) -> &[Item] {
        self.launch
            .get("args")
            .and_then(Item::list)
            .unwrap_or_default()
    }

    pub(super) fn setting(&self, key: &str) -> Option<&Item> {
        self.launch.get(key).or(self.entry.get(key))
    }

    /// How many of the words are the shim's.
    pub fn shim_words(&self) -> Option<usize> {
        let program = self.words.first()?;
        let is_tapline = regex!(r"(?i-u)(^|[/\\])tapline(\.exe)?$").is_match(program)
            || std::env::current_exe().is_ok_and(|own| own == Path::new(program));
        let count = self.words.iter().position(|word| word == "--")? + 1;
        (is_tapline && (count == 2 || self.words[1] == "wrap") && count < self.words.len())
            .then_some(count)
    }

    /// The server's own command, without the shim.
    pub fn own_words(&self) -> &[String] {
        &self.words[self.shim_words().unwrap_or(0)..]
    }

    /// Its command or URL, with secrets masked.
    pub fn describe(&self) -> String {
        let mut words = self
            .url
            .clone()
            .filter(|_| self.words.is_empty())
            .map_or_else(|| self.own_words().to_vec(), |url| vec![url]);
        Redactor::default().mask_command(&mut words);
        text::printable(words.join(" "))
    }
}
