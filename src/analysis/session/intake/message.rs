//! Enters one message into the session.

use crate::analysis::session::{
    Call, CallId, Event, EventId, Exchange, Kind, Message, Moment, Observer, Round, Session, Stage,
    Upload,
};
use crate::protocol::Side;
use crate::protocol::framing::{Damage, Framed};
use crate::protocol::json::Node;
use crate::protocol::jsonrpc::Envelope;
use crate::protocol::mcp::{self, Revision};

/// How far back an echo's original is looked for.
const ECHO_DISTANCE: usize = 64;
const LONGEST_ID: usize = 1000;

impl Session {
    pub(super) fn take_message(
        &mut self,
        mut event: Event,
        side: Side,
        scope: u32,
        json: Node,
        frame: &Framed,
        observer: &mut impl Observer,
    ) {
        let envelope = Envelope::of(json);
        let method = envelope
            .method_name()
            .filter(|_| !envelope.is_response())
            .unwrap_or_default();
        event.kind = match envelope.id {
            _ if envelope.is_response() => Kind::Response,
            Some(_) => Kind::Request,
            None => Kind::Notification,
        };
        event.method = self.names.intern(&method);
        let marked = (side == Side::Client && event.kind != Kind::Response)
            .then(|| Stage::of(&method))
            .flatten();
        event.stage = marked.unwrap_or(self.furthest_stage);
        event.failed = envelope.failure().is_some()
            || envelope
                .result
                .and_then(|result| result.get("isError"))
                .is_some_and(Node::is_true);
        if let Some(id) = envelope
            .id
            .map(Node::raw)
            .filter(|id| id.len() <= LONGEST_ID)
        {
            (event.id_start, event.id_len) = (self.ids.len() as u32, id.len() as u16);
            self.ids.push_str(id);
        }
        let is_echo =
            side == Side::Server && event.kind != Kind::Response && self.is_echo(&event, &method);
        let number = self.push(event);
        if let Some(exchange) = self.exchanges.get_mut(&event.conn) {
            note_in_exchange(exchange, number, side, event.kind, &envelope);
            if side == Side::Server && exchange.answers_no_message() {
                return;
            }
        }

        let is_unsound = frame.damage.hides_message()
            || frame.json.extent() > json.extent()
            || envelope.jsonrpc.is_none_or(|version| !version.is("2.0"));
        if is_unsound || envelope.unknown_key.is_some() {
            self.note_garbage(side, number);
        }
        let (mut retry_of, mut is_sound) = (None, !is_echo);
        let call = match (event.kind, envelope.usable_id()) {
            _ if is_echo => None,
            (Kind::Request, Some(id)) => {
                retry_of = self.take_request(number, side, scope, &method, id, &envelope);
                Some(self.calls.len() as CallId - 1)
            }
            (Kind::Request, None) => {
                self.note_garbage(side, number);
                None
            }
            (Kind::Response, _) => {
                let call;
                (call, is_sound) = self.take_response(number, side, scope, &envelope);
                call
            }
            _ => self.take_notification(number, side, scope, &method, &envelope),
        };
        self.events[number as usize].call = call;

        let revision = match call {
            Some(call) => self.call(call).revision,
            None => self.standing_revision(scope, event.conn),
        };
        let message = Message {
            event: number,
            side,
            kind: event.kind,
            method: &self.names[self.event(number).method],
            json,
            envelope,
            frame,
            call,
            scope,
            revision,
            retry_of: retry_of.as_ref(),
            is_echo,
            is_opaque: !is_sound || frame.damage.has(Damage::UNREAD),
        };
        observer.message(self, &message);
    }

    /// The revision of a message that does not say its own.
    fn standing_revision(&self, scope: u32, conn: u32) -> Option<Revision> {
        if let Some(agreement) = self.opening.agreement(scope) {
            return agreement.revision;
        }
        let own_call = self
            .exchange(conn)
            .and_then(|exchange| exchange.awaited_calls().next());
        match (own_call, self.calls.last()) {
            (Some(call), _) => self.call(call).revision,
            (None, Some(last)) if last.scope == scope => last.revision,
            _ => self.revision_of_exchange(conn),
        }
    }

    fn is_echo(&self, event: &Event, method: &str) -> bool {
        let is_copy = |sent: &Event| {
            sent.side() == Some(Side::Client)
                && (sent.method, sent.kind, sent.place.len)
                    == (event.method, event.kind, event.place.len)
                && self.id(sent) == self.id(event)
        };
        // Both sides may send the same ping under the same id.
        (mcp::is_foreign(method, Side::Server) || !mcp::is_method(method))
            && self.events.iter().rev().take(ECHO_DISTANCE).any(is_copy)
    }

