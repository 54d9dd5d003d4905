//! Words what came of a spoiled message, which only later traffic can show.

use crate::analysis::session::{EventId, Kind, Session};

/// A sentence on what it cost that this message was spoiled, if there is anything to say.
pub fn of_spoiling(session: &Session, spoiled: EventId) -> Option<String> {
    let event = session.event(spoiled);
    // Damage that hides a message loses it, unless `--repair` stood in between.
    if event.damage.hides_message() && !session.is_lost(event) {
        let repaired =
            "It was repaired: --repair gave the client a clean line, so nothing was lost.";
        return Some(repaired.to_owned());
    }
    let id = session.own_call(event)?;
    if session.is_overdue(id) {
        let wait = session.describe_wait(id);
        return Some(format!("The message was lost. {wait}"));
    }
    let call = session.call(id);
    let Some(response) = call.response else {
        return Some("It has had no answer.".to_owned());
    };
    if event.kind == Kind::Request {
        let reader = call.side.other();
        return Some(if session.event(response).failed {
            format!("The {reader} answered it with an error.")
        } else {
            format!("This {reader} answered it all the same; others would not.")
        });
    }
    // What was spoiled is a response, and the call is paired with another one.
    if response != spoiled {
        return Some("Another copy followed, so nothing was lost.".to_owned());
    }
    if session.is_lost(event) {
        let reader = call.side;
        return Some(format!(
            "A {reader} that reads one message per line loses it."
        ));
    }
    None
}
