//! `tapline diff`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use serde_json_path::JsonPath;

use super::options::Format;
use super::{Outcome, terminal};
use crate::analysis::Loaded;
use crate::analysis::compare::{self, Comparer, Delta};
use crate::base::text;
use crate::capture::store;
use crate::output::style::{self, BAD, GOOD, STRONG};

#[derive(clap::Args)]
pub struct Args {
    /// The earlier capture
    a: PathBuf,
    /// The later capture
    b: PathBuf,
    #[command(flatten)]
    ignoring: Ignoring,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(clap::Args)]
pub struct Ignoring {
    /// Do not compare this part of results, such as $..timestamp
    #[arg(long, value_name = "JSONPATH", value_parser = JsonPath::parse)]
    ignore: Vec<JsonPath>,
}

impl Ignoring {
    pub fn comparer(self) -> Comparer {
        Comparer {
            ignored: self.ignore,
        }
    }
}

pub fn run(args: Args) -> Result<Outcome> {
    let load = |capture: &PathBuf| Loaded::open(&store::resolve(Some(capture))?);
    let earlier = load(&args.a)?;
    let later = load(&args.b)?;
    let differences = compare::compare(&earlier, &later, &args.ignoring.comparer());
    terminal::doubt_if_partial(print(&differences, args.format)?, &[&earlier, &later])
}

fn print(differences: &[compare::Difference], format: Format) -> Result<Outcome> {
    let outcome = Outcome::fine_if(differences.is_empty());
    if format == Format::Json {
        return terminal::print_json(
            outcome,
            &serde_json::json!({"same": differences.is_empty(), "differences": differences}),
        );
    }
    terminal::print(outcome, |out| {
        for difference in differences {
            let colon = if difference.summary.is_empty() {
                ""
            } else {
                ": "
            };
            writeln!(
                out,
                "{} {STRONG}{}{STRONG:#} {}{colon}{}",
                difference.area, difference.name, difference.change, difference.summary
            )?;
            write_delta(out, &difference.delta)?;
        }
        Ok(match differences.len() {
            0 => writeln!(out, "{GOOD}same{GOOD:#}: no difference."),
            count => writeln!(
                out,
                "{BAD}differs{BAD:#}: {}.",
                text::plural(count, "difference")
            ),
        }?)
    })
}

pub fn write_delta(out: &mut impl Write, delta: &Delta) -> io::Result<()> {
    delta.lines.iter().try_for_each(|line| {
        let style = style::of_diff_line(line);
        writeln!(out, "       {style}{line}{style:#}")
    })
}
