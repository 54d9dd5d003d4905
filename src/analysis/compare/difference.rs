//! One way in which two captures differ.

use serde::Serialize;
use strum::Display;

use super::Delta;
use crate::base::text;

/// In bytes.
const LONGEST_NAME: usize = 200;
/// In bytes.
const LONGEST_SUMMARY: usize = 600;
/// How many of a delta's paths a summary names.
const PATHS_NAMED: usize = 5;

/// One entry of `diff --format json`. Its text is safe to print.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    /// What kind of thing differs.
    pub area: Area,
    /// What has happened to it.
    pub change: ChangeKind,
    /// Which one it is, such as a tool's name.
    pub name: String,
    /// A few words on the change, or none.
    pub summary: String,
    /// For a value that has changed, where it has. Otherwise empty.
    #[serde(flatten)]
    pub delta: Delta,
}

/// The kinds of thing in which captures can differ.
#[derive(Clone, Copy, Debug, PartialEq, Display, Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Area {
    /// The protocol's version, or the server's name and version.
    Version,
    /// What either side declared, or the server's instructions.
    Capability,
    /// A tool's definition.
    Tool,
    /// The definition of a resource or of a resource template.
    Resource,
    /// A prompt's definition.
    Prompt,
    /// A request, or the answers to it.
    Call,
    /// A rule that finds a fault.
    Finding,
    /// The median time that one kind of call takes.
    Latency,
}

/// What has happened to a thing between the first capture and the second.
#[derive(Clone, Copy, Debug, PartialEq, Display, Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ChangeKind {
    /// Only the second has it.
    Added,
    /// Only the first has it.
    Removed,
    /// Both have it, but not alike.
    Changed,
}

impl Difference {
    /// A difference with no delta. The name and the summary may hold any text.
    pub(super) fn new(area: Area, change: ChangeKind, name: &str, summary: &str) -> Self {
        Self {
            area,
            change,
            name: text::clip(name, LONGEST_NAME),
            summary: text::clip(summary, LONGEST_SUMMARY),
            delta: Delta::default(),
        }
    }

    /// A changed value, summed up by the first paths at which it differs.
    pub(super) fn of_delta(area: Area, name: &str, delta: Delta) -> Self {
        let paths: Vec<&str> = delta
            .changes
            .iter()
            .take(PATHS_NAMED)
            .map(|change| change.path.trim_start_matches(['$', '.']))
            .collect();
        let described = Self::new(area, ChangeKind::Changed, name, &paths.join(", "));
        Self { delta, ..described }
    }
}
