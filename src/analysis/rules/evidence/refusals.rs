//! Keeps the HTTP requests that a server refused, and rates each by what the client did next.

use super::http::{NO_CALL_DEPENDED, no_call_depends_on};
use crate::analysis::rules::{Finding, Findings, Party, Rule, Severity};
use crate::analysis::session::{CallId, EventId, Exchange, Purpose, Session};

/// The statuses after which a Streamable HTTP client is to try the old HTTP+SSE transport.
const FALLBACK_STATUSES: [u16; 3] = [400, 404, 405];

/// Refused exchanges of one kind, which are a fault only if the client never got past them.
#[derive(Default)]
pub struct Refusals(Vec<Refusal>);

impl Refusals {
    /// Keeps the exchange if `is_refused`, and claims it so that more general rules leave it alone.
    /// One that a rule of an earlier round has claimed is skipped. `words` gives a [`Words`], or
    /// just a headline and a note.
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
        self.0.push(Refusal {
            request: exchange.event,
            last_event: exchange.last_event(),
            purpose: exchange.purpose(),
            invites_fallback: invites_fallback(exchange),
            calls: exchange.calls.clone(),
            words: words().into(),
        });
    }

    /// Adds a finding for each outcome that the refusals had. `side` is who has to change.
    pub fn report(&self, rule: &'static Rule, session: &Session, side: Party, out: &mut Findings) {
        for refusal in &self.0 {
            if refusal.was_handled(session) {
                continue;
            }
            let outcome = refusal.outcome(session);
            // The refusal is a symptom of the blocker, if there is one. Where it is rated an error,
            // it is in turn the culprit of the calls that it carried.
            let cause = out.blocker();
            out.add(rule, outcome, refusal.last_event, |finding| {
                describe(finding, &refusal.words, outcome)
                    .by(side)
                    .caused_by(cause)
            })
            .breaks(refusal.calls.iter().copied());
        }
    }
}

/// How a rule words one refusal.
pub struct Words {
    /// What happened, as a phrase.
    pub headline: String,
    /// A further sentence, or nothing.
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

/// What is kept of one refused exchange.
struct Refusal {
    request: EventId,
    last_event: EventId,
    purpose: Purpose,
    invites_fallback: bool,
    calls: Vec<CallId>,
    words: Words,
}

/// Whether this may be how an old HTTP+SSE server turns a Streamable HTTP client away.
fn invites_fallback(exchange: &Exchange) -> bool {
    let Some(status) = exchange.status() else {
        return false;
    };
    let is_streamable_post =
        exchange.is_post() && !exchange.is_old_sse_post && !exchange.has_session_id();
    is_streamable_post && FALLBACK_STATUSES.contains(&status)
}

impl Refusal {
    /// Whether the client did what the protocol tells it to do next, so that nothing is wrong.
    fn was_handled(&self, session: &Session) -> bool {
        let fell_back =
            self.invites_fallback && session.last_old_sse_post() > Some(self.last_event);
        fell_back || session.followed_redirect(self.request)
    }

    fn outcome(&self, session: &Session) -> Outcome {
        let last_served = session.opening.last_served;
        let last_success = last_served.and_then(|call| session.call(call).response);
        if no_call_depends_on(session, self.purpose) {
            Outcome::Harmless
        } else if last_success > Some(self.last_event) {
            Outcome::Recovered
        } else if self.purpose == Purpose::Listen && last_success.is_some() {
            Outcome::NoStream
        } else {
            Outcome::Failed
        }
    }
}

/// What came of a refusal that the client did not handle.
#[derive(Clone, Copy, Hash)]
enum Outcome {
    /// No call depended on the request.
    Harmless,
    /// A call was served afterwards.
    Recovered,
    /// Calls were served, but the client has no stream for the server's own messages.
    NoStream,
    /// The client never got past it.
    Failed,
}

fn describe<'f>(finding: &'f mut Finding, words: &Words, outcome: Outcome) -> &'f mut Finding {
    finding.says(&words.headline).note(&words.note);
    if let Some(fix) = &words.fix {
        finding.fix(fix);
    }
    match outcome {
        Outcome::Harmless => finding.rated(Severity::Info).note(NO_CALL_DEPENDED),
        Outcome::Recovered => finding
            .rated(Severity::Info)
            .note("A later request succeeded."),
        Outcome::NoStream => finding
            .rated(Severity::Warning)
            .note("Calls were served, but this event stream did not open."),
        Outcome::Failed => finding.rated(Severity::Error),
    }
}
