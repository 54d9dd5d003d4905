//! The command line: each file parses one command's flags, and calls the other layers.
//!
//! It judges no traffic and words no report. Doc comments on flags and commands are the text of
//! `--help` and of the man page. See docs/commands.md.

mod attach;
mod call;
mod calling;
mod check;
mod demo;
mod diff;
mod doctor;
mod explain;
mod export;
mod hosts;
mod import;
mod login;
mod ls;
mod manual;
mod mock;
mod open;
mod options;
mod outcome;
mod proxy;
mod prune;
mod replay;
mod request;
mod restart;
mod rm;
mod serve;
mod server;
mod show;
mod sign_in;
mod terminal;
mod tools;
mod wrap;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};

use self::outcome::Outcome;
use crate::analysis::query::catalog::Category;

/// The exit status of a command that found a fault or a difference.
const FOUND: u8 = 1;
/// The exit status of a command that could not do its job.
const FAILED: u8 = 2;

const GETTING_STARTED: &str = "\
    To record a server, put `tapline --` before its command in the host's config, or run \
    `tapline attach`. Then run `tapline` for the window, or `tapline check`.\n\n\
    Exit status: 0 if all is well, 1 for a fault or a difference, 2 if the command could not do \
    its job.";

/// Records an MCP server's traffic, and says why the session broke and how to fix it.
#[derive(Parser)]
#[command(name = "tapline", version, after_help = GETTING_STARTED)]
#[command(override_usage = "tapline [COMMAND]\n       tapline -- <SERVER COMMAND>...")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Run a stdio server and record its traffic; `tapline -- CMD` is short for this
    Wrap(wrap::Args),
    /// Restart a server that runs under `wrap --watch`
    Restart(restart::Args),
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
    /// Turn a host's log, a HAR file or JSON-RPC lines into a capture, and print its verdict
    Import(import::Args),
    /// Explain a rule, or list them all
    Explain(explain::Args),
    /// Try a server with no host, and name what is wrong
    Doctor(doctor::Args),
    /// List a server's tools, or show one in full
    Tools(tools::Args),
    /// Call a tool, and say why if it fails
    Call(call::Args),
    /// Read a resource
    Read(request::ReadArgs),
    /// Get a prompt
    Prompt(call::Args),
    /// Send a server any request
    Request(request::Args),
    /// Sign in to a server with OAuth, and say which step broke
    Login(login::Args),
    /// Delete a server's tokens
    Logout(login::LogoutArgs),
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
    /// Offer the captures and their verdicts to a coding agent, as an MCP server
    Serve(serve::Args),
    /// Delete the named captures
    Rm(rm::Args),
    /// Delete old captures, or give the store a limit
    Prune(prune::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

/// Runs the command that this process's arguments name, and returns its exit status.
pub fn main() -> ExitCode {
    match run(parse(std::env::args_os().collect())) {
        Ok(Outcome::Fine) => ExitCode::SUCCESS,
        Ok(Outcome::Found) => ExitCode::from(FOUND),
        Err(error) if terminal::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::say_error(&error);
            ExitCode::from(FAILED)
        }
    }
}

/// The command that the arguments name. If they name none, the process prints why and exits.
fn parse(arguments: Vec<OsString>) -> Command {
    // `tapline -- COMMAND` names no subcommand, so it is recognised before clap sees it.
    if let [_program, dashes, server_command @ ..] = &arguments[..]
        && dashes == "--"
    {
        // An empty entry in a host's config must not open the window.
        if server_command.is_empty() {
            let message = "the server's command must follow `--`";
            Cli::command()
                .error(ErrorKind::TooFewValues, message)
                .exit();
        }
        return Command::Wrap(wrap::Args::plain(server_command.to_vec()));
    }
    if let [_program, subcommand, words @ ..] = &arguments[..]
        && subcommand == "wrap"
        && let Some(args) = wrap::Args::read_if_simple(words)
    {
        return Command::Wrap(args);
    }
    let command = Cli::parse_from(arguments).command;
    command.unwrap_or(Command::Open(open::Args::default()))
}

fn run(command: Command) -> Result<Outcome> {
    // A host waits for the shim, and a failure here leaves hosts with a copy that works.
    if !matches!(command, Command::Wrap(_)) {
        _ = crate::hosts::Program::this().and_then(|program| program.upgrade());
    }
    match command {
        Command::Wrap(args) => wrap::run(args),
        Command::Restart(args) => restart::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Open(args) => open::run(args),
        Command::Demo(args) => demo::run(args),
        Command::DemoServer => demo::serve(),
        Command::Ls(args) => ls::run(args),
        Command::Show(args) => show::run(args),
        Command::Check(args) => check::run(args),
        Command::Import(args) => import::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Tools(args) => tools::run(args),
        Command::Call(args) => call::run(args, Category::Tools),
        Command::Read(args) => request::read(args),
        Command::Prompt(args) => call::run(args, Category::Prompts),
        Command::Request(args) => request::run(args),
        Command::Login(args) => login::run(args),
        Command::Logout(args) => login::logout(args),
        Command::Replay(args) => replay::run(args),
        Command::Mock(args) => mock::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Hosts(args) => hosts::run(args),
        Command::Attach(args) => attach::attach(args),
        Command::Detach(choice) => attach::detach(choice),
        Command::Export(args) => export::run(args),
        Command::Proxy(args) => proxy::run(args),
        Command::Rm(args) => rm::run(args),
        Command::Prune(args) => prune::run(args),
        Command::Completions { shell } => manual::print_completions(shell),
        Command::Man => manual::print_man_page(),
    }
}
