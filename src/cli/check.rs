//! `tapline check`.

use anyhow::Result;

use super::options::Capture;
use super::{Outcome, terminal};
use crate::analysis::Loaded;
use crate::analysis::rules::{Rule, Severity};
use crate::output::{self, Gate};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: Capture,
    #[command(flatten)]
    reporting: Reporting,
}

#[derive(Default, clap::Args)]
pub struct Reporting {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The least severity that gives exit status 1
    #[arg(long, value_enum, default_value_t)]
    fail_on: FailOn,
    /// Do not fail on this rule's findings and their symptoms
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = Rule::named)]
    allow: Vec<&'static Rule>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Junit,
    Sarif,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum FailOn {
    #[default]
    Error,
    Warning,
}

pub fn run(args: Args) -> Result<Outcome> {
    args.reporting.print(&args.capture.load()?)
}

impl Reporting {
    pub fn print(
        self,
        Loaded {
            source,
            session,
            report,
        }: &Loaded,
    ) -> Result<Outcome> {
        let fail_on = if self.fail_on == FailOn::Error {
            Severity::Error
        } else {
            Severity::Warning
        };
        let gate = Gate {
            fail_on,
            allowed: self.allow,
        };
        let outcome = Outcome::fine_if(gate.passes(report));
        match self.format {
            Format::Text => terminal::print(outcome, |out| {
                Ok(output::terminal::write(out, session, report)?)
            }),
            Format::Json => terminal::print_json(outcome, &output::json::output(session, report)),
            Format::Junit => terminal::print_plain(outcome, |out| {
                Ok(output::junit::write(out, session, report, &gate)?)
            }),
            Format::Sarif => terminal::print_json(
                outcome,
                &output::sarif::output(&source.path, session, report, &gate),
            ),
        }
    }
}
