//! Reads a filter, says where it is wrong, and suggests how it could go on.

use std::ops::Range;

use regex::bytes::RegexBuilder;

use super::{Filter, Term, Test};
use crate::analysis::rules::Rule;
use crate::analysis::session::Status;
use crate::base::text;
use crate::capture::Stream;

const FIELDS: [&str; 9] = [
    "method", "tool", "id", "from", "kind", "status", "rule", "latency", "size",
];
const STREAMS: [Stream; 3] = [Stream::Client, Stream::Server, Stream::Stderr];
const KINDS: [&str; 6] = [
    "request",
    "response",
    "notification",
    "stray",
    "stderr",
    "process",
];
const STATUSES: [Status; 5] = [
    Status::Ok,
    Status::Error,
    Status::Pending,
    Status::Cancelled,
    Status::Lost,
];
const TIME_UNITS: &[(&str, f64)] = &[
    ("", 1e3),
    ("us", 1.0),
    ("µs", 1.0),
    ("ms", 1e3),
    ("s", 1e6),
    ("m", 6e7),
    ("min", 6e7),
];
const SIZE_UNITS: &[(&str, f64)] = &[
    ("", 1.0),
    ("b", 1.0),
    ("k", 1024.0),
    ("kb", 1024.0),
    ("kib", 1024.0),
    ("mb", 1_048_576.0),
    ("mib", 1_048_576.0),
    ("gb", 1_073_741_824.0),
];

#[derive(Clone, Debug, PartialEq)]
pub struct FilterError {
    /// The term at fault.
    pub span: Range<usize>,
    pub message: String,
}

impl std::fmt::Display for FilterError {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for FilterError {}

/// Splits at every separator outside quotes. The flag says whether the last quote was closed.
fn split(text: &str, is_separator: fn(char) -> bool) -> (Vec<Range<usize>>, bool) {
    let (mut parts, mut start, mut in_quotes, mut escaped) = (Vec::new(), 0, false, false);
    for (index, c) in text.char_indices() {
        in_quotes ^= c == '"' && !escaped;
        escaped = in_quotes && c == '\\' && !escaped;
        if !in_quotes && is_separator(c) {
            parts.push(start..index);
            start = index + c.len_utf8();
        }
    }
    parts.push(start..text.len());
    (parts, !in_quotes)
}

fn unquoted(text: &str) -> String {
    let (mut out, mut chars, mut in_quotes) = (String::new(), text.chars().peekable(), false);
    while let Some(c) = chars.next() {
        match c {
            '"' => in_quotes = !in_quotes,
            '\\' if in_quotes => out.push(
                chars
                    .next_if(|next| matches!(next, '"' | '\\'))
                    .unwrap_or(c),
            ),
            _ => out.push(c),
        }
    }
    out
}

impl std::str::FromStr for Filter {
    type Err = FilterError;

    fn from_str(text: &str) -> Result<Self, FilterError> {
        let (spans, is_closed) = split(text, char::is_whitespace);
        let term = |span: Range<usize>| {
            let term = if is_closed || span.end < text.len() {
                term(&text[span.clone()])
            } else {
                Err("this quote is never closed".to_owned())
            };
            term.map_err(|message| FilterError { span, message })
        };
        Ok(Self {
            terms: spans
                .into_iter()
                .filter(|span| !span.is_empty())
                .map(term)
                .collect::<Result<_, _>>()?,
        })
    }
}

fn term(text: &str) -> Result<Term, String> {
    let body = text.strip_prefix('-').unwrap_or(text);
    let mut field = None;
    let tests = split(body, |c| c == '|').0.into_iter().map(|span| {
        let alternative = &body[span];
        let (name, rest) = alternative.split_at(
            alternative
                .bytes()
                .take_while(u8::is_ascii_alphabetic)
                .count(),
        );
        if name.is_empty() || !rest.starts_with([':', '<', '>']) || rest.starts_with("://") {
            return field.map_or_else(
                || search(&unquoted(alternative)),
                |field| test(field, alternative),
            );
        }
        let known = one_of("field", name, FIELDS, |field| field)
            .map_err(|error| format!("{error} To search for this text, put it in quotes."))?;
        field = Some(known);
        test(known, rest.strip_prefix(':').unwrap_or(rest))
    });
    Ok(Term {
        tests: tests.collect::<Result<_, _>>()?,
        negated: body.len() < text.len(),
    })
}

fn one_of<T: Copy>(
    what: &str,
    word: &str,
    all: impl IntoIterator<Item = T> + Clone,
    name: fn(T) -> &'static str,
) -> Result<T, String> {
    all.clone()
        .into_iter()
        .find(|&known| name(known).eq_ignore_ascii_case(word))
        .ok_or_else(|| {
            format!(
                "there is no {what} {}: did you mean {}?",
                text::quote(word),
                text::nearest(word, all.into_iter().map(name)).unwrap_or_default()
            )
        })
}

fn test(field: &str, raw: &str) -> Result<Test, String> {
    let value = unquoted(raw);
    Ok(match field {
        "latency" => Test::Latency(
            comparison(&value, TIME_UNITS)
                .ok_or("write a latency as in latency>200ms or latency<2s")?,
        ),
        "size" => Test::Size(
            comparison(&value, SIZE_UNITS).ok_or("write a size as in size>10kb or size<2mb")?,
        ),
        _ if value.is_empty() || raw.starts_with(['<', '>']) => {
            return Err(format!("{field} needs a colon and a value"));
        }
        "method" => Test::Method(value),
        "tool" => Test::Tool(value),
        "id" => Test::Id(value),
        "from" => Test::From(one_of("sender", &value, STREAMS, Stream::name)?),
        "kind" => Test::Kind(one_of("kind", &value, KINDS, |kind| kind)?),
        "status" => Test::Status(one_of("status", &value, STATUSES, Status::name)?),
        _ => Test::Rule(Rule::named(&value).map_err(|error| error.to_string())?.id),
    })
}

fn comparison(text: &str, units: &[(&str, f64)]) -> Option<Range<u64>> {
    let (operator, amount) = text.split_at(text.find(|c: char| c.is_ascii_digit() || c == '.')?);
    let (number, unit) = amount.split_at(amount.find(char::is_alphabetic).unwrap_or(amount.len()));
    let bound = (number.parse::<f64>().ok()?
        * units
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(unit))?
            .1) as u64;
    match operator {
        ">" => Some(bound.saturating_add(1)..u64::MAX),
        ">=" => Some(bound..u64::MAX),
        "<" => Some(0..bound),
        "<=" => Some(0..bound.saturating_add(1)),
        _ => None,
    }
}

