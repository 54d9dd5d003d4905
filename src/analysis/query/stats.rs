//! Counts and latencies of calls: in all, for each method, and for each tool, prompt or resource.

use rustc_hash::FxHashMap;

use crate::analysis::session::{EventId, Name, Session, Status};

/// The statistics of one or more sessions.
pub struct Stats<'a> {
    /// Every call of every session.
    pub all: Tally,
    /// Session by session, each method followed by its subjects, in alphabetical order.
    pub groups: Vec<Group<'a>>,
}

/// The calls of one method, or those of them that are about one subject.
pub struct Group<'a> {
    /// Which of the sessions made them.
    pub session: u16,
    /// Their method.
    pub method: &'a str,
    /// Their tool, prompt or resource. Empty in the group of the whole method.
    pub subject: &'a str,
    /// How they went.
    pub tally: Tally,
}

/// How some calls went.
#[derive(Default)]
pub struct Tally {
    /// How many were made.
    pub calls: usize,
    /// How many failed, or had their response lost.
    pub errors: usize,
    /// The size of all their responses, in bytes.
    pub received: u64,
    /// The size of the largest.
    pub largest: u32,
    /// One for each call that was answered.
    samples: Vec<Sample>,
}

/// One answered call.
#[derive(Clone, Copy)]
pub struct Sample {
    /// Which of the sessions made it.
    pub session: u16,
    /// Its request.
    pub request: EventId,
    /// In microseconds.
    pub latency: u64,
    /// Whether it counts as an error.
    pub failed: bool,
}

/// Percentiles of latency by nearest rank, in microseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Latencies {
    /// Half of the calls took no longer.
    pub median: u64,
    /// 95% of the calls took no longer.
    pub p95: u64,
    /// The slowest call.
    pub maximum: u64,
}

impl<'a> Stats<'a> {
    /// Tallies the calls of these sessions, which are numbered from 0.
    pub fn of(sessions: impl IntoIterator<Item = &'a Session>) -> Self {
        Self::of_some(sessions, |_, _| true)
    }

    /// The same for the calls of which `is_wanted` holds for either half, given its session's
    /// number.
    pub fn of_some(
        sessions: impl IntoIterator<Item = &'a Session>,
        is_wanted: impl Fn(u16, EventId) -> bool,
    ) -> Self {
        let mut stats = Self {
            all: Tally::default(),
            groups: Vec::new(),
        };
        for (index, session) in (0..).zip(sessions) {
            stats.add_session(index, session, |event| is_wanted(index, event));
        }
        stats
            .groups
            .sort_by_key(|group| (group.session, group.method, group.subject));
        stats
    }

    fn add_session(
        &mut self,
        index: u16,
        session: &'a Session,
        is_wanted: impl Fn(EventId) -> bool,
    ) {
        let no_subject = Name::default();
        let mut tallies = FxHashMap::<(Name, Name), Tally>::default();
        for (id, call) in (0..).zip(&session.calls) {
            if !is_wanted(call.request) && !call.response.is_some_and(&is_wanted) {
                continue;
            }
            let method = session.request(id).method;
            let received = call.response.map_or(0, |it| session.event(it).place.len);
            // `Error` or `Lost`.
            let failed = session.status(id) >= Status::Error;
            let sample = session.latency(id).map(|latency| Sample {
                session: index,
                request: call.request,
                latency,
                failed,
            });

            self.all.add(failed, received, sample);
            let of_method = tallies.entry((method, no_subject)).or_default();
            of_method.add(failed, received, sample);
            if call.subject != no_subject {
                let of_subject = tallies.entry((method, call.subject)).or_default();
                of_subject.add(failed, received, sample);
            }
        }

        for ((method, subject), tally) in tallies {
            self.groups.push(Group {
                session: index,
                method: &session.names[method],
                subject: &session.names[subject],
                tally,
            });
        }
    }
}

