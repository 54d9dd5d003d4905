//! `tapline attach` and `tapline detach`: put the shim into hosts' configs, and take it out.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::options::{Modes, Reloading};
use super::server::{host_ids, pick};
use super::{Outcome, terminal};
use crate::base::text;
use crate::capture::store;
use crate::hosts::{self, Config, Configs, Edit, Server, ServerIndex, Shim};
use crate::output::hosts::write_change;

/// The flags of `tapline attach`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    modes: Modes,
    #[command(flatten)]
    reloading: Reloading,
}

/// Which servers to change. These are all the flags of `tapline detach`.
#[derive(clap::Args)]
pub struct Choice {
    /// The server's name in the config, as `tapline hosts` lists it
    #[arg(required_unless_present = "all")]
    server: Option<String>,
    /// Every stdio server; with a name, every server of that name
    #[arg(long)]
    all: bool,
    /// Look only in this host's configs
    #[arg(long, value_parser = host_ids())]
    host: Option<String>,
    /// Look only in this file, whichever host it is for
    #[arg(long, value_name = "FILE", conflicts_with = "host")]
    config: Option<PathBuf>,
    /// Show the change, and make none
    #[arg(long)]
    dry_run: bool,
}

/// Puts the shim in front of the chosen servers.
pub fn attach(args: Args) -> Result<Outcome> {
    let shim = Shim::with_modes(&args.modes.switched_on())?;
    let shim = shim.watching(&args.reloading.watch, args.reloading.build.as_deref())?;
    args.choice.set_shim(Some(&shim))
}

/// Takes the shim away from the chosen servers.
pub fn detach(choice: Choice) -> Result<Outcome> {
    choice.set_shim(None)
}

/// A server that its host never starts makes no capture, with or without the shim.
fn say_if_skipped(config: &Config, server: &Server) {
    if let Some(reason) = hosts::why_skipped(config, server) {
        let name = text::quote(&server.name);
        terminal::say(format!("{} skips {name}: {reason}", config.host_title()));
    }
}

impl Choice {
    /// Gives each chosen server this shim, or none. Under `--all`, one that cannot be changed does
    /// not stop the others.
    fn set_shim(&self, shim: Option<&Shim>) -> Result<Outcome> {
        let configs = Configs::choose(self.host.as_deref(), self.config.as_deref())?;
        for error in &configs.errors {
            terminal::say_error(error);
        }
        let mut has_skipped_some = self.all && !configs.errors.is_empty();

        let mut edits: Vec<Edit> = configs.read.iter().map(Edit::of).collect();
        for index in self.servers(&configs, shim)? {
            if shim.is_some() {
                say_if_skipped(configs.config(index), configs.server(index));
            }
            if let Err(error) = edits[index.config].set(index.server, shim) {
                if !self.all {
                    return Err(error);
                }
                terminal::say_error(&error);
                has_skipped_some = true;
            }
        }

        if let Some(shim) = shim
            && !self.dry_run
        {
            shim.file.provide()?;
        }
        for edit in &mut edits {
            self.save_and_show(edit)?;
        }
        if !edits.iter().any(Edit::changes_anything) {
            let reason = match shim {
                Some(_) => "no server is left to attach",
                None => "no such server is attached",
            };
            terminal::print(|out| writeln!(out, "Nothing to change: {reason}."))?;
        }
        ensure!(!has_skipped_some, "some servers were left as they are");
        Ok(Outcome::Fine)
    }

    /// The servers that are to get this shim, or to lose theirs.
    fn servers(&self, configs: &Configs, shim: Option<&Shim>) -> Result<Vec<ServerIndex>> {
        let is_attaching = shim.is_some();
        let mut servers = match &self.server {
            Some(name) => configs.servers_named(name)?,
            None => configs.all_servers(),
        };
        // Of several servers with one name, `detach` means those that have the shim.
        if !is_attaching {
            configs.prefer_attached(&mut servers);
        }
        if !self.all {
            return Ok(vec![pick(configs, &servers)?]);
        }

        // Only a command can have the shim. A URL is passed over in silence, and a broken command
        // with a remark.
        let mut commands = Vec::new();
        for index in servers {
            let server = configs.server(index);
            if !server.words.is_empty() {
                commands.push(index);
            } else if is_attaching && server.command_fault().is_some() {
                terminal::say(server.why_no_command());
            }
        }
        Ok(commands)
    }

    /// Saves the edit unless this is a dry run, and prints what it changes.
    fn save_and_show(&self, edit: &mut Edit) -> Result<()> {
        let mut backup = None;
        if edit.changes_anything() && !self.dry_run {
            backup = edit.save(&store::home()?)?;
        }
        // Saving may have found the change made already.
        if edit.changes_anything() {
            terminal::print(|out| write_change(out, edit, backup.as_deref()))?;
        }
        Ok(())
    }
}
