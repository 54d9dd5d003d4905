//! Keeps what a server said when it failed a request, in its answer and on stderr meanwhile.

use std::sync::OnceLock;

use lazy_regex::regex;

use super::error_report::{ErrorReport, is_in_package, quote_error};
use super::exceptions::{Exception, Testimony, exception_in};
use super::http::account_of;
use super::last_words;
use crate::analysis::rules::Finding;
use crate::analysis::rules::knowledge::Known;
use crate::analysis::rules::knowledge::causes::{self, InACall};
use crate::analysis::session::{CallId, EventId, Meanwhile, Message, PIPE_RACE, Session};
use crate::base::text;
use crate::protocol::json::Node;
use crate::protocol::jsonrpc::Envelope;

/// In bytes: how much of an answer's text is kept, from each of its ends.
const KEPT_BYTES: usize = 4000;
/// How many lines of stderr are kept.
const KEPT_LINES: usize = 200;

/// The answer to one failed request.
pub struct FailedAnswer {
    /// The call that it answers.
    pub call: CallId,
    /// Its row in the timeline.
    pub event: EventId,
    /// The code of a JSON-RPC error. A tool's own failure has none.
    pub code: Option<i64>,
    /// The error's message and data, or the text of the tool's result.
    pub text: String,
    /// What the server wrote to stderr while the call ran.
    logged: Vec<String>,
    /// Its HTTP exchange as text, if that has an error status.
    account: Option<String>,
    reading: OnceLock<Reading>,
}

/// What the answer and the log turn out to say.
struct Reading {
    logged_error: Option<ErrorReport>,
    known: Option<Known>,
}

impl FailedAnswer {
    /// The words of a response that are meant for its reader.
    pub fn text_of(envelope: &Envelope) -> String {
        let mut parts = Vec::new();
        if let Some(error) = envelope.failure() {
            parts.push(envelope.error_message());
            let data = error.get("data").filter(|data| data.raw() != "null");
            parts.extend(data.map(|data| data.as_str().unwrap_or(data.raw().into())));
        } else if let Some(result) = envelope.result {
            let blocks = result.get("content").into_iter().flat_map(Node::items);
            parts.extend(blocks.filter_map(|block| block.text_at("text")));
        }
        both_ends(parts.join("\n").trim())
    }

    /// The answer in this response to `call`, whose words are `text`.
    pub fn new(session: &Session, response: &Message, call: CallId, text: String) -> Self {
        let meanwhile = last_words::lines(session, session.call(call).request..);
        let newest = &meanwhile[meanwhile.len().saturating_sub(KEPT_LINES)..];
        let exchange = session.exchange(session.event(response.event).conn);
        let refused = exchange.filter(|exchange| exchange.status() >= Some(400));
        Self {
            account: refused.map(|exchange| format!("{}\n{text}", account_of(session, exchange))),
            call,
            event: response.event,
            code: response.envelope.error_code(),
            text,
            logged: newest.iter().map(|(_, line)| (*line).to_owned()).collect(),
            reading: OnceLock::new(),
        }
    }

    /// Takes in the line of stderr that has just come, if it was on its way with the answer.
    pub fn hear(&mut self, session: &Session, event: EventId) {
        let delay = session
            .event(event)
            .t
            .saturating_sub(session.event(self.event).t);
        if delay > PIPE_RACE || self.logged.len() >= KEPT_LINES {
            return;
        }
        // Once its exception is there, the lines that follow a newer call are that call's.
        let has_newer_call = session
            .calls
            .last()
            .is_some_and(|it| it.request > self.event);
        if has_newer_call && self.exception().is_some() {
            return;
        }
        let lines = last_words::lines(session, event..);
        self.logged
            .extend(lines.iter().map(|(_, line)| (*line).to_owned()));
        self.reading.take();
    }

    /// The last exception in the log.
    fn exception(&self) -> Option<Exception> {
        exception_in(self.logged.iter().map(String::as_str))
    }

