//! Takes out of a message what may differ from run to run, and what the user asked to ignore.

use serde_json::{Map, Value};
use serde_json_path::JsonPath;

use super::canonical::{JsonInText, blank_fresh_values, canonical};
use crate::protocol::json::Node;
use crate::protocol::jsonrpc::Envelope;
use crate::protocol::mcp;

/// The keys of `_meta` that only tie a message to others of the same run.
const META_OF_ONE_RUN: [&str; 5] = [
    "progressToken",
    "traceparent",
    "tracestate",
    mcp::META_TASK,
    mcp::META_SUBSCRIPTION,
];
/// The key of the questions in an `input_required` result.
const QUESTIONS: &str = "inputRequests";

/// Turns JSON into values that are equal unless they differ in something that matters.
#[derive(Clone, Default)]
pub struct Comparer {
    /// The paths of `--ignore`.
    pub ignored: Vec<JsonPath>,
}

impl Comparer {
    /// Any value, such as a tool's definition, in canonical form and without the ignored paths.
    pub fn value(&self, node: Node) -> Value {
        let mut value = canonical(node, JsonInText::Parse);
        self.remove_ignored(&mut value);
        value
    }

    /// What a whole message says, without what differs from run to run: `{"result": …}`, or the
    /// same with `error` or `params`. The ignored paths are tried both on that object and on its
    /// member, so `$.result.time` and `$.time` do the same.
    pub fn content(&self, message: Node) -> Value {
        let Some((key, original)) = body_of(message) else {
            return Map::new().into();
        };
        let mut body = self.value(original);
        blank_fresh_values(&mut body);
        blank_tasks(&mut body);
        remove_meta_of_one_run(&mut body);
        list_questions(&mut body, original);

        let mut content = Value::Object(Map::from_iter([(key.to_owned(), body)]));
        self.remove_ignored(&mut content);
        content
    }

    pub(super) fn remove_ignored(&self, value: &mut Value) {
        let pointers: Vec<String> = self
            .ignored
            .iter()
            .flat_map(|path| path.query_located(value).all())
            .map(|found| found.location().to_json_pointer())
            .collect();
        for pointer in pointers {
            remove_at(value, &pointer);
        }
    }
}

/// The member of a message that holds what it says, with its key.
fn body_of(message: Node<'_>) -> Option<(&'static str, Node<'_>)> {
    let envelope = Envelope::of(message);
    if let Some(error) = envelope.failure() {
        Some(("error", error))
    } else if let Some(result) = envelope.result {
        Some(("result", result))
    } else {
        Some(("params", envelope.params?))
    }
}

/// Blanks the ids and times of a result's task, or of its list of tasks.
fn blank_tasks(body: &mut Value) {
    if let Some(task) = body.get_mut("task") {
        blank_fresh_values(task);
    }
    if let Some(Value::Array(tasks)) = body.get_mut("tasks") {
        tasks.iter_mut().for_each(blank_fresh_values);
    }
}

fn remove_meta_of_one_run(body: &mut Value) {
    if let Some(Value::Object(meta)) = body.get_mut("_meta") {
        meta.retain(|key, _| !META_OF_ONE_RUN.contains(&key.as_str()));
    }
}

/// Turns a result's questions into a list, in the order that they have in `original`. Their keys
/// are the server's to choose anew.
fn list_questions(body: &mut Value, original: Node) {
    let Some(as_sent) = original.get(QUESTIONS) else {
        return;
    };
    let Some(questions) = body.get_mut(QUESTIONS) else {
        return;
    };
    let mut listed = Vec::new();
    for (key, _) in as_sent.members() {
        let Some(question) = questions.get(&*key.as_str().unwrap_or_default()) else {
            continue;
        };
        let mut question = question.clone();
        if let Some(params) = question.get_mut("params") {
            blank_fresh_values(params);
        }
        listed.push(question);
    }
    *questions = listed.into();
}

/// Removes the member at a JSON pointer. An array's item becomes null instead, so that the others
/// keep their places. The empty pointer makes the whole value null.
fn remove_at(value: &mut Value, pointer: &str) {
    if let Some((parent, escaped_key)) = pointer.rsplit_once('/')
        && let Some(Value::Object(members)) = value.pointer_mut(parent)
    {
        members.shift_remove(&escaped_key.replace("~1", "/").replace("~0", "~"));
    } else if let Some(found) = value.pointer_mut(pointer) {
        *found = Value::Null;
    }
}
