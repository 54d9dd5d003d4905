//! Turns a capture's own time into the time of day.

use chrono::{DateTime, TimeDelta, Utc};

/// The readings of the wall clock that the recorder took, oldest first. The capture's own clock
/// may stand still while a computer sleeps, so the start time alone is not enough.
#[derive(Default)]
pub(super) struct Ticks(Vec<Tick>);

#[derive(Clone, Copy)]
struct Tick {
    t: u64,
    wall: DateTime<Utc>,
}

impl Ticks {
    /// Notes that the wall clock showed `wall` at time `t`.
    pub fn add(&mut self, t: u64, wall: DateTime<Utc>) {
        self.0.push(Tick { t, wall });
    }

    /// The wall clock at time `t`, counted from the last tick before it or else from `started`.
    pub fn wall(&self, t: u64, started: DateTime<Utc>) -> DateTime<Utc> {
        let start = Tick {
            t: 0,
            wall: started,
        };
        let earlier = &self.0[..self.0.partition_point(|tick| tick.t <= t)];
        let tick = earlier.last().unwrap_or(&start);
        let micros = i64::try_from(t.saturating_sub(tick.t)).unwrap_or(i64::MAX);
        let wall = tick
            .wall
            .checked_add_signed(TimeDelta::microseconds(micros));
        wall.unwrap_or(tick.wall)
    }
}