    /// The exception behind it, if that was raised in the server's own code.
    pub fn own_exception(&self, session: &Session) -> Option<Exception> {
        let testimony = Testimony {
            answer: &self.text,
            subject: &session.names[session.call(self.call).subject],
            logged: self.logged.iter().map(String::as_str).collect(),
            has_company: Meanwhile::of(session, self.call).other_calls > 0,
            ..Testimony::default()
        };
        testimony.exception().filter(|it| !is_in_package(&it.place))
    }

    /// What the table of errors says of the answer or, failing that, of the log.
    pub fn known(&self, session: &Session) -> Option<&Known> {
        self.reading(session).known.as_ref()
    }

    /// Such as `error -32603, "no shop"`.
    pub fn describe(&self) -> String {
        // Of a whole traceback, the exception is what matters.
        let is_traceback = regex!(r#"(?m)^\s+(File "|at )"#).is_match(&self.text);
        let quoted = match ErrorReport::read(self.text.lines()) {
            Some(report) if is_traceback && report.is_error() => quote_error(&report.line()),
            _ => quote_error(&self.text),
        };
        match self.code {
            Some(code) => format!("error {code}, {quoted}"),
            None if self.text.is_empty() => "an error that has no text".to_owned(),
            None => quoted,
        }
    }

    /// Adds what the log says beyond the answer, and the cause if it is known.
    pub fn explain<'f>(&self, session: &Session, finding: &'f mut Finding) -> &'f mut Finding {
        let Reading {
            logged_error,
            known,
        } = self.reading(session);
        if let Some(report) = logged_error {
            let logged = report.line();
            if !finding.has_quoted(&logged) {
                finding.note(format!("Meanwhile it logged {}.", quote_error(&logged)));
            }
            finding.quote_background(report, None);
        }
        finding.explain(known.as_ref().map(|known| &known.cause))
    }

    /// The cause that the HTTP exchange names. No argument brings such a refusal about.
    fn known_refusal(&self, session: &Session) -> Option<Known> {
        let failure = last_words::failure(session, self.account.as_ref()?, "");
        let known = failure.look_up(causes::REFUSALS)?;
        (!known.is_general).then_some(Known {
            in_a_call: InACall::Fault,
            ..known
        })
    }

    fn reading(&self, session: &Session) -> &Reading {
        self.reading.get_or_init(|| {
            let output = self.logged.join("\n");
            let failure = |error: &str| last_words::failure(session, error, &output).of_call();
            let logged = ErrorReport::read(self.logged.iter().map(String::as_str));
            let logged_error = logged.filter(ErrorReport::is_error);
            let in_answer = failure(&unescaped(&self.text)).look_up(causes::ERRORS);
            let in_log = logged_error.as_ref().and_then(|it| it.look_up(failure));
            // Of two that say as much, this takes the answer's.
            let in_words = [in_log, in_answer]
                .into_iter()
                .flatten()
                .max_by_key(|known| (known.in_a_call != InACall::Ordinary, !known.is_general));
            Reading {
                logged_error,
                known: self.known_refusal(session).or(in_words),
            }
        })
    }
}

/// An error that is JSON inside text, as its author wrote it.
fn unescaped(text: &str) -> String {
    if !text.starts_with(['{', '[']) {
        return text.to_owned();
    }
    let text = text.replace(r"\\", r"\").replace(r#"\""#, "\"");
    text.replace(r"\n", "\n")
}

/// A text without its middle, if it is long.
fn both_ends(text: &str) -> String {
    if text.len() <= 2 * KEPT_BYTES {
        return text.to_owned();
    }
    let head_end = text::char_start(text.as_bytes(), KEPT_BYTES);
    let tail_start = text::char_start(text.as_bytes(), text.len() - KEPT_BYTES);
    format!("{}\n…\n{}", &text[..head_end], &text[tail_start..])
}
