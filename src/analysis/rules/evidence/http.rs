//! What the HTTP rules share.

use crate::analysis::rules::{Findings, Party, Rule, Severity};
use crate::analysis::session::{CallId, EventId, Exchange, Purpose, Session};
use crate::base::text;

/// Whether no call depended on an exchange for this purpose, in a capture that has calls to judge by.
pub fn is_beside_the_session(session: &Session, purpose: Purpose) -> bool {
    purpose == Purpose::Other && !session.calls.is_empty()
}

/// The note on a failed exchange that is beside the session.
pub const NO_CALL_DEPENDED: &str = "No call depended on this request.";

/// The server's URL, for a sentence.
pub fn target(session: &Session) -> &str {
    session
        .header
        .url
        .as_deref()
        .unwrap_or("the server's address")
}

/// An exchange's request, with the call that it carried.
pub fn describe_exchange(session: &Session, exchange: &Exchange) -> String {
    match exchange.calls.first() {
        Some(&call) => format!("{} with {}", exchange.title(), session.describe_call(call)),
        None => exchange.title(),
    }
}

/// Such as `HTTP 200 text/plain`.
pub fn describe_response(exchange: &Exchange) -> String {
    let words = format!(
        "HTTP {} {}",
        exchange.status().unwrap_or(0),
        exchange.media_type()
    );
    text::clip(words.trim_end(), 100)
}

/// What an HTTP error's body says, as a sentence, or nothing.
pub fn server_says(exchange: &Exchange) -> String {
    let words = exchange
        .error
        .as_ref()
        .map_or(&exchange.body, |(_, message)| message)
        .trim();
    if words.is_empty() || words.starts_with('<') {
        String::new()
    } else {
        format!("The server says {}.", text::quote(words))
    }
}

/// What the server asks of a client that it turned away.
pub fn challenge(exchange: &Exchange) -> String {
    let asked = exchange.response_header("www-authenticate");
    asked.map_or_else(
        || server_says(exchange),
        |asked| format!("WWW-Authenticate asks for: {asked}"),
    )
}

/// Refused exchanges of one kind, which are a fault only if the client never got past them.
#[derive(Default)]
pub struct Refusals(Vec<Refusal>);

/// How a rule words one refusal.
pub struct Words {
    pub headline: String,
    pub note: String,
    /// A fix that suits it better than the rule's own.
    pub fix: Option<String>,
}

impl From<(String, String)> for Words {
    fn from((headline, note): (String, String)) -> Self {
        Self {
            headline,
            note,
            fix: None,
        }
    }
}

struct Refusal {
    request: EventId,
    event: EventId,
    purpose: Purpose,
    /// It may be how an old HTTP+SSE server turns a Streamable HTTP client away.
    invites_fallback: bool,
    calls: Vec<CallId>,
    words: Words,
}

/// What came of a refusal.
#[derive(Clone, Copy, PartialEq, Hash)]
enum Outcome {
    /// The client did what the protocol tells it to do next.
    Handled,
    Recovered,
    Harmless,
    /// Calls were served, but the client has no stream for the server's own messages.
    NoStream,
    Failed,
}

impl Refusal {
    fn outcome(&self, session: &Session) -> Outcome {
        let last_served = session
            .opening
            .last_served
            .and_then(|call| session.call(call).response);
        let fell_back = self.invites_fallback && session.last_old_sse_post() > Some(self.event);
        if fell_back || session.followed_redirect(self.request) {
            Outcome::Handled
        } else if is_beside_the_session(session, self.purpose) {
            Outcome::Harmless
        } else if last_served > Some(self.event) {
            Outcome::Recovered
        } else if self.purpose == Purpose::Listen && last_served.is_some() {
            Outcome::NoStream
        } else {
            Outcome::Failed
        }
    }
}

impl Refusals {
    /// Keeps a refused exchange, unless an earlier rule has. `words` gives at least a headline and a note.
    pub fn watch<W: Into<Words>>(
        &mut self,
        exchange: &Exchange,
        is_refused: bool,
        words: impl FnOnce() -> W,
        out: &mut Findings,
    ) {
        if !is_refused || !exchange.is_mcp || out.is_claimed(exchange) {
            return;
        }
        out.claim(exchange);
        let is_streamable_post =
            exchange.is_post() && !exchange.is_old_sse_post && !exchange.has_session_id();
        self.0.push(Refusal {
            request: exchange.event,
            event: exchange.last_event(),
            purpose: exchange.purpose(),
            invites_fallback: is_streamable_post
                && matches!(exchange.status(), Some(400 | 404 | 405)),
            calls: exchange.calls.clone(),
            words: words().into(),
        });
    }

    /// Adds a finding for each outcome that the refusals had.
    pub fn report(&self, rule: &'static Rule, session: &Session, side: Party, out: &mut Findings) {
        for refusal in &self.0 {
            let outcome = refusal.outcome(session);
            let (severity, consequence) = match outcome {
                Outcome::Handled => continue,
                Outcome::Recovered => (Severity::Info, "A later request succeeded."),
                Outcome::Harmless => (Severity::Info, NO_CALL_DEPENDED),
                Outcome::NoStream => (
                    Severity::Warning,
                    "Calls were served, but this event stream did not open.",
                ),
                Outcome::Failed => (Severity::Error, ""),
            };
            let cause = out.blocker();
            let words = &refusal.words;
            out.add(rule, outcome, refusal.event, |finding| {
                finding
                    .by(side)
                    .rated(severity)
                    .says(&words.headline)
                    .caused_by(cause);
                finding
                    .note(&words.note)
                    .note(consequence)
                    .fix(words.fix.as_deref().unwrap_or(rule.fix))
            })
            .breaks(refusal.calls.iter().copied());
        }
    }
}
