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
    /// Each holds from its call up to the next one's.
    changes: Vec<(CallId, Option<Arc<Json>>)>,
    by_text: FxHashMap<String, Option<Arc<Json>>>,
}

impl Declarations {
    /// Must see every message.
    pub fn observe(&mut self, message: &Message) {
        if message.revision != Some(Revision::NEWEST)
            || message.kind != Kind::Request
            || message.side != Side::Client
        {
            return;
        }
        let Some(call) = message.call else { return };
        let text = message.envelope.meta(mcp::META_CAPABILITIES).map(Node::raw);
        if text == self.of(call).map(Node::raw) {
            return;
        }
        let parsed = text.and_then(|text| {
            let known = self.by_text.entry(text.to_owned());
            known
                .or_insert_with(|| Json::parse(text).map(Arc::new))
                .clone()
        });
        self.changes.push((call, parsed));
    }

    /// The capabilities in the request of a call of that era, if it had any.
    pub fn of(&self, call: CallId) -> Option<Node<'_>> {
        let after = self.changes.partition_point(|(first, _)| *first <= call);
        let (_, capabilities) = self.changes[..after].last()?;
        Some(capabilities.as_ref()?.root())
    }
}
