//! The conditions that need a payload: a text however a JSON writer has escaped it, and the value
//! of an argument.

use regex::bytes::{Regex, RegexBuilder};

use super::fits_wildcards;
use crate::analysis::session::{Event, EventId, Kind, Session};
use crate::protocol::json::{Json, Node, Type};

/// The quote at either end of a JSON string, at any depth of JSON inside JSON.
const QUOTE: &str = r#"(?:\\*"|\\+u0022)"#;
/// White space as it stands, as JSON escapes it, or with the sequences that colour it.
const SPACE: &str = r"(?:\s|\\+[nrt]|\x1b\[[0-9;]*m)";

/// Something that a payload is searched for.
#[derive(Clone, Debug)]
pub enum Search {
    /// A text anywhere in it.
    Text {
        /// As it was typed.
        text: String,
        /// All the ways in which it may be written.
        pattern: Regex,
    },
    /// An argument of a request.
    Argument {
        /// Its name or, inside objects, their names with dots between them.
        name: String,
        /// Its whole value, in which `*` stands for any part.
        value: String,
    },
}

impl PartialEq for Search {
    fn eq(&self, other: &Self) -> bool {
        self.typed() == other.typed()
    }
}

impl Search {
    /// A search for `text` in any letter case, or else the message for the user.
    pub fn for_text(text: &str) -> Result<Self, &'static str> {
        Ok(Self::Text {
            text: text.to_owned(),
            pattern: pattern_for(text)?,
        })
    }

    fn typed(&self) -> (Option<&str>, &str) {
        match self {
            Self::Text { text, .. } => (None, text),
            Self::Argument { name, value } => (Some(name), value),
        }
    }

    /// What to mark in the text of an event that was found.
    pub fn pattern(&self) -> Option<&Regex> {
        match self {
            Self::Text { pattern, .. } => Some(pattern),
            Self::Argument { .. } => None,
        }
    }

    /// The event whose payload decides for this one. An argument holds for both halves of its call.
    pub(super) fn decisive_event(&self, session: &Session, id: EventId) -> Option<EventId> {
        match self {
            Self::Text { .. } => Some(id),
            Self::Argument { .. } => {
                let call = session.own_call(session.event(id))?;
                Some(session.call(call).request)
            }
        }
    }

    /// Whether an event of this kind can be a hit, so that its payload is worth reading.
    pub fn applies_to(&self, event: &Event) -> bool {
        match self {
            Self::Text { .. } => event.kind != Kind::Process,
            Self::Argument { .. } => event.kind == Kind::Request,
        }
    }

    /// Whether it finds this event, whose bytes are `payload`.
    pub fn hits(&self, event: &Event, payload: &[u8]) -> bool {
        match self {
            Self::Text { pattern, .. } => pattern.is_match(payload),
            Self::Argument { name, value } => {
                let Some(request) = Json::parse(event.text(payload)) else {
                    return false;
                };
                let arguments = request.root().at(&["params", "arguments"]);
                arguments.is_some_and(|it| holds(it, name, &value.to_lowercase()))
            }
        }
    }
}

/// Whether what `path` leads to from `node` is `wanted`. A list stands for each of its items.
fn holds(node: Node, path: &str, wanted: &str) -> bool {
    let mut open = vec![(node, path)];
    while let Some((node, path)) = open.pop() {
        if path.is_empty() && is_value(node, wanted) {
            return true;
        }
        open.extend(node.items().map(|item| (item, path)));
        // A name may have dots of its own, so each key is tried as the start of the path.
        for (key, value) in node.members() {
            let Some(rest) = path.strip_prefix(&*key.as_str().unwrap_or_default()) else {
                continue;
            };
            if rest.is_empty() || rest.starts_with('.') {
                open.push((value, rest.trim_start_matches('.')));
            }
        }
    }
    false
}

fn is_value(node: Node, wanted: &str) -> bool {
    if matches!(node.kind(), Type::Array | Type::Object) {
        return wanted == "*" || wanted == node.raw();
    }
    let value = node.as_str().unwrap_or(node.raw().into()).to_lowercase();
    value == wanted || fits_wildcards(wanted, &value)
}

/// A pattern for `text` in any letter case, or else the message for the user.
pub fn pattern_for(text: &str) -> Result<Regex, &'static str> {
    if text.is_empty() {
        return Err("there is nothing to search for here");
    }
    let mut pattern = String::new();
    let mut characters = text.chars().peekable();
    while let Some(c) = characters.next() {
        if matches!(c, ':' | ',' | ' ') {
            while characters.next_if_eq(&' ').is_some() {}
        }
        pattern += &match c {
            // A row shows `city: Bern, zip: 3000` for JSON that has quotes around its strings.
            ':' | ',' if characters.peek().is_some() => format!("{QUOTE}?{c}{SPACE}*{QUOTE}?"),
            ':' | ',' => format!("{QUOTE}?{c}"),
            ' ' => format!("{SPACE}+"),
            _ => spellings(c),
        };
    }
    RegexBuilder::new(&pattern)
        .case_insensitive(true)
        .build()
        .map_err(|_| "this text is too long to search for")
}

/// A pattern for the ways in which one character may be written. JSON inside a JSON string has more
/// than one backslash.
fn spellings(c: char) -> String {
    let plain = regex::escape(&c.to_string());
    if c.is_ascii_alphanumeric() {
        return plain;
    }
    // Ignoring case does not make `\u00e9` match `\u00c9`, so both are spelled out.
    let lower = unicode_escapes(&c.to_lowercase().to_string());
    let upper = unicode_escapes(&c.to_uppercase().to_string());
    let backslashes = if matches!(c, '"' | '\\' | '/') {
        r"\\*"
    } else {
        ""
    };
    format!("(?:{backslashes}{plain}|{lower}|{upper})")
}

/// A pattern for a text that is written as `\uXXXX` escapes.
fn unicode_escapes(text: &str) -> String {
    let units = text.encode_utf16();
    units.map(|unit| format!(r"\\+u{unit:04x}")).collect()
}
