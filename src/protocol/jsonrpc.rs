//! The JSON-RPC envelope, read leniently: a message with a wrong envelope is still a message.

use std::borrow::Cow;
use std::fmt;

use serde_json::{Value, json};

use super::json::{Node, Type};
use super::mcp;

/// Every whole number below this is exact as a float.
const EXACT_FLOATS: f64 = 1e15;

/// The error code for a method that the peer does not have.
pub const METHOD_NOT_FOUND: i64 = -32601;
/// The error code for wrong parameters, which MCP also uses for an unknown tool or prompt.
pub const INVALID_PARAMS: i64 = -32602;
/// The error code for a fault inside the peer that answers.
pub const INTERNAL_ERROR: i64 = -32603;
/// MCP's error code for an HTTP header that disagrees with the body.
pub const HEADER_MISMATCH: i64 = -32020;
/// MCP's error code for a request that needs a capability which the client did not declare.
pub const MISSING_CAPABILITY: i64 = -32021;
/// MCP's error code for a protocol version that the server does not speak.
pub const UNSUPPORTED_VERSION: i64 = -32022;

/// What JSON-RPC or MCP calls an error code, if either defines it.
pub fn error_name(code: i64) -> Option<&'static str> {
    Some(match code {
        -32700 => "parse error",
        -32600 => "invalid request",
        METHOD_NOT_FOUND => "method not found",
        INVALID_PARAMS => "invalid params",
        INTERNAL_ERROR => "internal error",
        -32002 => "resource not found",
        HEADER_MISMATCH => "header mismatch",
        MISSING_CAPABILITY => "missing required client capability",
        UNSUPPORTED_VERSION => "unsupported protocol version",
        -32042 => "URL elicitation required",
        _ => return None,
    })
}

/// The members of one message, whatever their types. Of a repeated key, the last counts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Envelope<'a> {
    /// The version, which should be `"2.0"`.
    pub jsonrpc: Option<Node<'a>>,
    /// What pairs a request with its response. A notification has none.
    pub id: Option<Node<'a>>,
    /// What a request or a notification is for.
    pub method: Option<Node<'a>>,
    /// The arguments of that method.
    pub params: Option<Node<'a>>,
    /// The body of a response that succeeded.
    pub result: Option<Node<'a>>,
    /// The body of a response that failed. Some peers send null here beside a result.
    pub error: Option<Node<'a>>,
    /// The first key that JSON-RPC does not have.
    pub unknown_key: Option<Node<'a>>,
}

impl<'a> Envelope<'a> {
    /// Sorts a message's members in one pass. A value that is no object has none.
    pub fn of(json: Node<'a>) -> Self {
        let mut envelope = Self::default();
        for (key, value) in json.members() {
            match &*key.as_str().unwrap_or_default() {
                "jsonrpc" => envelope.jsonrpc = Some(value),
                "id" => envelope.id = Some(value),
                "method" => envelope.method = Some(value),
                "params" => envelope.params = Some(value),
                "result" => envelope.result = Some(value),
                "error" => envelope.error = Some(value),
                _ => {
                    envelope.unknown_key.get_or_insert(key);
                }
            }
        }
        envelope
    }

    /// Whether the message answers a request. One with a method does too, if it has an outcome.
    pub fn is_response(&self) -> bool {
        self.method.is_none() || self.result.is_some() || self.failure().is_some()
    }

