//! Holds an event against a filter, with its content read back from the capture.

use crate::analysis::filter::{Filter, Search};
use crate::analysis::session::{EventId, Session};
use crate::analysis::verdict::Report;
use crate::capture::Payloads;

/// A payload is read only if the filter searches it, and then only once.
pub fn matches(
    filter: &Filter,
    session: &Session,
    report: &Report,
    id: EventId,
    payloads: &mut Payloads,
) -> bool {
    let mut last_read: Option<(EventId, Vec<u8>)> = None;
    let search = |search: &Search, searched: EventId| {
        let event = session.event(searched);
        last_read.take_if(|(read, _)| *read != searched);
        // One that cannot be read counts as empty.
        let read = || {
            (
                searched,
                payloads.read(event.place, usize::MAX).unwrap_or_default(),
            )
        };
        let (_, payload) = last_read.get_or_insert_with(read);
        Some(search.hits(event, payload))
    };
    // The filter answers `None` only if a search does, and this one never does.
    filter.matches(session, report, id, search) == Some(true)
}
