//! The JSON-RPC envelope, read leniently: a message with a wrong envelope is still a message.

use std::borrow::Cow;

use super::json::{Node, Type};

pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL_ERROR: i64 = -32603;
pub const HEADER_MISMATCH: i64 = -32020;
pub const MISSING_CAPABILITY: i64 = -32021;
pub const UNSUPPORTED_VERSION: i64 = -32022;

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

#[derive(Clone, Copy, Debug, Default)]
pub struct Envelope<'a> {
    pub jsonrpc: Option<Node<'a>>,
    pub id: Option<Node<'a>>,
    pub method: Option<Node<'a>>,
    pub params: Option<Node<'a>>,
    pub result: Option<Node<'a>>,
    pub error: Option<Node<'a>>,
    /// The first key that JSON-RPC does not have.
    pub unknown_key: Option<Node<'a>>,
}

impl<'a> Envelope<'a> {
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
                _ => _ = envelope.unknown_key.get_or_insert(key),
            }
        }
        envelope
    }

    pub fn is_response(&self) -> bool {
        self.method.is_none() || self.result.is_some() || self.failure().is_some()
    }

    /// The id, if it is of a type that can pair a request with its response.
    pub fn usable_id(&self) -> Option<Node<'a>> {
        self.id
            .filter(|id| matches!(id.kind(), Type::Number | Type::String))
    }

    pub fn method_name(&self) -> Option<Cow<'a, str>> {
        self.method?.as_str()
    }

    pub fn param(&self, key: &str) -> Option<Node<'a>> {
        self.params?.get(key)
    }

    pub fn meta(&self, key: &str) -> Option<Node<'a>> {
        self.param("_meta")?.get(key)
    }

    /// The error, unless it is null.
    pub fn failure(&self) -> Option<Node<'a>> {
        self.error.filter(|error| error.kind() != Type::Null)
    }

    pub fn error_code(&self) -> Option<i64> {
        self.error?.get("code")?.raw().parse().ok()
    }

    pub fn error_message(&self) -> Cow<'a, str> {
        self.error
            .and_then(|error| error.text_at("message").or(error.as_str()))
            .unwrap_or_default()
    }
}

/// Whether a value was meant as a JSON-RPC message or batch, and is not a log line that shares some keys with one.
pub fn is_message(json: Node) -> bool {
    if json.kind() == Type::Array {
        return json.extent() > 1 && json.items().all(|member| member.get("jsonrpc").is_some());
    }
    if json.get("jsonrpc").is_some() {
        return true;
    }
    let envelope = Envelope::of(json);
    envelope.unknown_key.is_none()
        && match envelope.method_name() {
            Some(method) => super::mcp::is_method(&method),
            None => {
                envelope.id.is_some()
                    && envelope
                        .result
                        .or(envelope.error)
                        .is_some_and(|body| body.kind() == Type::Object)
            }
        }
}

/// The members of a batch, or the message itself.
pub fn members(json: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    json.items()
        .chain((json.kind() != Type::Array).then_some(json))
}

/// An id in a form in which equal ids are equal text: `1.0` is `1`, and neither is `"1"`.
pub fn canonical_id(id: Node<'_>) -> Cow<'_, str> {
    let raw = id.raw();
    match id.kind() {
        Type::String if raw.contains('\\') => {
            serde_json::Value::from(id.as_str()).to_string().into()
        }
        Type::Number if !raw.bytes().all(|byte| byte.is_ascii_digit()) => id
            .as_f64()
            .filter(|number| number.abs() < 1e15)
            .map_or(raw.into(), |number| number.to_string().into()),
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
        match self
            .0
            .strip_prefix('"')
            .and_then(|text| text.strip_suffix('"'))
        {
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
        Self(serde_json::Value::from(text).to_string())
    }
}

impl std::fmt::Display for RequestId {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

/// An error response. `id` is JSON text.
pub fn error_response(id: &str, code: i64, message: &str) -> Vec<u8> {
    let error = serde_json::json!({"code": code, "message": message});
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
