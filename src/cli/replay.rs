//! `tapline replay`.

use std::io::Write;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressFinish};
use serde_json::{Value, json};

use super::diff::{Ignoring, write_delta};
use super::options::{self, Capture, Format, Recording, Server};
use super::{Outcome, terminal};
use crate::analysis::Loaded;
use crate::analysis::session::Session;
use crate::base::text;
use crate::capture::Header;
use crate::hosts::Target;
use crate::live::client::replay::{self, NoTarget, Replay, Replayed, Script, Selection};
use crate::live::process;
use crate::output::style::{BAD, FAINT, GOOD};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: Capture,
    /// A Streamable HTTP endpoint, in place of a command
    #[arg(value_name = "URL", conflicts_with_all = ["command", "url", "server"])]
    endpoint: Option<String>,
    /// Do not ask before running the server and making the calls
    #[arg(short, long)]
    yes: bool,
    /// Replay only the calls that match, with the opening that they need
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    filter: Option<String>,
    /// Replay only the call with this number, as `show` prints it
    #[arg(long, value_name = "N", value_delimiter = ',')]
    call: Vec<u32>,
    /// Keep the recorded pauses
    #[arg(long)]
    pace: bool,
    /// How long to wait for each answer [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = options::seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    ignoring: Ignoring,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    recording: Recording,
    #[command(flatten)]
    server: Server,
}

pub fn run(args: Args) -> Result<Outcome> {
    process::end_servers_on_interrupt();
    let recorded = args.capture.load()?;
    let outcome = replay(args, &recorded)?;
    terminal::doubt_if_partial(outcome, &[&recorded])
}

fn replay(args: Args, recorded: &Loaded) -> Result<Outcome> {
    let session = &recorded.session;
    let selection = Selection {
        filter: args.filter.as_deref().unwrap_or("").parse()?,
        numbers: args.call,
        arguments: None,
    };
    let script = Script::new(recorded, selection)?;
    let replay = Replay {
        target: args
            .server
            .target(args.endpoint, || recorded_target(&session.header))?,
        destination: args.recording.destination(),
        timeout: args.timeout.unwrap_or(replay::DEFAULT_TIMEOUT),
        keeps_pace: args.pace,
        comparer: args.ignoring.comparer(),
    };
    let missing = replay::missing_variables(&session.header, &replay.target);
    if !missing.is_empty() {
        terminal::say(format!(
            "the recorded server had variables that are not set now (--env gives them): {}",
            missing.join(", ")
        ));
    }
    if session.header.has_mode(crate::capture::Mode::Redact) {
        terminal::say(
            "this capture is redacted: masked values are sent and compared as they stand",
        );
    }
    if !args.yes {
        get_consent(
            &replay.target,
            &replay::describe_calls(session, script.calls(session)),
        )?;
    }

    let bar = ProgressBar::new(script.calls(session).count() as u64)
        .with_finish(ProgressFinish::AndClear);
    let (mut count, mut differing, mut listed) = (0, 0, Vec::new());
    let summary = replay.run(
        recorded,
        &script,
        &AtomicBool::new(false),
        &mut |replayed| {
            count += 1;
            differing += usize::from(replayed.outcome.differs());
            bar.inc(1);
            match args.format {
                Format::Text => {
                    _ = bar.suspend(|| {
                        terminal::print(Outcome::Fine, |out| write_call(out, session, &replayed))
                    })
                }
                Format::Json => listed.push(call_json(session, &replayed)),
            }
        },
    )?;
    drop(bar);

    let (findings, capture) = (&summary.new_findings, summary.capture.display());
    let outcome = Outcome::fine_if(differing == 0 && findings.is_empty());
    if args.format == Format::Json {
        let findings: Vec<_> = findings
            .iter()
            .map(|finding| json!({"rule": finding.rule.id, "message": finding.message()}))
            .collect();
        let output = json!({"same": outcome == Outcome::Fine, "calls": listed, "new_findings": findings, "capture": capture.to_string()});
        return terminal::print_json(outcome, &output);
    }
    terminal::print(outcome, |out| {
        for finding in findings {
            writeln!(
                out,
                "{BAD}new finding{BAD:#} [{}]: {}",
                finding.rule.id,
                finding.message()
            )?;
        }
        let calls = text::plural(count, "call");
        match outcome {
            Outcome::Fine => writeln!(out, "{GOOD}same{GOOD:#}: no difference in {calls}.")?,
            Outcome::Found => writeln!(
                out,
                "{BAD}differs{BAD:#}: {differing} of {calls}, and {}.",
                text::plural(findings.len(), "new finding")
            )?,
        }
        Ok(writeln!(
            out,
            "{FAINT}The new capture is {capture}{FAINT:#}"
        )?)
    })
}

/// The server that the capture was made of, or how to name another.
fn recorded_target(header: &Header) -> Result<Target> {
    let advice = if header.is_http() {
        "give it with --url"
    } else {
        "give the command after `--`, as in `-- CMD`"
    };
    match replay::recorded_target(header) {
        Ok(target) => Ok(target),
        Err(NoTarget::BadUrl(error)) => Err(error),
        Err(reason) => bail!("{reason}: {advice}"),
    }
}

fn get_consent(target: &Target, calls: &[String]) -> Result<()> {
    let verb = if matches!(target, Target::Url { .. }) {
        "connect to"
    } else {
        "run"
    };
    terminal::say(format!(
        "this will {verb}\n    {}\nand make these calls, with all their effects:\n    {}",
        target.describe(),
        calls.join("\n    ")
    ));
    match terminal::ask("Go ahead? [y/N]").as_deref() {
        Some("y" | "yes") => Ok(()),
        Some(_) => bail!("nothing was run"),
        None => bail!(
            "nothing was run: there is no terminal to ask at, so pass --yes if you trust this capture"
        ),
    }
}

fn write_call(out: &mut impl Write, session: &Session, replayed: &Replayed) -> Result<()> {
    let Replayed {
        call,
        outcome,
        latency,
        ..
    } = replayed;
    let (style, mark) = match outcome {
        replay::Outcome::Same => (GOOD, '✔'),
        replay::Outcome::NotCompared(_) => (FAINT, '–'),
        _ => (BAD, '✖'),
    };
    let (number, title) = (
        session.call(*call).request + 1,
        text::printable(session.title(*call)),
    );
    let latency = latency
        .map(|latency| text::duration(latency.as_micros() as u64))
        .unwrap_or_default();
    let reason = outcome
        .reason()
        .map(|reason| format!(": {reason}"))
        .unwrap_or_default();
    writeln!(
        out,
        "{style}{mark}{style:#} {number:>4} {title:<40} {latency:>8}  {style}{}{style:#}{reason}",
        outcome.name()
    )?;
    if let replay::Outcome::Changed(delta) = outcome {
        write_delta(out, delta)?;
    }
    Ok(())
}

fn call_json(
    session: &Session,
    Replayed {
        call,
        outcome,
        latency,
        ..
    }: &Replayed,
) -> Value {
    json!({
        "n": session.call(*call).request + 1,
        "call": session.title(*call),
        "outcome": outcome.name(),
        "reason": outcome.reason(),
        "latency_us": latency.map(|latency| latency.as_micros() as u64),
        "changes": if let replay::Outcome::Changed(delta) = outcome { &delta.changes[..] } else { &[] },
    })
}
