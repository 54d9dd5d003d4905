//! The terminal's colours. `anstream` takes them out where they are not wanted.

use anstyle::{AnsiColor, Style};

use crate::analysis::rules::Severity;

pub const BAD: Style = AnsiColor::BrightRed.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const REMOVED: Style = AnsiColor::Red.on_default();
pub const ADDED: Style = AnsiColor::Green.on_default();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

pub fn of(severity: Option<Severity>) -> Style {
    match severity {
        Some(Severity::Error) => BAD,
        Some(Severity::Warning) => DOUBTFUL,
        Some(Severity::Info) => FAINT,
        None => GOOD,
    }
}

/// A line of a unified diff.
pub fn of_diff_line(line: &str) -> Style {
    match line.as_bytes().first() {
        Some(b'-') => REMOVED,
        Some(b'+') => ADDED,
        _ => FAINT,
    }
}
