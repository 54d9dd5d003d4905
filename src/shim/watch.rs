//! Records what silence would otherwise hide: time passing, a clock that jumps, and a pipe that nobody reads.

use std::time::{Duration, Instant, SystemTime};

use super::pump::Activity;
use crate::capture::{Channel, Observation, Recorder, Stream};

pub const PERIOD: Duration = Duration::from_millis(500);
const STALL: Duration = Duration::from_secs(3);
/// After the client's last bytes, and after its close. Each lies just past a limit that a rule has.
pub const TICKS_AFTER_BYTES: &[u64] = &[5, 31, 120];
const TICKS_AFTER_CLOSE: &[u64] = &[2, 5, 31];
const CLOCK_JUMP: Duration = Duration::from_secs(2);

pub struct Watch<'a> {
    recorder: &'a Recorder,
    activity: &'a [Activity; 3],
    /// Each pump's state at the last look, since when it has been so, and how often that has been recorded.
    seen: [((u64, bool), Instant, usize); 3],
    clocks: (Instant, SystemTime),
}

impl<'a> Watch<'a> {
    pub fn new(recorder: &'a Recorder, activity: &'a [Activity; 3]) -> Self {
        Self {
            recorder,
            activity,
            seen: [((0, false), Instant::now(), 0); 3],
            clocks: (Instant::now(), SystemTime::now()),
        }
    }

    pub fn look(&mut self) {
        self.recorder.notice_deletion();
        let (now, wall) = (Instant::now(), SystemTime::now());
        let (then, wall_then) = std::mem::replace(&mut self.clocks, (now, wall));
        let mut tick =
            wall.duration_since(wall_then + (now - then)).unwrap_or_else(|behind| behind.duration()) > CLOCK_JUMP;
        for stream in [Stream::Client, Stream::Server, Stream::Stderr] {
            let (activity, (state, since, recorded)) =
                (&self.activity[stream as usize], &mut self.seen[stream as usize]);
            let current = (activity.steps(), activity.has_ended());
            if *state != current {
                (*state, *since, *recorded) = (current, now, 0);
            }
            let ticks = if activity.has_ended() { TICKS_AFTER_CLOSE } else { TICKS_AFTER_BYTES };
            if activity.is_writing() && *recorded == 0 && now - *since >= STALL {
                self.recorder.event(stream, &Observation::Stall);
                *recorded += 1;
            } else if stream == Stream::Client
                && ticks.get(*recorded).is_some_and(|&after| (now - *since).as_secs() >= after)
            {
                tick = true;
                *recorded += 1;
            }
        }
        if tick {
            self.recorder.event(Channel::PROCESS, &Observation::Tick { wall: wall.into() });
        }
    }
}
