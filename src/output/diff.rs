//! The differences between two captures, as `tapline diff` prints them.

use std::io::{self, Write};

use serde::Serialize;

use super::style::{self, BAD, GOOD, STRONG};
use crate::analysis::compare::{Delta, Difference};
use crate::base::text;

/// The document of `diff --format json`.
#[derive(Serialize)]
pub struct Output<'a> {
    same: bool,
    differences: &'a [Difference],
}

/// The differences, ready to be serialised.
pub fn output(differences: &[Difference]) -> Output<'_> {
    Output {
        same: differences.is_empty(),
        differences,
    }
}

/// Writes each difference, and then how many there are.
pub fn write(out: &mut impl Write, differences: &[Difference]) -> io::Result<()> {
    if differences.is_empty() {
        return writeln!(out, "{GOOD}same{GOOD:#}: no difference.");
    }
    for difference in differences {
        write_difference(out, difference)?;
    }
    let count = text::plural(differences.len(), "difference");
    writeln!(out, "{BAD}differs{BAD:#}: {count}.")
}

fn write_difference(out: &mut impl Write, difference: &Difference) -> io::Result<()> {
    let Difference {
        area, name, change, ..
    } = difference;
    write!(out, "{area} {STRONG}{name}{STRONG:#} {change}")?;
    if !difference.summary.is_empty() {
        write!(out, ": {}", difference.summary)?;
    }
    writeln!(out)?;
    write_delta(out, &difference.delta)
}

/// Writes the lines that changed, indented under what they belong to.
pub(super) fn write_delta(out: &mut impl Write, delta: &Delta) -> io::Result<()> {
    for line in &delta.lines {
        let style = style::of_diff_line(line);
        writeln!(out, "       {style}{line}{style:#}")?;
    }
    Ok(())
}
