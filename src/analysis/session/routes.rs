//! The addresses at which an HTTP server takes messages: its URL, where it redirects to, and what an old HTTP+SSE
//! stream announces.

use std::collections::VecDeque;

use lazy_regex::regex;
use rustc_hash::FxHashSet;

use super::{EventId, Exchange, Session};

/// How many redirects and announced addresses are remembered.
const KEPT: usize = 256;

/// What the server has said about where to send requests.
#[derive(Default)]
pub(super) struct Routes {
    /// The redirects that no request has followed yet, oldest first.
    pending: VecDeque<Redirect>,
    /// The first events of the exchanges whose redirect was followed.
    followed: FxHashSet<EventId>,
    /// The paths to which the client has followed a redirect of the MCP endpoint.
    moved_to: FxHashSet<String>,
    /// The address that each old HTTP+SSE stream announced, with that stream's scope.
    announced: VecDeque<(String, u32)>,
    last_old_sse_post: Option<EventId>,
}

struct Redirect {
    exchange: EventId,
    method: String,
    location: String,
}

impl Routes {
    /// Works out from a new request's address whether it is MCP, and whether it belongs to an old HTTP+SSE stream.
    pub fn place(
        &mut self,
        exchange: &mut Exchange,
        recorded_scope: Option<u32>,
        url: Option<&str>,
    ) {
        self.follow_redirect(exchange);
        let path = bare_path(&exchange.request.path);
        exchange.is_mcp =
            url.is_none_or(|url| bare_path(url) == path) || self.moved_to.contains(path);

        // A session with an id is Streamable HTTP, whatever its streams announce.
        if exchange.is_post()
            && !exchange.has_session_id()
            && let Some(scope) = self.announcing_stream(&exchange.request.path, recorded_scope)
        {
            exchange.scope = scope;
            exchange.is_mcp = true;
            exchange.is_old_sse_post = true;
            self.last_old_sse_post = Some(exchange.event);
        }
    }

    /// Notes that the server has redirected this exchange.
    pub fn add_redirect(&mut self, exchange: &Exchange, location: &str) {
        if !exchange.is_mcp {
            return;
        }
        if self.pending.len() == KEPT {
            self.pending.pop_front();
        }
        let method = exchange.request.method.clone();
        self.pending.push_back(Redirect {
            exchange: exchange.event,
            method,
            location: location.to_owned(),
        });
    }

    /// Notes the address in an `endpoint` event.
    pub fn add_endpoint(&mut self, address: &str, scope: u32) {
        if self.announced.len() == KEPT {
            self.announced.pop_front();
        }
        self.announced.push_back((address.trim().to_owned(), scope));
    }

    fn follow_redirect(&mut self, exchange: &Exchange) {
        let request = &exchange.request;
        let is_followed = |redirect: &Redirect| {
            redirect.method == request.method && may_lead_to(&redirect.location, &request.path)
        };
        if let Some(index) = self.pending.iter().position(is_followed)
            && let Some(redirect) = self.pending.remove(index)
        {
            self.followed.insert(redirect.exchange);
            self.moved_to.insert(bare_path(&request.path).to_owned());
        }
    }

    /// The scope of the newest stream that announced this address.
    fn announcing_stream(&self, sent: &str, recorded_scope: Option<u32>) -> Option<u32> {
        let newest_first = || self.announced.iter().rev();
        let found = match recorded_scope {
            Some(recorded) => newest_first().find(|(_, scope)| *scope == recorded),
            None => newest_first()
                .find(|(address, _)| leads_to(address, sent))
                .or_else(|| newest_first().find(|(address, _)| may_lead_to(address, sent))),
        };
        found.map(|(_, scope)| *scope)
    }
}

impl Session {
    /// Whether the client sent this exchange's request again to where it was redirected. `exchange` is its first event.
    pub fn followed_redirect(&self, exchange: EventId) -> bool {
        self.routes.followed.contains(&exchange)
    }

    /// The client's last POST to an address that an old HTTP+SSE stream announced.
    pub fn last_old_sse_post(&self) -> Option<EventId> {
        self.routes.last_old_sse_post
    }
}

/// The path and query of an address that may be a whole URL.
fn path_and_query(address: &str) -> &str {
    let origin = regex!(r"^([A-Za-z][A-Za-z0-9+.-]*:)?//[^/?#]*").find(address);
    let rest = &address[origin.map_or(0, |origin| origin.end())..];
    match rest.split('#').next() {
        None | Some("") => "/",
        Some(rest) => rest,
    }
}

/// The path alone, with no slash at its end.
fn bare_path(address: &str) -> &str {
    path_and_query(address)
        .split('?')
        .next()
        .unwrap_or("")
        .trim_end_matches('/')
}

/// Whether a client that is given `reference`, which may be relative, sends its request to `sent`.
fn leads_to(reference: &str, sent: &str) -> bool {
    let reference = path_and_query(reference);
    let sent = path_and_query(sent);
    if reference.starts_with('/') {
        return reference == sent;
    }
    sent.ends_with(reference.trim_start_matches("../").trim_start_matches("./"))
}

/// Like [`leads_to`], but where a part of `sent` is masked, only what stands before the mask must agree.
fn may_lead_to(reference: &str, sent: &str) -> bool {
    let sent_path = path_and_query(sent);
    if let Some(mask) = regex!(r"\[redacted|\*").find(sent_path)
        && path_and_query(reference).starts_with(&sent_path[..mask.start()])
    {
        return true;
    }
    leads_to(reference, sent)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_of_any_form_leads_to_its_request() {
        for reference in [
            "/a/m?s=1",
            "http://h:1/a/m?s=1",
            "//h/a/m?s=1#top",
            "m?s=1",
            "./m?s=1",
            "../a/m?s=1",
            "?s=1",
        ] {
            assert!(leads_to(reference, "/a/m?s=1"), "{reference}");
            assert!(leads_to(reference, "https://other/a/m?s=1"), "{reference}");
            assert!(!leads_to(reference, "/a/m?s=2"), "{reference}");
        }
        assert!(!leads_to("/mcp/", "/mcp"));
        assert!(may_lead_to("/m?key=abc", "/m?key=***"));
        assert!(may_lead_to("/m?key=abcdefghijk", "/m?key=[redacted]*"));
        assert!(!may_lead_to("/n?key=abc", "/m?key=****"));
    }
}
