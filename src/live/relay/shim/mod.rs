//! The relay for a stdio server. It writes nothing of its own to stdout, and ends as its server
//! ended.

mod forward;
mod outlet;
mod survivor;
mod watch;

use std::fs::File;
use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use self::forward::{Forwarders, SharedInterceptor};
use self::outlet::Outlets;
use self::watch::Watch;
use super::repair::Repair;
use crate::base::platform::{self, ChildHandle, Exit, Group, GroupWitness, Signals};
use crate::base::text;
use crate::capture::{Channel, Destination, Header, Mode, Observation, Recorder, Stream};
use crate::live::process::{Launch, Pump, Spawned};
use crate::redact::Redactor;

/// How long a shim that has been told to end still waits for a host that has stopped reading.
const LAST_CHANCE: Duration = Duration::from_millis(500);
/// How long a signal that ended the server may take to reach the shim as well.
const GROUP_SIGNAL_DELAY: Duration = Duration::from_millis(20);
const OUTPUTS: [Stream; 2] = [Stream::Server, Stream::Stderr];

/// What `tapline wrap` was asked to do.
pub struct Options {
    /// The server.
    pub launch: Launch,
    /// Where the capture goes.
    pub destination: Destination,
    /// Whether to repair the server's stdout.
    pub repair: bool,
    /// An error means that secrets were to be masked and cannot be. The server then runs with
    /// nothing recorded.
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
    // Where it can, this waits for the capture to be open, since that may be `/dev/stdout`.
    let early_stdio = platform::CHILDREN_INHERIT_STDIO.then(platform::take_stdio);
    let (tell, news) = mpsc::channel();
    let tell_exit = tell.clone();
    let on_exit = move |exit| _ = tell_exit.send(News::Exited(exit));
    // The server comes first, so that the capture is made while it loads.
    let server = Spawned::new(&options.launch, Group::Shared, on_exit);
    let witness = Arc::new(Mutex::new(GroupWitness::start()));

    let mut header = options.launch.header();
    let mut interceptor: Option<SharedInterceptor> = None;
    if options.repair {
        header.add_mode(Mode::Repair);
        interceptor = Some(Arc::new(Mutex::new(Repair::new())));
    }
    let recorder = Arc::new(start_recording(
        &options.destination,
        header,
        options.redactor,
    ));
    let [stdin, stdout, stderr] = early_stdio.unwrap_or_else(platform::take_stdio)?;
    let (process, pipes) = match server.recorded_by(&recorder) {
        Ok(started) => started,
        Err(error) => return Ok(tell_spawn_failure(&options.launch, &error, &stderr)),
    };

    let outlets = Arc::new(Outlets::new([pipes.stdin, stdout, stderr]));
    let pumps = [
        Pump::new(Stream::Client, stdin, &recorder),
        pipes.stdout,
        pipes.stderr,
    ];
    let tell_stop = tell.clone();
    let on_stop = move |stream| _ = tell_stop.send(News::Stopped(stream));
    let forwarders = Forwarders::start(pumps, &outlets, interceptor, on_stop);
    relay_signals(
        signals,
        witness.clone(),
        process.handle(),
        recorder.clone(),
        tell,
    );

    let mut shim = Shim {
        news,
        witness,
        outlets: &outlets,
        watch: Watch::new(&recorder, &outlets),
        stopped: Vec::new(),
        signals: Vec::new(),
    };
    let exit = shim.wait_for_exit();
    let has_delivered_all = shim.wait_for_last_output(exit);
    process.record_exit(exit);
    if has_delivered_all {
        let is_signalled = || matches!(shim.news.try_recv(), Ok(News::Signal(_)));
        survivor::serve_if_any(forwarders, &outlets, &recorder, exit, is_signalled);
    }
    recorder.close();
    Ok(exit)
}

/// Opens the capture. If that fails, the server runs with nothing recorded.
pub(super) fn start_recording(
    destination: &Destination,
    mut header: Header,
    redactor: Result<Option<Redactor>>,
) -> Recorder {
    let redactor = match redactor {
        Ok(redactor) => redactor,
        Err(error) => return Recorder::off_with_warning(&error),
    };
    if redactor.is_some() {
        header.add_mode(Mode::Redact);
    }
    Recorder::create_or_warn(destination, &header, redactor)
}