impl Tally {
    fn add(&mut self, failed: bool, received: u32, sample: Option<Sample>) {
        self.calls += 1;
        self.received += u64::from(received);
        self.largest = self.largest.max(received);
        if failed {
            self.errors += 1;
        }
        if let Some(sample) = sample {
            self.samples.push(sample);
        }
    }

    /// The percentiles of the answered calls, if there are any.
    pub fn latencies(&self) -> Option<Latencies> {
        if self.samples.is_empty() {
            return None;
        }
        let mut latencies: Vec<u64> = self.samples.iter().map(|sample| sample.latency).collect();
        Some(Latencies {
            median: percentile(&mut latencies, 50),
            p95: percentile(&mut latencies, 95),
            maximum: percentile(&mut latencies, 100),
        })
    }

    /// At most `most` of the answered calls, in order. If there are more, each run of neighbours
    /// is stood for by its slowest, so that no spike is lost.
    pub fn thinned_samples(&self, most: usize) -> Vec<Sample> {
        let run_length = self.samples.len().div_ceil(most).max(1);
        self.samples
            .chunks(run_length)
            .filter_map(slowest)
            .collect()
    }
}

/// The call that took longest. Of several, the last.
pub fn slowest(samples: &[Sample]) -> Option<Sample> {
    samples.iter().max_by_key(|sample| sample.latency).copied()
}

/// Reorders `values`, which must not be empty.
fn percentile(values: &mut [u64], percent: usize) -> u64 {
    let rank = (values.len() * percent).div_ceil(100);
    let (_, value, _) = values.select_nth_unstable(rank - 1);
    *value
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::analysis::query::fixture::Script;

    /// Forty pings, of which the first takes 40 microseconds and the last takes 1.
    fn pings() -> Session {
        let mut script = Script::new();
        for id in 0..40 {
            let sent = id * 100;
            script = script.request(sent, id, "ping", json!({}));
            script = script.result(sent + 40 - id, id, json!({}));
        }
        script.load().session
    }

    #[test]
    fn a_call_counts_in_all_in_its_method_and_in_its_tool() {
        let script = Script::new()
            .call_tool(1, 1, "weigh")
            .result(2, 1, json!({"content": []}))
            .call_tool(3, 2, "weigh")
            .error(4, 2)
            .call_tool(5, 3, "hang");
        let session = script.load().session;
        let stats = Stats::of([&session]);

        let subjects: Vec<_> = stats.groups.iter().map(|group| group.subject).collect();
        let calls: Vec<_> = stats.groups.iter().map(|group| group.tally.calls).collect();
        assert_eq!(subjects, ["", "hang", "weigh"]);
        assert_eq!(calls, [3, 1, 2]);
        assert_eq!(stats.all.errors, 1);
        assert_eq!(stats.groups[1].tally.latencies(), None);
        assert!(stats.groups[1].tally.thinned_samples(10).is_empty());
    }

    #[test]
    fn only_the_wanted_calls_count_with_the_sizes_of_their_responses() {
        let session = pings();
        let stats = Stats::of_some([&session], |_, event| event == 1 || event == 20);
        let size = |event| session.event(event).place.len;
        assert_eq!(stats.all.calls, 2);
        assert_eq!(stats.all.received, u64::from(size(1) + size(21)));
        assert_eq!(stats.all.largest, size(21));
    }

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let expected = Latencies {
            median: 20,
            p95: 38,
            maximum: 40,
        };
        assert_eq!(Stats::of([&pings()]).all.latencies(), Some(expected));
    }

    #[test]
    fn thinning_keeps_the_slowest_of_each_run() {
        let samples = Stats::of([&pings()]).all.thinned_samples(4);
        let latencies: Vec<_> = samples.iter().map(|sample| sample.latency).collect();
        assert_eq!(latencies, [40, 30, 20, 10]);
    }

    #[test]
    fn sessions_share_the_total_and_keep_their_own_groups() {
        let session = pings();
        let stats = Stats::of([&session, &session]);

        let owners: Vec<_> = stats.groups.iter().map(|group| group.session).collect();
        assert_eq!(stats.all.calls, 80);
        assert_eq!(owners, [0, 1]);
    }
}
