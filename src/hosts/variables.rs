//! Replaces variables such as `${HOME}` in a server's entry, as its host would.

use std::env;
use std::path::{MAIN_SEPARATOR, PathBuf};

use anyhow::{Result, bail};
use lazy_regex::regex;
use regex::Captures;

use super::Host;
use super::known::VariableSyntax;

/// The variables of one server's entry.
pub struct Variables {
    syntax: VariableSyntax,
    /// The folder of the server's project, which `${workspaceFolder}` stands for.
    project: Option<PathBuf>,
}

impl Variables {
    /// For an entry that `host` reads. A host that is not known is taken to understand `${NAME}`.
    pub fn new(host: Option<&Host>, project: Option<PathBuf>) -> Self {
        Self {
            syntax: host.map_or(VariableSyntax::Braced, |host| host.variables),
            project,
        }
    }

    /// The text with each variable replaced. It is an error if one has no value.
    pub fn expand(&self, text: &str) -> Result<String> {
        let variable = regex!(
            r"(?x)
            \$\{ (?:env:)? (?<braced>[^}]*?) (?: :- (?<default>[^}]*) )? \}  # ${NAME:-default}
          | \$ (?<bare>[A-Za-z_]\w*)                                        # $NAME
            "
        );
        let mut expanded = String::new();
        let mut copied_to = 0;
        for found in variable.captures_iter(text) {
            let Some(name) = self.name_in(&found) else {
                continue;
            };
            let whole = found.get_match();
            let default = found.name("default").map(|default| default.as_str());
            let Some(value) = self.value(name, default) else {
                bail!(
                    "the config uses {}, which has no value here",
                    whole.as_str()
                );
            };
            expanded += &text[copied_to..whole.start()];
            expanded += &value;
            copied_to = whole.end();
        }
        Ok(expanded + &text[copied_to..])
    }

    /// The variable's name, if it is written in a way that the host understands.
    fn name_in<'a>(&self, found: &Captures<'a>) -> Option<&'a str> {
        let name = match self.syntax {
            VariableSyntax::None => None,
            VariableSyntax::Braced => found.name("braced"),
            VariableSyntax::BracedOrBare => found.name("braced").or(found.name("bare")),
        };
        name.map(|name| name.as_str())
    }

    /// A few names are the host's own. The rest come from the environment, or else the `default`.
    fn value(&self, name: &str, default: Option<&str>) -> Option<String> {
        match name {
            "workspaceFolder" => {
                let folder = self.project.clone().or(env::current_dir().ok())?;
                Some(folder.display().to_string())
            }
            "userHome" => Some(env::home_dir()?.display().to_string()),
            "pathSeparator" | "/" => Some(MAIN_SEPARATOR.to_string()),
            _ => env::var(name).ok().or(default.map(String::from)),
        }
    }
}
