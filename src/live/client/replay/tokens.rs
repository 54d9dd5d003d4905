//! Carries over what a server mints afresh: request state, cursors, task ids and the keys of its
//! questions.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;

use crate::protocol::json::Node;
use crate::protocol::mcp;

/// A shorter task id could turn up in any text by chance.
const SHORTEST_IN_TEXT: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    RequestState,
    Cursor,
    TaskId,
    QuestionKey,
}

/// Where a result gives a token.
const GIVEN: [(Kind, &[&str]); 4] = [
    (Kind::RequestState, &["requestState"]),
    (Kind::Cursor, &["nextCursor"]),
    (Kind::TaskId, &["taskId"]),
    (Kind::TaskId, &["task", "taskId"]),
];

/// Where a message of the client's takes it back.
const TAKEN_BACK: [(Kind, &[&str]); 4] = [
    (Kind::RequestState, &["requestState"]),
    (Kind::Cursor, &["cursor"]),
    (Kind::TaskId, &["taskId"]),
    (Kind::TaskId, &["_meta", mcp::META_TASK, "taskId"]),
];

/// The live token for each kind of token and recorded value.
#[derive(Default)]
pub struct Tokens(HashMap<(Kind, String), String>);

impl Tokens {
    /// Pairs the tokens of a recorded response with those of the live one.
    pub fn learn(&mut self, recorded: Node, live: Node) {
        let (Some(recorded), Some(live)) = (recorded.get("result"), live.get("result")) else {
            return;
        };
        for (kind, path) in GIVEN {
            if let (Some(old), Some(new)) = (recorded.at(path), live.at(path)) {
                self.pair(kind, old, new);
            }
        }
        // Keys that both have need nothing. The others are taken to be renamed, in order.
        let old_keys = question_keys(recorded);
        let new_keys = question_keys(live);
        for (old, new) in only_in(&old_keys, &new_keys).zip(only_in(&new_keys, &old_keys)) {
            self.pair(Kind::QuestionKey, old, new);
        }
    }

    /// The edits that put live tokens into a recorded message.
    pub fn edits(&self, message: Node) -> Vec<(Range<usize>, String)> {
        let Some(body) = message.get("params").or(message.get("result")) else {
            return Vec::new();
        };
        let mut edits = Vec::new();
        for (kind, path) in TAKEN_BACK {
            if let Some(edit) = body.at(path).and_then(|old| self.edit(kind, old)) {
                edits.push(edit);
            }
        }
        let answers = body
            .get("inputResponses")
            .into_iter()
            .flat_map(Node::members);
        edits.extend(answers.filter_map(|(key, _)| self.edit(Kind::QuestionKey, key)));
        edits
    }

    /// A live message as it would read with the recorded task ids, which servers also mention in
    /// text.
    pub fn as_recorded(&self, live: &str) -> String {
        let mut text = live.to_owned();
        for ((kind, old), new) in &self.0 {
            // The id goes into JSON text as it is, where a quote or a backslash would break it.
            let needs_escapes = old.contains(['"', '\\']);
            if *kind == Kind::TaskId && new.len() >= SHORTEST_IN_TEXT && !needs_escapes {
                text = text.replace(new, old);
            }
        }
        text
    }

    fn pair(&mut self, kind: Kind, old: Node, new: Node) {
        if let (Some(old), Some(new)) = (old.as_str(), new.as_str()) {
            self.0.insert((kind, old.into_owned()), new.into_owned());
        }
    }

    fn edit(&self, kind: Kind, old: Node) -> Option<(Range<usize>, String)> {
        let new = self.0.get(&(kind, old.as_str()?.into_owned()))?;
        Some((old.span(), Value::from(new.as_str()).to_string()))
    }
}

fn question_keys(result: Node<'_>) -> Vec<Node<'_>> {
    let questions = result
        .get("inputRequests")
        .into_iter()
        .flat_map(Node::members);
    questions.map(|(key, _)| key).collect()
}

fn only_in<'a>(keys: &[Node<'a>], others: &[Node]) -> impl Iterator<Item = Node<'a>> {
    let is_own = |key: &Node| others.iter().all(|other| other.as_str() != key.as_str());
    keys.iter().copied().filter(is_own)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::json::{Json, splice};

    fn learned(recorded: &str, live: &str) -> Tokens {
        let mut tokens = Tokens::default();
        tokens.learn(
            Json::parse(recorded).unwrap().root(),
            Json::parse(live).unwrap().root(),
        );
        tokens
    }

    fn edited(tokens: &Tokens, message: &str) -> String {
        let edits = tokens.edits(Json::parse(message).unwrap().root());
        String::from_utf8(splice(message.as_bytes(), edits)).unwrap()
    }

    #[test]
    fn a_retry_gets_the_live_state_and_the_live_keys() {
        let tokens = learned(
            r#"{"result":{"requestState":"a","inputRequests":{"kept":1,"q1":1}}}"#,
            r#"{"result":{"requestState":"b\"","inputRequests":{"q9":1,"kept":1}}}"#,
        );
        assert_eq!(
            edited(
                &tokens,
                r#"{"params":{"requestState":"a","cursor":"a","inputResponses":{"q1":0,"kept":0}}}"#
            ),
            r#"{"params":{"requestState":"b\"","cursor":"a","inputResponses":{"q9":0,"kept":0}}}"#
        );
    }

    #[test]
    fn only_a_long_task_id_is_put_back_in_text() {
        let long = learned(
            r#"{"result":{"taskId":"old"}}"#,
            r#"{"result":{"taskId":"task-0042"}}"#,
        );
        assert_eq!(long.as_recorded("task-0042 is done"), "old is done");
        let short = learned(
            r#"{"result":{"taskId":"old"}}"#,
            r#"{"result":{"taskId":"1"}}"#,
        );
        assert_eq!(short.as_recorded("1 is done"), "1 is done");
    }
}
