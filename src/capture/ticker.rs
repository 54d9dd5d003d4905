//! Writes the ticks by which a capture shows time passing, even if its writer is killed in the silence.

use std::time::{Duration, Instant, SystemTime};

use super::{Channel, Observation, Recorder};

/// Seconds after the client last sent something. Each lies just past a limit that a rule has.
const AFTER_ACTIVITY: &[u64] = &[5, 31, 120];
/// The same, after the client has closed its side.
const AFTER_CLOSE: &[u64] = &[2, 5, 31];
/// How far the wall clock may drift between two looks, as it does in a sleep, before that is recorded.
const CLOCK_JUMP: Duration = Duration::from_secs(2);

/// The clock of a relay. It has no thread: the relay calls [`Self::look`] about once a second.
pub struct Ticker {
    /// The client's activity, and whether it had closed, at the last look.
    client: (u64, bool),
    silent_since: Instant,
    /// How many ticks this silence has had.
    ticks: usize,
    /// Both clocks at the last look.
    clocks: (Instant, SystemTime),
}

impl Ticker {
    /// Begins to count the silence from now.
    pub fn new() -> Self {
        Self {
            client: (0, false),
            silent_since: Instant::now(),
            ticks: 0,
            clocks: (Instant::now(), SystemTime::now()),
        }
    }

    /// Writes a tick if one is due. `activity` is any number that changes whenever the client sends something.
    pub fn look(&mut self, recorder: &Recorder, activity: u64, has_closed: bool) {
        recorder.notice_deletion();
        let has_jumped = self.has_clock_jumped();
        let is_due = self.is_due((activity, has_closed), Instant::now());
        if is_due || has_jumped {
            recorder.event(
                Channel::PROCESS,
                &Observation::Tick {
                    wall: chrono::Utc::now(),
                },
            );
        }
    }

    fn is_due(&mut self, client: (u64, bool), now: Instant) -> bool {
        if client != self.client {
            self.client = client;
            self.silent_since = now;
            self.ticks = 0;
        }
        let (_, has_closed) = client;
        let schedule = if has_closed {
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

    fn has_clock_jumped(&mut self) -> bool {
        let (then, wall_then) = self.clocks;
        self.clocks = (Instant::now(), SystemTime::now());
        let (now, wall) = self.clocks;
        let expected = wall_then + (now - then);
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
        let client_at = |second: u64| (1 + u64::from(second >= 200), second >= 210);
        let is_due =
            |&second: &u64| ticker.is_due(client_at(second), start + Duration::from_secs(second));
        let ticks: Vec<u64> = (0..400).filter(is_due).collect();
        assert_eq!(ticks, [5, 31, 120, 205, 212, 215, 241]);
    }
}
