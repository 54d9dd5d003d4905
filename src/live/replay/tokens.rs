//! Carries over what a server mints afresh: request state, cursors, task ids and the keys of its questions.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;

use crate::protocol::json::Node;
use crate::protocol::mcp;

/// Where a result gives a token, and the parameter that takes it back.
const GIVEN: [(&[&str], &str); 4] = [
    (&["requestState"], "requestState"),
    (&["nextCursor"], "cursor"),
    (&["taskId"], "taskId"),
    (&["task", "taskId"], "taskId"),
];
const QUESTION: &str = "inputResponses";

/// The live token for each kind of token and recorded value.
#[derive(Default)]
pub struct Tokens(HashMap<(&'static str, String), String>);

impl Tokens {
    pub fn learn(&mut self, recorded: Node, live: Node) {
        let Some((recorded, live)) = recorded.get("result").zip(live.get("result")) else {
            return;
        };
        let given = GIVEN
            .into_iter()
            .filter_map(|(path, kind)| Some((kind, (recorded.at(path)?, live.at(path)?))));
        let [old_keys, new_keys] = [recorded, live].map(|result| {
            result
                .get("inputRequests")
                .into_iter()
                .flat_map(Node::members)
                .map(|(key, _)| key)
                .collect::<Vec<_>>()
        });
        let only = |keys: &[Node<'_>], others: &[Node<'_>]| -> Vec<usize> {
            (0..keys.len())
                .filter(|&index| {
                    others
                        .iter()
                        .all(|other| other.as_str() != keys[index].as_str())
                })
                .collect()
        };
        let renamed = only(&old_keys, &new_keys)
            .into_iter()
            .zip(only(&new_keys, &old_keys));
        for (kind, (old, new)) in
            given.chain(renamed.map(|(old, new)| (QUESTION, (old_keys[old], new_keys[new]))))
        {
            if let Some((old, new)) = old.as_str().zip(new.as_str()) {
                self.0.insert((kind, old.into_owned()), new.into_owned());
            }
        }
    }

    /// The edits that put live tokens into a recorded message.
    pub fn edits(&self, message: Node) -> Vec<(Range<usize>, String)> {
        let Some(params) = message.get("params").or(message.get("result")) else {
            return Vec::new();
        };
        let plain = ["requestState", "cursor", "taskId"]
            .into_iter()
            .filter_map(|kind| Some((kind, params.get(kind)?)));
        let related = params
            .at(&["_meta", mcp::META_TASK, "taskId"])
            .map(|task| ("taskId", task));
        let answers = params
            .get(QUESTION)
            .into_iter()
            .flat_map(Node::members)
            .map(|(key, _)| (QUESTION, key));
        let edit = |(kind, old): (&'static str, Node)| {
            Some((
                old.span(),
                Value::from(&**self.0.get(&(kind, old.as_str()?.into_owned()))?).to_string(),
            ))
        };
        plain
            .chain(related)
            .chain(answers)
            .filter_map(edit)
            .collect()
    }

    /// A live message as it would read with the recorded task ids, which servers also mention in text.
    pub fn as_recorded(&self, live: &str) -> String {
        let tasks = self.0.iter().filter(|((kind, old), new)| {
            *kind == "taskId" && new.len() >= 8 && !old.contains(['"', '\\'])
        });
        tasks.fold(live.to_owned(), |text, ((_, old), new)| {
            text.replace(new, old)
        })
    }
}
