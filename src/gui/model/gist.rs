//! What a message says, on one line and without its envelope: a call's arguments, or a result's
//! text.

use regex::bytes::Regex;

use crate::analysis::session::Event;
use crate::base::text;
use crate::output::events;
use crate::protocol::json::{Json, Node, Type};
use crate::protocol::jsonrpc::{self, Envelope};

/// How long a row's gist gets, in bytes.
const LONGEST: usize = 260;
/// A hit that starts within this many bytes can be seen without moving it to the front.
const EARLY_HIT_BYTES: usize = 30;
/// How many bytes before a later hit are shown with it.
const BYTES_BEFORE_HIT: usize = 12;
/// What nests deeper is shown as it was sent.
const DEEPEST: usize = 16;
/// The members that hold the content of a tool's result, a resource or a prompt.
pub const CONTENT_KEYS: [&str; 3] = ["content", "contents", "messages"];
/// The members that hold a listing's items.
pub const LISTING_KEYS: [&str; 4] = ["tools", "prompts", "resources", "resourceTemplates"];
/// The members of a message that say nothing of this one call.
const BOOKKEEPING: [&str; 5] = [
    "_meta",
    "resultType",
    "ttlMs",
    "cacheScope",
    "progressToken",
];

/// The gist of an event with these bytes or, during a search, the part of it that was hit.
pub fn of_event(event: &Event, bytes: &[u8], patterns: &[Regex]) -> String {
    let limit = if patterns.is_empty() {
        LONGEST
    } else {
        usize::MAX
    };
    let message = event.is_message().then(|| Json::parse(event.text(bytes)));
    let gist = match message.flatten() {
        Some(message) => Writer::with(limit, |writer| writer.message(message.root())),
        None => events::preview(
            event,
            &bytes[..bytes.len().min(events::PREVIEW_BYTES)],
            LONGEST,
        ),
    };
    // A hit in a tool's name is in the row's title, and one in a key is no reason to show raw JSON.
    let is_in_title = |hit: usize| event.is_message() && hit < events::PREVIEW_BYTES;
    let (shown, hit) = match (
        first_hit(gist.as_bytes(), patterns),
        first_hit(bytes, patterns),
    ) {
        (None, Some(hit)) if !is_in_title(hit) => (bytes, hit),
        (hit, _) => (gist.as_bytes(), hit.unwrap_or(0)),
    };
    if hit <= EARLY_HIT_BYTES {
        return text::clip(&gist, LONGEST);
    }
    let start = text::char_start(shown, hit - BYTES_BEFORE_HIT);
    format!("…{}", text::clip(&shown[start..], LONGEST))
}

/// A value in about `limit` bytes, such as `city: Bern, zip: 3000`.
pub fn of_value(value: Node, limit: usize) -> String {
    text::clip(Writer::with(limit, |writer| writer.bare(value, 0)), limit)
}

fn first_hit(bytes: &[u8], patterns: &[Regex]) -> Option<usize> {
    Some(
        patterns
            .iter()
            .find_map(|pattern| pattern.find(bytes))?
            .start(),
    )
}

/// Writes until it has a little more than its limit.
struct Writer {
    out: String,
    limit: usize,
}

impl Writer {
    fn with(limit: usize, write: impl FnOnce(&mut Self)) -> String {
        let mut writer = Self {
            out: String::new(),
            limit,
        };
        write(&mut writer);
        writer.out
    }

    fn is_full(&self) -> bool {
        self.out.len() > self.limit
    }

    /// Writes text with one space for each run of white space.
    fn words(&mut self, text: &str) {
        self.each(text.split_whitespace(), " ", |writer, word| {
            writer.out.push_str(word)
        });
    }

    fn each<T>(
        &mut self,
        items: impl Iterator<Item = T>,
        between: &str,
        write: impl Fn(&mut Self, T),
    ) {
        for (index, item) in items.enumerate() {
            if self.is_full() {
                return;
            }
            if index > 0 {
                self.out.push_str(between);
            }
            write(self, item);
        }
    }

    fn message(&mut self, message: Node) {
        let envelope = Envelope::of(message);
        if envelope.failure().is_some() {
            self.words(&envelope.error_message());
        } else if let Some(result) = envelope.result {
            self.result(result);
        } else if let Some(params) = envelope.params {
            self.params(params);
        }
    }

    fn params(&mut self, params: Node) {
        if let Some(arguments) = params.get("arguments") {
            self.bare(arguments, 0);
        } else if let (Some(level), Some(data)) = (params.text_at("level"), params.get("data")) {
            self.words(&level);
            self.out.push_str(": ");
            self.bare(data, 0);
        } else {
            self.bare(params, 0);
        }
    }

