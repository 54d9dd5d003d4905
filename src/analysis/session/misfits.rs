//! A masked value cannot be held against a tool's schema, so an export's header lists the messages that broke theirs.

use crate::analysis::session::{EventId, Session};
use crate::capture::MessageName;
use crate::protocol::tool_schema::Masks;

/// How that list names a message.
pub fn name_of(session: &Session, message: EventId) -> MessageName {
    let event = session.event(message);
    MessageName {
        t: event.t,
        from: event.from,
        id: session.id(event).map(|id| id.to_string()),
    }
}

/// What the capture says of the masked values in a message.
pub fn masks_in(session: &Session, message: EventId) -> Masks {
    let header = &session.header;
    if !header.has_mode(crate::capture::Mode::Redact) {
        Masks::None
    } else if !header.exported {
        Masks::Unknown
    } else if header.misfits.contains(&name_of(session, message)) {
        Masks::Misfit
    } else {
        Masks::Fitted
    }
}
