//! Reads a filter, or says where it is wrong.

use std::error::Error;
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use strum::VariantArray;

use super::field::{Field, KINDS, STATUSES, STREAMS};
use super::quoting::{split, unquoted};
use super::{Condition, Filter, Search, Term};
use crate::analysis::rules::Rule;
use crate::analysis::session::{Kind, Status};
use crate::base::text;
use crate::capture::Stream;

/// From 0 to 1. Among so few names, the nearest is often not near at all.
const LEAST_LIKENESS: f64 = 0.8;
/// Each unit of time in microseconds. A bare number is milliseconds.
const TIME_UNITS: &[(&str, f64)] = &[
    ("", 1e3),
    ("us", 1.0),
    ("µs", 1.0),
    ("ms", 1e3),
    ("s", 1e6),
    ("m", 60e6),
    ("min", 60e6),
];

const ARGUMENT_FORM: &str =
    "write an argument with no space, as in arg.city:Bern, or arg.city:* for any value";

const KIB: f64 = 1024.0;

/// Each unit of size in bytes.
const SIZE_UNITS: &[(&str, f64)] = &[
    ("", 1.0),
    ("b", 1.0),
    ("k", KIB),
    ("kb", KIB),
    ("kib", KIB),
    ("mb", KIB * KIB),
    ("mib", KIB * KIB),
    ("gb", KIB * KIB * KIB),
];

/// Why a text is no filter.
#[derive(Clone, Debug, PartialEq)]
pub struct FilterError {
    /// The bytes of the term at fault.
    pub span: Range<usize>,
    /// What is wrong with it, for the user.
    pub message: String,
}

impl fmt::Display for FilterError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl Error for FilterError {}

impl FromStr for Filter {
    type Err = FilterError;

    fn from_str(text: &str) -> Result<Self, FilterError> {
        let words = split(text, char::is_whitespace);
        let mut terms = Vec::new();
        for span in words.spans {
            if span.is_empty() {
                continue;
            }
            let is_last = span.end == text.len();
            let term = if is_last && words.ends_in_quotes {
                Err("this quote is never closed".to_owned())
            } else {
                parse_term(&text[span.clone()])
            };
            terms.push(term.map_err(|message| FilterError { span, message })?);
        }
        Ok(Self { terms })
    }
}

/// What the values of a term are held against.
enum Subject {
    Text,
    Field(Field),
    Argument(String),
}

/// Reads one word. An alternative that names no field has that of the one before it, as in
/// `status:error|lost`. If there is none, it is a text to search for.
fn parse_term(word: &str) -> Result<Term, String> {
    let body = word.strip_prefix('-').unwrap_or(word);
    let mut subject = Subject::Text;
    let mut alternatives = Vec::new();
    for span in split(body, |c| c == '|').spans {
        let mut value = &body[span];
        if let Some((name, rest)) = split_argument(value)? {
            subject = Subject::Argument(name);
            value = rest;
        } else if let Some((name, rest)) = split_field(value) {
            subject = Subject::Field(parse_field(name)?);
            value = rest;
        }
        alternatives.push(match &subject {
            Subject::Field(field) => parse_condition(*field, value)?,
            Subject::Text => Condition::Payload(Search::for_text(&unquoted(value))?),
            Subject::Argument(_) if value.is_empty() => return Err(ARGUMENT_FORM.to_owned()),
            Subject::Argument(name) => Condition::Payload(Search::Argument {
                name: name.clone(),
                value: unquoted(value),
            }),
        });
    }
    Ok(Term {
        is_negated: word.starts_with('-'),
        alternatives,
    })
}

/// Cuts `arg.name:value` into the name and the value. `None` if the text does not begin so.
fn split_argument(text: &str) -> Result<Option<(String, &str)>, &'static str> {
    let Some(rest) = text.strip_prefix("arg.") else {
        return Ok(None);
    };
    let name = &rest[split(rest, |c| c == ':').spans.swap_remove(0)];
    match rest[name.len()..].strip_prefix(':') {
        Some(value) if !name.is_empty() => Ok(Some((unquoted(name), value))),
        _ => Err(ARGUMENT_FORM),
    }
}

