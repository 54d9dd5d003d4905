//! How much happened when: events and faults in equal spans of time.

use std::ops::Range;

use crate::analysis::rules::Severity;
use crate::analysis::session::{EventId, Session};
use crate::analysis::verdict::Report;

/// One span of time.
pub struct Bucket {
    /// In microseconds.
    pub time: Range<u64>,
    /// How many events fall into it.
    pub events: usize,
    /// The gravest fault that one of them is evidence for.
    pub fault: Option<Severity>,
    /// How many calls that began in it failed.
    pub failed_calls: usize,
}

/// A histogram of the traffic of one or more sessions.
pub struct Traffic {
    /// In order of time, with no gaps.
    pub buckets: Vec<Bucket>,
}

impl Traffic {
    /// Divides the time from 0 until just before `end` into `count` empty buckets.
    pub fn new(end: u64, count: usize) -> Self {
        let edge = |index: usize| (u128::from(end) * index as u128 / count as u128) as u64;
        let buckets = (0..count).map(|index| Bucket {
            time: edge(index)..edge(index + 1),
            events: 0,
            fault: None,
            failed_calls: 0,
        });
        Self {
            buckets: buckets.collect(),
        }
    }

    /// Counts in a session that began `offset` microseconds after time 0. `failed` are the requests of
    /// its failed calls, in order.
    ///
    /// Events are in order of time, so a bucket takes a few binary searches however many it holds.
    pub fn add(&mut self, session: &Session, report: &Report, failed: &[EventId], offset: u64) {
        let mut first = 0;
        for bucket in &mut self.buckets {
            let end = session
                .events
                .partition_point(|event| offset.saturating_add(event.t) < bucket.time.end);
            if end > first {
                let failed_before = |at| failed.partition_point(|&it| (it as usize) < at);
                bucket.failed_calls += failed_before(end) - failed_before(first);
                bucket.events += end - first;
                bucket.fault = bucket.fault.max(gravest_fault(report, first..end));
            }
            first = end;
        }
    }

    /// The number of events in the fullest bucket.
    pub fn peak(&self) -> usize {
        let counts = self.buckets.iter().map(|bucket| bucket.events);
        counts.max().unwrap_or(0)
    }
}

/// The highest severity of the faults that have evidence among these events.
fn gravest_fault(report: &Report, events: Range<usize>) -> Option<Severity> {
    let mut gravest = None;
    for fault in report.faults() {
        let evidence = &fault.events;
        let next = evidence.partition_point(|&event| (event as usize) < events.start);
        if let Some(&event) = evidence.get(next)
            && (event as usize) < events.end
        {
            gravest = gravest.max(Some(fault.severity));
        }
    }
    gravest
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Loaded;
    use crate::analysis::query::fixture::Script;
    use crate::capture::Stream;

    fn logs_then_stray_text() -> Loaded {
        Script::new()
            .line(0, Stream::Stderr, "one")
            .line(9, Stream::Stderr, "two")
            .line(20, Stream::Server, "oops")
            .load()
    }

    fn counts(traffic: &Traffic) -> Vec<usize> {
        traffic.buckets.iter().map(|bucket| bucket.events).collect()
    }

    #[test]
    fn events_and_faults_fall_into_the_bucket_of_their_time() {
        let loaded = logs_then_stray_text();
        let mut traffic = Traffic::new(40, 4);
        traffic.add(&loaded.session, &loaded.report, &[1], 0);

        let faults: Vec<_> = traffic.buckets.iter().map(|bucket| bucket.fault).collect();
        assert_eq!(counts(&traffic), [2, 0, 1, 0]);
        assert_eq!(faults, [None, None, Some(Severity::Error), None]);
        assert_eq!(traffic.peak(), 2);
        assert_eq!(traffic.buckets[0].failed_calls, 1);
        assert_eq!(traffic.buckets[2].failed_calls, 0);
    }

    #[test]
    fn a_later_session_is_moved_by_its_offset() {
        let loaded = logs_then_stray_text();
        let mut traffic = Traffic::new(40, 4);
        traffic.add(&loaded.session, &loaded.report, &[1], 0);
        traffic.add(&loaded.session, &loaded.report, &[], 10);

        assert_eq!(counts(&traffic), [2, 2, 1, 1]);
    }
}