    /// The id, if it is of a type that can pair a request with its response.
    pub fn usable_id(&self) -> Option<Node<'a>> {
        self.id
            .filter(|id| matches!(id.kind(), Type::Number | Type::String))
    }

    /// The method, if it is a string.
    pub fn method_name(&self) -> Option<Cow<'a, str>> {
        self.method?.as_str()
    }

    /// A member of `params`.
    pub fn param(&self, key: &str) -> Option<Node<'a>> {
        self.params?.get(key)
    }

    /// A member of `params._meta`.
    pub fn meta(&self, key: &str) -> Option<Node<'a>> {
        self.param("_meta")?.get(key)
    }

    /// The error, unless it is null.
    pub fn failure(&self) -> Option<Node<'a>> {
        self.error.filter(|error| error.kind() != Type::Null)
    }

    /// The error's code, if it is written as an integer.
    pub fn error_code(&self) -> Option<i64> {
        self.error?.get("code")?.raw().parse().ok()
    }

    /// The error's message, or the error itself if it is only a string. Empty if there is neither.
    pub fn error_message(&self) -> Cow<'a, str> {
        let Some(error) = self.error else {
            return Cow::default();
        };
        let message = error.get("message").unwrap_or(error);
        message.as_str().unwrap_or_default()
    }
}

/// Whether a value was meant as a JSON-RPC message or batch, and is not a log line that shares some
/// keys with one.
pub fn is_message(json: Node) -> bool {
    if json.kind() == Type::Array {
        let has_items = json.extent() > 1;
        return has_items && json.items().all(|member| member.get("jsonrpc").is_some());
    }
    if json.get("jsonrpc").is_some() {
        return true;
    }
    // With no `jsonrpc`, it must have only JSON-RPC's keys, and either a method of MCP's or the id
    // and body of a response.
    let envelope = Envelope::of(json);
    if envelope.unknown_key.is_some() {
        return false;
    }
    if let Some(method) = envelope.method_name() {
        return mcp::is_method(&method);
    }
    let Some(body) = envelope.result.or(envelope.error) else {
        return false;
    };
    envelope.id.is_some() && body.kind() == Type::Object
}

/// The members of a batch, or the message itself.
pub fn members(json: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let single = match json.kind() {
        Type::Array => None,
        _ => Some(json),
    };
    json.items().chain(single)
}

/// An id in a form in which equal ids are equal text: `1.0` is `1`, and neither is `"1"`.
pub fn canonical_id(id: Node<'_>) -> Cow<'_, str> {
    let raw = id.raw();
    match id.kind() {
        // Written anew, so that `"\u0061"` is `"a"`.
        Type::String if raw.contains('\\') => Value::from(id.as_str()).to_string().into(),
        Type::Number if !raw.bytes().all(|byte| byte.is_ascii_digit()) => match id.as_f64() {
            Some(number) if number.abs() < EXACT_FLOATS => number.to_string().into(),
            _ => raw.into(),
        },
        _ => raw.into(),
    }
}

/// An id, or a progress token, that can be compared and kept. It displays as JSON text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RequestId(String);

impl RequestId {
    /// Equal for values that JSON-RPC takes as equal.
    pub fn of(id: Node) -> Self {
        Self(canonical_id(id).into_owned())
    }

    /// The id that a careless peer would make of this one: `"7"` for `7`, and `7` for `"7"`.
    pub fn of_other_type(&self) -> Self {
        let after_quote = self.0.strip_prefix('"');
        match after_quote.and_then(|text| text.strip_suffix('"')) {
            Some(text) => Self(text.to_owned()),
            None => Self(format!("\"{}\"", self.0)),
        }
    }
}

impl From<u64> for RequestId {
    fn from(number: u64) -> Self {
        Self(number.to_string())
    }
}

impl From<&str> for RequestId {
    fn from(text: &str) -> Self {
        Self(Value::from(text).to_string())
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// An error response. `id` is JSON text.
pub fn error_response(id: &str, code: i64, message: &str) -> Vec<u8> {
    let error = json!({"code": code, "message": message});
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#).into_bytes()
}

/// What a peer that offers nothing answers to a request.
pub fn default_answer(request: &Envelope) -> Vec<u8> {
    let id = request.id.map_or("null", Node::raw);
    match request.method_name().as_deref() {
        Some("ping") => format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{}}}}"#).into_bytes(),
        _ => error_response(id, METHOD_NOT_FOUND, "Method not found"),
    }
}
