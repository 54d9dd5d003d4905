//! How the two sides found a version to speak: the handshake, the probe, and what each declared.

use rustc_hash::FxHashMap;

use super::{CallId, EventId};
use crate::protocol::json::{Json, Node};
use crate::protocol::jsonrpc::{self, Envelope};
use crate::protocol::mcp::{self, Revision};

const ATTEMPTS_KEPT: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Opener {
    Initialize,
    Probe,
    /// An ordinary request of the era that has no handshake.
    Request,
}

/// A request in which the client put a version to the server.
#[derive(Debug)]
pub struct Attempt {
    pub call: CallId,
    pub opener: Opener,
    pub asked: String,
    pub answer: Option<Answer>,
}

#[derive(Debug)]
pub struct Answer {
    pub event: EventId,
    /// The version that the server chose, or the ones that it says it has.
    pub versions: Vec<String>,
    /// The error's code and message.
    pub refusal: Option<(i64, String)>,
}

impl Attempt {
    pub fn accepted(&self) -> Option<&Answer> {
        self.answer
            .as_ref()
            .filter(|answer| answer.refusal.is_none())
    }

    pub fn refused(&self) -> Option<(&Answer, i64, &str)> {
        let answer = self.answer.as_ref()?;
        answer
            .refusal
            .as_ref()
            .map(|(code, message)| (answer, *code, message.as_str()))
    }

    /// The version that was settled on, if this attempt settled one.
    pub fn agreed(&self) -> Option<&str> {
        let answer = self.accepted()?;
        match self.opener {
            Opener::Initialize => answer.versions.first().map(String::as_str),
            Opener::Probe => None,
            Opener::Request => Some(&self.asked),
        }
    }
}

/// One side, as it described itself.
#[derive(Clone, Debug, Default)]
pub struct Peer {
    pub name: Option<String>,
    pub version: Option<String>,
    pub capabilities: Option<Json>,
    /// Where it declared them.
    pub event: Option<EventId>,
}

impl Peer {
    fn update(&mut self, event: EventId, info: Option<Node>, capabilities: Option<Node>) {
        if let Some(info) = info {
            self.name = info.text_at("name").map(String::from);
            self.version = info.text_at("version").map(String::from);
        }
        if let Some(capabilities) = capabilities {
            (self.capabilities, self.event) = (Json::parse(capabilities.raw()), Some(event));
        }
    }

    /// `None` while it has not said.
    pub fn declares(&self, path: &[&str]) -> Option<bool> {
        Some(
            self.capabilities
                .as_ref()?
                .root()
                .at(path)
                .is_some_and(|value| !matches!(value.raw(), "false" | "null")),
        )
    }

    pub fn describe(&self) -> Option<String> {
        let words = format!(
            "{} {}",
            self.name.as_ref()?,
            self.version.as_deref().unwrap_or("")
        );
        Some(crate::base::text::clip(words.trim_end(), 80))
    }
}

/// A handshake, in one HTTP session or on stdio.
#[derive(Debug)]
pub struct Agreement {
    pub revision: Option<Revision>,
    /// `notifications/initialized` has been sent.
    pub confirmed: bool,
    pub client: Peer,
}

#[derive(Default)]
pub struct Opening {
    pub attempts: Vec<Attempt>,
    pub client: Peer,
    pub server: Peer,
    pub instructions: Option<String>,
    /// The newest request that got a result, probes apart.
    pub last_served: Option<CallId>,
    /// The server has shown that it speaks the era with no handshake.
    pub server_is_modern: bool,
    /// Over HTTP with no session ids, the revision that a request with no version header is in.
    pub without_session: Option<Revision>,
    agreements: FxHashMap<u32, Agreement>,
    /// The version of the last ordinary request that was served in that era.
    serving: String,
}

impl Opening {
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

    /// Whether a request after this attempt was served.
    pub fn recovered_from(&self, attempt: &Attempt) -> bool {
        let later = &self.attempts[self
            .attempts
            .partition_point(|other| other.call <= attempt.call)..];
        self.last_served > Some(attempt.call)
            || later.iter().any(|later| later.accepted().is_some())
    }

