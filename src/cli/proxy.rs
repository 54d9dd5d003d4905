//! `tapline proxy`.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::options::{Recording, Secrets};
use super::{Outcome, terminal};
use crate::base::platform::Signals;
use crate::capture::{Channel, Observation, Recorder};
use crate::live::relay::proxy::{self, Admission};
use crate::live::transport::http::{self, Upstream};

#[derive(clap::Args)]
pub struct Args {
    /// The server's endpoint, such as http://localhost:8000/mcp
    url: String,
    /// An address with its port, or a port on loopback; 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "0", value_parser = address)]
    listen: SocketAddr,
    #[command(flatten)]
    recording: Recording,
    /// What to call the server [default: its host]
    #[arg(long)]
    name: Option<String>,
    /// Let in requests from web pages of this origin, such as https://app.example.com
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// Let in requests that call the proxy by this name
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    /// Mask secrets in bodies too, not only in headers
    #[arg(long)]
    redact: bool,
    #[command(flatten)]
    secrets: Secrets,
}

fn address(text: &str) -> Result<SocketAddr, std::net::AddrParseError> {
    let port = text
        .trim_start_matches("localhost")
        .trim_start_matches(':')
        .parse();
    port.map(|port| (Ipv4Addr::LOCALHOST, port).into())
        .or_else(|_| text.parse())
}

pub fn run(args: Args) -> Result<Outcome> {
    let signals = Signals::hold();
    let url = crate::protocol::url::parse_url(&args.url)?;
    let redactor = args
        .secrets
        .redactor(args.redact, args.recording.home.as_deref())?;
    let listener = TcpListener::bind(args.listen)
        .with_context(|| format!("cannot listen on {}", args.listen))?;
    let local = listener.local_addr()?;
    let is_this_machine =
        |host: &str| host == "localhost" || host.trim_matches(['[', ']']) == local.ip().to_string();
    ensure!(
        url.port_u16() != Some(local.port()) || !url.host().is_some_and(is_this_machine),
        "the target is the proxy itself"
    );

    let mut header = http::capture_header(&url, args.name);
    if redactor.is_some() {
        header.add_mode(crate::capture::Mode::Redact);
    }
    let recorder = Arc::new(Recorder::create_or_warn(
        &args.recording.destination(),
        &header,
        redactor,
    ));
    let upstream = Upstream::new(url.clone(), recorder.clone())?;
    if !local.ip().is_loopback() {
        terminal::say(format!(
            "warning: {local} is not loopback: whoever can reach it can reach the target, unencrypted"
        ));
    }
    let path = url.path_and_query().map_or("/", |path| path.as_str());
    terminal::print_plain(Outcome::Fine, |out| {
        Ok(writeln!(out, "http://{local}{path}")?)
    })?;
    let capture = recorder
        .path()
        .map(|path| format!(" Recording to {}.", path.display()))
        .unwrap_or_default();
    terminal::say(format!(
        "give the host that address in place of the server's.{capture} Ctrl-C stops."
    ));

    std::thread::spawn(move || {
        signals.wait();
        recorder.event(
            Channel::PROCESS,
            &Observation::Tick {
                wall: chrono::Utc::now(),
            },
        );
        recorder.close();
        std::process::exit(0);
    });
    match proxy::serve(
        listener,
        upstream,
        Admission {
            origins: args.allow_origin,
            hosts: args.allow_host,
        },
    )? {}
}