/// Finds a text as it is, and as JSON writers escape it.
fn search(text: &str) -> Result<Test, String> {
    if text.is_empty() {
        return Err("there is nothing to search for here".to_owned());
    }
    let spellings = |c: char| {
        let escaped = |c: char| {
            c.encode_utf16(&mut [0; 2])
                .iter()
                .map(|unit| format!(r"\\u{unit:04x}"))
                .collect::<String>()
        };
        let plain = regex::escape(c.encode_utf8(&mut [0; 4]));
        match c {
            '"' | '\\' | '/' => format!(r"\\*{plain}"),
            _ if c.is_ascii_alphanumeric() || c == ' ' => plain,
            _ => format!(
                "(?:{plain}|{}|{})",
                c.to_lowercase().map(escaped).collect::<String>(),
                c.to_uppercase().map(escaped).collect::<String>()
            ),
        }
    };
    let pattern = RegexBuilder::new(&text.chars().map(spellings).collect::<String>())
        .case_insensitive(true)
        .build();
    pattern
        .map(Test::Text)
        .map_err(|_| "this text is too long to search for".to_owned())
}

/// A value as a filter has to spell it.
pub fn quoted(value: &str) -> String {
    if value.contains([' ', '|', '"', '\\']) {
        format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\""))
    } else {
        value.to_owned()
    }
}

/// Where the last word of `text` starts, and what could stand there.
pub fn completions(
    text: &str,
    session: &crate::analysis::session::Session,
    report: &crate::analysis::rules::Report,
) -> (usize, Vec<String>) {
    let term = split(text, char::is_whitespace).0.pop().unwrap_or_default();
    let start = term.start + usize::from(text[term].starts_with('-'));
    let Some((field, values)) = text[start..].split_once(':') else {
        let fields = FIELDS
            .iter()
            .filter(|field| field.starts_with(&text[start..]));
        return (
            start,
            fields
                .map(|field| {
                    format!(
                        "{field}{}",
                        if matches!(*field, "latency" | "size") {
                            '>'
                        } else {
                            ':'
                        }
                    )
                })
                .collect(),
        );
    };
    let typed = values.rsplit('|').next().unwrap_or(values);
    let recent = session
        .events
        .iter()
        .rev()
        .take(20_000)
        .filter(|event| event.is_message());
    let known: std::collections::BTreeSet<&str> = match field {
        "method" => recent.map(|event| &session.names[event.method]).collect(),
        "tool" => recent
            .filter_map(|event| Some(&session.names[session.call(event.call?).subject]))
            .collect(),
        "from" => STREAMS.map(Stream::name).into(),
        "kind" => KINDS.into(),
        "status" => STATUSES.map(Status::name).into(),
        "rule" => report
            .findings
            .iter()
            .map(|finding| finding.rule.id)
            .collect(),
        _ => Default::default(),
    };
    (
        text.len() - typed.len(),
        known
            .into_iter()
            .filter(|value| value.starts_with(typed) && *value != typed)
            .take(12)
            .map(quoted)
            .collect(),
    )
}
