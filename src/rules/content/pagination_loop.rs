use crate::rules::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub static RULE: Rule = Rule {
    id: "pagination-loop",
    severity: Severity::Error,
    summary: "A nextCursor comes round again.",
    explanation: "A client asks for the next page for as long as a result has a `nextCursor`, and an empty string is a \
        cursor too. One that repeats keeps the client listing for ever.",
    fix: "Leave nextCursor out of the last page, and make each cursor lead further than the one before.",
    spec: "2026-07-28/server/utilities/pagination",
};

#[derive(Default)]
pub struct Detector {
    /// For each open request for a page, the cursors that led to it.
    open: FxHashMap<CallId, Trail>,
    /// The same for each cursor that has been given out and not used yet.
    offered: FxHashMap<(u32, Name, String), Trail>,
}

type Trail = FxHashSet<String>;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        let Some(call) = message.call.filter(|_| message.method.ends_with("/list") && !message.is_opaque) else {
            return;
        };
        // A client of the era with no sessions asks for each page in an HTTP exchange of its own.
        let scope = if session.opening.agreement(message.scope).is_some() { message.scope } else { 0 };
        let key = |cursor: &str| (scope, session.request(call).method, cursor.to_owned());
        if let Some(cursor) = message.envelope.param("cursor").and_then(Node::as_str) {
            let mut trail = self.offered.remove(&key(&cursor)).unwrap_or_default();
            trail.insert(cursor.into_owned());
            self.open.insert(call, trail);
        }
        let Some(result) = message.envelope.result else { return };
        let trail = self.open.remove(&call).unwrap_or_default();
        let Some((node, next)) = result.get("nextCursor").and_then(|node| Some((node, node.as_str()?))) else { return };
        if trail.contains(&*next) {
            out.add(&RULE, message.method, message.event, |finding| {
                finding
                    .by(message.side)
                    .says(format!(
                        "the pages of {} never end: nextCursor {} has been given before",
                        message.method,
                        quote(&*next)
                    ))
                    .note(if next.is_empty() { "An empty string is a cursor like any other, not the end." } else { "" })
                    .shows(Excerpt::node(message.event, node, "leads back to a page already listed"))
            })
            .fatal();
        }
        self.offered.insert(key(&next), trail);
    }
}
