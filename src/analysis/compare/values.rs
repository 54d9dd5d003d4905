//! Messages in a form in which only real differences show.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Map, Value};
use serde_json_path::JsonPath;

use crate::base::text;
use crate::protocol::json::{Json, Node, Type, path_step};
use crate::protocol::jsonrpc::Envelope;
use crate::protocol::mcp;

/// What nests deeper is compared as text.
const DEEPEST: usize = 100;
const MOST_CHANGES: usize = 100;
const MOST_LINES: usize = 200;
const LONGEST_LINE: usize = 400;
const FRESH: &str = "(fresh)";
/// Keys of a result, a task or a question whose values a server makes anew each time.
const MINTED: [&str; 6] = [
    "requestState",
    "nextCursor",
    "taskId",
    "createdAt",
    "lastUpdatedAt",
    "elicitationId",
];

#[derive(Clone, Default)]
pub struct Comparer {
    pub ignored: Vec<JsonPath>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<Value>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Delta {
    pub changes: Vec<Change>,
    /// A unified diff, safe to print.
    #[serde(skip)]
    pub lines: Vec<String>,
}

/// Keys in order, one spelling for each number, and JSON inside text opened.
fn canonical(node: Node, depth: usize, opens_text: bool) -> Value {
    match node.kind() {
        _ if depth > DEEPEST => node.raw().into(),
        Type::Object => {
            let member = |(key, value): (Node, Node)| {
                let key = key.as_str().unwrap_or_default().into_owned();
                let text = value.as_str().filter(|text| {
                    opens_text && key == "text" && text.trim_start().starts_with(['{', '['])
                });
                let inner = text.and_then(Json::parse);
                (
                    key,
                    canonical(
                        inner.as_ref().map_or(value, Json::root),
                        depth + 1,
                        opens_text,
                    ),
                )
            };
            let mut members: Map<String, Value> = node.members().map(member).collect();
            members.sort_keys();
            members.into()
        }
        Type::Array => node
            .items()
            .map(|item| canonical(item, depth + 1, opens_text))
            .collect(),
        Type::String => node.as_str().into(),
        Type::Number => match node
            .to_value()
            .filter(|number| !number.is_f64() || node.raw().contains(['.', 'e', 'E']))
        {
            Some(number) => number
                .as_f64()
                .filter(|float| float.fract() == 0.0 && float.abs() < 1e15)
                .map_or(number, |whole| (whole as i64).into()),
            None => format!("{} (a number)", node.raw()).into(),
        },
        Type::Null | Type::Bool => node.to_value().into(),
    }
}

fn blank_minted(object: &mut Value) {
    for key in MINTED {
        if let Some(token) = object.get_mut(key).filter(|token| token.is_string()) {
            *token = FRESH.into();
        }
    }
}

/// What two requests share if they ask the same thing. With `by_token`, cursors and the like must be equal too.
pub fn request_key(request: &Envelope, by_token: bool) -> String {
    let method = request.method_name().unwrap_or_default();
    let mut params = request
        .params
        .map_or(Value::Null, |params| canonical(params, 0, false));
    if let Some(members) = params.as_object_mut() {
        members.retain(|key, value| {
            key != "_meta"
                && !value.is_null()
                && (key != "arguments" || *value != Value::Object(Map::new()))
        });
        if method == mcp::INITIALIZE {
            members.clear();
        }
        if !by_token && members.contains_key("cursor") {
            members["cursor"] = FRESH.into();
        }
    }
    if !by_token {
        blank_minted(&mut params);
    }
    if params.is_null() || params.as_object().is_some_and(Map::is_empty) {
        method.into_owned()
    } else {
        format!("{method} {params}")
    }
}

impl Comparer {
    /// A value with what is to be ignored taken out.
    pub fn value(&self, node: Node) -> Value {
        let mut value = canonical(node, 0, true);
        self.remove_ignored(&mut value);
        value
    }

    /// A message's result, error or params, under that key. `--ignore` may start at either level.
    pub fn content(&self, message: Node) -> Value {
        let envelope = Envelope::of(message);
        let parts = [
            ("error", envelope.failure()),
            ("result", envelope.result),
            ("params", envelope.params),
        ];
        let Some((key, node)) = parts.into_iter().find_map(|(key, node)| Some((key, node?))) else {
            return Map::new().into();
        };
        let mut body = self.value(node);
        blank_minted(&mut body);
        _ = body.get_mut("task").map(blank_minted);
        body.get_mut("tasks")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .for_each(blank_minted);
        if let Some(meta) = body.get_mut("_meta").and_then(Value::as_object_mut) {
            let is_of_this_run = [
                "progressToken",
                "traceparent",
                "tracestate",
                mcp::META_TASK,
                mcp::META_SUBSCRIPTION,
            ];
            meta.retain(|key, _| !is_of_this_run.contains(&key.as_str()));
        }
        // The keys of questions are the server's to choose anew.
        if let Some(questions) = node
            .get("inputRequests")
            .filter(|_| body.get("inputRequests").is_some())
        {
            let mut listed: Vec<Value> = Vec::new();
            for (name, _) in questions.members() {
                listed.extend(
                    body["inputRequests"]
                        .get(&*name.as_str().unwrap_or_default())
                        .cloned(),
                );
            }
            listed
                .iter_mut()
                .filter_map(|question| question.get_mut("params"))
                .for_each(blank_minted);
            body["inputRequests"] = listed.into();
        }
        let mut content = Value::Object(Map::from_iter([(key.to_owned(), body)]));
        self.remove_ignored(&mut content);
        content
    }

