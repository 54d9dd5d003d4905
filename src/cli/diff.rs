//! `tapline diff`: compares two captures.

use std::path::PathBuf;

use anyhow::Result;

use super::options::{Format, Ignoring, load_capture};
use super::{Outcome, terminal};
use crate::analysis::compare::compare;
use crate::output::diff;

/// The flags of `tapline diff`.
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

/// Prints the differences, and returns whether there are any. To find none is an error if part of
/// either capture is lost.
pub fn run(args: Args) -> Result<Outcome> {
    let earlier = load_capture(&args.a)?;
    let later = load_capture(&args.b)?;
    let differences = compare(&earlier, &later, &args.ignoring.comparer());
    match args.format {
        Format::Text => terminal::print(|out| diff::write(out, &differences))?,
        Format::Json => terminal::print_json(&diff::output(&differences))?,
    }
    let outcome = Outcome::fine_if(differences.is_empty());
    outcome.doubt_if_partial(&earlier)?;
    outcome.doubt_if_partial(&later)?;
    Ok(outcome)
}
