//! `tapline attach` and `tapline detach`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::wrap::Modes;
use super::{Outcome, terminal};
use crate::base::text;
use crate::hosts::{self, Config, Edit, Shim};
use crate::output::style::{self, STRONG};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    modes: Modes,
}

#[derive(clap::Args)]
pub struct Choice {
    /// The server's name in the config, as `tapline hosts` lists it
    #[arg(required_unless_present = "all")]
    server: Option<String>,
    /// Every stdio server; with a name, every server of that name
    #[arg(long)]
    all: bool,
    /// Look only in this host's configs
    #[arg(long, value_parser = hosts::host_ids())]
    host: Option<String>,
    /// Look only in this file, whichever host it is for
    #[arg(long, value_name = "FILE", conflicts_with = "host")]
    config: Option<PathBuf>,
    /// Show the change, and make none
    #[arg(long)]
    dry_run: bool,
}

/// A config's index, and a server's within it.
type Place = (usize, usize);

pub fn attach(args: Args) -> Result<Outcome> {
    let Modes {
        repair,
        blame,
        redact,
    } = args.modes;
    args.choice.change(Some(&Shim::this([
        ("repair", repair),
        ("blame", blame),
        ("redact", redact),
    ])?))
}

pub fn detach(choice: Choice) -> Result<Outcome> {
    choice.change(None)
}

impl Choice {
    fn change(&self, shim: Option<&Shim>) -> Result<Outcome> {
        let (configs, unread) = hosts::chosen(self.host.as_deref(), self.config.as_deref())?;
        unread
            .iter()
            .for_each(|error| terminal::say(format!("{error:#}")));
        let server = |(config, index): Place| &configs[config].servers[index];
        let mut places = places_named(&configs, self.server.as_deref())?;
        if shim.is_none()
            && places
                .iter()
                .any(|&place| server(place).shim_words().is_some())
        {
            places.retain(|&place| server(place).shim_words().is_some());
        }
        if self.all {
            for &place in &places {
                if shim.is_some() && server(place).command_fault().is_some() {
                    terminal::say(server(place).why_no_command());
                }
            }
            places.retain(|&place| !server(place).words.is_empty());
        } else {
            places = vec![pick(&configs, &places)?];
        }

        let mut edits: Vec<Edit> = configs.iter().map(Edit::of).collect();
        let mut is_complete = unread.is_empty() || !self.all;
        for (config, index) in places {
            match edits[config].set(index, shim) {
                Ok(()) => {}
                Err(error) if self.all => {
                    terminal::say(format!("{error:#}"));
                    is_complete = false;
                }
                Err(error) => return Err(error),
            }
        }
        for (config, edit) in configs.iter().zip(&mut edits) {
            let mut backup = None;
            if edit.changes_anything() && !self.dry_run {
                backup = edit.save(&crate::capture::store::home()?)?;
            }
            // Saving may have found the change made already.
            if edit.changes_anything() {
                terminal::print(Outcome::Fine, |out| {
                    write_change(out, config, edit, backup.as_deref())
                })?;
            }
        }
        if !edits.iter().any(Edit::changes_anything) {
            let state = if shim.is_some() {
                "no server is left to attach"
            } else {
                "no such server is attached"
            };
            terminal::print(Outcome::Fine, |out| {
                Ok(writeln!(out, "Nothing to change: {state}.")?)
            })?;
        }
        ensure!(is_complete, "some servers were left as they are");
        Ok(Outcome::Fine)
    }
}

fn write_change(
    out: &mut impl Write,
    config: &Config,
    edit: &Edit,
    backup: Option<&Path>,
) -> Result<()> {
    writeln!(out, "{STRONG}{}{STRONG:#}", config.path.display())?;
    for line in edit.diff() {
        let style = style::of_diff_line(&line);
        writeln!(out, "{style}{line}{style:#}")?;
    }
    Ok(match backup {
        Some(backup) => writeln!(
            out,
            "Saved, with a backup in {}\nRestart {} for this to take effect.",
            backup.display(),
            config.host_title()
        ),
        None => writeln!(out, "Nothing was written, since this is a dry run."),
    }?)
}

pub fn places_named(configs: &[Config], name: Option<&str>) -> Result<Vec<Place>> {
    let all = configs.iter().enumerate().flat_map(|(at, config)| {
        (0..)
            .zip(&config.servers)
            .map(move |(index, server)| ((at, index), &*server.name))
    });
    let places: Vec<Place> = all
        .clone()
        .filter(|(_, own)| name.is_none_or(|name| *own == name))
        .map(|(place, _)| place)
        .collect();
    if let (Some(name), []) = (name, &places[..]) {
        let hint = text::nearest(name, all.map(|(_, name)| name))
            .map(|nearest| format!(": did you mean {nearest}?"));
        bail!(
            "there is no server {}{}",
            text::quote(name),
            hint.unwrap_or_default()
        );
    }
    Ok(places)
}

/// The only one of `places`, or the one that the user picks.
pub fn pick(configs: &[Config], places: &[Place]) -> Result<Place> {
    if let [only] = places {
        return Ok(*only);
    }
    let line = |(number, &(config, index)): (usize, &Place)| {
        let config = &configs[config];
        let project = config.servers[index]
            .project
            .as_ref()
            .map(|project| format!(", in {project}"))
            .unwrap_or_default();
        format!(
            "\n  {number}. {}  {}{project}",
            config.host.map_or("", |host| host.id),
            config.path.display()
        )
    };
    terminal::say(format!(
        "several servers have that name:{}",
        (1..).zip(places).map(line).collect::<String>()
    ));
    let answer = terminal::ask("Which one?").context("say which, with --host or --config")?;
    answer
        .parse::<usize>()
        .ok()
        .and_then(|number| places.get(number.checked_sub(1)?))
        .copied()
        .context("that is none of them")
}
