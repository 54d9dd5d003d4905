//! Why a call failed, in the terms of OpenTelemetry's `error.type`.

use super::Request;
use crate::analysis::Messages;
use crate::analysis::session::{Session, Status};
use crate::base::text;
use crate::capture::ResponseHead;
use crate::protocol::json::Json;
use crate::protocol::jsonrpc::Envelope;

/// How much of an error's message is kept, in bytes.
const MESSAGE_WIDTH: usize = 1000;
/// No HTTP status from this one on is a success.
const FIRST_FAILED_STATUS: u16 = 300;

/// Why a call failed.
pub(super) struct Failure {
    /// The value of `error.type`.
    pub(super) kind: String,
    /// The code of a JSON-RPC error.
    pub(super) code: Option<i64>,
    /// The message of a JSON-RPC error.
    pub(super) message: Option<String>,
}

impl Failure {
    /// `None` if the request's call has not failed.
    pub(super) fn of(
        session: &Session,
        messages: &mut Messages,
        request: &Request,
    ) -> Option<Self> {
        let status = session.status(request.call);
        if status == Status::Error {
            if let Some(response) = session.call(request.call).response
                && let Some(reply) = messages.json(response)
                && let Some(failure) = Self::in_reply(&reply)
            {
                return Some(failure);
            }
            Some(Self::in_transport(request.response_head))
        } else if status == Status::Lost {
            Some(Self::of_kind("lost"))
        } else if session.is_overdue(request.call) {
            Some(Self::of_kind("timeout"))
        } else {
            None
        }
    }

    /// A JSON-RPC error, or a tool's result with `isError`.
    fn in_reply(reply: &Json) -> Option<Self> {
        let envelope = Envelope::of(reply.root());
        if let Some(error) = envelope.failure() {
            let code = envelope.error_code();
            let message = error.text_at("message");
            return Some(Self {
                // `_OTHER` is OpenTelemetry's word for an error of no known type.
                kind: code.map_or("_OTHER".to_owned(), |code| code.to_string()),
                code,
                message: message.map(|message| text::clip(&*message, MESSAGE_WIDTH)),
            });
        }
        if envelope.result?.get("isError")?.is_true() {
            return Some(Self::of_kind("tool_error"));
        }
        None
    }

    /// For a call that failed with no reply to say why.
    fn in_transport(response: Option<&ResponseHead>) -> Self {
        if let Some(response) = response
            && response.status >= FIRST_FAILED_STATUS
        {
            return Self::of_kind(response.status);
        }
        Self::of_kind("transport_error")
    }

    fn of_kind(kind: impl ToString) -> Self {
        Self {
            kind: kind.to_string(),
            code: None,
            message: None,
        }
    }
}
