//! The addresses at which an HTTP server takes messages: its URL, where it redirects to, and what
//! an old HTTP+SSE stream announces.

use std::collections::VecDeque;

use lazy_regex::regex;
use rustc_hash::FxHashSet;

use super::Exchange;
use crate::analysis::session::EventId;

/// How many redirects and announced addresses are remembered.
const KEPT: usize = 256;

/// What the server has said about where to send requests.
#[derive(Default)]
pub struct Routes {
    /// The redirects that no request has followed yet, oldest first.
    pending: VecDeque<Redirect>,
    /// The first events of the exchanges whose redirect was followed.
    followed: FxHashSet<EventId>,
    /// The paths to which the client has followed a redirect of the MCP endpoint.
    moved_to: FxHashSet<String>,
    /// What the old HTTP+SSE streams have announced, oldest first.
    announced: VecDeque<Endpoint>,
    last_old_sse_post: Option<EventId>,
}

struct Redirect {
    /// The first event of the exchange that was redirected.
    exchange: EventId,
    method: String,
    location: String,
}

/// The address to which the client of an old HTTP+SSE stream sends its messages.
struct Endpoint {
    address: String,
    /// The scope of that stream.
    scope: u32,
}

impl Routes {
    /// Whether the client followed the redirect of the exchange that began with this event.
    pub fn was_followed(&self, exchange: EventId) -> bool {
        self.followed.contains(&exchange)
    }

    /// The client's last POST to an address that an old HTTP+SSE stream announced.
    pub fn last_old_sse_post(&self) -> Option<EventId> {
        self.last_old_sse_post
    }

    /// Works out from a new request's address whether it is MCP, and whether it belongs to an old
    /// HTTP+SSE stream, and sets that in `exchange`. `url` is the MCP endpoint: with none known,
    /// every address counts as MCP.
    pub fn place(
        &mut self,
        exchange: &mut Exchange,
        recorded_scope: Option<u32>,
        url: Option<&str>,
    ) {
        self.follow_redirect(exchange);
        let path = bare_path(&exchange.request.path);
        let is_to_url = url.is_none_or(|url| bare_path(url) == path);
        exchange.is_mcp = is_to_url || self.moved_to.contains(path);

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
        self.pending.push_back(Redirect {
            exchange: exchange.event,
            method: exchange.request.method.clone(),
            location: location.to_owned(),
        });
    }

    /// Notes the address in an `endpoint` event.
    pub fn add_endpoint(&mut self, address: &str, scope: u32) {
        if self.announced.len() == KEPT {
            self.announced.pop_front();
        }
        self.announced.push_back(Endpoint {
            address: address.trim().to_owned(),
            scope,
        });
    }

    /// If a new request goes where a pending redirect leads, notes that redirect as followed.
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

    /// The scope of the old HTTP+SSE stream that a POST to `sent` belongs to. If the recorder gave
    /// it a scope, only a stream of that scope will do. Otherwise it is the newest that announced
    /// exactly this address or, failing that, one that fits as far as `sent` is not masked.
    fn announcing_stream(&self, sent: &str, recorded_scope: Option<u32>) -> Option<u32> {
        if let Some(recorded) = recorded_scope {
            return self.newest_scope(|endpoint| endpoint.scope == recorded);
        }
        self.newest_scope(|endpoint| leads_to(&endpoint.address, sent))
            .or_else(|| self.newest_scope(|endpoint| may_lead_to(&endpoint.address, sent)))
    }

    fn newest_scope(&self, fits: impl Fn(&Endpoint) -> bool) -> Option<u32> {
        let endpoint = self.announced.iter().rfind(|endpoint| fits(endpoint))?;
        Some(endpoint.scope)
    }
}

/// The path and query of an address that may be a whole URL.
fn path_and_query(address: &str) -> &str {
    let origin = regex!(
        r"(?x)
        ^ ([A-Za-z][A-Za-z0-9+.-]*:)?  # the scheme, which a reference may leave out
        // [^/?\#]*                    # the host and port
        "
    );
    let start = origin.find(address).map_or(0, |origin| origin.end());
    match before(&address[start..], '#') {
        "" => "/",
        rest => rest,
    }
}

/// The path alone, with no slash at its end.
fn bare_path(address: &str) -> &str {
    before(path_and_query(address), '?').trim_end_matches('/')
}

/// The text up to the first `mark`, or all of it.
fn before(text: &str, mark: char) -> &str {
    text.split_once(mark).map_or(text, |(start, _)| start)
}

/// Whether a client that is given `reference`, which may be relative, sends its request to `sent`.
fn leads_to(reference: &str, sent: &str) -> bool {
    let reference = path_and_query(reference);
    let sent = path_and_query(sent);
    if reference.starts_with('/') {
        return reference == sent;
    }
    // The base of a relative reference is not known here, so only the end is compared.
    sent.ends_with(reference.trim_start_matches("../").trim_start_matches("./"))
}

/// Like [`leads_to`], but where a part of `sent` is masked, only what stands before the mask
/// must agree.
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
