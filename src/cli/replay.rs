//! `tapline replay`: plays a capture to a live server, once the user has agreed to it.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Result, bail};

use super::options::{self, Capture, Ignoring, Recording};
use super::server::{Server, host_ids};
use super::sign_in::SignIn;
use super::{Outcome, terminal};
use crate::analysis::Loaded;
use crate::analysis::session::Session;
use crate::capture::{Header, Mode};
use crate::hosts::{self, Target};
use crate::live::client::replay::{self, NoTarget, Replay, Replayed, Script, Selection};
use crate::live::process;
use crate::output::replay::{
    Tally, call_json, describe_plan, result_json, write_call, write_result,
};
use crate::output::sarif;

/// The flags of `tapline replay`.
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
    /// The host whose config has the server that --server names
    #[arg(long, requires = "server", conflicts_with = "config", value_parser = host_ids())]
    host: Option<String>,
    #[command(flatten)]
    sign_in: SignIn,
}

/// How the outcome is printed.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

/// Replays the chosen calls, and returns whether any answer differs.
pub fn run(args: Args) -> Result<Outcome> {
    process::end_servers_on_interrupt();
    let recorded = args.capture.load()?;
    recorded.session.header.ensure_playable()?;
    let header = &recorded.session.header;
    let selection = Selection {
        filter: args.filter.unwrap_or_default().parse()?,
        numbers: args.call,
    };
    let script = Script::new(&recorded, selection)?;
    let same_server = || recorded_target(header);
    let destination = args.recording.destination();
    let mut replay = Replay {
        target: args
            .server
            .target(args.endpoint, args.host.as_deref(), same_server)?,
        access: args.sign_in.access(destination.home.as_deref())?,
        destination,
        timeout: args.timeout.unwrap_or(replay::DEFAULT_TIMEOUT),
        keeps_pace: args.pace,
        comparer: args.ignoring.comparer(),
    };

    warn_of_false_differences(header, &replay.target);
    if !args.yes {
        get_consent(&replay.target, &recorded.session, &script)?;
    }
    process::run_headers_helper(&mut replay.target)?;
    let outcome = play(&replay, &recorded, &script, args.format)?;
    outcome.doubt_if_partial(&recorded)?;
    Ok(outcome)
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

/// Says what may make answers differ although the server is the same.
fn warn_of_false_differences(header: &Header, target: &Target) {
    let missing = replay::missing_variables(header, target);
    if !missing.is_empty() {
        let remedy = match hosts::entry_of(header, None) {
            Some(entry) if target.host().is_none() => {
                format!("--server {} takes them from {}", header.title(), entry.host)
            }
            _ => "--env gives them".to_owned(),
        };
        terminal::say(format!(
            "the recorded server had variables that are not set now ({remedy}): {}",
            missing.join(", ")
        ));
    }
    if header.has_mode(Mode::Redact) {
        terminal::say(
            "this capture is redacted: masked values are sent and compared as they stand",
        );
    }
}

/// Fails unless a person agrees. A capture may come from anyone, and so may its command.
fn get_consent(target: &Target, recorded: &Session, script: &Script) -> Result<()> {
    let calls = replay::describe_calls(recorded, script.calls(recorded));
    terminal::say(describe_plan(target, &calls));
    match terminal::ask("Go ahead? [y/N]").as_deref() {
        Some("y" | "yes") => Ok(()),
        Some(_) => bail!("nothing was run"),
        None => bail!(
            "nothing was run: there is no terminal to ask at, so pass --yes if you trust this \
             capture"
        ),
    }
}

/// Runs the replay. Text is printed call by call, and the others as one document at the end.
fn play(replay: &Replay, recorded: &Loaded, script: &Script, format: Format) -> Result<Outcome> {
    let session = &recorded.session;
    let bar = terminal::progress_bar(script.calls(session).count());
    let mut tally = Tally::default();
    let mut calls_as_json = Vec::new();
    let mut differing = Vec::new();
    let mut on_call = |replayed: Replayed| {
        tally.add(session, &replayed);
        bar.inc(1);
        match format {
            Format::Text => bar.suspend(|| print_call(session, &replayed)),
            Format::Json => calls_as_json.push(call_json(session, &replayed)),
            Format::Sarif => differing.extend(replayed.outcome.differs().then_some(replayed)),
        }
    };
    let never_stopped = AtomicBool::new(false);
    let summary = replay.run(recorded, script, &never_stopped, &mut on_call)?;
    // This clears the bar from the terminal, before the result is printed.
    drop(bar);

    match format {
        Format::Text => terminal::print(|out| write_result(out, &tally, &summary))?,
        Format::Json => terminal::print_json(&result_json(&calls_as_json, &tally, &summary))?,
        Format::Sarif => terminal::print_json(&sarif::of_replay(
            &recorded.source.path,
            session,
            &differing,
            &summary,
        )?)?,
    }
    Ok(Outcome::fine_if(tally.is_same(&summary)))
}

/// A line that cannot be printed does not stop the replay.
fn print_call(recorded: &Session, replayed: &Replayed) {
    _ = terminal::print(|out| write_call(out, recorded, replayed));
}
