//! `tapline hosts`.

use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};

use super::options::Format;
use super::{Outcome, terminal};
use crate::base::text;
use crate::hosts::{self, Config, Found};
use crate::output::style::{BAD, FAINT, GOOD, STRONG};

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

pub fn run(args: Args) -> Result<Outcome> {
    let found = hosts::find();
    if args.format == Format::Json {
        return terminal::print_json(
            Outcome::Fine,
            &found.iter().map(config_json).collect::<Vec<_>>(),
        );
    }
    terminal::print(Outcome::Fine, |out| {
        for Found { host, path, config } in &found {
            writeln!(
                out,
                "{STRONG}{}{STRONG:#} ({})  {FAINT}{}{FAINT:#}",
                host.title,
                host.id,
                path.display()
            )?;
            match config {
                Ok(config) => write_servers(out, config)?,
                Err(error) => writeln!(
                    out,
                    "  {BAD}cannot be read{BAD:#}: {}",
                    text::printable(error.root_cause().to_string())
                )?,
            }
        }
        let none =
            "Found no host's config. `tapline attach SERVER --config FILE` works on any file.";
        Ok(writeln!(
            out,
            "{}",
            if found.is_empty() {
                none
            } else {
                "\n`tapline attach SERVER` puts the shim in."
            }
        )?)
    })
}

fn write_servers(out: &mut impl Write, config: &Config) -> std::io::Result<()> {
    if config.servers.is_empty() {
        writeln!(out, "  {FAINT}no servers{FAINT:#}")?;
    }
    for server in &config.servers {
        let state = if server.shim_words().is_some() {
            "wrapped"
        } else {
            ""
        };
        write!(
            out,
            "  {:<20} {GOOD}{state:<7}{GOOD:#}  {}",
            text::printable(&server.name),
            server.describe()
        )?;
        if let Some(project) = &server.project {
            write!(out, "  {FAINT}in {}{FAINT:#}", text::printable(project))?;
        }
        if let Some(fault) = server.command_fault() {
            write!(out, "  {BAD}{fault}{BAD:#}")?;
        }
        if let Some(program) = hosts::missing_program(config, server) {
            write!(
                out,
                "  {BAD}command not found{BAD:#}: {}",
                text::clip(program.split(' ').next().unwrap_or(program), 200)
            )?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn config_json(Found { host, path, config }: &Found) -> Value {
    let servers = config.iter().flat_map(|config| {
        config.servers.iter().map(move |server| {
            json!({
                "name": server.name,
                "project": server.project,
                "target": server.describe(),
                "wrapped": server.shim_words().is_some(),
                "command_found": server.command_fault().is_none() && hosts::missing_program(config, server).is_none(),
            })
        })
    });
    json!({
        "host": host.id,
        "path": path.display().to_string(),
        "scope": config.as_ref().ok().map(|config| if config.project.is_some() { "project" } else { "user" }),
        "servers": servers.collect::<Vec<_>>(),
        "error": config.as_ref().err().map(|error| error.root_cause().to_string()),
    })
}
