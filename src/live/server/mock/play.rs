//! The steps of one cue as they are played, and when each is due.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::Fidelity;
use super::recording::Step;
use crate::analysis::session::{CallId, Event, Kind};
use crate::live::requests::Ticket;

/// The longest pause between a notification and the answer after it, where recorded delays are not
/// kept. The TypeScript SDK drops progress that arrives in one read with its result.
const AFTER_NOTIFICATION: Duration = Duration::from_millis(25);

/// A request of the live client's that stands for a recorded call.
#[derive(Clone)]
pub struct LiveCall {
    /// The call in the recording.
    pub recorded: CallId,
    /// As JSON text.
    pub id: String,
    /// As JSON text.
    pub progress_token: Option<String>,
}

/// What keeps a play from its next step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wait {
    /// It can go on.
    Nothing,
    /// The step is not due before this time.
    Until(Instant),
    /// The client has to answer this question of ours.
    Answer(Ticket),
    /// The client has to cancel the call.
    Cancel,
}

/// What is left to do about one message of the client's.
pub struct Play {
    /// The request that it answers, if it is for one.
    pub call: Option<LiveCall>,
    steps: VecDeque<Step>,
    wait: Wait,
    has_notified: bool,
    /// When the last step happened in the recording, in microseconds.
    last_recorded: u64,
    /// When it happened now.
    last_played: Instant,
}

impl Play {
    /// `cue_time` is when the cue came in the recording.
    pub fn new(steps: VecDeque<Step>, call: Option<LiveCall>, cue_time: u64) -> Self {
        Self {
            call,
            steps,
            wait: Wait::Nothing,
            has_notified: false,
            last_recorded: cue_time,
            last_played: Instant::now(),
        }
    }

    /// Whether no step is left.
    pub fn is_over(&self) -> bool {
        self.steps.is_empty()
    }

    /// When it goes on, if all that it waits for is the clock.
    pub fn paused_until(&self) -> Option<Instant> {
        match self.wait {
            Wait::Until(time) => Some(time),
            _ => None,
        }
    }

    /// `None` while it waits for the client.
    pub fn next_step(&self) -> Option<Step> {
        match self.wait {
            Wait::Nothing | Wait::Until(_) => self.steps.front().copied(),
            Wait::Answer(_) | Wait::Cancel => None,
        }
    }

    /// Whether the next step's event may be written now. If so, it counts as played, and the next
    /// gap is measured from it. If not, the play pauses. An answer also waits for `earlier_pause`,
    /// which is that of an older play.
    pub fn is_due(
        &mut self,
        event: &Event,
        fidelity: Fidelity,
        earlier_pause: Option<Instant>,
    ) -> bool {
        let is_answer = event.kind == Kind::Response;
        let recorded_gap = Duration::from_micros(event.t.saturating_sub(self.last_recorded));
        let gap = match fidelity {
            Fidelity::WithFaults => recorded_gap,
            Fidelity::Messages if is_answer && self.has_notified => {
                recorded_gap.min(AFTER_NOTIFICATION)
            }
            Fidelity::Messages => Duration::ZERO,
        };
        if is_answer && let Some(until) = earlier_pause {
            self.wait = Wait::Until(until);
            return false;
        }
        let now = Instant::now();
        if now < self.last_played + gap {
            self.wait = Wait::Until(self.last_played + gap);
            return false;
        }
        self.has_notified |= event.kind == Kind::Notification;
        self.last_recorded = event.t;
        self.last_played = now;
        true
    }

    /// The next step has been performed.
    pub fn finish_step(&mut self, wait: Wait) {
        self.steps.pop_front();
        self.wait = wait;
    }

    /// Goes on, if this is the answer that it waits for.
    pub fn take_answer(&mut self, ticket: Ticket) {
        if self.wait == Wait::Answer(ticket) {
            self.wait = Wait::Nothing;
        }
    }

    /// If its request has this id, skips to what the recorded server did after a cancel, which is
    /// mostly nothing.
    pub fn take_cancel(&mut self, id: &str) {
        if self.call.as_ref().is_none_or(|call| call.id != id) {
            return;
        }
        if self.wait != Wait::Cancel {
            let cancel = self
                .steps
                .iter()
                .position(|&step| step == Step::AwaitCancel);
            self.steps
                .drain(..cancel.map_or(self.steps.len(), |index| index + 1));
        }
        self.wait = Wait::Nothing;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: u64 = 3_600_000_000;

    fn play(steps: &[Step]) -> Play {
        let call = LiveCall {
            recorded: 0,
            id: "7".to_owned(),
            progress_token: None,
        };
        Play::new(steps.iter().copied().collect(), Some(call), 0)
    }

    #[test]
    fn a_cancel_skips_to_what_followed_the_recorded_one() {
        let mut recorded_cancel = play(&[Step::Send(1), Step::AwaitCancel, Step::Send(2)]);
        recorded_cancel.take_cancel("8");
        assert_eq!(recorded_cancel.next_step(), Some(Step::Send(1)));
        recorded_cancel.take_cancel("7");
        assert_eq!(recorded_cancel.next_step(), Some(Step::Send(2)));
        let mut answered = play(&[Step::Send(1)]);
        answered.take_cancel("7");
        assert!(answered.is_over());
    }

    #[test]
    fn a_recorded_delay_is_kept_only_with_the_faults() {
        let mut answer = Event::default();
        answer.t = HOUR;
        answer.kind = Kind::Response;
        assert!(play(&[]).is_due(&answer, Fidelity::Messages, None));
        assert!(!play(&[]).is_due(&answer, Fidelity::WithFaults, None));
        assert!(!play(&[]).is_due(&answer, Fidelity::Messages, Some(Instant::now())));
    }
}
