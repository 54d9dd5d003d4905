//! A message as its reader would meet it: its text, JSON inside text, images, and errors by name.
//! What is not known follows as a tree, so that only the envelope is left out.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Builder, Part, Style, Subject, markdown};
use crate::analysis::query::catalog::Cost;
use crate::base::text;
use crate::gui::model::gist::{CONTENT_KEYS, LISTING_KEYS};
use crate::protocol::json::{Json, Node, Type};
use crate::protocol::jsonrpc::{self, Envelope};

/// The members of a piece of content that its title and its body show.
const SHOWN_KEYS: [&str; 6] = ["type", "text", "data", "blob", "mimeType", "resource"];
/// The cost of a shorter text is not worth a word.
const SHORTEST_COSTLY_TEXT: usize = 1000;

/// Adds a whole message.
pub fn add(builder: &mut Builder, json: &Arc<Json>) {
    let envelope = Envelope::of(json.root());
    builder.within(json, None, |builder| match envelope.failure() {
        Some(error) => add_error(builder, &envelope, error),
        None => add_body(
            builder,
            envelope.result.or(envelope.params).unwrap_or(json.root()),
        ),
    });
}

fn add_error(builder: &mut Builder, envelope: &Envelope, error: Node) {
    let title = match envelope.error_code() {
        Some(code) => {
            let name = jsonrpc::error_name(code).unwrap_or("the sender's own code");
            format!("Error {code} ({name})")
        }
        None => "Error".to_owned(),
    };
    builder.lines(&title, Style::Problem);
    builder.lines(&envelope.error_message(), Style::Plain);
    add_other_members(builder, error, &["code", "message"], false);
}

fn add_body(builder: &mut Builder, body: Node) {
    if body.members().next().is_none() {
        return builder.contents(body);
    }
    if body.get("isError").is_some_and(Node::is_true) {
        builder.lines("The tool reports a failure", Style::Problem);
    }
    let mut shown = Vec::new();
    for key in CONTENT_KEYS.into_iter().chain(LISTING_KEYS) {
        let Some(list) = body.get(key).filter(|&list| holds_objects(list)) else {
            continue;
        };
        shown.push(key);
        // `members` gives an array's items, or else the value itself: content may be either.
        for item in jsonrpc::members(list) {
            if LISTING_KEYS.contains(&key) {
                add_listed_item(builder, item);
            } else {
                add_turn(builder, item);
            }
        }
    }
    add_other_members(builder, body, &shown, false);
}

fn holds_objects(list: Node) -> bool {
    list.extent() > 1 && jsonrpc::members(list).all(|item| item.kind() == Type::Object)
}

fn add_other_members(builder: &mut Builder, object: Node, shown: &[&str], start_closed: bool) {
    for (key, value) in object.members() {
        if !shown.iter().any(|name| key.is(name)) {
            builder.member(key, value, start_closed);
        }
    }
}

/// Adds a tool, a prompt or a resource, under its name.
fn add_listed_item(builder: &mut Builder, item: Node) {
    builder.line(builder.subject(item));
    builder.write(&item.text_at("name").unwrap_or_default(), Style::Strong);
    builder.under(false, |builder| {
        builder.lines(
            item.text_at("description").unwrap_or_default().trim(),
            Style::Prose,
        );
        add_other_members(builder, item, &["name", "description"], true);
    });
}

/// Adds a piece of content, or a prompt's message with its role and the content inside it.
fn add_turn(builder: &mut Builder, item: Node) {
    let inner = item.get("content").filter(|&inner| holds_objects(inner));
    let (Some(role), Some(inner)) = (item.text_at("role"), inner) else {
        return add_content(builder, item);
    };
    builder.line(builder.subject(item));
    builder.write(&role, Style::Strong);
    builder.under(false, |builder| {
        for content in jsonrpc::members(inner) {
            add_content(builder, content);
        }
        add_other_members(builder, item, &["role", "content"], true);
    });
}

/// Adds one text, image, sound or resource.
fn add_content(builder: &mut Builder, outer: Node) {
    // An embedded resource has its text or data one level down.
    let resource = outer.get("resource");
    let content = resource.unwrap_or(outer);
    let mime_type = content.text_at("mimeType").unwrap_or_default();
    let data = content.text_at("data").or(content.text_at("blob"));
    if let Some(string) = content.get("text").filter(|it| it.kind() == Type::String) {
        add_text(builder, string, &mime_type);
    } else if let Some(bytes) = data
        .as_ref()
        .and_then(|it| BASE64_STANDARD.decode(&**it).ok())
    {
        add_binary(builder, Part::binary(bytes, &mime_type), &mime_type);
    } else {
        if data.is_some() {
            builder.lines("This data is not base64", Style::Problem);
        }
        return builder.contents(outer);
    }
    for object in resource.into_iter().chain([outer]) {
        add_other_members(builder, object, &SHOWN_KEYS, true);
    }
}

fn add_text(builder: &mut Builder, string: Node, mime_type: &str) {
    let words = string.as_str().unwrap_or_default();
    let json = builder.json_in(&words);
    let is_markdown = markdown::is_likely(&words, mime_type);
    let (kind, file) = match json {
        Some(_) => ("JSON in text", "text.json"),
        None if is_markdown => ("Markdown", "text.md"),
        None => ("Text", "text.txt"),
    };
    let mut facts = text::size(words.len() as u64);
    if words.len() >= SHORTEST_COSTLY_TEXT {
        let tokens = Cost { bytes: words.len() }.tokens();
        facts += &format!(", about {}", text::counted(tokens, "token"));
    }
    add_title(builder, kind, &facts, Arc::new(Part::text(file, &words)));
    builder.under(false, |builder| match &json {
        Some(json) => builder.inner_json(json, string),
        None if is_markdown => markdown::add(builder, &words),
        None => builder.lines(&words, Style::Plain),
    });
}

fn add_binary(builder: &mut Builder, part: Part, mime_type: &str) {
    let part = Arc::new(part);
    let mut facts = text::size(part.bytes.len() as u64);
    if let Some([width, height]) = part.size {
        facts += &format!(", {width} × {height}");
    }
    let kind = if mime_type.is_empty() {
        "Data"
    } else {
        mime_type
    };
    add_title(builder, kind, &facts, part.clone());
    if part.size.is_some() {
        builder.under(false, |builder| builder.line(Subject::Picture(part)));
    }
}

fn add_title(builder: &mut Builder, kind: &str, facts: &str, part: Arc<Part>) {
    builder.line(Subject::Part(part));
    builder.write(kind, Style::Strong);
    builder.write(&format!("  {facts}"), Style::Faint);
}
