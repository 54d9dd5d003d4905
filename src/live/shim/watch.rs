//! Records what silence would otherwise hide: time passing, a clock that jumps, and a pipe that nobody reads.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::link::Activity;
use crate::capture::{Channel, Observation, Recorder, Stream};

/// How often the shim looks.
pub const PERIOD: Duration = Duration::from_millis(500);
const STALL: Duration = Duration::from_secs(3);
/// Seconds after the client's last bytes, and after its close. Each lies just past a limit that a rule has.
pub const TICKS_AFTER_BYTES: &[u64] = &[5, 31, 120];
const TICKS_AFTER_CLOSE: &[u64] = &[2, 5, 31];
const CLOCK_JUMP: Duration = Duration::from_secs(2);

/// Looks at the shim's links from outside, so that they do no more than move bytes.
pub struct Watch<'a> {
    recorder: &'a Recorder,
    links: [Watched; 3],
    /// Both clocks at the last look.
    clocks: (Instant, SystemTime),
}

struct Watched {
    stream: Stream,
    activity: Arc<Activity>,
    /// Its steps, and whether it had ended, at the last look.
    state: (u64, bool),
    unchanged_since: Instant,
    is_stalled: bool,
    /// How many ticks this silence has had.
    ticks: usize,
}

impl<'a> Watch<'a> {
    /// `activity` is in the order of [`Stream`].
    pub fn new(recorder: &'a Recorder, activity: [Arc<Activity>; 3]) -> Self {
        let links = [Stream::Client, Stream::Server, Stream::Stderr].map(|stream| Watched {
            stream,
            activity: activity[stream as usize].clone(),
            state: (0, false),
            unchanged_since: Instant::now(),
            is_stalled: false,
            ticks: 0,
        });
        Self {
            recorder,
            links,
            clocks: (Instant::now(), SystemTime::now()),
        }
    }

    /// Records whatever has become worth recording since the last look.
    pub fn look(&mut self) {
        self.recorder.notice_deletion();
        let has_jumped = self.has_clock_jumped();
        for link in &mut self.links {
            if let Some(observation) = link.look() {
                self.recorder.event(link.stream, &observation);
            }
        }
        if self.links[Stream::Client as usize].is_tick_due() || has_jumped {
            self.recorder.event(
                Channel::PROCESS,
                &Observation::Tick {
                    wall: chrono::Utc::now(),
                },
            );
        }
    }

    fn has_clock_jumped(&mut self) -> bool {
        let (then, wall_then) =
            std::mem::replace(&mut self.clocks, (Instant::now(), SystemTime::now()));
        let (now, wall) = self.clocks;
        let expected = wall_then + (now - then);
        wall.duration_since(expected)
            .unwrap_or_else(|behind| behind.duration())
            > CLOCK_JUMP
    }
}

impl Watched {
    fn look(&mut self) -> Option<Observation> {
        let state = (self.activity.steps(), self.activity.has_ended());
        if state != self.state {
            self.state = state;
            self.unchanged_since = Instant::now();
            self.ticks = 0;
            if std::mem::take(&mut self.is_stalled) && !self.activity.has_ended() {
                return Some(Observation::Resumed);
            }
        } else if self.activity.is_writing()
            && !self.is_stalled
            && self.unchanged_since.elapsed() >= STALL
        {
            self.is_stalled = true;
            return Some(Observation::Stall);
        }
        None
    }

    fn is_tick_due(&mut self) -> bool {
        let schedule = if self.activity.has_ended() {
            TICKS_AFTER_CLOSE
        } else {
            TICKS_AFTER_BYTES
        };
        let silence = self.unchanged_since.elapsed().as_secs();
        let is_due = schedule
            .get(self.ticks)
            .is_some_and(|&after| silence >= after);
        self.ticks += usize::from(is_due);
        is_due
    }
}
