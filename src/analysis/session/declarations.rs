//! The client's capabilities in the era with no handshake, where each request declares its own.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{CallId, Kind, Message};
use crate::protocol::Side;
use crate::protocol::json::{Json, Node};
use crate::protocol::mcp::{self, Revision};

/// What each request declared. Only changes are kept, since a client nearly always repeats itself.
#[derive(Default)]
pub struct Declarations {
    /// Oldest first.
    changes: Vec<Declaration>,
    /// Every text that was declared, parsed once: clients that take turns make many changes.
    by_text: FxHashMap<String, Option<Arc<Json>>>,
}

/// What holds from one call up to the next change.
struct Declaration {
    first_call: CallId,
    capabilities: Option<Arc<Json>>,
}

impl Declarations {
    /// Notes what a request declares. It must be shown every message.
    pub fn observe(&mut self, message: &Message) {
        let is_client_request = message.kind == Kind::Request && message.side == Side::Client;
        // Of the known revisions, only the newest declares capabilities with each request.
        if !is_client_request || message.revision != Some(Revision::NEWEST) {
            return;
        }
        let Some(call) = message.call else {
            return;
        };
        let text = message.envelope.meta(mcp::META_CAPABILITIES).map(Node::raw);
        // Calls come in order, so until this one is noted, `of` gives what held before it.
        let declared_before = self.of(call).map(Node::raw);
        if text == declared_before {
            return;
        }
        let capabilities = text.and_then(|text| self.parse(text));
        self.changes.push(Declaration {
            first_call: call,
            capabilities,
        });
    }

    /// The capabilities in the request of a call of that era, if it had any.
    pub fn of(&self, call: CallId) -> Option<Node<'_>> {
        let next = self
            .changes
            .partition_point(|change| change.first_call <= call);
        let declaration = self.changes[..next].last()?;
        Some(declaration.capabilities.as_ref()?.root())
    }

    fn parse(&mut self, text: &str) -> Option<Arc<Json>> {
        let entry = self.by_text.entry(text.to_owned());
        let parsed = entry.or_insert_with(|| Json::parse(text).map(Arc::new));
        parsed.clone()
    }
}
