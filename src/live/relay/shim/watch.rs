//! Records what silence would otherwise hide: time passing, and a pipe that nobody reads.

use std::time::{Duration, Instant};

use super::outlet::{Outlet, Outlets};
use crate::capture::{Observation, Recorder, Stream, Ticker};

/// How often the shim looks.
pub const PERIOD: Duration = Duration::from_millis(500);
/// How long a write may be blocked before that is recorded.
const STALL: Duration = Duration::from_secs(3);

/// Looks at the shim's streams from outside, so that their threads do no more than move bytes.
pub struct Watch<'a> {
    recorder: &'a Recorder,
    streams: [Watched<'a>; 3],
    ticker: Ticker,
}

struct Watched<'a> {
    stream: Stream,
    outlet: &'a Outlet,
    /// The outlet's steps at the last look.
    steps: u64,
    unchanged_since: Instant,
    is_stalled: bool,
}

impl<'a> Watch<'a> {
    /// Begins to count the silence from now.
    pub fn new(recorder: &'a Recorder, outlets: &'a Outlets) -> Self {
        let streams = [Stream::Client, Stream::Server, Stream::Stderr].map(|stream| Watched {
            stream,
            outlet: outlets.of(stream),
            steps: 0,
            unchanged_since: Instant::now(),
            is_stalled: false,
        });
        Self {
            recorder,
            streams,
            ticker: Ticker::new(),
        }
    }

    /// Records whatever has become worth recording since the last look.
    pub fn look(&mut self) {
        for watched in &mut self.streams {
            if let Some(observation) = watched.look() {
                self.recorder.event(watched.stream, &observation);
            }
        }
        let input = self.streams[Stream::Client as usize].outlet;
        self.ticker
            .look(self.recorder, input.steps(), input.has_ended());
    }
}

impl Watched<'_> {
    /// `Stall` once when a write has been blocked for long, and `Resumed` when it moves again.
    fn look(&mut self) -> Option<Observation> {
        let steps = self.outlet.steps();
        if steps != self.steps {
            self.steps = steps;
            self.unchanged_since = Instant::now();
            let was_stalled = std::mem::take(&mut self.is_stalled);
            if was_stalled && !self.outlet.has_ended() {
                return Some(Observation::Resumed);
            }
        } else if self.outlet.is_writing()
            && !self.is_stalled
            && self.unchanged_since.elapsed() >= STALL
        {
            self.is_stalled = true;
            return Some(Observation::Stall);
        }
        None
    }
}
