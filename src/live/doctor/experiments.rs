//! Starts the server afresh with one thing changed, to tell causes apart that look the same from outside.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use super::host_environment;
use crate::capture::{Change, Experiment};
use crate::hosts::Target;
use crate::live::client::{Caller, Client, Reply, Setup};
use crate::protocol::mcp::Revision;

/// How many variables are still worth naming, and how many starts the search for them may take.
const FEW_VARIABLES: usize = 6;
const MOST_TRIALS: usize = 40;

type Variable = (OsString, OsString);

#[derive(Clone, Copy)]
pub struct Lab<'a> {
    pub target: &'a Target,
    pub timeout: Duration,
    pub progress: &'a (dyn Fn(&str) + Sync),
}

fn side_by_side<T: Sync, R: Send>(inputs: &[T], trial: impl Fn(&T) -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let trials: Vec<_> = inputs
            .iter()
            .map(|input| scope.spawn(|| trial(input)))
            .collect();
        trials
            .into_iter()
            .filter_map(|trial| trial.join().ok())
            .collect()
    })
}

impl Lab<'_> {
    fn start(&self, extra: &[Variable], length_prefix: bool) -> Option<Caller> {
        let environment = host_environment()
            .into_iter()
            .chain(extra.iter().cloned())
            .collect();
        let client = Client::connect(
            self.target,
            Setup {
                environment,
                length_prefix,
                ..Setup::default()
            },
        )
        .ok()?;
        Some(Caller::new(client, self.timeout))
    }

    fn opens_with(&self, extra: &[Variable]) -> bool {
        self.start(extra, false)
            .is_some_and(|mut caller| caller.open().is_ok())
    }

    fn answers_initialize(&self, change: Change) -> bool {
        self.start(&[], change == Change::LengthPrefix)
            .is_some_and(|mut caller| {
                let id = caller.ask_to_initialize(Revision::NEWEST_WITH_HANDSHAKE);
                if change == Change::ClosedInput {
                    caller.client.close_input();
                }
                match caller.wait(id, Instant::now() + self.timeout) {
                    Reply::Result(_) => true,
                    reply => change == Change::ClosedInput && matches!(reply, Reply::Error(_)),
                }
            })
    }

    pub fn why_it_does_not_open(&self, was_silent: bool) -> Vec<Experiment> {
        (self.progress)(
            "trying fresh starts: with no probe, with length headers, with your full environment",
        );
        let short = host_environment();
        let extra: Vec<Variable> = std::env::vars_os()
            .filter(|(name, _)| !short.contains_key(name))
            .collect();
        let changes = [
            Change::NoProbe,
            Change::LengthPrefix,
            Change::FullEnvironment,
            Change::ClosedInput,
        ];
        let mut tried = side_by_side(&changes[..3 + usize::from(was_silent)], |&change| {
            let began = Instant::now();
            let answered = if change == Change::FullEnvironment {
                self.opens_with(&extra)
            } else {
                self.answers_initialize(change)
            };
            (
                Experiment {
                    change,
                    answered,
                    with: Vec::new(),
                },
                began.elapsed(),
            )
        });
        let Some(cure) = tried.iter().position(|(experiment, _)| experiment.answered) else {
            return tried
                .into_iter()
                .map(|(experiment, _)| experiment)
                .collect();
        };
        let quick = Lab {
            timeout: self.timeout.min(tried[cure].1 * 3 + Duration::from_secs(4)),
            ..*self
        };
        // A start may work only because it is not the first, as when that one filled a cache.
        if matches!(
            tried[cure].0.change,
            Change::NoProbe | Change::FullEnvironment
        ) && quick.opens_with(&[])
        {
            return Vec::new();
        }
        if tried[cure].0.change == Change::FullEnvironment {
            (self.progress)("looking for the variables that it needs");
            let quick = Lab {
                timeout: self
                    .timeout
                    .min(tried[cure].1 * 3 + Duration::from_millis(1500)),
                ..*self
            };
            tried[cure].0.with = quick.needed_variables(extra);
        }
        // The first cure makes the later trials beside the point.
        tried
            .into_iter()
            .take(cure + 1)
            .map(|(experiment, _)| experiment)
            .collect()
    }

    /// Leaves out ever smaller parts of `variables` for as long as the server still opens.
    fn needed_variables(&self, mut variables: Vec<Variable>) -> Vec<String> {
        let (mut part, mut trials) = (variables.len().div_ceil(2), 0);
        while part > 0 && variables.len() > 1 {
            let mut start = 0;
            while start < variables.len() && trials < MOST_TRIALS {
                let rest = [
                    &variables[..start],
                    &variables[variables.len().min(start + part)..],
                ]
                .concat();
                trials += 1;
                if !rest.is_empty() && self.opens_with(&rest) {
                    variables = rest;
                } else {
                    start += part;
                }
            }
            part = if part == 1 { 0 } else { part.div_ceil(2) };
        }
        let names = variables
            .iter()
            .map(|(name, _)| name.to_string_lossy().into_owned());
        if variables.len() <= FEW_VARIABLES {
            names.collect()
        } else {
            Vec::new()
        }
    }

    /// Whether the server agrees to each revision, or `None` where it gave no answer in time.
    /// `spoken` is the one that it has just spoken.
    pub fn revisions(&self, spoken: &str) -> Vec<(Revision, Option<bool>)> {
        (self.progress)("asking for each revision");
        let ask = |revision: Revision| {
            if revision.name() == spoken || revision > Revision::NEWEST_WITH_HANDSHAKE {
                return Ok(revision.name() == spoken);
            }
            let mut caller = self.start(&[], false).ok_or(Reply::Gone)?;
            match caller.initialize(revision) {
                Ok(opened) => Ok(opened.version == revision.name()),
                Err(Reply::Error(_)) => Ok(false),
                Err(reply) => Err(reply),
            }
        };
        let together = side_by_side(&Revision::ALL, |&revision| ask(revision).ok());
        let mut has_timed_out_alone = false;
        // A server that takes a lock or a port runs only alone, and several starts at once can be slow.
        let mut ask_alone = |revision: Revision| {
            if has_timed_out_alone {
                return None;
            }
            let answer = ask(revision);
            has_timed_out_alone = matches!(answer, Err(Reply::TimedOut));
            if has_timed_out_alone {
                None
            } else {
                Some(answer.unwrap_or(false))
            }
        };
        let answers = Revision::ALL.into_iter().zip(together);
        answers
            .map(|(revision, answer)| (revision, answer.or_else(|| ask_alone(revision))))
            .collect()
    }
}
