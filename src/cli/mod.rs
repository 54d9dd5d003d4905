//! The command line: one file a command. See docs/commands.md.

mod attach;
mod check;
mod demo;
mod diff;
mod doctor;
mod explain;
mod export;
mod hosts;
mod ls;
mod mock;
mod open;
mod options;
mod proxy;
mod prune;
mod replay;
mod show;
mod terminal;
mod wrap;

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

/// Records an MCP server's traffic, and says why the session broke and how to fix it.
#[derive(Parser)]
#[command(name = "tapline", version, after_help = GETTING_STARTED)]
#[command(override_usage = "tapline [COMMAND]\n       tapline -- <SERVER COMMAND>...")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

const GETTING_STARTED: &str = "To record a server, put `tapline --` before its command in the host's config, or run \
`tapline attach`. Then run `tapline` for the window, or `tapline check`.

Exit status: 0 if all is well, 1 for a fault or a difference, 2 if the command could not do its job.";

#[derive(Subcommand)]
enum Command {
    /// Run a stdio server and record its traffic; `tapline -- CMD` is short for this
    Wrap(wrap::Args),
    /// Open the window; `tapline` alone does the same
    Open(open::Args),
    /// Watch a built-in server misbehave
    Demo(demo::Args),
    #[command(hide = true)]
    DemoServer,
    /// List the captures with their verdicts
    Ls(ls::Args),
    /// Print a capture's timeline
    Show(show::Args),
    /// Print a capture's verdict and findings
    Check(check::Args),
    /// Explain a rule, or list them all
    Explain(explain::Args),
    /// Try a server with no host, and name what is wrong
    Doctor(doctor::Args),
    /// Play a capture's client side to a live server, and compare the answers
    Replay(replay::Args),
    /// Be the server of a capture, on stdio
    Mock(mock::Args),
    /// Compare two captures
    Diff(diff::Args),
    /// List the servers in the hosts' configs
    Hosts(hosts::Args),
    /// Put the shim in front of a server in a host's config
    Attach(attach::Args),
    /// Take the shim out of a host's config
    Detach(attach::Choice),
    /// Write a redacted copy of a capture, to share
    Export(export::Args),
    /// Forward to a Streamable HTTP server and record its traffic
    Proxy(proxy::Args),
    /// Delete old captures
    Prune(prune::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

/// How a command ended that could do its job.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Fine,
    Found,
}

impl Outcome {
    fn fine_if(condition: bool) -> Self {
        if condition { Self::Fine } else { Self::Found }
    }
}

pub fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let command = match arguments.get(1..) {
        Some([dashes, command @ ..]) if dashes == "--" && !command.is_empty() => {
            Command::Wrap(wrap::Args::plain(command.to_vec()))
        }
        // An empty entry in a host's config must not open the window.
        Some([dashes]) if dashes == "--" => Cli::command()
            .error(
                clap::error::ErrorKind::TooFewValues,
                "the server's command must follow `--`",
            )
            .exit(),
        _ => Cli::parse_from(arguments)
            .command
            .unwrap_or(Command::Open(open::Args::default())),
    };
    match run(command) {
        Ok(Outcome::Fine) => ExitCode::SUCCESS,
        Ok(Outcome::Found) => ExitCode::from(1),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::say(format!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

fn run(command: Command) -> Result<Outcome> {
    match command {
        Command::Wrap(args) => wrap::run(args),
        Command::Open(args) => open::run(args),
        Command::Demo(args) => demo::run(args),
        Command::DemoServer => Ok(crate::live::server::demo::serve().map(|()| Outcome::Fine)?),
        Command::Ls(args) => ls::run(args),
        Command::Show(args) => show::run(args),
        Command::Check(args) => check::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Mock(args) => mock::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Hosts(args) => hosts::run(args),
        Command::Attach(args) => attach::attach(args),
        Command::Detach(choice) => attach::detach(choice),
        Command::Export(args) => export::run(args),
        Command::Proxy(args) => proxy::run(args),
        Command::Prune(args) => prune::run(args),
        Command::Completions { shell } => terminal::print(Outcome::Fine, |out| {
            Ok(clap_complete::Generator::try_generate(
                &shell,
                &built_command(),
                out,
            )?)
        }),
        Command::Man => terminal::print(Outcome::Fine, write_man_page),
    }
}

fn built_command() -> clap::Command {
    let mut command = Cli::command()
        .bin_name("tapline")
        .disable_help_subcommand(true);
    command.build();
    command
}

/// One page for all commands.
fn write_man_page(out: &mut terminal::Out) -> Result<()> {
    use std::io::Write;
    let command = built_command();
    let page = clap_mangen::Man::new(command.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_extra_section(out)?;
    for command in command
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
    {
        let (page, mut sections) = (clap_mangen::Man::new(command.clone()), Vec::new());
        page.render_synopsis_section(&mut sections)?;
        page.render_description_section(&mut sections)?;
        page.render_options_section(&mut sections)?;
        let body = String::from_utf8_lossy(&sections).replace(".SH ", ".SS ");
        write!(out, ".SH {}\n{body}", command.get_name().to_uppercase())?;
    }
    Ok(())
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}
