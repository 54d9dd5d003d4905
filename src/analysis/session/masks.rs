//! Reads an export's list of the messages that broke a tool's schema.
//!
//! A masked value cannot be held against a schema, so a redacting export lists in its header the
//! messages that did not fit theirs before they were masked.

use super::{EventId, Session};
use crate::capture::{MessageName, Mode};
use crate::protocol::tool_schema::Masks;

/// How that list names a message.
pub fn name_of(session: &Session, message: EventId) -> MessageName {
    let event = session.event(message);
    MessageName {
        t: event.t,
        from: event.from,
        id: session.id(event).map(String::from),
    }
}

/// What the capture says of the masked values in a message.
pub fn masks_in(session: &Session, message: EventId) -> Masks {
    let header = &session.header;
    if !header.has_mode(Mode::Redact) {
        Masks::None
    } else if !header.exported {
        Masks::Unknown
    } else if header.misfits.contains(&name_of(session, message)) {
        Masks::Misfit
    } else {
        Masks::Fitted
    }
}
