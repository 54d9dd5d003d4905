//! JSON in a form in which equal values are spelled alike, and the key of a request in that form.

use serde_json::{Map, Value};

use crate::protocol::json::{Json, Node, Type};
use crate::protocol::jsonrpc::Envelope;
use crate::protocol::mcp;

/// What nests deeper is compared as text.
const DEEPEST: usize = 100;
/// A double holds every whole number below this exactly.
const EXACT_BELOW: f64 = 1e15;
/// Stands in for a value that differs in every run.
const FRESH: &str = "(fresh)";
/// Keys of a result, a task or a question whose values a server makes anew each time.
const FRESH_KEYS: [&str; 6] = [
    "requestState",
    "nextCursor",
    "taskId",
    "createdAt",
    "lastUpdatedAt",
    "elicitationId",
];

/// What to do with a `text` member whose string holds JSON, as many tools' results do.
#[derive(Clone, Copy, PartialEq)]
pub enum JsonInText {
    /// Compare the value that it spells.
    Parse,
    /// Compare it letter by letter.
    Keep,
}

/// A value with its keys in order, and with one spelling for each number and string.
pub fn canonical(node: Node, json_in_text: JsonInText) -> Value {
    canonical_at(0, node, json_in_text)
}

fn canonical_at(depth: usize, node: Node, json_in_text: JsonInText) -> Value {
    if depth > DEEPEST {
        return node.raw().into();
    }
    match node.kind() {
        Type::Object => canonical_object(depth, node, json_in_text),
        Type::Array => node
            .items()
            .map(|item| canonical_at(depth + 1, item, json_in_text))
            .collect(),
        Type::String => node.as_str().into(),
        Type::Number => canonical_number(node),
        Type::Null | Type::Bool => node.to_value().into(),
    }
}

fn canonical_object(depth: usize, object: Node, json_in_text: JsonInText) -> Value {
    let mut members = Map::new();
    for (key, value) in object.members() {
        let key = key.as_str().unwrap_or_default().into_owned();
        // The Python SDK repeats a text as the `result` of the structured content.
        let parsed = if matches!(&*key, "text" | "result") && json_in_text == JsonInText::Parse {
            parse_string(value)
        } else {
            None
        };
        let value = parsed.as_ref().map_or(value, Json::root);
        members.insert(key, canonical_at(depth + 1, value, json_in_text));
    }
    members.sort_keys();
    members.into()
}

/// The object or array that a string spells, if it does.
fn parse_string(string: Node) -> Option<Json> {
    let text = string.as_str()?;
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    Json::parse(text)
}

/// `1.0` becomes `1`. A number that is too large to be read exactly is kept as its text.
fn canonical_number(node: Node) -> Value {
    let as_text = || Value::from(format!("{} (a number)", node.raw()));
    let Some(number) = node.to_value() else {
        return as_text();
    };
    let is_written_as_integer = !node.raw().contains(['.', 'e', 'E']);
    // An integer is read as a float only if it does not fit 64 bits, or is `-0`.
    if number.is_f64() && is_written_as_integer {
        return as_text();
    }
    match number.as_f64() {
        Some(float) if float.fract() == 0.0 && float.abs() < EXACT_BELOW => (float as i64).into(),
        _ => number,
    }
}

/// Replaces the strings that a server makes anew each time, among this object's own members.
pub fn blank_fresh_values(object: &mut Value) {
    for key in FRESH_KEYS {
        if let Some(value) = object.get_mut(key)
            && value.is_string()
        {
            *value = FRESH.into();
        }
    }
}

/// What a request's key makes of cursors, task ids and the like, which a server mints afresh.
#[derive(Clone, Copy, PartialEq)]
pub enum FreshTokens {
    /// They have to be equal too.
    Compared,
    /// Any value will do.
    Ignored,
}

/// What two requests share if they ask the same thing.
pub fn request_key(request: &Envelope, tokens: FreshTokens) -> String {
    let method = request.method_name().unwrap_or_default();
    let mut params = match request.params {
        Some(params) => canonical(params, JsonInText::Keep),
        None => Value::Null,
    };
    if let Some(members) = params.as_object_mut() {
        // Every `initialize` asks the same thing, whichever client sends it.
        members.retain(|key, value| method != mcp::INITIALIZE && says_something(key, value));
    }
    if tokens == FreshTokens::Ignored {
        blank_fresh_values(&mut params);
        if let Some(cursor) = params.get_mut("cursor") {
            *cursor = FRESH.into();
        }
    }
    if params.is_null() || is_empty_object(&params) {
        method.into_owned()
    } else {
        format!("{method} {params}")
    }
}

/// Whether a request would ask something else without this parameter.
fn says_something(key: &str, value: &Value) -> bool {
    let is_no_arguments = key == "arguments" && is_empty_object(value);
    key != "_meta" && !value.is_null() && !is_no_arguments
}

fn is_empty_object(value: &Value) -> bool {
    value.as_object().is_some_and(Map::is_empty)
}
