//! How the two sides found a version to speak: the handshake, the probe, and what each declared.

use rustc_hash::FxHashMap;

use super::incoming::Incoming;
use super::{CallId, EventId, Peer};
use crate::base::text;
use crate::protocol::json::Node;
use crate::protocol::jsonrpc::{self, Envelope};
use crate::protocol::mcp::{self, Revision};

/// Later attempts are not recorded.
const ATTEMPTS_KEPT: usize = 4096;
/// In bytes: how much of a version that was asked for is kept.
const LONGEST_VERSION: usize = 60;
/// In bytes: how much of a refusal's message is kept.
const LONGEST_REFUSAL: usize = 300;

/// The kind of request in which a client puts a version to the server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Opener {
    /// The handshake's `initialize`.
    Initialize,
    /// `server/discover`.
    Probe,
    /// An ordinary request of the era that has no handshake.
    Request,
}

/// A request in which the client put a version to the server.
#[derive(Debug)]
pub struct Attempt {
    /// The call that the request began.
    pub call: CallId,
    /// What kind of request it was.
    pub opener: Opener,
    /// The version, safe to print. Empty if a probe named none.
    pub asked: String,
    /// What the server said to it.
    pub answer: Option<Answer>,
}

impl Attempt {
    /// The answer, if it is a result.
    pub fn accepted(&self) -> Option<&Answer> {
        self.answer
            .as_ref()
            .filter(|answer| answer.refusal.is_none())
    }

    /// The answer with its code and message, if it is an error.
    pub fn refused(&self) -> Option<(&Answer, i64, &str)> {
        let answer = self.answer.as_ref()?;
        let (code, message) = answer.refusal.as_ref()?;
        Some((answer, *code, message))
    }

    /// The version that was settled on, if this attempt settled one. A probe only asks which
    /// versions there are.
    pub fn agreed(&self) -> Option<&str> {
        let answer = self.accepted()?;
        match self.opener {
            Opener::Initialize => answer.versions.first().map(String::as_str),
            Opener::Probe => None,
            Opener::Request => Some(&self.asked),
        }
    }
}

/// The server's response to an [`Attempt`].
#[derive(Debug)]
pub struct Answer {
    /// The response's place in the timeline.
    pub event: EventId,
    /// The version that the server chose, or the ones that it says it has.
    pub versions: Vec<String>,
    /// The error's code and message.
    pub refusal: Option<(i64, String)>,
}

impl Answer {
    fn of_result(event: EventId, opener: Opener, result: Node) -> Self {
        let versions = match opener {
            Opener::Initialize => match result.text_at("protocolVersion") {
                Some(chosen) => vec![chosen.into_owned()],
                None => Vec::new(),
            },
            Opener::Probe | Opener::Request => result.texts_at("supportedVersions"),
        };
        Self {
            event,
            versions,
            refusal: None,
        }
    }

    fn of_error(event: EventId, response: &Envelope) -> Self {
        let mut versions = Vec::new();
        if let Some(data) = response.error.and_then(|error| error.get("data")) {
            versions.extend(data.texts_at("supported"));
            versions.extend(data.texts_at("supportedVersions"));
        }
        let code = response.error_code().unwrap_or(0);
        let message = text::clip(&*response.error_message(), LONGEST_REFUSAL);
        Self {
            event,
            versions,
            refusal: Some((code, message)),
        }
    }
}

/// A handshake, in one HTTP session or on stdio.
#[derive(Debug)]
pub struct Agreement {
    /// The revision that the server chose or, until it has, the one that the client asked for.
    /// `None` if that is no known revision with a handshake.
    pub revision: Option<Revision>,
    /// `notifications/initialized` has been sent.
    pub confirmed: bool,
    /// The client that began this handshake.
    pub client: Peer,
}

