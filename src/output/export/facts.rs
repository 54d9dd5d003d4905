//! The table of a session's programs and versions, which the reports and the window show.

use crate::analysis::session::Session;
use crate::base::text;
use crate::capture::{Header, Mode};

/// How much of a value is shown, in bytes.
const VALUE_WIDTH: usize = 1000;

/// Who spoke to whom and how, as labels and values that are safe to print. What the capture does
/// not say is left out.
pub fn facts(session: &Session) -> Vec<(&'static str, String)> {
    let header = &session.header;
    let opening = &session.opening;
    let host = header.parent.as_ref();
    let last_attempt = opening.attempts.last();
    let started = header.started.format("%Y-%m-%d %H:%M:%S UTC");
    let writer = header.writer.as_ref();
    let candidates = [
        ("Server", opening.server.describe()),
        ("Client", opening.client.describe()),
        ("Host process", host.and_then(|host| host.name.clone())),
        (
            "Version asked for",
            last_attempt.map(|attempt| attempt.asked.clone()),
        ),
        ("Version agreed", opening.agreed().map(String::from)),
        ("Command", Some(text::command_line(&header.command))),
        ("URL", header.url.clone()),
        ("Options", Some(recording_options(header))),
        ("Copy", describe_copy(header).map(String::from)),
        ("System", header.os.clone()),
        ("Started", Some(started.to_string())),
        (
            "Recorded by",
            writer.map(|version| format!("Tapline {version}")),
        ),
    ];

    let mut facts = Vec::new();
    for (label, value) in candidates {
        if let Some(value) = value
            && !value.is_empty()
        {
            facts.push((label, text::clip(value, VALUE_WIDTH)));
        }
    }
    facts
}

/// An export names `redact` among them for the rules' sake, however it was recorded.
fn recording_options(header: &Header) -> String {
    let mut options = header.options.clone();
    options.retain(|option| !header.exported || option != Mode::Redact.as_ref());
    options.join(", ")
}

fn describe_copy(header: &Header) -> Option<&'static str> {
    match (header.excerpt, header.exported) {
        (false, false) => None,
        (false, true) => Some("redacted"),
        (true, false) => Some("an excerpt"),
        (true, true) => Some("an excerpt, redacted"),
    }
}
