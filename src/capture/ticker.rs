//! Writes the ticks by which a capture shows time passing, even if its writer is killed in the
//! silence.

use std::time::{Duration, Instant, SystemTime};

use chrono::Utc;

use super::{Channel, Observation, Recorder};

/// Seconds after the client last sent something. Each lies just past a limit that a rule has.
const AFTER_ACTIVITY: &[u64] = &[5, 31, 120];
/// The same, after the client has closed its side.
const AFTER_CLOSE: &[u64] = &[2, 5, 31];
/// How far the wall clock may drift between two looks, as it does in a sleep, before that is
/// recorded.
const CLOCK_JUMP: Duration = Duration::from_secs(2);

/// The clock of a relay. It has no thread: the relay calls [`Self::look`] about once a second.
pub struct Ticker {
    /// The client at the last look.
    client: ClientState,
    silent_since: Instant,
    /// How many ticks this silence has had.
    ticks: usize,
    /// The monotonic clock at the last look.
    looked_at: Instant,
    /// The wall clock at the last look.
    wall_clock: SystemTime,
}

/// What the client has done so far. Any change to it begins a new silence.
#[derive(Clone, Copy, Default, PartialEq)]
struct ClientState {
    activity: u64,
    has_closed: bool,
}

impl Ticker {
    /// Begins to count the silence from now.
    pub fn new() -> Self {
        Self {
            client: ClientState::default(),
            silent_since: Instant::now(),
            ticks: 0,
            looked_at: Instant::now(),
            wall_clock: SystemTime::now(),
        }
    }

    /// Writes a tick if one is due, and has the recorder check that its file still exists.
    /// `activity` is any number that changes whenever the client sends something, and `has_closed`
    /// says that the client has closed its side.
    pub fn look(&mut self, recorder: &Recorder, activity: u64, has_closed: bool) {
        recorder.notice_deletion();
        let has_jumped = self.has_clock_jumped();
        let client = ClientState {
            activity,
            has_closed,
        };
        let is_due = self.take_due_tick(client, Instant::now());
        if is_due || has_jumped {
            recorder.event(Channel::PROCESS, &Observation::Tick { wall: Utc::now() });
        }
    }

    /// Whether the silence has become long enough for its next tick, which then counts as written.
    fn take_due_tick(&mut self, client: ClientState, now: Instant) -> bool {
        if client != self.client {
            self.client = client;
            self.silent_since = now;
            self.ticks = 0;
        }
        let schedule = if client.has_closed {
            AFTER_CLOSE
        } else {
            AFTER_ACTIVITY
        };
        let silence = (now - self.silent_since).as_secs();
        let is_due = schedule
            .get(self.ticks)
            .is_some_and(|&after| silence >= after);
        if is_due {
            self.ticks += 1;
        }
        is_due
    }

    /// Whether the two clocks have moved by different amounts since the last call.
    fn has_clock_jumped(&mut self) -> bool {
        let now = Instant::now();
        let wall = SystemTime::now();
        let expected = self.wall_clock + (now - self.looked_at);
        self.looked_at = now;
        self.wall_clock = wall;
        let drift = wall
            .duration_since(expected)
            .unwrap_or_else(|behind| behind.duration());
        drift > CLOCK_JUMP
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_silence_gets_a_few_ticks_and_activity_starts_a_new_one() {
        let mut ticker = Ticker::new();
        let start = Instant::now();
        let mut ticks = Vec::new();
        for second in 0..400 {
            let client = ClientState {
                activity: if second < 200 { 1 } else { 2 },
                has_closed: second >= 210,
            };
            if ticker.take_due_tick(client, start + Duration::from_secs(second)) {
                ticks.push(second);
            }
        }
        assert_eq!(ticks, [5, 31, 120, 205, 212, 215, 241]);
    }
}
