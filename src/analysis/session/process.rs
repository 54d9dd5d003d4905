//! The server as a process: who left first, how it ended, and its last words.

use std::collections::VecDeque;

use lazy_regex::regex;

use super::{Abandoned, Event, EventId, Session, Stage};
use crate::base::platform::Exit;
use crate::base::text;
use crate::capture::{Change, Experiment, Observation, Stream};
use crate::protocol::Side;

const LINES_KEPT: usize = 400;
/// A signal sent to the whole process group can be recorded this long after it has ended the server.
const SIGNAL_RACE: u64 = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub event: EventId,
    pub t: u64,
}

/// A stream that could not be forwarded for seconds, since its reader did not read.
#[derive(Clone, Copy)]
pub struct Stall {
    pub stream: Stream,
    pub began: Moment,
    /// Older captures do not record this.
    pub resumed: Option<Moment>,
}

#[derive(Default)]
pub struct Process {
    closed: [Option<Moment>; 2],
    /// The first signal that the shim received.
    pub signalled: Option<(Moment, i32)>,
    pub exit: Option<(Moment, Exit)>,
    pub spawn_failure: Option<(EventId, String)>,
    pub stalls: Vec<Stall>,
    /// The record that says that the capture could not be written any further, and the reason.
    pub recording_failure: Option<(EventId, String)>,
    /// The file ends in the middle of a record.
    pub ends_in_torn_record: bool,
    pub experiments: Vec<(EventId, Experiment)>,
    pub wrote_stdout: bool,
    pub first_reply: Option<Moment>,
    pub last_reply: Option<Moment>,
    /// The last lines of stderr and of stray stdout, without colour.
    pub last_words: VecDeque<(EventId, String)>,
}

impl Process {
    pub fn closed(&self, side: Side) -> Option<Moment> {
        self.closed[side as usize]
    }

    /// When the client closed the server's input or sent a signal.
    pub fn client_left(&self) -> Option<Moment> {
        self.closed(Side::Client)
            .into_iter()
            .chain(self.signalled.map(|(at, _)| at))
            .min()
    }

    /// When the server closed its output or exited.
    pub fn server_left(&self) -> Option<Moment> {
        self.closed(Side::Server)
            .into_iter()
            .chain(self.exit.map(|(at, _)| at))
            .min()
    }

    /// Whether the server closed its output or exited before the client asked it to.
    pub fn server_left_first(&self) -> bool {
        let Some(left) = self.server_left() else {
            return false;
        };
        let by_request = self
            .signalled
            .is_some_and(|(at, _)| at.t <= left.t.saturating_add(SIGNAL_RACE) && !self.failed());
        !by_request && self.client_left().is_none_or(|client| left < client)
    }

    /// Whether it exited with an error, or by a signal that did not come from the client.
    pub fn failed(&self) -> bool {
        let sent = self.signalled.map(|(_, signal)| signal);
        self.exit.is_some_and(|(_, exit)| match exit.code {
            Some(code) => code != 0 && Some(code) != sent.map(|signal| 128 + i64::from(signal)),
            None => exit.signal != sent,
        })
    }

    /// Whether it failed by itself after the client had closed its input, and was not ended from outside.
    pub fn failed_after_input_closed(&self) -> bool {
        // SIGHUP, SIGINT, SIGKILL, SIGPIPE and SIGTERM, which a host that leaves may send past the shim.
        let is_from_outside = |signal: i64| [1, 2, 9, 13, 15].contains(&signal);
        let Some((_, exit)) = self.exit else {
            return false;
        };
        let signal = exit
            .signal
            .map(i64::from)
            .or(exit.code.map(|code| code.saturating_sub(128)));
        let lost_its_reader =
            |(_, line): &(EventId, String)| regex!(r"(?i)broken ?pipe|EPIPE").is_match(line);
        self.failed()
            && !self.server_left_first()
            && self.signalled.is_none()
            && !signal.is_some_and(is_from_outside)
            && !self.last_words.iter().any(lost_its_reader)
    }

    /// The doctor's experiment with this change.
    pub fn experiment(&self, change: Change) -> Option<&(EventId, Experiment)> {
        self.experiments
            .iter()
            .find(|(_, experiment)| experiment.change == change)
    }

    /// The doctor's experiment with this change, if it made the server answer.
    pub fn successful_experiment(&self, change: Change) -> Option<&(EventId, Experiment)> {
        self.experiment(change)
            .filter(|(_, experiment)| experiment.answered)
    }

    pub(super) fn hear(&mut self, event: EventId, line: &[u8]) {
        let line = String::from_utf8_lossy(&line[..line.len().min(1000)]);
        if self.last_words.len() == LINES_KEPT {
            self.last_words.pop_front();
        }
        let line = if line.contains('\x1b') {
            text::uncoloured(&line)
        } else {
            line.into_owned()
        };
        self.last_words.push_back((event, line));
    }
}