/// All that the two sides have said about versions and about themselves.
#[derive(Default)]
pub struct Opening {
    /// Oldest first.
    pub attempts: Vec<Attempt>,
    /// The client that described itself last.
    pub client: Peer,
    /// The server, as it described itself last.
    pub server: Peer,
    /// What the server tells a model about its use.
    pub instructions: Option<String>,
    /// The newest request that got a result, probes apart.
    pub last_served: Option<CallId>,
    /// The server has shown that it speaks the era with no handshake.
    pub server_is_modern: bool,
    /// Over HTTP with no session ids, the revision that a request with no version header is in.
    pub without_session: Option<Revision>,
    /// By scope.
    agreements: FxHashMap<u32, Agreement>,
    /// The version of the last ordinary request that was served in the era with no handshake.
    served_version: String,
}

impl Opening {
    /// The handshake in this scope, unless there was none or it was refused.
    pub fn agreement(&self, scope: u32) -> Option<&Agreement> {
        self.agreements.get(&scope)
    }

    /// Whether this is MCP, and not some other JSON-RPC.
    pub fn is_mcp(&self) -> bool {
        !self.attempts.is_empty()
    }

    /// The version that was last settled on.
    pub fn agreed(&self) -> Option<&str> {
        self.attempts.iter().rev().find_map(Attempt::agreed)
    }

    /// Whether a request after this attempt got a result.
    pub fn recovered_from(&self, attempt: &Attempt) -> bool {
        if self.last_served > Some(attempt.call) {
            return true;
        }
        // `last_served` leaves out probes, but an accepted one counts here.
        let next = self
            .attempts
            .partition_point(|other| other.call <= attempt.call);
        let mut later = self.attempts[next..].iter();
        later.any(|later| later.accepted().is_some())
    }

    /// Notes a client's request, and returns the revision that it is in.
    pub(super) fn note_request(&mut self, call: CallId, request: &Incoming) -> Option<Revision> {
        if request.method == mcp::INITIALIZE {
            return self.note_initialize(call, request);
        }
        let envelope = request.envelope;
        let asked = envelope.meta(mcp::META_VERSION).and_then(Node::as_str);
        let asked = asked.as_deref();
        if let Some(opener) = self.opener_of(request, asked) {
            self.add_attempt(call, opener, asked.unwrap_or(""));
            let info = envelope.meta(mcp::META_CLIENT);
            let capabilities = envelope.meta(mcp::META_CAPABILITIES);
            self.client.update(request.event, info, capabilities);
        }
        // A request of the modern era names its own revision. Any other is in its handshake's.
        if asked.and_then(Revision::parse) == Some(Revision::NEWEST) {
            return Some(Revision::NEWEST);
        }
        self.agreement(request.scope)?.revision
    }

    fn note_initialize(&mut self, call: CallId, request: &Incoming) -> Option<Revision> {
        let envelope = request.envelope;
        // The language server protocol has an `initialize` too, with no version.
        let asked = envelope.param("protocolVersion")?;
        let asked = asked.as_str().unwrap_or(asked.raw().into());
        self.add_attempt(call, Opener::Initialize, &asked);

        let info = envelope.param("clientInfo");
        let capabilities = envelope.param("capabilities");
        self.client.update(request.event, info, capabilities);

        let revision = revision_with_handshake(&asked);
        let agreement = Agreement {
            revision,
            confirmed: false,
            client: self.client.clone(),
        };
        self.agreements.insert(request.scope, agreement);
        revision
    }

    /// What kind of attempt a request other than `initialize` is, if it is one. `asked` is the
    /// version in its `_meta`.
    fn opener_of(&self, request: &Incoming, asked: Option<&str>) -> Option<Opener> {
        if request.method == mcp::DISCOVER {
            return Some(Opener::Probe);
        }
        let asked = asked?;
        // Every modern request names a version. Once that has been served, it is not in question.
        if asked == self.served_version {
            return None;
        }
        let has_handshake = self.agreement(request.scope).is_some();
        // After a handshake, only a modern version opens the question again.
        if has_handshake && !mcp::is_modern(asked) {
            return None;
        }
        Some(Opener::Request)
    }

