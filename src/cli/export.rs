//! `tapline export`: writes a copy of a capture to a file, a pipe or the terminal.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::options::{Capture, Secrets};
use super::{Outcome, terminal};
use crate::base::text;
use crate::capture::Source;
use crate::output::export::{self, Copy, Format, Privacy, Scope};

/// How many masked secrets are listed after an export.
const MOST_LISTED: usize = 10;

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
    /// Export only what matches, with the rest of those calls and the handshake
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    filter: Option<String>,
    /// List what would be masked, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Leave the home folder's name and the PATH in
    #[arg(long)]
    keep_paths: bool,
    /// Leave the secrets and the paths in
    #[arg(long, conflicts_with_all = ["redact_key", "redact_pattern"])]
    no_redact: bool,
    #[command(flatten)]
    secrets: Secrets,
}

/// Writes the export, and says what was done about secrets.
pub fn run(args: Args) -> Result<Outcome> {
    let scope = Scope::Matching(args.filter.unwrap_or_default().parse()?);
    let source = Source::open(&args.capture.path()?)?;
    let redactor = args.secrets.redactor(!args.no_redact, None)?;
    let mut privacy = redactor.map(|redactor| Privacy {
        redactor,
        keeps_paths: args.keep_paths,
    });
    let file = args.output.as_deref();
    let implied_format = file.and_then(Format::of_file);
    let format = args.format.or(implied_format).unwrap_or_default();

    let copy = Copy::of(source, &scope, privacy.as_mut())?;
    if args.dry_run {
        terminal::print(|out| writeln!(out, "{}", describe(&copy, usize::MAX)))?;
        return Ok(Outcome::Fine);
    }
    let mut is_whole = true;
    match file.filter(|file| !means_standard_output(file)) {
        Some(file) => export::save(&copy, format, file)?,
        None if io::stdout().is_terminal() => print_escaped(&copy, format)?,
        None => is_whole = print_as_it_is(&copy, format)?,
    }
    if is_whole {
        terminal::say(describe(&copy, MOST_LISTED));
    }
    Ok(Outcome::Fine)
}

/// What was done about secrets, with a line for each of the first `most`.
fn describe(copy: &Copy, most: usize) -> String {
    let mut words = export::describe_masking(copy.masking);
    for masked in copy.masked.iter().take(most) {
        words += &format!("\n  {}", masked.describe());
    }
    if copy.masked.len() > most {
        words += "\n  and more, which --dry-run lists";
    }
    words
}

fn means_standard_output(file: &Path) -> bool {
    file.as_os_str() == "-"
}

/// Prints the export with its control characters spelled out, so that none acts on the terminal.
fn print_escaped(copy: &Copy, format: Format) -> Result<()> {
    let mut bytes = Vec::new();
    export::write(copy, format, &mut bytes)?;
    terminal::print_plain(|out| write_printable(out, &bytes))
}

fn write_printable(out: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    for line in bytes.trim_ascii_end().split(|&byte| byte == b'\n') {
        writeln!(out, "{}", text::printable(line))?;
    }
    Ok(())
}

/// Prints the export byte for byte. Returns whether its reader stayed to the end.
fn print_as_it_is(copy: &Copy, format: Format) -> Result<bool> {
    let mut is_whole = false;
    terminal::print_plain(|out| -> Result<()> {
        export::write(copy, format, out)?;
        is_whole = true;
        Ok(())
    })?;
    Ok(is_whole)
}
