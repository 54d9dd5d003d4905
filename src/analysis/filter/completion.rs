//! Suggests how a filter that is being typed could go on.

use std::collections::BTreeSet;

use strum::VariantArray;

use super::field::{Field, KINDS, STATUSES, STREAMS};
use super::quoting::{quoted, split};
use crate::analysis::session::{Kind, Session, Status};
use crate::analysis::verdict::Report;
use crate::capture::Stream;
use crate::protocol::json::Node;

/// How many of the newest events are searched for methods and tools.
const EVENTS_SEARCHED: usize = 20_000;
const MOST_VALUES: usize = 12;

/// Where the field or value at the end of `text` starts, and what could stand there.
pub fn completions(text: &str, session: &Session, report: &Report) -> (usize, Vec<String>) {
    let term = last_term(text);
    let (typed, offers) = match term.split_once(':') {
        None if term.starts_with("arg.") => (term, arguments_starting_with(term, session)),
        None => (term, fields_starting_with(term)),
        Some((field, values)) => {
            let typed = values.rsplit('|').next().unwrap_or(values);
            (typed, values_starting_with(typed, field, session, report))
        }
    };
    (text.len() - typed.len(), offers)
}

/// The term that is being typed, without its `-`.
fn last_term(text: &str) -> &str {
    let mut words = split(text, char::is_whitespace);
    let word = &text[words.spans.pop().unwrap_or_default()];
    word.strip_prefix('-').unwrap_or(word)
}

/// The fields that begin with `typed`, each with its sign, as in `method:` or `size>`.
fn fields_starting_with(typed: &str) -> Vec<String> {
    let with_sign = |field: &Field| {
        let sign = match field {
            Field::Arg => '.',
            _ if field.is_amount() => '>',
            _ => ':',
        };
        format!("{}{sign}", field.name())
    };
    Field::VARIANTS
        .iter()
        .filter(|field| field.name().starts_with(typed))
        .map(with_sign)
        .collect()
}

/// The arguments of the server's tools that begin with `typed`, as in `arg.city:`.
fn arguments_starting_with(typed: &str, session: &Session) -> Vec<String> {
    let mut offers = BTreeSet::new();
    for tool in session.catalog.tools() {
        let properties = tool.definition.root().at(&["inputSchema", "properties"]);
        for (name, _) in properties.into_iter().flat_map(Node::members) {
            offers.insert(format!(
                "arg.{}:",
                quoted(&name.as_str().unwrap_or_default())
            ));
        }
    }
    offers.retain(|offer| offer.starts_with(typed));
    offers.into_iter().take(MOST_VALUES).collect()
}

/// The values of `field` that begin with `typed`, in alphabetical order, and each as a filter has
/// to spell it.
fn values_starting_with(
    typed: &str,
    field: &str,
    session: &Session,
    report: &Report,
) -> Vec<String> {
    let Ok(field) = field.parse() else {
        return Vec::new();
    };
    known_values(field, session, report)
        .into_iter()
        .filter(|value| value.starts_with(typed) && *value != typed)
        .take(MOST_VALUES)
        .map(quoted)
        .collect()
}

/// A field's fixed values, or those that it has in this session.
fn known_values<'a>(field: Field, session: &'a Session, report: &Report) -> BTreeSet<&'a str> {
    let recent = session.events.iter().rev().take(EVENTS_SEARCHED);
    let messages = recent.filter(|event| event.is_message());
    match field {
        Field::Method => messages.map(|event| &session.names[event.method]).collect(),
        Field::Tool => messages
            .filter_map(|event| event.call)
            .map(|call| &session.names[session.call(call).subject])
            .collect(),
        Field::Server => session.header.name.as_deref().into_iter().collect(),
        Field::From => STREAMS.map(Stream::name).into(),
        Field::Kind => KINDS.map(Kind::name).into(),
        Field::Status => STATUSES.map(Status::name).into(),
        Field::Rule => {
            let findings = report.findings.iter();
            findings.map(|finding| finding.rule.id).collect()
        }
        Field::Arg | Field::Id | Field::Latency | Field::Size => BTreeSet::new(),
    }
}