    fn remove_ignored(&self, value: &mut Value) {
        let located = self
            .ignored
            .iter()
            .flat_map(|path| path.query_located(value).all());
        let pointers: Vec<String> = located
            .map(|found| found.location().to_json_pointer())
            .collect();
        for pointer in pointers {
            let (parent, key) = pointer.rsplit_once('/').unwrap_or_default();
            match value
                .pointer_mut(parent)
                .and_then(Value::as_object_mut)
                .filter(|_| !pointer.is_empty())
            {
                Some(members) => {
                    _ = members.shift_remove(&key.replace("~1", "/").replace("~0", "~"))
                }
                None => _ = value.pointer_mut(&pointer).map(Value::take),
            }
        }
    }
}

impl Delta {
    pub fn between(old: &Value, new: &Value) -> Option<Self> {
        (old != new).then(|| {
            let mut changes = Vec::new();
            collect_changes("$".to_owned(), Some(old), Some(new), &mut changes);
            Self {
                changes,
                lines: diff_lines(old, new),
            }
        })
    }
}

fn collect_changes(
    path: String,
    old: Option<&Value>,
    new: Option<&Value>,
    changes: &mut Vec<Change>,
) {
    match (old, new) {
        _ if old == new || changes.len() >= MOST_CHANGES => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old
                .keys()
                .chain(new.keys().filter(|key| !old.contains_key(*key)))
            {
                collect_changes(
                    format!("{path}{}", path_step(key)),
                    old.get(key),
                    new.get(key),
                    changes,
                );
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            for index in 0..old.len().max(new.len()) {
                collect_changes(
                    format!("{path}[{index}]"),
                    old.get(index),
                    new.get(index),
                    changes,
                );
            }
        }
        _ => changes.push(Change {
            path,
            old: old.cloned(),
            new: new.cloned(),
        }),
    }
}

fn diff_lines(old: &Value, new: &Value) -> Vec<String> {
    // A text's own lines are compared one by one.
    let [old, new] = [old, new].map(|value| format!("{value:#}\n").replace("\\n", "\\n\n"));
    let diff = similar::TextDiff::configure()
        .timeout(Duration::from_secs(2))
        .diff_lines(&old, &new);
    let mut lines = Vec::new();
    for group in diff.grouped_ops(2) {
        lines.extend((!lines.is_empty()).then(|| "  …".to_owned()));
        for operation in &group {
            let first = |slice: Option<&str>| slice.unwrap_or("").as_bytes().to_vec();
            let (before, after) = (
                first(diff.old_slice(operation.old_range().start)),
                first(diff.new_slice(operation.new_range().start)),
            );
            let in_common = before
                .iter()
                .zip(&after)
                .take_while(|(a, b)| a == b)
                .count();
            let skip = if before != after && in_common > LONGEST_LINE / 2 {
                in_common - 60
            } else {
                0
            };
            for change in diff.iter_changes(operation).take(MOST_LINES + 1) {
                let line = change.value().trim_end_matches('\n').as_bytes();
                let from = if skip < line.len() {
                    text::char_start(line, skip)
                } else {
                    0
                };
                lines.push(format!(
                    "{} {}{}",
                    change.tag(),
                    if from > 0 { "…" } else { "" },
                    text::clip(&line[from..], LONGEST_LINE)
                ));
            }
        }
        if lines.len() > MOST_LINES {
            lines.truncate(MOST_LINES);
            lines.push("  … and more".to_owned());
            break;
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn differs(comparer: &Comparer, old: &str, new: &str) -> Option<Delta> {
        let content = |result| {
            comparer.content(
                Json::parse(format!(r#"{{"id":1,"result":{result}}}"#))
                    .unwrap()
                    .root(),
            )
        };
        Delta::between(&content(old), &content(new))
    }

    #[test]
    fn spelling_and_fresh_tokens_are_no_difference() {
        let old =
            r#"{"a":1.0,"nextCursor":"x","content":[{"text":"{\"p\":1,\"q\":\"\\u00e9\"}"}]}"#;
        let new = r#"{"content":[{"text":"{ \"q\": \"é\", \"p\": 1 }"}],"nextCursor":"y","a":1}"#;
        assert!(differs(&Comparer::default(), old, new).is_none());
    }

    #[test]
    fn huge_integers_and_a_tools_own_tokens_are_compared() {
        let comparer = Comparer::default();
        assert!(
            differs(
                &comparer,
                r#"{"n":123456789012345678901234}"#,
                r#"{"n":123456789012345678901235}"#
            )
            .is_some()
        );
        let delta = differs(
            &comparer,
            r#"{"structuredContent":{"taskId":"a"}}"#,
            r#"{"structuredContent":{"taskId":"b"}}"#,
        );
        assert_eq!(
            delta.unwrap().changes[0].path,
            "$.result.structuredContent.taskId"
        );
    }

    #[test]
    fn an_ignored_path_starts_at_the_result_or_at_the_message() {
        for path in ["$.at", "$.result.at", "$..at"] {
            let comparer = Comparer {
                ignored: vec![JsonPath::parse(path).unwrap()],
            };
            assert!(
                differs(&comparer, r#"{"at":1,"b":2}"#, r#"{"b":2}"#).is_none(),
                "{path}"
            );
            assert!(
                differs(&comparer, r#"{"at":1,"b":2}"#, r#"{"at":2,"b":3}"#).is_some(),
                "{path}"
            );
        }
    }

    #[test]
    fn a_change_far_into_a_long_line_is_shown() {
        let [old, new] =
            ["cat", "dog"].map(|word| format!(r#"{{"t":"{} {word}"}}"#, "é".repeat(900)));
        let lines = differs(&Comparer::default(), &old, &new).unwrap().lines;
        assert!(
            lines
                .iter()
                .any(|line| line.starts_with('+') && line.contains("dog")),
            "{lines:?}"
        );
    }
}
