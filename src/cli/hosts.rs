//! `tapline hosts`: lists the servers in the hosts' configs.

use anyhow::Result;

use super::options::Format;
use super::{Outcome, terminal};
use crate::hosts;
use crate::output::hosts::{config_item, write_list};

/// The flags of `tapline hosts`.
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

/// Prints every config that can be found, with its servers.
pub fn run(args: Args) -> Result<Outcome> {
    let found = hosts::find();
    match args.format {
        Format::Text => terminal::print(|out| write_list(out, &found))?,
        Format::Json => {
            let items: Vec<_> = found.iter().map(config_item).collect();
            terminal::print_json(&items)?;
        }
    }
    Ok(Outcome::Fine)
}
