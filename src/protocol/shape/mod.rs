//! The shapes that each revision gives to params and results, as listed in shapes.txt. It knows
//! nothing of sessions, and leaves the wording of a finding to the rules.

mod check;
#[cfg(test)]
mod conformance;
mod format;
pub mod json_schema;
mod references;
mod table;

pub use check::{Fault, Mismatch, Shape, describe_any};

use super::Side;
use super::json::Node;
pub use super::mask::Strings;
use super::mcp::Revision;

/// What one revision says of a method.
#[derive(Debug)]
pub struct Method {
    /// The side that may send it. `None` if either may.
    pub sender: Option<Side>,
    /// What its `params` must be.
    pub params: Shape,
    /// What its `result` must be. `None` for a notification.
    pub result: Option<Shape>,
}

/// The method of this name, if the revision has it.
pub fn method(revision: Revision, name: &str) -> Option<&'static Method> {
    table::of(revision).methods.get(name)
}

/// The shape of a tool's result inside a completed task of the tasks extension. It differs from
/// the usual one in that the extension's own examples give it no `resultType`.
pub fn of_tool_result_in_task(revision: Revision) -> Option<&'static Shape> {
    table::of(revision).named.get("Outcome")
}

/// The shape that `result` must have as the answer to `name`. `None` for one that an extension
/// defines.
pub fn of_result(
    revision: Revision,
    name: &str,
    result: Node,
    asked_for_task: bool,
) -> Option<&'static Shape> {
    let usual = method(revision, name)?.result.as_ref();
    let named = |name| table::of(revision).named.get(name);
    match revision {
        // A request that asked for a task may get one in place of its usual result.
        Revision::Nov2025 if asked_for_task && result.get("task").is_some() => named("TaskCreated"),
        Revision::Jul2026 => match result.text_at("resultType").as_deref() {
            None | Some("complete") => usual,
            Some("input_required") => named("InputRequired"),
            Some(_) => None,
        },
        _ => usual,
    }
}
