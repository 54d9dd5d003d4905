//! The terminal's colours. `anstream` takes them out where they are not wanted.

use anstyle::{AnsiColor, Style};

use crate::analysis::rules::Severity;

/// For an error, or whatever else failed.
pub const BAD: Style = AnsiColor::BrightRed.on_default().bold();
/// For a warning.
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
/// For what went well.
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
/// For names and headings.
pub const STRONG: Style = Style::new().bold();
/// For details that the eye may skip.
pub const FAINT: Style = Style::new().dimmed();

const REMOVED: Style = AnsiColor::Red.on_default();
const ADDED: Style = AnsiColor::Green.on_default();

/// The style of a finding or a verdict. `None` means that all is well.
pub fn of(severity: Option<Severity>) -> Style {
    match severity {
        Some(Severity::Error) => BAD,
        Some(Severity::Warning) => DOUBTFUL,
        Some(Severity::Info) => FAINT,
        None => GOOD,
    }
}

/// The style of a line of a unified diff.
pub fn of_diff_line(line: &str) -> Style {
    match line.as_bytes().first() {
        Some(b'-') => REMOVED,
        Some(b'+') => ADDED,
        _ => FAINT,
    }
}
