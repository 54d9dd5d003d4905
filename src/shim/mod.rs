//! Stands between a host and its server. Records, then forwards; judges nothing; writes nothing of its own to stdout.

pub mod blame;
pub mod launch;
pub mod pump;
pub mod repair;
mod watch;

pub use watch::TICKS_AFTER_BYTES;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use self::launch::Launch;
use self::pump::{Activity, Pump};
use self::repair::Repair;
use self::watch::Watch;
use crate::capture::{Channel, Destination, Exit, Observation, Recorder, Stream};
use crate::platform::{self, Group, Received, Signals};
use crate::redact::Redactor;
use crate::text;

/// How long a signalled shim still waits for a host that has stopped reading.
const LAST_CHANCE: Duration = Duration::from_millis(500);
/// How long a signal that ended the server may take to reach the shim as well.
const GROUP_SIGNAL_DELAY: Duration = Duration::from_millis(20);

pub struct Options {
    pub command: Vec<OsString>,
    pub name: Option<String>,
    pub destination: Destination,
    pub repair: bool,
    pub blame: bool,
    pub redactor: Option<Redactor>,
}

enum News {
    Signal,
    Exited(Exit),
    OutputEnded,
}

/// Runs the server to its end, and returns how it ended.
pub fn run(options: Options) -> Result<Exit> {
    let signals = Signals::hold();
    let launch = Launch { command: options.command, name: options.name, blame: options.blame, ..Launch::default() };
    let mut header = launch.header();
    header.options.extend(
        [("repair", options.repair), ("redact", options.redactor.is_some())]
            .iter()
            .filter(|(_, on)| *on)
            .map(|(name, _)| name.to_string()),
    );
    let recorder = Arc::new(Recorder::create_or_warn(&options.destination, &header, options.redactor));
    let [stdin, stdout, stderr] = platform::take_stdio()?;

    let mut server = match launch.spawn(Group::Shared, &recorder, options.destination.home.as_deref()) {
        Ok(server) => server,
        Err(error) => {
            let line =
                format!("tapline: cannot start {}: {error}\n", text::quote(launch.command[0].as_encoded_bytes()));
            _ = platform::write_all(&stderr, line.as_bytes());
            return Ok(Exit { code: Some(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }), signal: None });
        }
    };

    let (tell, news) = mpsc::channel();
    let activity: Arc<[Activity; 3]> = Arc::default();
    let (alarm, ring_alarm) = std::io::pipe()?;
    let alarm = Arc::new(alarm);
    let repair = options.repair.then(|| stderr.try_clone().map(Repair::new)).transpose()?;
    let pumps = [
        (Pump::new(Stream::Client, stdin, &recorder), server.stdin, None),
        (Pump::new(Stream::Server, server.stdout, &recorder).until(&alarm).with_notes(server.notes), stdout, repair),
        (Pump::new(Stream::Stderr, server.stderr, &recorder).until(&alarm), stderr, None),
    ];
    for (pump, output, repair) in pumps {
        let (tell, activity) = (tell.clone(), activity.clone());
        thread::spawn(move || {
            let stream = pump.stream;
            pump.forward(output, repair, &activity[stream as usize]);
            if stream != Stream::Client {
                _ = tell.send(News::OutputEnded);
            }
        });
    }
    let (relay, relay_recorder, leash) = (tell.clone(), recorder.clone(), server.leash);
    thread::spawn(move || {
        loop {
            let Received { signal, is_typed } = signals.wait();
            relay_recorder.event(Channel::PROCESS, &Observation::Signal { signal });
            if !is_typed {
                leash.signal(signal);
            }
            _ = relay.send(News::Signal);
        }
    });
    thread::spawn(move || tell.send(News::Exited(server.child.wait().map(platform::exit_of).unwrap_or_default())));

    let mut watch = Watch::new(&recorder, &activity);
    let (mut signalled, mut open_outputs) = (false, 2);
    let exit = loop {
        match news.recv_timeout(watch::PERIOD) {
            Ok(News::Exited(exit)) => break exit,
            Ok(News::Signal) => signalled = true,
            Ok(News::OutputEnded) => open_outputs -= 1,
            Err(_) => watch.look(),
        }
    };

    // What the server wrote is still owed to the host, but a grandchild that keeps the pipes is not waited for.
    drop(ring_alarm);
    let mut since = Instant::now();
    while open_outputs > 0 || (exit.signal.is_some() && !signalled && since.elapsed() < GROUP_SIGNAL_DELAY) {
        match news.recv_timeout(GROUP_SIGNAL_DELAY) {
            Ok(News::OutputEnded) => open_outputs -= 1,
            Ok(_) => signalled = true,
            Err(_) => watch.look(),
        }
        let is_owing = activity[1..].iter().any(Activity::is_writing);
        if is_owing && !signalled {
            since = Instant::now();
        } else if since.elapsed() > LAST_CHANCE && (signalled || !platform::CAN_INTERRUPT_READS) {
            break;
        }
    }
    recorder.event(Channel::PROCESS, &Observation::Exit(exit));
    recorder.close();
    Ok(exit)
}
