//! The table of a session's programs and versions, which the reports and the window show.

use crate::analysis::session::Session;
use crate::base::text;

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
        ("Options", Some(header.options.join(", "))),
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
