//! Plays saved captures back. The analysis is held at a moment, so that all tabs show the state of
//! that moment.

use std::sync::Arc;

use super::action::Direction;
use super::captures::Captures;
use super::document::Document;
use crate::base::text::SECOND;

/// In seconds. A longer frame counts as this long, so that playback does not jump after a stall.
const LONGEST_FRAME: f32 = 0.25;

/// Where playback stands, and how it moves.
pub struct Playback {
    /// The moment that is shown, in microseconds on the open captures' clock.
    pub position: f64,
    /// How many times faster than the recording it runs.
    pub speed: f64,
    is_playing: bool,
    /// The times of all events, in order. They are noted at the start, since a capture that is held
    /// at a moment has no later events.
    moments: Vec<u64>,
}

impl Playback {
    /// Paused at the start of these captures, which must have been read whole.
    pub fn new(captures: &Captures) -> Self {
        let mut moments = Vec::new();
        for capture in captures.iter() {
            let events = capture.session.events.iter();
            moments.extend(events.map(|event| capture.time_of(event)));
        }
        moments.sort();
        moments.dedup();
        Self {
            position: 0.0,
            speed: 1.0,
            is_playing: false,
            moments,
        }
    }

    /// The position of the last event.
    pub fn end(&self) -> f64 {
        self.moments.last().map_or(0.0, |&last| last as f64)
    }

    /// Whether it moves by itself.
    pub fn is_playing(&self) -> bool {
        self.is_playing
    }

    /// Plays or pauses. From the end, it goes back to the start.
    pub fn toggle(&mut self) {
        self.is_playing = !self.is_playing;
        if self.position >= self.end() {
            self.position = 0.0;
        }
    }

    /// Pauses at the next or previous moment at which something happens.
    pub fn step(&mut self, direction: Direction) {
        let now = self.position as u64;
        let moment = match direction {
            Direction::Next => {
                let next = self.moments.partition_point(|&moment| moment <= now);
                self.moments.get(next).or(self.moments.last())
            }
            Direction::Previous => {
                let earlier = self.moments.partition_point(|&moment| moment < now);
                self.moments[..earlier].last()
            }
        };
        self.position = moment.map_or(0.0, |&moment| moment as f64);
        self.is_playing = false;
    }

    /// Plays on for a frame of this many seconds, and pauses at the end.
    pub fn advance(&mut self, seconds: f32) {
        let elapsed = f64::from(seconds.min(LONGEST_FRAME)) * SECOND as f64;
        self.position = (self.position + elapsed * self.speed).min(self.end());
        self.is_playing = self.position < self.end();
    }

    /// Holds each capture's document at the position. At the end, they are shown whole.
    pub fn hold(&self, documents: &[Arc<Document>], captures: &Captures) {
        if self.position >= self.end() {
            return release(documents);
        }
        for (document, capture) in documents.iter().zip(captures.iter()) {
            let own_time = (self.position as u64).saturating_sub(capture.offset);
            document.set_time_limit(Some(own_time));
        }
    }
}

/// Shows these documents whole again.
pub fn release(documents: &[Arc<Document>]) {
    for document in documents {
        document.set_time_limit(None);
    }
}
