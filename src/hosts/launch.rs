//! Starts a server as its host's config says.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use hyper::HeaderMap;
use lazy_regex::regex;

use super::tree::Item;
use super::{Config, Server};
use crate::base::platform::Environment;
use crate::hosts::Target;

struct Entry<'a> {
    config: &'a Config,
    server: &'a Server,
}

impl Entry<'_> {
    fn project(&self) -> Option<PathBuf> {
        self.server
            .project
            .as_ref()
            .map(PathBuf::from)
            .or(self.config.project.clone())
    }

    /// Replaces `${…}` as the hosts that have such variables do.
    fn expand(&self, text: &str) -> Result<String> {
        if self.config.host.is_some_and(|host| !host.expands) {
            return Ok(text.to_owned());
        }
        let is_gemini = self.config.host.is_some_and(|host| host.id == "gemini");
        let (mut out, mut done) = (String::new(), 0);
        for found in
            regex!(r"\$\{(?:env:)?([^}]*?)(?::-([^}]*))?\}|\$([A-Za-z_]\w*)").captures_iter(text)
        {
            let Some(name) = found.get(1).or(found.get(3).filter(|_| is_gemini)) else {
                continue;
            };
            let folder = |path: Option<PathBuf>| path.map(|path| path.display().to_string());
            let value = match name.as_str() {
                "workspaceFolder" => folder(self.project().or(std::env::current_dir().ok())),
                "userHome" => folder(std::env::home_dir()),
                "pathSeparator" | "/" => Some(std::path::MAIN_SEPARATOR.to_string()),
                name => std::env::var(name)
                    .ok()
                    .or(found.get(2).map(|default| default.as_str().to_owned())),
            };
            let whole = found.get_match();
            out += &text[done..whole.start()];
            out += &value.with_context(|| {
                format!(
                    "the config uses {}, which has no value here",
                    whole.as_str()
                )
            })?;
            done = whole.end();
        }
        Ok(out + &text[done..])
    }

    fn table(&self, key: &str) -> impl Iterator<Item = (&str, &str)> {
        let members = self
            .server
            .setting(key)
            .map_or(&[][..], Item::members)
            .iter();
        members.map(|(name, item)| {
            (
                name.as_str(),
                item.text().unwrap_or(&self.config.text[item.span.clone()]),
            )
        })
    }

    fn folder(&self) -> Result<Option<PathBuf>> {
        let starts_at_root = cfg!(target_os = "macos")
            && self
                .config
                .host
                .is_some_and(|host| host.id == "claude-desktop");
        let default = self.project().or(starts_at_root.then(|| "/".into()));
        let Some(cwd) = self.server.setting("cwd").and_then(Item::text) else {
            return Ok(default);
        };
        Ok(Some(default.unwrap_or_default().join(self.expand(cwd)?)))
    }
}

/// `given` names the variables that the user supplies, which need no value here.
pub fn target(config: &Config, server: &Server, given: &[&str]) -> Result<Target> {
    let (entry, name) = (Entry { config, server }, Some(server.name.clone()));
    if server.words.is_empty() {
        let Some(url) = &server.url else {
            bail!(server.why_no_command())
        };
        let mut headers = HeaderMap::new();
        for (header, value) in entry.table("headers").chain(entry.table("http_headers")) {
            crate::protocol::url::add_header(&mut headers, header, &entry.expand(value)?)?;
        }
        if let Some(token) = server
            .setting("bearer_token_env_var")
            .and_then(|variable| std::env::var(variable.text()?).ok())
        {
            crate::protocol::url::add_header(
                &mut headers,
                "authorization",
                &format!("Bearer {token}"),
            )?;
        }
        return Ok(Target::Url {
            url: crate::protocol::url::parse_url(&entry.expand(url)?)?,
            name,
            headers,
        });
    }
    let passed_on = server
        .setting("env_vars")
        .and_then(Item::list)
        .unwrap_or_default()
        .iter()
        .filter_map(Item::text);
    let mut variables: Environment = passed_on
        .filter_map(|name| Some((name.into(), std::env::var_os(name)?)))
        .collect();
    for (variable, value) in entry
        .table("env")
        .filter(|(variable, _)| !given.contains(variable))
    {
        variables.insert(
            variable.into(),
            entry
                .expand(value)
                .with_context(|| format!("give {variable} with --env"))?
                .into(),
        );
    }
    let command = server
        .own_words()
        .iter()
        .map(|word| entry.expand(word).map(Into::into))
        .collect::<Result<_>>()?;
    Ok(Target::Command {
        command,
        name,
        cwd: entry.folder()?,
        variables,
    })
}

/// The program of this entry that cannot be found, be it the server's or the shim's.
pub fn missing_program<'a>(config: &Config, server: &'a Server) -> Option<&'a str> {
    let entry = Entry { config, server };
    let own_path = entry
        .table("env")
        .find(|(name, _)| *name == "PATH")
        .and_then(|(_, path)| entry.expand(path).ok());
    let path = own_path.map(Into::into).or(std::env::var_os("PATH"));
    let folder = entry
        .folder()
        .ok()
        .flatten()
        .unwrap_or(Path::new(".").to_owned());
    let is_lost = |program: &&String| {
        entry
            .expand(program)
            .is_ok_and(|program| which::which_in(program, path.as_ref(), &folder).is_err())
    };
    server
        .words
        .first()
        .into_iter()
        .chain(server.own_words().first())
        .find(is_lost)
        .map(String::as_str)
}
