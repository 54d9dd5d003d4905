//! What the HTTP rules share.

use crate::rules::{Findings, Party, Rule, Severity};
use crate::session::{CallId, EventId, Exchange, Session};
use crate::text;

pub fn target(session: &Session) -> &str {
    session.header.url.as_deref().unwrap_or("the server's address")
}

/// An exchange's request, with the call that it carried.
pub fn describe_exchange(session: &Session, exchange: &Exchange) -> String {
    match exchange.calls.first() {
        Some(&call) => format!("{} with {}", exchange.title(), session.describe_call(call)),
        None => exchange.title(),
    }
}

/// What an HTTP error's body says, as a sentence, or nothing.
pub fn server_says(exchange: &Exchange) -> String {
    let words = exchange.error.as_ref().map_or(&exchange.body, |(_, message)| message).trim();
    if words.is_empty() || words.starts_with('<') {
        String::new()
    } else {
        format!("The server says {}.", text::quote(words))
    }
}

/// What the server asks of a client that it turned away.
pub fn challenge(exchange: &Exchange) -> String {
    let asked = exchange.response.as_ref().and_then(|(_, head)| head.headers.get("www-authenticate"));
    asked.map_or_else(|| server_says(exchange), |asked| format!("WWW-Authenticate asks for: {asked}"))
}

/// Refused exchanges of one kind, which are a fault only if the client never got past them.
#[derive(Default)]
pub struct Refusals(Vec<Refusal>);

struct Refusal {
    event: EventId,
    calls: Vec<CallId>,
    headline: String,
    note: String,
}

impl Refusals {
    /// `words` gives the headline and a note.
    pub fn watch(
        &mut self,
        exchange: &Exchange,
        is_refused: bool,
        words: impl FnOnce() -> (String, String),
        out: &mut Findings,
    ) {
        if is_refused && exchange.is_mcp && !out.is_claimed(exchange) {
            out.claim(exchange);
            let (headline, note) = words();
            self.0.push(Refusal { event: exchange.last_event(), calls: exchange.calls.clone(), headline, note });
        }
    }

    pub fn report(&self, rule: &'static Rule, session: &Session, side: Party, out: &mut Findings) {
        let last_served = session.opening.last_served.and_then(|call| session.call(call).response);
        for refusal in &self.0 {
            let recovered = last_served > Some(refusal.event);
            let cause = out.blocker();
            out.add(rule, recovered, refusal.event, |finding| {
                finding.by(side).says(&refusal.headline).note(&refusal.note).caused_by(cause);
                if recovered { finding.rated(Severity::Info).note("A later request succeeded.") } else { finding }
            })
            .breaks(refusal.calls.iter().copied());
        }
    }
}
