//! `tapline export`: writes a copy of a capture to a file, a pipe or the terminal.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::options::{Capture, Secrets};
use super::{Outcome, terminal};
use crate::base::text;
use crate::capture::Source;
use crate::output::export::{self, Format, Masking};
use crate::redact::Redactor;

/// The flags of `tapline export`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: Capture,
    /// [default: by the file's extension, or else capture]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write to this file, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Leave the secrets in
    #[arg(long, conflicts_with_all = ["redact_key", "redact_pattern"])]
    no_redact: bool,
    #[command(flatten)]
    secrets: Secrets,
}

/// Writes the export, and says what was done about secrets.
pub fn run(args: Args) -> Result<Outcome> {
    let source = Source::open(&args.capture.path()?)?;
    let redactor = args.secrets.redactor(!args.no_redact, None)?;
    let file = args.output.as_deref();
    let implied_format = file.and_then(Format::of_file);
    let format = args.format.or(implied_format).unwrap_or_default();

    let masking = if let Some(file) = file
        && !means_standard_output(file)
    {
        Some(export::save(source, format, redactor, file)?)
    } else if io::stdout().is_terminal() {
        Some(print_escaped(source, format, redactor)?)
    } else {
        print_as_it_is(source, format, redactor)?
    };
    if let Some(masking) = masking {
        terminal::say(export::describe_masking(masking));
    }
    Ok(Outcome::Fine)
}

fn means_standard_output(file: &Path) -> bool {
    file.as_os_str() == "-"
}

/// Prints the export with its control characters spelled out, so that none acts on the terminal.
fn print_escaped(source: Source, format: Format, redactor: Option<Redactor>) -> Result<Masking> {
    let mut bytes = Vec::new();
    let masking = export::write(source, format, redactor, &mut bytes)?;
    terminal::print_plain(|out| write_printable(out, &bytes))?;
    Ok(masking)
}

fn write_printable(out: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    for line in bytes.trim_ascii_end().split(|&byte| byte == b'\n') {
        writeln!(out, "{}", text::printable(line))?;
    }
    Ok(())
}

/// Prints the export byte for byte. Returns `None` if its reader left before the end.
fn print_as_it_is(
    source: Source,
    format: Format,
    redactor: Option<Redactor>,
) -> Result<Option<Masking>> {
    let mut masking = None;
    terminal::print_plain(|out| -> Result<()> {
        masking = Some(export::write(source, format, redactor, out)?);
        Ok(())
    })?;
    Ok(masking)
}