    fn result(&mut self, result: Node) {
        let filled = |key: &str| result.get(key).filter(|value| value.extent() > 1);
        if let Some(content) = CONTENT_KEYS.into_iter().find_map(filled) {
            self.each(jsonrpc::members(content), " · ", Self::content);
        } else if let Some(listing) = LISTING_KEYS.into_iter().find_map(filled) {
            self.out += &format!("{} listed: ", listing.items().count());
            let names = listing.items().filter_map(|item| item.text_at("name"));
            self.each(names, ", ", |writer, name| writer.words(&name));
        } else {
            self.bare(filled("structuredContent").unwrap_or(result), 0);
        }
    }

    fn content(&mut self, outer: Node) {
        let content = outer
            .get("content")
            .or(outer.get("resource"))
            .unwrap_or(outer);
        if let Some(string) = content.get("text") {
            self.bare(string, 0);
        } else if let Some(base64) = content.get("data").or(content.get("blob")) {
            self.words(&content.text_at("mimeType").unwrap_or("data".into()));
            let bytes = base64.raw().trim_matches(['"', '=']).len() * 3 / 4;
            self.out += &format!(", {}", text::size(bytes as u64));
        } else {
            self.bare(content, 0);
        }
    }

    /// Writes a value with no braces or quotes around it, and a text that is JSON as that JSON.
    fn bare(&mut self, value: Node, depth: usize) {
        if let Some(text) = value.as_str() {
            let may_be_json = depth < DEEPEST && text.trim_start().starts_with(['{', '[']);
            match may_be_json.then(|| Json::parse(&*text)).flatten() {
                Some(json) if json.root().extent() > 1 => self.bare(json.root(), depth + 1),
                _ => self.words(&text),
            }
        } else if value.kind() == Type::Object {
            let is_bookkeeping = |key: Node| depth == 0 && BOOKKEEPING.iter().any(|it| key.is(it));
            let members = value.members().filter(|&(key, _)| !is_bookkeeping(key));
            self.each(members, ", ", |writer, (key, value)| {
                writer.words(&key.as_str().unwrap_or_default());
                writer.out.push_str(": ");
                writer.nested(value, depth + 1);
            });
        } else {
            self.nested(value, depth);
        }
    }

    fn nested(&mut self, value: Node, depth: usize) {
        match value.kind() {
            Type::String if !value.is("") => self.words(&value.as_str().unwrap_or_default()),
            Type::Object if depth < DEEPEST => {
                self.out.push('{');
                self.bare(value, depth + 1);
                self.out.push('}');
            }
            Type::Array if depth < DEEPEST => {
                self.out.push('[');
                self.each(value.items(), ", ", |writer, item| {
                    writer.nested(item, depth + 1)
                });
                self.out.push(']');
            }
            _ => self.words(value.raw()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::analysis::filter::pattern_for;
    use crate::analysis::session::Kind;

    fn gist(message: Value, searched: &[&str]) -> String {
        let mut event = Event::default();
        event.kind = Kind::Response;
        let patterns: Vec<Regex> = searched.iter().map(|it| pattern_for(it).unwrap()).collect();
        of_event(&event, message.to_string().as_bytes(), &patterns)
    }

    fn text_result(text: &str) -> Value {
        json!({"result": {"content": [{"type": "text", "text": text}], "isError": false}})
    }

    #[test]
    fn a_call_shows_its_arguments_and_a_result_its_text() {
        let arguments = json!({"id": "C-7", "to": {"zip": 3000}, "tags": ["a", ""]});
        let request = json!({"params": {"name": "lookup", "arguments": arguments}});
        assert_eq!(
            gist(request, &[]),
            r#"id: C-7, to: {zip: 3000}, tags: [a, ""]"#
        );
        assert_eq!(gist(text_result("two\n  lines"), &[]), "two lines");
        assert_eq!(
            gist(text_result(r#"{"city": "Z\u00fcrich"}"#), &[]),
            "city: Zürich"
        );
        assert_eq!(
            gist(json!({"error": {"code": 1, "message": "no\u{1b}"}}), &[]),
            r"no\x1b"
        );
    }

    #[test]
    fn an_image_shows_its_type_and_a_listing_its_names() {
        let image = json!({"type": "image", "mimeType": "image/png", "data": "AAAAAA=="});
        assert_eq!(
            gist(json!({"result": {"content": [image]}}), &[]),
            "image/png, 4 B"
        );
        let tools = json!({"result": {"tools": [{"name": "weigh"}, {"name": "ship"}]}});
        assert_eq!(gist(tools, &[]), "2 listed: weigh, ship");
    }

    #[test]
    fn a_search_moves_its_hit_to_the_front() {
        let text = format!("{} in Zürich", "far ".repeat(100_000));
        assert_eq!(gist(text_result(&text), &["zürich"]), "… far far in Zürich");
    }
}
