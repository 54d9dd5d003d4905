//! `tapline export`.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;

use super::options::{Capture, Secrets};
use super::{Outcome, terminal};
use crate::capture::Source;
use crate::output::export::{self, Format};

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

pub fn run(args: Args) -> Result<Outcome> {
    let source = Source::open(&args.capture.path()?)?;
    let redactor = args.secrets.redactor(!args.no_redact, None)?;
    let extension = args.output.as_ref().and_then(|file| file.extension());
    let implied = Format::value_variants()
        .iter()
        .copied()
        .find(|format| extension == Some(format.extension().as_ref()));
    let format = args.format.or(implied).unwrap_or_default();
    let mut masked = None;
    match args.output.filter(|file| file.as_os_str() != "-") {
        Some(file) => masked = Some(export::save(source, format, redactor, &file)?),
        None if std::io::stdout().is_terminal() => {
            let mut bytes = Vec::new();
            masked = Some(export::write(source, format, redactor, &mut bytes)?);
            let mut lines = bytes
                .trim_ascii_end()
                .split(|&byte| byte == b'\n')
                .map(crate::base::text::printable);
            terminal::print_plain(Outcome::Fine, |out| {
                Ok(lines.try_for_each(|line| writeln!(out, "{line}"))?)
            })?;
        }
        None => {
            terminal::print_plain(Outcome::Fine, |out| {
                export::write(source, format, redactor, out).map(|masking| masked = Some(masking))
            })?;
        }
    }
    if let Some(masking) = masked {
        terminal::say(export::describe_masking(masking));
    }
    Ok(Outcome::Fine)
}