    fn take_request(
        &mut self,
        request: EventId,
        side: Side,
        scope: u32,
        method: &str,
        id: Node,
        envelope: &Envelope,
    ) -> Option<Round> {
        let (number, event) = (self.calls.len() as CallId, *self.event(request));
        let mut revision = match side {
            Side::Client => self
                .opening
                .request(number, request, scope, method, envelope),
            Side::Server => self.standing_revision(scope, event.conn),
        };
        if side == Side::Client
            && let Some(exchange) = self.exchanges.get_mut(&event.conn)
        {
            exchange.calls.push(number);
            let names_own_version = matches!(method, mcp::INITIALIZE | mcp::DISCOVER)
                || envelope.meta(mcp::META_VERSION).is_some();
            if revision.is_none() && (exchange.version_header().is_some() || !names_own_version) {
                revision = self.revision_of_exchange(event.conn);
            }
        }
        if method == mcp::INITIALIZED {
            self.opening.confirm(scope);
        }
        let subject = mcp::subject_key(method).and_then(|key| envelope.param(key)?.as_str());
        let call = Call {
            side,
            request,
            response: None,
            subject: subject
                .map(|subject| self.names.intern(&subject))
                .unwrap_or_default(),
            operation: number,
            scope,
            last_activity: event.t,
            abandoned: None,
            revision,
            asked_for_task: envelope.param("task").is_some(),
            is_refused: false,
            is_interim: false,
            is_guessed: false,
            awaited_person: false,
        };
        self.open_call(call, id);
        self.join_request(number, method, envelope)
    }

    fn take_response(
        &mut self,
        number: EventId,
        side: Side,
        scope: u32,
        envelope: &Envelope,
    ) -> (Option<CallId>, bool) {
        let event = *self.event(number);
        if side == Side::Server {
            self.process.last_reply = Some(Moment {
                event: number,
                t: event.t,
            });
            self.process.first_reply = self.process.first_reply.or(self.process.last_reply);
        }
        let is_refusal = self
            .exchanges
            .get(&event.conn)
            .is_some_and(|exchange| exchange.status() >= Some(400) && exchange.calls.is_empty());
        if is_refusal && side == Side::Server {
            return (None, false);
        }
        let (call, is_sound) = self.pair_response(number, scope, side.other(), envelope);
        let Some(call) = call else {
            return (None, false);
        };
        let request = *self.request(call);
        let response = &mut self.events[number as usize];
        (response.method, response.stage) = (request.method, request.stage);
        if side == Side::Server && self.call(call).response == Some(number) {
            self.served[request.stage as usize] |= envelope.result.is_some();
            let method = &self.names[request.method];
            if let Some(revision) = self.opening.response(call, number, scope, method, envelope) {
                self.calls[call as usize].revision = revision;
                if let Some(revision) = revision
                    && self
                        .exchanges
                        .get(&event.conn)
                        .is_some_and(gives_no_session)
                {
                    self.opening.agree_without_session(revision);
                }
            }
            if let Some(result) = envelope.result.filter(|_| request.stage == Stage::Listing) {
                self.catalog.add_page(number, method, result);
            }
        }
        if is_sound {
            self.join_response(call, number, envelope);
        }
        (Some(call), is_sound)
    }

    fn take_notification(
        &mut self,
        event: EventId,
        side: Side,
        scope: u32,
        method: &str,
        envelope: &Envelope,
    ) -> Option<CallId> {
        self.note_notification(side, event, method);
        match method {
            mcp::INITIALIZED => self.opening.confirm(scope),
            "notifications/tools/list_changed" => self.catalog.tools_changed = Some(event),
            _ => {}
        }
        self.join_notification(event, scope, side, method, envelope)
    }
}

fn note_in_exchange(
    exchange: &mut Exchange,
    event: EventId,
    side: Side,
    kind: Kind,
    envelope: &Envelope,
) {
    exchange.is_mcp = true;
    match (side, kind) {
        (Side::Client, Kind::Request) => exchange.upload = Upload::Request,
        (Side::Client, _) if exchange.upload == Upload::Empty => exchange.upload = Upload::OneWay,
        (Side::Server, Kind::Response) => {
            exchange.reply.get_or_insert(event);
            if let Some(code) = envelope.error_code() {
                exchange.error = Some((code, envelope.error_message().into_owned()));
            }
        }
        _ => {}
    }
}

/// Whether nothing will tie later requests to a handshake that was answered in this exchange.
fn gives_no_session(exchange: &Exchange) -> bool {
    let has_id =
        exchange.has_session_id() || exchange.response_header(mcp::SESSION_HEADER).is_some();
    let is_streamable = exchange.is_post() || exchange.resumes.is_some();
    is_streamable && !has_id
}
