//! Tells which captures one run of a host made, so that its servers stay together after it exits.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chrono::{DateTime, TimeDelta, Utc};

use crate::capture::store::Entry;

/// A process id is used again, and a shell may start servers for weeks. So a capture that starts
/// this long after all others of its parent have ended begins a new run.
const LONGEST_GAP: TimeDelta = TimeDelta::seconds(60);

/// The captures of one run, newest first.
pub type Run<'a> = Vec<&'a Arc<Entry>>;

/// The runs in which a host started several servers. `entries` come newest first.
pub fn with_several_servers(entries: &[Arc<Entry>]) -> Vec<Run<'_>> {
    let mut by_parent: BTreeMap<_, Vec<(DateTime<Utc>, Run)>> = BTreeMap::new();
    for entry in entries.iter().rev() {
        let header = &entry.header;
        let parent = match &header.parent {
            Some(parent) if !header.is_of_own_client() => parent,
            _ => continue,
        };
        let runs = by_parent.entry((parent.pid, &parent.name)).or_default();
        let end = if entry.live {
            DateTime::<Utc>::MAX_UTC
        } else {
            entry.file.modified.into()
        };
        match runs.last_mut() {
            Some((last_end, run)) if header.started - *last_end <= LONGEST_GAP => {
                *last_end = end.max(*last_end);
                run.push(entry);
            }
            _ => runs.push((end, vec![entry])),
        }
    }
    let runs = by_parent.into_values().flatten();
    let newest_first = runs.map(|(_, run)| run.into_iter().rev().collect());
    newest_first
        .filter(|run| latest_of_each_server(run).len() > 1)
        .collect()
}

/// The newest capture of each server of a run.
pub fn latest_of_each_server<'a>(run: &Run<'a>) -> Run<'a> {
    let mut names = BTreeSet::new();
    run.iter()
        .copied()
        .filter(|entry| names.insert(&entry.header.name))
        .collect()
}