    fn add_attempt(&mut self, call: CallId, opener: Opener, asked: &str) {
        if self.attempts.len() < ATTEMPTS_KEPT {
            self.attempts.push(Attempt {
                call,
                opener,
                asked: text::clip(asked, LONGEST_VERSION),
                answer: None,
            });
        }
    }

    /// Notes the server's answer to a call. If it accepts an `initialize`, returns the agreement.
    pub(super) fn note_response(
        &mut self,
        call: CallId,
        response: &Incoming,
    ) -> Option<&Agreement> {
        let envelope = response.envelope;
        if envelope.result.is_some() && response.method != mcp::DISCOVER {
            self.last_served = self.last_served.max(Some(call));
        }
        let found = self
            .attempts
            .binary_search_by_key(&call, |attempt| attempt.call);
        let Ok(attempt) = found else {
            // Most calls are no attempt, and their answers say nothing more about the opening.
            return None;
        };
        if let Some(result) = envelope.result
            && envelope.failure().is_none()
        {
            self.note_acceptance(attempt, response.event, result);
            return self.settle_agreement(attempt, response.scope);
        }
        self.note_refusal(attempt, response);
        None
    }

    /// Notes the result for the attempt at `index`, and what it says about the server.
    fn note_acceptance(&mut self, index: usize, event: EventId, result: Node) {
        let attempt = &mut self.attempts[index];
        attempt.answer = Some(Answer::of_result(event, attempt.opener, result));
        // Only the era with no handshake has `resultType`.
        if attempt.opener != Opener::Initialize && result.get("resultType").is_some() {
            self.server_is_modern = true;
        }
        let info = result
            .get("serverInfo")
            .or_else(|| result.at(&["_meta", mcp::META_SERVER]));
        if attempt.opener == Opener::Request {
            self.served_version.clone_from(&attempt.asked);
            // An ordinary result may name the server, but declares no capabilities.
            self.server.update(event, info, None);
        } else {
            self.server.update(event, info, result.get("capabilities"));
            self.instructions = result.text_at("instructions").map(String::from);
        }
    }

    /// If the accepted attempt at `index` is a handshake, gives it the server's choice of revision.
    fn settle_agreement(&mut self, index: usize, scope: u32) -> Option<&Agreement> {
        let attempt = &self.attempts[index];
        if attempt.opener != Opener::Initialize {
            return None;
        }
        let agreement = self.agreements.get_mut(&scope)?;
        if let Some(chosen) = attempt.agreed() {
            agreement.revision = revision_with_handshake(chosen);
        }
        Some(agreement)
    }

    /// Notes the error for the attempt at `index`.
    fn note_refusal(&mut self, index: usize, response: &Incoming) {
        let attempt = &mut self.attempts[index];
        attempt.answer = Some(Answer::of_error(response.event, response.envelope));
        // Only the era with no handshake has these codes.
        if let Some(jsonrpc::MISSING_CAPABILITY | jsonrpc::HEADER_MISMATCH) =
            response.envelope.error_code()
        {
            self.server_is_modern = true;
        }
        if attempt.opener == Opener::Initialize {
            self.agreements.remove(&response.scope);
        }
    }

    /// Notes a handshake that gave no session id.
    pub(super) fn agree_without_session(&mut self, revision: Revision) {
        // This is for requests with no version header. Clients from 2025-06-18 on send that header,
        // so their revision must not replace that of an older client, which sends none.
        let has_header = |revision| revision >= Revision::Jun2025;
        if !has_header(revision) || self.without_session.is_none_or(has_header) {
            self.without_session = Some(revision);
        }
    }

    /// Notes `notifications/initialized`.
    pub(super) fn confirm(&mut self, scope: u32) {
        if let Some(agreement) = self.agreements.get_mut(&scope) {
            agreement.confirmed = true;
        }
    }
}

/// The revision of this version, if it is one that a handshake can agree on.
pub(super) fn revision_with_handshake(version: &str) -> Option<Revision> {
    Revision::parse(version).filter(|&revision| revision <= Revision::NEWEST_WITH_HANDSHAKE)
}
