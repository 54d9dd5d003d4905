//! The addresses at which an HTTP server takes messages: its URL, where it redirects to, and what
//! an old HTTP+SSE stream announces.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::Exchange;
use super::address::{Address, bare_path};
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
    location: Address,
}

/// The address to which the client of an old HTTP+SSE stream sends its messages.
struct Endpoint {
    address: Address,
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
            location: Address::new(location, &exchange.request.path),
        });
    }

    /// Notes the address in an `endpoint` event of this exchange's stream.
    pub fn add_endpoint(&mut self, exchange: &Exchange, address: &str) {
        if self.announced.len() == KEPT {
            self.announced.pop_front();
        }
        self.announced.push_back(Endpoint {
            address: Address::new(address, &exchange.request.path),
            scope: exchange.scope,
        });
    }

    /// If a new request goes where a pending redirect leads, notes that redirect as followed.
    fn follow_redirect(&mut self, exchange: &Exchange) {
        let request = &exchange.request;
        let is_followed = |redirect: &Redirect| {
            redirect.method == request.method && redirect.location.may_lead_to(&request.path)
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
        self.newest_scope(|endpoint| endpoint.address.resolves_to(sent))
            .or_else(|| self.newest_scope(|endpoint| endpoint.address.is_written_as(sent)))
            .or_else(|| self.newest_scope(|endpoint| endpoint.address.may_lead_to(sent)))
    }

    fn newest_scope(&self, fits: impl Fn(&Endpoint) -> bool) -> Option<u32> {
        let endpoint = self.announced.iter().rfind(|endpoint| fits(endpoint))?;
        Some(endpoint.scope)
    }
}
