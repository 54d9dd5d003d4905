//! Gives each call its trace, its span and its parent. The same capture always gets the same ids.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use lazy_regex::regex;

use super::Request;
use crate::analysis::session::{CallId, Session};
use crate::protocol::jsonrpc::Envelope;

/// The name of the header, and of the key in `_meta`.
const TRACEPARENT: &str = "traceparent";

/// The caller's own trace and span, as a W3C `traceparent` names them.
pub(super) struct TraceParent {
    trace: String,
    span: String,
}

impl TraceParent {
    /// The one in the request's `_meta`, or else the one in its HTTP headers.
    pub(super) fn of(request: &Request) -> Option<Self> {
        if let Some(parent) = Self::in_meta(request) {
            return Some(parent);
        }
        Self::parse(request.head?.headers.get(TRACEPARENT)?)
    }

    fn in_meta(request: &Request) -> Option<Self> {
        let envelope = Envelope::of(request.message.as_ref()?.root());
        Self::parse(&envelope.meta(TRACEPARENT)?.as_str()?)
    }

    fn parse(text: &str) -> Option<Self> {
        let traceparent = regex!(
            r"(?x)
            ^ [0-9a-f]{2}       # the version
            - ([0-9a-f]{32})    # the trace
            - ([0-9a-f]{16})    # the span
            - [0-9a-f]{2}       # the flags
            "
        );
        let (_, [trace, span]) = traceparent.captures(text)?.extract();
        let is_invalid = |id: &str| id.chars().all(|digit| digit == '0');
        if is_invalid(trace) || is_invalid(span) {
            return None;
        }
        Some(Self {
            trace: trace.to_owned(),
            span: span.to_owned(),
        })
    }
}

/// The ids that place a call among the traces.
pub(super) struct Position {
    /// The trace that the call belongs to.
    pub(super) trace: String,
    /// The call's own span.
    pub(super) span: String,
    /// The caller's span, or that of the call which began the operation.
    pub(super) parent: Option<String>,
}

/// The traces of one session. Calls whose callers name none share a trace.
pub(super) struct Traces<'a> {
    session: &'a Session,
    /// The trace of each call whose caller named one.
    named: HashMap<CallId, String>,
}

impl<'a> Traces<'a> {
    /// Knows of no call yet.
    pub(super) fn new(session: &'a Session) -> Self {
        Self {
            session,
            named: HashMap::new(),
        }
    }

    /// Places a call under the parent that its caller named, or else in its operation. Calls must
    /// come in order.
    pub(super) fn place(&mut self, call: CallId, named: Option<TraceParent>) -> Position {
        let span = self.span_id(call);
        if let Some(parent) = named {
            self.named.insert(call, parent.trace.clone());
            return Position {
                trace: parent.trace,
                span,
                parent: Some(parent.span),
            };
        }

        let first_call = self.session.call(call).operation;
        let trace = match self.named.get(&first_call) {
            Some(trace) => trace.clone(),
            None => self.shared_trace_id(),
        };
        let parent = if first_call == call {
            None
        } else {
            Some(self.span_id(first_call))
        };
        Position {
            trace,
            span,
            parent,
        }
    }

    fn span_id(&self, call: CallId) -> String {
        self.hashed(call.into())
    }

    /// Twice as long as a span's id, and made from two numbers that no call has.
    fn shared_trace_id(&self) -> String {
        self.hashed(u64::MAX) + &self.hashed(u64::MAX - 1)
    }

    /// Sixteen hexadecimal digits that depend only on the number and the capture's start.
    fn hashed(&self, number: u64) -> String {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let hash = hasher.hash_one((self.session.header.started, number));
        format!("{hash:016x}")
    }
}
