//! Writes a recorded event for the live client: with its ids, and as a clean line or with the
//! recorded fault.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::Result;

use super::Fidelity;
use super::play::{LiveCall, Wait};
use crate::analysis::session::{CallId, Event, EventId, Kind, Session};
use crate::analysis::{Loaded, Messages};
use crate::capture::Place;
use crate::live::server::Endpoint;
use crate::protocol::framing::Damage;
use crate::protocol::json::{Json, splice};
use crate::protocol::jsonrpc::Envelope;
use crate::protocol::mcp;

/// Stray text of this length or more is no `Content-Length` header.
const LONGEST_HEADER: usize = 256;

type Edit = (Range<usize>, String);

/// Reads the recorded bytes, and knows what has to change in them.
pub struct Writer<'a> {
    session: &'a Session,
    messages: Messages<'a>,
    fidelity: Fidelity,
    /// For each recorded call, the live one that last stood for it.
    live_calls: HashMap<CallId, LiveCall>,
    /// Our questions are numbered afresh, since one may be played more than once.
    last_question: u64,
}

impl<'a> Writer<'a> {
    /// Knows of no live call yet.
    pub fn new(recorded: &'a Loaded, fidelity: Fidelity) -> Self {
        Self {
            session: &recorded.session,
            messages: recorded.messages(),
            fidelity,
            live_calls: HashMap::new(),
            last_question: 0,
        }
    }

    /// Lets other plays address this call, as a subscription's reports do.
    pub fn remember(&mut self, call: LiveCall) {
        self.live_calls.insert(call.recorded, call);
    }

    /// The live call with this id has been cancelled.
    pub fn forget(&mut self, id: &str) {
        self.live_calls.retain(|_, call| call.id != id);
    }

    /// Writes an event of the play for `own`, and returns what that play has to wait for
    /// afterwards.
    pub fn write(
        &mut self,
        number: EventId,
        own: Option<&LiveCall>,
        endpoint: &mut Endpoint,
    ) -> Result<Wait> {
        let event = self.session.event(number);
        if event.is_message() {
            return self.write_message(number, own, endpoint);
        }
        let bytes = self.messages.bytes(number)?;
        if event.kind == Kind::Stderr {
            endpoint.log(&bytes)?;
        } else if !is_length_header(&bytes) {
            // A length header is written with its message, whose length may have changed.
            endpoint.write(&bytes)?;
        }
        Ok(Wait::Nothing)
    }

    fn write_message(
        &mut self,
        number: EventId,
        own: Option<&LiveCall>,
        endpoint: &mut Endpoint,
    ) -> Result<Wait> {
        let event = self.session.event(number);
        let is_question = event.kind == Kind::Request;
        if is_question {
            self.last_question += 1;
        }
        let plays_damage =
            self.fidelity == Fidelity::WithFaults && event.damage != Damage::NONE && !event.is_sse;
        // UTF-16 is edited as text, and `with_damage` encodes it again.
        let recorded = if plays_damage && !event.damage.has(Damage::UTF16) {
            self.messages.bytes(number)?
        } else {
            self.messages
                .text(number)?
                .trim()
                .replace(['\r', '\n'], "")
                .into_bytes()
        };
        let edits = parse_in_place(&recorded)
            .and_then(|json| self.edits(event, &Envelope::of(json.root()), own));
        let Some(edits) = edits else {
            return Ok(Wait::Nothing);
        };
        let message = splice(&recorded, edits);
        if plays_damage {
            endpoint.write(&self.with_damage(message, event))?;
        } else {
            endpoint.send(message)?;
        }
        // A question that the recorded client never answered is not waited for.
        if is_question && self.session.pair(event).is_some() {
            return Ok(Wait::Answer(
                endpoint.expect_answer(self.last_question.into()),
            ));
        }
        Ok(Wait::Nothing)
    }

    /// The edits that address a recorded message to the live client. `None`, from any `?` here,
    /// drops the message: it is about a call that the live client has not made or has cancelled, or
    /// is progress that it did not ask for.
    fn edits(
        &self,
        event: &Event,
        message: &Envelope,
        own: Option<&LiveCall>,
    ) -> Option<Vec<Edit>> {
        let live = event.call.and_then(|call| self.live_call(call, own));
        let mut edits = Vec::new();
        if let Some(id) = message.id {
            if event.kind == Kind::Request {
                edits.push((id.span(), self.last_question.to_string()));
            } else if event.kind == Kind::Response && !self.keeps_wrong_id(event) {
                edits.push((id.span(), live?.id.clone()));
            }
        }
        let Some(call) = event.call else {
            return Some(edits);
        };
        if let Some(token) = message.param("progressToken") {
            edits.push((token.span(), live?.progress_token.clone()?));
        }
        if self.session.method(call) == mcp::LISTEN {
            let body = message.params.or(message.result);
            let subscription = body.and_then(|body| body.at(&["_meta", mcp::META_SUBSCRIPTION]));
            for id in [subscription, message.param("requestId")]
                .into_iter()
                .flatten()
            {
                edits.push((id.span(), live?.id.clone()));
            }
        }
        Some(edits)
    }

    /// Several live calls may stand for one recorded call, so a play's own comes first.
    fn live_call<'b>(
        &'b self,
        recorded: CallId,
        own: Option<&'b LiveCall>,
    ) -> Option<&'b LiveCall> {
        match own {
            Some(own) if own.recorded == recorded => Some(own),
            _ => self.live_calls.get(&recorded),
        }
    }

    /// A response's id that matched no request is one of the faults to play.
    fn keeps_wrong_id(&self, response: &Event) -> bool {
        let was_wrong = response
            .call
            .is_none_or(|call| self.session.call(call).is_guessed);
        was_wrong && self.fidelity == Fidelity::WithFaults
    }

    /// A message framed and encoded as the recorded server did it.
    fn with_damage(&mut self, mut message: Vec<u8>, event: &Event) -> Vec<u8> {
        if event.damage.has(Damage::UTF16) {
            let line = format!("{}\n", String::from_utf8_lossy(&message));
            return line.encode_utf16().flat_map(u16::to_le_bytes).collect();
        }
        if event.damage.has(Damage::LENGTH_PREFIXED) {
            let header = format!("Content-Length: {}\r\n\r\n", message.len());
            return [header.into_bytes(), message].concat();
        }
        // It gets a newline only if the recorded one had a line ending after it.
        let with_next_byte = self.messages.at(Place {
            len: event.place.len.saturating_add(1),
            ..event.place
        });
        if with_next_byte.is_ok_and(|bytes| matches!(bytes.last(), Some(b'\r' | b'\n'))) {
            message.push(b'\n');
        }
        message
    }
}

/// Parses bytes of any encoding so that each position still holds: all that is not ASCII becomes a
/// space.
fn parse_in_place(bytes: &[u8]) -> Option<Json> {
    let to_ascii = |&byte: &u8| {
        if byte.is_ascii() {
            char::from(byte)
        } else {
            ' '
        }
    };
    Json::parse(bytes.iter().map(to_ascii).collect::<String>())
}

/// Whether stray text is a header block, such as `Content-Length: 42\r\n\r\n`.
fn is_length_header(stray: &[u8]) -> bool {
    let ends_with_blank_line = stray.trim_ascii_end().len() + 1 < stray.len();
    stray.len() < LONGEST_HEADER
        && stray.to_ascii_lowercase().starts_with(b"content-")
        && ends_with_blank_line
}
