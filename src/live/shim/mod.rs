//! Stands between a host and its server. Records, then forwards; judges nothing; writes nothing of its own to stdout.

pub mod blame;
mod copies;
pub mod launch;
mod link;
mod name;
pub mod pump;
pub mod repair;
mod survivor;
mod watch;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::process::Child;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
pub use watch::TICKS_AFTER_BYTES;

use self::launch::Launch;
use self::link::{Link, Links};
use self::pump::Pump;
use self::repair::Repair;
use self::watch::Watch;
use crate::base::platform::{self, ChildHandle, Exit, Group, GroupWitness, Signals};
use crate::base::text;
use crate::capture::{Channel, Destination, Header, Observation, Recorder, Stream};
use crate::redact::Redactor;

/// How long a shim that has been told to end still waits for a host that has stopped reading.
const LAST_CHANCE: Duration = Duration::from_millis(500);
/// How long a signal that ended the server may take to reach the shim as well.
const GROUP_SIGNAL_DELAY: Duration = Duration::from_millis(20);

/// What `tapline wrap` was asked to do.
pub struct Options {
    pub command: Vec<OsString>,
    pub name: Option<String>,
    pub destination: Destination,
    pub repair: bool,
    pub blame: bool,
    /// An error means that secrets were to be masked and cannot be. The server then runs with nothing recorded.
    pub redactor: Result<Option<Redactor>>,
}

/// What the shim's other threads tell its first.
enum News {
    Signal(i32),
    Exited(Exit),
    Stopped(Stream),
}

/// Runs the server to its end, and returns how it ended.
pub fn run(options: Options) -> Result<Exit> {
    let signals = Signals::hold();
    let launch = Launch {
        command: options.command,
        name: options.name,
        blame: options.blame,
        ..Launch::default()
    };
    let mut header = launch.header();
    if options.repair {
        header.add_mode(crate::capture::Mode::Repair);
    }
    let recorder = Arc::new(start_recording(
        &options.destination,
        header,
        options.redactor,
    ));
    let [stdin, stdout, stderr] = platform::take_stdio()?;
    let server = match launch.spawn(
        Group::Shared,
        &recorder,
        options.destination.home.as_deref(),
    ) {
        Ok(server) => server,
        Err(error) => return Ok(tell_spawn_failure(&launch, &error, &stderr)),
    };

    let (tell, news) = mpsc::channel();
    let (alarm, ring_alarm) = io::pipe()?;
    let alarm = Arc::new(alarm);
    let mut repair = None;
    if options.repair {
        repair = Some(Arc::new(Mutex::new(Repair::new(stderr.try_clone()?))));
    }
    let server_output = Pump::new(Stream::Server, server.stdout, &recorder)
        .until(&alarm)
        .with_notes(server.notes);
    let links = Links::start(
        [
            Link::new(
                Pump::new(Stream::Client, stdin, &recorder),
                server.stdin,
                repair.clone(),
            ),
            Link::new(server_output, stdout, repair),
            Link::new(
                Pump::new(Stream::Stderr, server.stderr, &recorder).until(&alarm),
                stderr,
                None,
            ),
        ],
        &tell,
    );
    relay_signals(signals, server.leash, &recorder, &tell);
    await_exit(server.child, &tell);

    let mut shim = Shim {
        news,
        watch: Watch::new(&recorder, links.activity()),
        links,
        signals: Vec::new(),
    };
    let exit = shim.wait_for_exit();
    drop(ring_alarm);
    let has_delivered_all = shim.wait_for_last_output(exit);
    recorder.event(Channel::PROCESS, &Observation::Exit(exit));
    if has_delivered_all && exit.code == Some(0) && shim.signals.is_empty() {
        survivor::serve_if_any(shim.links, &recorder);
    }
    recorder.close();
    Ok(exit)
}

fn start_recording(
    destination: &Destination,
    mut header: Header,
    redactor: Result<Option<Redactor>>,
) -> Recorder {
    let redactor = match redactor {
        Ok(redactor) => redactor,
        Err(error) => return Recorder::off_with_warning(&error),
    };
    if redactor.is_some() {
        header.add_mode(crate::capture::Mode::Redact);
    }
    Recorder::create_or_warn(destination, &header, redactor)
}

/// Says why, and returns the status that a shell would give.
fn tell_spawn_failure(launch: &Launch, error: &io::Error, stderr: &File) -> Exit {
    let program = text::quote(launch.command[0].as_encoded_bytes());
    _ = platform::write_all(
        stderr,
        format!("tapline: cannot start {program}: {error}\n").as_bytes(),
    );
    let code = if error.kind() == ErrorKind::NotFound {
        127
    } else {
        126
    };
    Exit {
        code: Some(code),
        signal: None,
    }
}

/// Passes each signal on, unless the server has had it already.
fn relay_signals(
    signals: Signals,
    server: ChildHandle,
    recorder: &Arc<Recorder>,
    tell: &Sender<News>,
) {
    let recorder = recorder.clone();
    let tell = tell.clone();
    thread::spawn(move || {
        let mut witness = GroupWitness::start();
        loop {
            let received = signals.wait();
            let signal = received.signal;
            recorder.event(Channel::PROCESS, &Observation::Signal { signal });
            _ = tell.send(News::Signal(signal));
            let came_through_group = witness.saw(signal) && server.shares_our_group();
            if !came_through_group && !received.is_typed {
                server.signal(signal);
            }
        }
    });
}

fn await_exit(mut child: Child, tell: &Sender<News>) {
    let tell = tell.clone();
    thread::spawn(move || {
        tell.send(News::Exited(
            child.wait().map(platform::exit_of).unwrap_or_default(),
        ))
    });
}

/// The state of the shim's first thread.
struct Shim<'a> {
    news: Receiver<News>,
    watch: Watch<'a>,
    links: Links,
    /// The signals that the shim has received.
    signals: Vec<i32>,
}

impl Shim<'_> {
    /// Takes one piece of news, and returns the server's exit if that was it.
    fn listen(&mut self, patience: Duration) -> Option<Exit> {
        match self.news.recv_timeout(patience) {
            Ok(News::Exited(exit)) => return Some(exit),
            Ok(News::Signal(signal)) => self.signals.push(signal),
            Ok(News::Stopped(stream)) => self.links.note_stopped(stream),
            Err(_) => self.watch.look(),
        }
        None
    }

    fn wait_for_exit(&mut self) -> Exit {
        loop {
            if let Some(exit) = self.listen(watch::PERIOD) {
                return exit;
            }
        }
    }

    /// What the server wrote is still owed to the host, however slowly the host reads. Returns whether it got all.
    fn wait_for_last_output(&mut self, exit: Exit) -> bool {
        let exited = Instant::now();
        let handled = self.signals.len();
        let mut last_owing = exited;
        loop {
            let may_be_signalled = exit.signal.is_some() && self.signals.is_empty();
            let awaits_signal = may_be_signalled && exited.elapsed() < GROUP_SIGNAL_DELAY;
            if self.links.outputs_have_stopped() && !awaits_signal {
                return true;
            }
            self.listen(GROUP_SIGNAL_DELAY);
            // A bare server would be gone by now, with the same bytes unwritten.
            let is_told_to_end = self.signals.len() > handled
                || self.signals.iter().any(|&sent| exit.signal == Some(sent));
            if self.links.is_writing_output() && !is_told_to_end {
                last_owing = Instant::now();
            } else if last_owing.elapsed() > LAST_CHANCE
                && (is_told_to_end || !platform::CAN_INTERRUPT_READS)
            {
                return false;
            }
        }
    }
}