/// Says why, and returns the status that a shell would give.
fn tell_spawn_failure(launch: &Launch, error: &io::Error, stderr: &File) -> Exit {
    let program = text::quote(launch.command[0].as_encoded_bytes());
    let line = format!("tapline: cannot start {program}: {error}\n");
    _ = platform::write_all(stderr, line.as_bytes());
    Exit::not_started(error.kind())
}

/// Passes each signal on, unless the server has had it already.
fn relay_signals(
    signals: Signals,
    witness: Arc<Mutex<GroupWitness>>,
    server: ChildHandle,
    recorder: Arc<Recorder>,
    tell: Sender<News>,
) {
    thread::spawn(move || {
        loop {
            let received = signals.wait();
            let signal = received.signal;
            recorder.event(Channel::PROCESS, &Observation::Signal { signal });
            _ = tell.send(News::Signal(signal));
            let came_through_group = lock(&witness).saw(signal) && server.shares_our_group();
            // The terminal gives a typed signal, such as Ctrl+C, to the server too.
            if !came_through_group && !received.is_typed {
                server.signal(signal);
            }
        }
    });
}

fn lock(witness: &Mutex<GroupWitness>) -> MutexGuard<'_, GroupWitness> {
    witness.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The state of the shim's first thread.
struct Shim<'a> {
    news: Receiver<News>,
    witness: Arc<Mutex<GroupWitness>>,
    outlets: &'a Outlets,
    watch: Watch<'a>,
    /// The streams whose threads have ended.
    stopped: Vec<Stream>,
    /// The signals that the shim has received.
    signals: Vec<i32>,
}

impl Shim<'_> {
    /// Meanwhile notes signals and stopped streams, and records ticks and stalls.
    fn wait_for_exit(&mut self) -> Exit {
        loop {
            if let Some(exit) = self.listen(watch::PERIOD) {
                return exit;
            }
            lock(&self.witness).forget_unclaimed_signal();
        }
    }

    /// What the server wrote is still owed to the host, however slowly the host reads. Returns
    /// whether it got all.
    fn wait_for_last_output(&mut self, exit: Exit) -> bool {
        let exited = Instant::now();
        let signals_before = self.signals.len();
        let mut last_owing = exited;
        loop {
            // A signal to the whole group may end the server before it reaches the shim. It gets a
            // moment to arrive, so that the capture shows it.
            let may_be_signalled = exit.signal.is_some() && self.signals.is_empty();
            let awaits_signal = may_be_signalled && exited.elapsed() < GROUP_SIGNAL_DELAY;
            if !awaits_signal && OUTPUTS.iter().all(|output| self.stopped.contains(output)) {
                return true;
            }
            self.listen(GROUP_SIGNAL_DELAY);
            // If the shim's signal killed the server, or one has come since the exit, a server with
            // no shim would be gone by now, with the same bytes unwritten.
            let died_of_signal = exit
                .signal
                .is_some_and(|signal| self.signals.contains(&signal));
            let is_told_to_end = died_of_signal || self.signals.len() > signals_before;
            let is_owing = OUTPUTS
                .iter()
                .any(|&output| self.outlets.of(output).is_writing());
            // Where reads cannot be interrupted, a survivor keeps the output threads from ever
            // stopping. So there a quiet spell ends the wait as well.
            if is_owing && !is_told_to_end {
                last_owing = Instant::now();
            } else if last_owing.elapsed() > LAST_CHANCE
                && (is_told_to_end || !platform::CAN_INTERRUPT_READS)
            {
                return false;
            }
        }
    }

    /// Takes one piece of news, and returns the server's exit if that was it.
    fn listen(&mut self, patience: Duration) -> Option<Exit> {
        match self.news.recv_timeout(patience) {
            Ok(News::Exited(exit)) => return Some(exit),
            Ok(News::Signal(signal)) => self.signals.push(signal),
            Ok(News::Stopped(stream)) => self.stopped.push(stream),
            Err(_) => self.watch.look(),
        }
        None
    }
}