/// Cuts `name:value` or `name>value` into the name and the value, which keeps its `<` or `>`.
/// A URL's scheme is no field.
fn split_field(text: &str) -> Option<(&str, &str)> {
    let letters = text.bytes().take_while(u8::is_ascii_alphabetic).count();
    let (name, rest) = text.split_at(letters);
    if name.is_empty() || !rest.starts_with([':', '<', '>']) || rest.starts_with("://") {
        return None;
    }
    Some((name, rest.strip_prefix(':').unwrap_or(rest)))
}

fn parse_field(name: &str) -> Result<Field, String> {
    one_of("field", name, Field::VARIANTS, Field::name).map_err(|error| {
        format!(
            "{error} For an argument, write arg.{name}:VALUE. To search for this text, \
             put it in quotes."
        )
    })
}

/// Reads a field's value, which is still as it was typed.
fn parse_condition(field: Field, typed: &str) -> Result<Condition, String> {
    let value = unquoted(typed);
    // `method>x` has a comparison in place of its colon.
    let lacks_value = value.is_empty() || typed.starts_with(['<', '>']);
    if lacks_value && !field.is_amount() {
        return Err(format!("{} needs a colon and a value", field.name()));
    }
    Ok(match field {
        Field::Method => Condition::Method(value),
        Field::Tool => Condition::Tool(value),
        Field::Arg => return Err(ARGUMENT_FORM.to_owned()),
        Field::Server => Condition::Server(value),
        Field::Id => Condition::Id(value),
        Field::From => Condition::From(one_of("sender", &value, &STREAMS, Stream::name)?),
        Field::Kind => Condition::Kind(one_of("kind", &value, &KINDS, Kind::name)?),
        // The window counts such calls as "failed".
        Field::Status if value == "failed" => Condition::Status(Status::Error),
        Field::Status => Condition::Status(one_of("status", &value, &STATUSES, Status::name)?),
        Field::Rule => Condition::Rule(Rule::named(&value).map_err(|error| error.to_string())?.id),
        Field::Latency => Condition::Latency(
            parse_comparison(&value, TIME_UNITS)
                .ok_or("write a latency as in latency>200ms or latency<2s")?,
        ),
        Field::Size => Condition::Size(
            parse_comparison(&value, SIZE_UNITS)
                .ok_or("write a size as in size>10kb or size<2mb")?,
        ),
    })
}

/// The choice whose name is `word` in any letter case. The error calls a choice a `noun`, and
/// suggests the nearest.
fn one_of<T: Copy>(
    noun: &str,
    word: &str,
    choices: &[T],
    name_of: fn(T) -> &'static str,
) -> Result<T, String> {
    for &choice in choices {
        if name_of(choice).eq_ignore_ascii_case(word) {
            return Ok(choice);
        }
    }
    let names: Vec<&str> = choices.iter().copied().map(name_of).collect();
    let is_close = |name: &&str| strsim::jaro_winkler(word, name) >= LEAST_LIKENESS;
    let advice = match text::nearest(word, names.iter().copied()).filter(is_close) {
        Some(nearest) => format!("did you mean {nearest}?"),
        None => format!("it is one of {}.", names.join(", ")),
    };
    Err(format!(
        "there is no {noun} {}: {advice}",
        text::quote(word)
    ))
}

/// The amounts that a text such as `>=1.5s` allows.
fn parse_comparison(text: &str, units: &[(&str, f64)]) -> Option<Range<u64>> {
    let amount_start = text.find(|c: char| c.is_ascii_digit() || c == '.')?;
    let (operator, amount) = text.split_at(amount_start);
    let bound = parse_amount(amount, units)?;
    match operator {
        ">" => Some(bound.saturating_add(1)..u64::MAX),
        ">=" => Some(bound..u64::MAX),
        "<" => Some(0..bound),
        "<=" => Some(0..bound.saturating_add(1)),
        _ => None,
    }
}

/// A number with one of these units, in the smallest unit.
fn parse_amount(text: &str, units: &[(&str, f64)]) -> Option<u64> {
    let unit_start = text.find(char::is_alphabetic).unwrap_or(text.len());
    let (number, unit) = text.split_at(unit_start);
    let number: f64 = number.parse().ok()?;
    let (_, factor) = units
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(unit))?;
    Some((number * factor) as u64)
}