pub fn signal_name(signal: i32, os: Option<&str>) -> String {
    let bsd = os.is_some_and(|os| os == "macos" || os.ends_with("bsd"));
    let name = match (signal, bsd) {
        (1, _) => "SIGHUP",
        (2, _) => "SIGINT",
        (3, _) => "SIGQUIT",
        (4, _) => "SIGILL",
        (5, _) => "SIGTRAP",
        (6, _) => "SIGABRT",
        (7, false) | (10, true) => "SIGBUS",
        (8, _) => "SIGFPE",
        (9, _) => "SIGKILL",
        (10, false) | (30, true) => "SIGUSR1",
        (11, _) => "SIGSEGV",
        (12, false) | (31, true) => "SIGUSR2",
        (13, _) => "SIGPIPE",
        (14, _) => "SIGALRM",
        (15, _) => "SIGTERM",
        (24, _) => "SIGXCPU",
        (25, _) => "SIGXFSZ",
        _ => return format!("signal {signal}"),
    };
    name.to_owned()
}

impl Session {
    /// Such as "exited with code 1" or "was ended by SIGKILL".
    pub fn describe_exit(&self, exit: Exit) -> String {
        match (exit.code, exit.signal) {
            (_, Some(signal)) => format!(
                "was ended by {}",
                signal_name(signal, self.header.os.as_deref())
            ),
            // A shell or a launcher passes a signal on as such a code.
            (Some(code @ 129..=143), _) => {
                format!(
                    "exited with code {code} ({})",
                    signal_name(code as i32 - 128, self.header.os.as_deref())
                )
            }
            // Windows' own failures are known by their hex.
            (Some(code), _) if code as u32 >> 28 == 0xc => {
                format!("exited with code {code} ({:#010X})", code as u32)
            }
            (Some(code), _) => format!("exited with code {code}"),
            (None, None) => "exited".to_owned(),
        }
    }

    pub(super) fn observe_process(&mut self, event: Event, observation: Observation) {
        let moment = Moment {
            event: self.events.len() as EventId,
            t: event.t,
        };
        let words = match observation {
            Observation::Close => {
                let Some(side) = event.side() else { return };
                self.process.closed[side as usize].get_or_insert(moment);
                if side == Side::Client {
                    "closed the server's input"
                } else {
                    "closed its output"
                }
                .to_owned()
            }
            Observation::Signal { signal } => {
                self.process.signalled.get_or_insert((moment, signal));
                format!(
                    "received {}",
                    signal_name(signal, self.header.os.as_deref())
                )
            }
            Observation::Exit(exit) => {
                self.process.exit = Some((moment, exit));
                format!("the server {}", self.describe_exit(exit))
            }
            Observation::SpawnFailed { error } => {
                let words = format!("could not start: {error}");
                self.process.spawn_failure = Some((moment.event, error));
                words
            }
            Observation::Stall => {
                self.process.stalls.extend(event.from.map(|stream| Stall {
                    stream,
                    began: moment,
                    resumed: None,
                }));
                "blocked: the other end is not reading".to_owned()
            }
            Observation::Resumed => {
                if let Some(stall) = self
                    .process
                    .stalls
                    .iter_mut()
                    .rfind(|stall| Some(stall.stream) == event.from)
                {
                    stall.resumed.get_or_insert(moment);
                }
                "the other end is reading again".to_owned()
            }
            Observation::Outlived => {
                self.process.exit = None;
                "that was a launcher, and the server runs on".to_owned()
            }
            Observation::RecordingFailed { error } => {
                let words = format!("the recording stopped here: {error}");
                self.process.recording_failure = Some((moment.event, error));
                words
            }
            Observation::GaveUp => "stopped waiting".to_owned(),
            Observation::Experiment(experiment) => {
                let change = match experiment.change {
                    Change::NoProbe => "with no probe".to_owned(),
                    Change::LengthPrefix => "with Content-Length headers".to_owned(),
                    Change::ClosedInput => "with its input closed at once".to_owned(),
                    Change::FullEnvironment => "with the full environment".to_owned(),
                    Change::Revision | Change::Unknown => {
                        format!("on {}", experiment.with.join(", "))
                    }
                };
                let outcome = if experiment.answered {
                    "worked"
                } else {
                    "did not work"
                };
                self.process.experiments.push((moment.event, experiment));
                format!("experiment: a fresh start {change} {outcome}")
            }
            _ => return,
        };
        let is_leaving = self.process.client_left() == Some(moment);
        self.push_note(event, &words);
        if is_leaving {
            self.events[moment.event as usize].stage = Stage::Shutdown;
        }
    }

    /// Tapline's own client has stopped waiting.
    pub(super) fn give_up(&mut self, event: Event) {
        self.observe_process(event, Observation::GaveUp);
        for call in self.open_calls(Side::Client).collect::<Vec<_>>() {
            self.abandon(call, Abandoned::TimedOut, self.events.len() as EventId - 1);
        }
    }
}