    /// Notes a client's request, and returns the revision that it is in.
    pub(super) fn request(
        &mut self,
        call: CallId,
        event: EventId,
        scope: u32,
        method: &str,
        envelope: &Envelope,
    ) -> Option<Revision> {
        let mut attempt = |opener, asked: &str| {
            if self.attempts.len() < ATTEMPTS_KEPT {
                self.attempts.push(Attempt {
                    call,
                    opener,
                    asked: crate::base::text::clip(asked, 60),
                    answer: None,
                });
            }
        };
        if method == mcp::INITIALIZE {
            // The language server protocol has an `initialize` too, with no version.
            let asked = envelope.param("protocolVersion")?;
            let asked = asked.as_str().unwrap_or(asked.raw().into());
            attempt(Opener::Initialize, &asked);
            let revision = Revision::parse(&asked)
                .filter(|&revision| revision <= Revision::NEWEST_WITH_HANDSHAKE);
            self.client.update(
                event,
                envelope.param("clientInfo"),
                envelope.param("capabilities"),
            );
            self.agreements.insert(
                scope,
                Agreement {
                    revision,
                    confirmed: false,
                    client: self.client.clone(),
                },
            );
            return revision;
        }
        let asked = envelope.meta(mcp::META_VERSION).and_then(Node::as_str);
        let is_new = asked.as_ref().is_some_and(|asked| *asked != self.serving);
        let agreed = self
            .agreements
            .get(&scope)
            .map(|agreement| agreement.revision);
        if method == mcp::DISCOVER
            || (is_new && (agreed.is_none() || asked.as_deref().is_some_and(mcp::is_modern)))
        {
            attempt(
                if method == mcp::DISCOVER {
                    Opener::Probe
                } else {
                    Opener::Request
                },
                asked.as_deref().unwrap_or(""),
            );
            self.client.update(
                event,
                envelope.meta(mcp::META_CLIENT),
                envelope.meta(mcp::META_CAPABILITIES),
            );
        }
        match (asked.as_deref().map(Revision::parse), agreed) {
            (Some(Some(Revision::NEWEST)), _) => Some(Revision::NEWEST),
            (_, Some(agreed)) => agreed,
            _ => None,
        }
    }

    /// Notes the server's answer. For `initialize`, returns the revision that the answer is in.
    pub(super) fn response(
        &mut self,
        call: CallId,
        event: EventId,
        scope: u32,
        method: &str,
        envelope: &Envelope,
    ) -> Option<Option<Revision>> {
        if envelope.result.is_some() && method != mcp::DISCOVER {
            self.last_served = self.last_served.max(Some(call));
        }
        let index = self
            .attempts
            .binary_search_by_key(&call, |attempt| attempt.call)
            .ok()?;
        let attempt = &mut self.attempts[index];
        let Some(result) = envelope.result.filter(|_| envelope.failure().is_none()) else {
            let code = envelope.error_code().unwrap_or(0);
            let data = envelope.error.and_then(|error| error.get("data"));
            let versions = data.map(|data| {
                [
                    data.texts_at("supported"),
                    data.texts_at("supportedVersions"),
                ]
                .concat()
            });
            let refusal = Some((
                code,
                crate::base::text::clip(&*envelope.error_message(), 300),
            ));
            attempt.answer = Some(Answer {
                event,
                versions: versions.unwrap_or_default(),
                refusal,
            });
            self.server_is_modern |=
                matches!(code, jsonrpc::MISSING_CAPABILITY | jsonrpc::HEADER_MISMATCH);
            if attempt.opener == Opener::Initialize {
                self.agreements.remove(&scope);
            }
            return None;
        };
        let versions = match attempt.opener {
            Opener::Initialize => result
                .text_at("protocolVersion")
                .into_iter()
                .map(String::from)
                .collect(),
            Opener::Probe | Opener::Request => result.texts_at("supportedVersions"),
        };
        attempt.answer = Some(Answer {
            event,
            versions,
            refusal: None,
        });
        self.server_is_modern |=
            result.get("resultType").is_some() && attempt.opener != Opener::Initialize;
        let info = result
            .get("serverInfo")
            .or(result.at(&["_meta", mcp::META_SERVER]));
        if attempt.opener == Opener::Request {
            self.serving.clone_from(&attempt.asked);
            self.server.update(event, info, None);
            return None;
        }
        self.server.update(event, info, result.get("capabilities"));
        self.instructions = result.text_at("instructions").map(String::from);
        let agreement = self
            .agreements
            .get_mut(&scope)
            .filter(|_| attempt.opener == Opener::Initialize)?;
        if let Some(agreed) = attempt.agreed() {
            agreement.revision = Revision::parse(agreed)
                .filter(|&revision| revision <= Revision::NEWEST_WITH_HANDSHAKE);
        }
        Some(agreement.revision)
    }

    /// Notes a handshake that gave no session id.
    pub(super) fn agree_without_session(&mut self, revision: Revision) {
        // Of several clients, a request with no version header comes from one whose revision has no such header.
        let has_header = |revision| revision >= Revision::Jun2025;
        if !has_header(revision) || self.without_session.is_none_or(has_header) {
            self.without_session = Some(revision);
        }
    }

    pub(super) fn confirm(&mut self, scope: u32) {
        if let Some(agreement) = self.agreements.get_mut(&scope) {
            agreement.confirmed = true;
        }
    }
}
