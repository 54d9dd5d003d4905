//! Finds the recorded message that a live one stands for, and answers a request that has none.

use std::collections::{HashMap, VecDeque};

use serde_json::{Value, json};

use crate::analysis::compare::{FreshTokens, request_key};
use crate::analysis::session::{EventId, Session};
use crate::base::text;
use crate::protocol::json::Node;
use crate::protocol::jsonrpc::{self, Envelope};
use crate::protocol::mcp::{self, Revision};

/// How much of a request is looked at to find the nearest.
const COMPARED_BYTES: usize = 300;
/// How many recorded requests are looked at for that.
const COMPARED_REQUESTS: usize = 2000;

/// The client's recorded requests and notifications.
#[derive(Default)]
pub struct Cues {
    /// By what they ask: the method, then the params.
    by_key: HashMap<String, Equals>,
}

/// The recorded messages that ask the same thing.
struct Equals {
    method: String,
    /// In order, and never empty.
    events: VecDeque<EventId>,
}

impl Cues {
    /// Adds the next recorded message.
    pub fn add(&mut self, message: &Envelope, event: EventId) {
        let equals = self
            .by_key
            .entry(request_key(message, FreshTokens::Compared))
            .or_insert_with(|| Equals {
                method: message.method_name().unwrap_or_default().into_owned(),
                events: VecDeque::new(),
            });
        equals.events.push_back(event);
    }

    /// The recorded message that this one stands for. Among equals they are taken in order, and the
    /// last repeats.
    pub fn next_for(&mut self, live: &Envelope) -> Option<EventId> {
        let events = &mut self
            .by_key
            .get_mut(&request_key(live, FreshTokens::Compared))?
            .events;
        if events.len() > 1 {
            events.pop_front()
        } else {
            events.front().copied()
        }
    }

    /// The answer to a probe that is not in the recording, since some clients probe in a process of
    /// its own.
    pub fn discovery(&self, session: &Session, id: &str) -> Vec<u8> {
        let mut capabilities = json!({});
        for mcp::Listing { capability, .. } in mcp::LISTINGS {
            let belongs = |equals: &Equals| equals.method.split('/').next() == Some(capability);
            if self.by_key.values().any(belongs) {
                capabilities[capability] = json!({});
            }
        }
        let server = &session.opening.server;
        let identity = json!({
            "name": server.name.as_deref().unwrap_or("mock"),
            "version": server.version.as_deref().unwrap_or(""),
        });
        let result: Value = json!({
            "resultType": "complete",
            "ttlMs": 0,
            "cacheScope": "private",
            "supportedVersions": [session.opening.agreed().unwrap_or(Revision::NEWEST.name())],
            "capabilities": capabilities,
            "_meta": {mcp::META_SERVER: identity},
        });
        format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#).into_bytes()
    }

    /// An error that names the nearest recorded request.
    pub fn refusal(&self, live: &Envelope) -> Vec<u8> {
        let method = live.method_name().unwrap_or_default();
        let asked = text::clip(request_key(live, FreshTokens::Compared), COMPARED_BYTES);
        let is_known = self.by_key.values().any(|equals| equals.method == method);
        let (code, nearest) = if is_known {
            (
                jsonrpc::INVALID_PARAMS,
                self.nearest(&asked, |other| other == method),
            )
        } else {
            (
                jsonrpc::METHOD_NOT_FOUND,
                self.nearest(&asked, |other| !other.starts_with("notifications/")),
            )
        };
        let hint = nearest
            .map(|nearest| format!(" The nearest is {nearest}"))
            .unwrap_or_default();
        let message = format!("tapline mock: the recording has no {asked}.{hint}");
        jsonrpc::error_response(live.id.map_or("null", Node::raw), code, &message)
    }

    /// The key that is most like `asked`, among those whose method `is_candidate`.
    fn nearest(&self, asked: &str, is_candidate: impl Fn(&str) -> bool) -> Option<String> {
        let candidates = self
            .by_key
            .iter()
            .filter(|(_, equals)| is_candidate(&equals.method));
        let keys = candidates
            .take(COMPARED_REQUESTS)
            .map(|(key, _)| text::clip(key, COMPARED_BYTES));
        keys.min_by_key(|key| (strsim::levenshtein(key, asked), key.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::json::Json;

    fn call(tool: &str) -> Json {
        let params = json!({"name": tool, "_meta": {"progressToken": tool.len()}});
        Json::parse(json!({"id": 1, "method": "tools/call", "params": params}).to_string()).unwrap()
    }

    fn recorded() -> Cues {
        let mut cues = Cues::default();
        for (event, tool) in (0..).zip(["weigh", "measure", "weigh"]) {
            cues.add(&Envelope::of(call(tool).root()), event);
        }
        cues
    }

    #[test]
    fn equal_requests_are_taken_in_order_and_the_last_repeats() {
        let mut cues = recorded();
        let mut next = |tool| cues.next_for(&Envelope::of(call(tool).root()));
        assert_eq!(
            [next("weigh"), next("weigh"), next("weigh"), next("sift")],
            [Some(0), Some(2), Some(2), None]
        );
    }

    #[test]
    fn a_refusal_names_the_nearest_request() {
        let refusal = recorded().refusal(&Envelope::of(call("measured").root()));
        let error = serde_json::from_slice::<Value>(&refusal).unwrap()["error"].take();
        assert_eq!(error["code"], jsonrpc::INVALID_PARAMS);
        assert!(
            error["message"]
                .as_str()
                .unwrap()
                .ends_with(r#"{"name":"measure"}"#),
            "{error}"
        );
    }
}
