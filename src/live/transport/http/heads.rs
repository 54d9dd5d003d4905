//! The heads of requests and responses as a capture holds them: numbered by exchange and session,
//! with secrets masked.

use std::collections::HashMap;

use hyper::header::{HeaderName, HeaderValue};
use hyper::http::{request, response};
use hyper::{HeaderMap, Method, Uri};

use crate::capture::{Channel, Headers, RequestHead, ResponseHead};
use crate::protocol::mcp::SESSION_HEADER;
use crate::protocol::url::is_same_origin;
use crate::redact::Redactor;

/// How many headers are remembered with their masks.
const MOST_REMEMBERED: usize = 256;

/// What a request says to show which session it is of.
#[derive(PartialEq, Eq, Hash)]
enum SessionName {
    /// The `Mcp-Session-Id` header.
    Id(Vec<u8>),
    /// The path and query that a server of the old HTTP+SSE transport announced.
    Endpoint(String),
}

/// Numbers the exchanges and sessions, and masks their heads. A session has the number of its first
/// exchange.
#[derive(Default)]
pub struct Heads {
    exchanges: u32,
    sessions: HashMap<SessionName, u32>,
    redactor: Redactor,
    /// Most headers come again in every exchange, and a search for secrets is slow.
    remembered: HashMap<(HeaderName, Vec<u8>), String>,
    /// The redactor's knowledge when those were masked. A secret that it has learned since may be in them.
    knowledge: usize,
}

impl Heads {
    /// How many exchanges have begun.
    pub fn exchanges(&self) -> u32 {
        self.exchanges
    }

    /// Begins an exchange. A request to another origin than `target`'s is recorded with its whole
    /// URL.
    pub fn request(&mut self, request: &request::Parts, target: &Uri) -> (Channel, RequestHead) {
        self.exchanges += 1;
        let channel = Channel {
            relay: None,
            from: None,
            conn: Some(self.exchanges),
            session: self.session_of(request),
        };
        let is_elsewhere = request.uri.scheme().is_some() && !is_same_origin(&request.uri, target);
        let mut path = if is_elsewhere {
            request.uri.to_string()
        } else {
            path_and_query(&request.uri)
        };
        self.redactor.mask_text(&mut path);
        let head = RequestHead {
            method: request.method.to_string(),
            path,
            headers: self.masked(&request.headers),
        };
        (channel, head)
    }

    /// The head to record. Also takes note of the session id that the response gives.
    pub fn response(&mut self, response: &response::Parts, channel: Channel) -> ResponseHead {
        if let Some(id) = response.headers.get(SESSION_HEADER) {
            let name = SessionName::Id(id.as_bytes().to_vec());
            self.sessions.entry(name).or_insert(session_number(channel));
        }
        ResponseHead {
            status: response.status.as_u16(),
            headers: self.masked(&response.headers),
        }
    }

    /// Later posts to `endpoint` are of the same session as this exchange.
    pub fn note_endpoint(&mut self, endpoint: &Uri, channel: Channel) {
        self.sessions.insert(
            SessionName::Endpoint(path_and_query(endpoint)),
            session_number(channel),
        );
    }

    /// The session that a request names. An id that has not been seen begins a new one.
    fn session_of(&mut self, request: &request::Parts) -> Option<u32> {
        if let Some(id) = request.headers.get(SESSION_HEADER) {
            let name = SessionName::Id(id.as_bytes().to_vec());
            return Some(*self.sessions.entry(name).or_insert(self.exchanges));
        }
        if request.method != Method::POST {
            return None;
        }
        self.sessions
            .get(&SessionName::Endpoint(path_and_query(&request.uri)))
            .copied()
    }

    fn masked(&mut self, headers: &HeaderMap) -> Headers {
        let pairs = headers
            .iter()
            .map(|(name, value)| (name.to_string(), self.masked_value(name, value)));
        Headers(pairs.collect())
    }

    fn masked_value(&mut self, name: &HeaderName, value: &HeaderValue) -> String {
        let knowledge = self.redactor.knowledge();
        if self.knowledge != knowledge || self.remembered.len() == MOST_REMEMBERED {
            self.remembered.clear();
            self.knowledge = knowledge;
        }
        // A clone of the value would keep all of the connection's buffer alive.
        let header = (name.clone(), value.as_bytes().to_vec());
        if let Some(masked) = self.remembered.get(&header) {
            return masked.clone();
        }
        let mut masked = String::from_utf8_lossy(value.as_bytes()).into_owned();
        // A session's id is what its faults are about. An export masks it.
        if name != SESSION_HEADER {
            self.redactor.mask_header(name.as_str(), &mut masked);
        }
        self.remembered.insert(header, masked.clone());
        masked
    }
}

/// The exchange's session or, if it has none yet, the one that it begins.
fn session_number(channel: Channel) -> u32 {
    channel.session.or(channel.conn).unwrap_or(0)
}

fn path_and_query(url: &Uri) -> String {
    url.path_and_query()
        .map_or("/", |path| path.as_str())
        .to_owned()
}

#[cfg(test)]
mod tests {
    use hyper::{Request, Response};

    use super::*;

    fn post(heads: &mut Heads, url: &str, headers: &[(&str, &str)]) -> (Channel, RequestHead) {
        let mut request = Request::post(url);
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let (request, ()) = request.body(()).unwrap().into_parts();
        heads.request(&request, &Uri::from_static("http://a.test/mcp"))
    }

    #[test]
    fn a_session_has_the_number_of_the_exchange_that_named_it() {
        let mut heads = Heads::default();
        let (opening, _) = post(&mut heads, "/mcp", &[]);
        let (response, ()) = Response::builder()
            .header(SESSION_HEADER, "s1")
            .body(())
            .unwrap()
            .into_parts();
        heads.response(&response, opening);
        let (stream, _) = post(&mut heads, "/sse", &[]);
        heads.note_endpoint(&Uri::from_static("http://a.test/inbox/9"), stream);
        assert_eq!(
            post(&mut heads, "/mcp", &[(SESSION_HEADER, "s1")])
                .0
                .session,
            Some(1)
        );
        assert_eq!(post(&mut heads, "/inbox/9", &[]).0.session, Some(2));
        assert_eq!(
            post(&mut heads, "/mcp", &[(SESSION_HEADER, "other")])
                .0
                .session,
            Some(5)
        );
        assert_eq!(post(&mut heads, "/mcp", &[]).0.session, None);
    }

    #[test]
    fn a_header_that_comes_again_is_masked_once_its_value_is_known_as_a_secret() {
        let mut heads = Heads::default();
        let mut note = |secret_header| {
            let headers = [
                (secret_header, "made-up-4711-0815"),
                ("x-note", "made-up-4711-0815"),
            ];
            let (_, head) = post(&mut heads, "/mcp", &headers);
            head.headers.get("x-note").unwrap().to_owned()
        };
        assert_eq!(note("x-other"), "made-up-4711-0815");
        assert_eq!(note("x-other"), "made-up-4711-0815");
        assert!(!note("x-api-key").contains("4711"));
        assert!(!note("x-other").contains("4711"));
    }

    #[test]
    fn secrets_are_masked_and_only_another_origin_is_spelled_out() {
        let mut heads = Heads::default();
        let (_, head) = post(
            &mut heads,
            "http://a.test:80/mcp",
            &[("authorization", "Bearer made-up-4711")],
        );
        assert_eq!(head.path, "/mcp");
        assert!(!head.headers.get("authorization").unwrap().contains("4711"));
        assert_eq!(
            post(&mut heads, "http://b.test/mcp", &[]).1.path,
            "http://b.test/mcp"
        );
    }
}
