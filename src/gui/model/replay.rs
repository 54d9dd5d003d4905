//! What is to be replayed, and a replay running in the background.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver};

use anyhow::Result;

use super::captures::Capture;
use super::differences::Played;
use super::filter::TableFilter;
use super::task::Task;
use super::{Repaint, call_rows};
use crate::analysis::Loaded;
use crate::analysis::compare::Comparer;
use crate::analysis::session::{CallId, EventId};
use crate::base::text;
use crate::capture::Destination;
use crate::hosts::Target;
use crate::live::client::replay::{self, Replay, Replayed, Script, Selection, Summary};
use crate::live::process;
use crate::live::sign_in::Access;
use crate::protocol::Side;

/// The calls that a replay will make, as the person sees them before agreeing.
#[derive(Default)]
pub struct Plan {
    /// The first request of each chosen operation, in order. `None` for the whole capture.
    pub requests: Option<Vec<EventId>>,
    /// Each kind of call, with how often it is made.
    pub kinds: Vec<String>,
    /// A live capture may gain calls that the person has not seen, and so has not agreed to.
    known_calls: usize,
}

impl Plan {
    /// The operation that has the event `only`, or else those that pass the filter.
    pub fn new(capture: &Capture, filter: &TableFilter, only: Option<EventId>) -> Self {
        let session = capture.session;
        let first_request = |call| session.call(session.call(call).operation).request;
        let only = only.and_then(|event| session.events.get(event as usize)?.call);
        let requests = match only {
            Some(call) => Some(vec![first_request(call)]),
            None if filter.narrows() => {
                Some(call_rows::passing_requests(capture, &filter.matcher()))
            }
            None => None,
        };
        let is_chosen = |call| {
            requests
                .iter()
                .all(|it| it.binary_search(&first_request(call)).is_ok())
        };
        let planned = (0..session.calls.len() as CallId)
            .filter(|&call| session.call(call).side == Side::Client && is_chosen(call));
        Self {
            kinds: replay::describe_calls(session, planned),
            requests,
            known_calls: session.calls.len(),
        }
    }

    fn selection(&self) -> Selection {
        // A selection numbers events as people see them, from 1.
        let numbers = self.requests.iter().flatten().map(|request| request + 1);
        Selection {
            numbers: numbers.collect(),
            ..Selection::default()
        }
    }
}

/// A replay, which is stopped when this is dropped.
pub struct ReplayRun {
    /// Gives the new capture and its findings once the replay is over.
    pub task: Task<Result<Summary>>,
    /// The calls whose outcome is known, as of the last [`Self::catch_up`].
    pub calls: Vec<Arc<Played>>,
    decided: Receiver<Arc<Played>>,
    stop: Arc<AtomicBool>,
}

impl ReplayRun {
    /// Starts to play a plan of `capture` against `target`.
    pub fn start(
        window: &impl Repaint,
        capture: &Capture,
        plan: &Plan,
        target: Target,
        destination: &Destination,
    ) -> Result<Self> {
        capture.session.header.ensure_playable()?;
        let selection = plan.selection();
        let known_calls = plan.known_calls;
        let mut replay = replay_with_defaults(target, destination);
        let source = capture.source.clone();
        let stop = Arc::new(AtomicBool::new(false));
        let is_stopped = stop.clone();
        let (sender, decided) = mpsc::channel();
        let own_window = window.clone();
        let task = Task::spawn(window, move || {
            let recorded = Loaded::read(source)?;
            let script = Script::new(&recorded, selection)?.up_to(known_calls);
            process::run_headers_helper(&mut replay.target)?;
            let mut on_decided = |replayed: Replayed| {
                let title = text::printable(recorded.session.title(replayed.call));
                _ = sender.send(Arc::new(Played { title, replayed }));
                own_window.repaint();
            };
            replay.run(&recorded, &script, &is_stopped, &mut on_decided)
        });
        Ok(Self {
            task,
            calls: Vec::new(),
            decided,
            stop,
        })
    }

    /// Takes in the calls that have been decided, and returns whether those are all.
    pub fn catch_up(&mut self) -> bool {
        // Asked first: a replay that is over has sent all its calls by now.
        let is_over = self.task.result().is_some();
        self.calls.extend(self.decided.try_iter());
        is_over
    }

    /// Makes no more calls. Those that were made keep their outcomes.
    pub fn stop(&self) {
        self.stop.store(true, Relaxed);
    }

    /// Whether it has been told to stop.
    pub fn is_stopped(&self) -> bool {
        self.stop.load(Relaxed)
    }
}

impl Drop for ReplayRun {
    fn drop(&mut self) {
        self.stop();
    }
}

fn replay_with_defaults(target: Target, destination: &Destination) -> Replay {
    Replay {
        target,
        destination: destination.clone(),
        timeout: replay::DEFAULT_TIMEOUT,
        access: Access::stored_in(destination.home.as_deref()),
        keeps_pace: false,
        comparer: Comparer::default(),
    }
}
