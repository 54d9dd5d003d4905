//! Where two JSON values differ: as paths for programs, and as a diff for people.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::Comparer;
use super::stamps::differ_only_in_stamps;
use crate::base::text;
use crate::protocol::json::path_step;

const MOST_CHANGES: usize = 100;
const MOST_LINES: usize = 200;
/// How many equal lines are shown around a change.
const CONTEXT_LINES: usize = 2;
/// In bytes: how much of a line is shown.
const LONGEST_LINE: usize = 400;
/// In bytes: how much is shown in front of a change that is far into a line.
const CONTEXT_BYTES: usize = 60;
/// After this long, a diff that is not the shortest will do.
const DIFF_TIME: Duration = Duration::from_secs(2);

/// One place at which two values differ.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    /// Such as `$.result.content[0].text`.
    pub path: String,
    /// What the first value has there, if anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<Value>,
    /// What the second value has there, if anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<Value>,
}

/// How one value differs from another.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Delta {
    /// The first places at which they differ.
    pub changes: Vec<Change>,
    /// A unified diff, safe to print.
    #[serde(skip)]
    pub lines: Vec<String>,
    /// The two values, if they are kept to be compared again.
    #[serde(skip)]
    values: Option<Arc<[Value; 2]>>,
}

impl Delta {
    /// `None` if the two are equal.
    pub fn between(old: &Value, new: &Value) -> Option<Self> {
        if old == new {
            return None;
        }
        let mut changes = Vec::new();
        collect_changes("$".to_owned(), Some(old), Some(new), &mut changes);
        Some(Self {
            changes,
            lines: diff_lines(old, new),
            values: None,
        })
    }

    /// The same, for values that may be compared again with [`Self::ignoring`].
    pub fn keeping(old: Value, new: Value) -> Option<Self> {
        let delta = Self::between(&old, &new)?;
        Some(Self {
            values: Some(Arc::new([old, new])),
            ..delta
        })
    }

    /// What is left without the paths that `comparer` ignores, and without the ids and times in the
    /// texts at `stamped`, which are as in [`Self::paths`]. Only the first changes are listed, so
    /// leaving some of those out would not do: others may lie behind them.
    pub fn ignoring(&self, comparer: &Comparer, stamped: &[String]) -> Option<Self> {
        let Some(values) = &self.values else {
            return Some(self.clone());
        };
        let [mut old, mut new] = (**values).clone();
        level_stamps("$", &old, &mut new, stamped);
        comparer.remove_ignored(&mut old);
        comparer.remove_ignored(&mut new);
        Self::between(&old, &new)
    }
}

/// Gives `new` the old text wherever, at one of the `stamped` paths, only its ids and times differ.
fn level_stamps(path: &str, old: &Value, new: &mut Value, stamped: &[String]) {
    if !stamped.iter().any(|it| it.starts_with(path)) {
        return;
    }
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, new) in new {
                if let Some(old) = old.get(key) {
                    level_stamps(&format!("{path}{}", path_step(key)), old, new, stamped);
                }
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            for (old, new) in old.iter().zip(new) {
                level_stamps(&format!("{path}[*]"), old, new, stamped);
            }
        }
        (old, new) => {
            if stamped.iter().any(|it| it == path) && differ_only_in_stamps(old, new) {
                *new = old.clone();
            }
        }
    }
}

/// Adds the innermost places at or under `path` at which the two values differ.
fn collect_changes(
    path: String,
    old: Option<&Value>,
    new: Option<&Value>,
    changes: &mut Vec<Change>,
) {
    if old == new || changes.len() >= MOST_CHANGES {
        return;
    }
    match (old, new) {
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            let added = new.keys().filter(|key| !old.contains_key(*key));
            for key in old.keys().chain(added) {
                let path = format!("{path}{}", path_step(key));
                collect_changes(path, old.get(key), new.get(key), changes);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            for index in 0..old.len().max(new.len()) {
                let path = format!("{path}[{index}]");
                collect_changes(path, old.get(index), new.get(index), changes);
            }
        }
        _ => changes.push(Change {
            path,
            old: old.cloned(),
            new: new.cloned(),
        }),
    }
}

/// A unified diff of the two values as indented JSON, with `…` between its hunks.
fn diff_lines(old: &Value, new: &Value) -> Vec<String> {
    let old = as_lines(old);
    let new = as_lines(new);
    let diff = TextDiff::configure()
        .timeout(DIFF_TIME)
        .diff_lines(&old, &new);
    let mut lines = Vec::new();
    for hunk in diff.grouped_ops(CONTEXT_LINES) {
        if !lines.is_empty() {
            lines.push("  …".to_owned());
        }
        for run in &hunk {
            // A run's lines all lose the same start, which its first pair of lines decides.
            let first_old = diff.old_slice(run.old_range().start).unwrap_or("");
            let first_new = diff.new_slice(run.new_range().start).unwrap_or("");
            let skip = bytes_to_skip(first_old, first_new);
            // One more than is shown, so that the check below sees that there are more.
            for change in diff.iter_changes(run).take(MOST_LINES + 1) {
                lines.push(diff_line(change.tag(), change.value(), skip));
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

/// Indented JSON that is also broken at each `\n` in a string, so that a text's own lines are
/// compared one by one.
fn as_lines(value: &Value) -> String {
    format!("{value:#}\n").replace("\\n", "\\n\n")
}

/// How much of the start of two lines to leave out, so that the place where they differ is shown.
fn bytes_to_skip(old: &str, new: &str) -> usize {
    let pairs = old.bytes().zip(new.bytes());
    let in_common = pairs.take_while(|(old, new)| old == new).count();
    if old != new && in_common > LONGEST_LINE / 2 {
        in_common - CONTEXT_BYTES
    } else {
        0
    }
}

/// A line of the diff, without about `skip` bytes at its start if it is longer than that.
fn diff_line(tag: ChangeTag, line: &str, skip: usize) -> String {
    let line = line.trim_end_matches('\n').as_bytes();
    let start = if skip < line.len() {
        text::char_start(line, skip)
    } else {
        0
    };
    let ellipsis = if start > 0 { "…" } else { "" };
    let shown = text::clip(&line[start..], LONGEST_LINE);
    format!("{tag} {ellipsis}{shown}")
}
