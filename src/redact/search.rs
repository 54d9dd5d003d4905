//! One search through a text: applies every way of recognising a secret, and opens strings that hold more text.

use std::ops::Range;

use base64::prelude::*;

use super::decoded::{Decoded, whole_characters};
use super::indented::Indented;
use super::keys::Key;
use super::nesting::{Nesting, Role, Scalar};
use super::private_key::PrivateKey;
use super::words::{self, is_word, run, run_back};
use super::{Certainty, Hit, Redactor, Strictness, shapes, values};

/// How many layers of text inside a string are opened.
const LAYERS: usize = 6;

/// What the lines of a stream so far say of the next.
#[derive(Clone, Default)]
pub struct Context {
    nesting: Nesting,
    indented: Indented,
    private_key: PrivateKey,
}

/// A place to mask.
pub struct Found {
    pub span: Range<usize>,
    /// It is a number of JSON, and must stay one.
    pub is_number: bool,
}

/// A search, and the secrets that it has met, as they read with their escapes taken off.
pub struct Search<'a> {
    redactor: &'a Redactor,
    pub secrets: Vec<(Vec<u8>, Certainty)>,
    layer: usize,
}

impl<'a> Search<'a> {
    /// A search by what this redactor knows now.
    pub fn new(redactor: &'a Redactor) -> Self {
        Self {
            redactor,
            secrets: Vec::new(),
            layer: 0,
        }
    }

    /// The secrets in some whole lines. The places may overlap.
    pub fn lines(
        &mut self,
        text: &[u8],
        context: &mut Context,
        strictness: Strictness,
    ) -> Vec<Found> {
        if text.contains(&0x1b) {
            let plain = Decoded::uncoloured(text);
            let found = self.lines(&plain.text, context, strictness).into_iter();
            return found
                .map(|found| Found {
                    span: plain.place_tightly(found.span),
                    ..found
                })
                .collect();
        }
        let has_data = strictness == Strictness::Everything && self.layer < LAYERS;
        let scalars = if has_data {
            context.nesting.scan(text, &self.redactor.keys)
        } else {
            Vec::new()
        };
        let mut found = Vec::new();
        // Text ends where JSON begins, so that no mask in it can reach into a message.
        let mut text_start = 0;
        for scalar in &scalars {
            if scalar.is_json {
                self.text(
                    text,
                    text_start..scalar.span.start,
                    context,
                    strictness,
                    &mut found,
                );
                text_start = scalar.span.end;
            }
            self.scalar(text, scalar, context, &mut found);
        }
        self.text(
            text,
            text_start..text.len(),
            context,
            strictness,
            &mut found,
        );
        found.retain(|found| !found.span.is_empty());
        found
    }

    fn scalar(
        &mut self,
        text: &[u8],
        scalar: &Scalar,
        context: &mut Context,
        found: &mut Vec<Found>,
    ) {
        let raw = &text[scalar.content.clone()];
        if scalar.span == scalar.content {
            if self.is_secret_number(raw, scalar.role) {
                found.push(Found {
                    span: scalar.span.clone(),
                    is_number: true,
                });
            }
            return;
        }
        let decoded = Decoded::unescaped(raw);
        let spans = match self.whole_value(&decoded.text, scalar.role) {
            Some(span) => vec![Found {
                span,
                is_number: false,
            }],
            None => self.inside_string(&decoded.text, scalar.role, context),
        };
        for Found { span, is_number } in spans {
            let span = decoded.place(span);
            found.push(Found {
                span: scalar.content.start + span.start..scalar.content.start + span.end,
                is_number,
            });
        }
    }

    fn is_secret_number(&mut self, number: &[u8], role: Role) -> bool {
        if number.len() < 4 || number.iter().any(u8::is_ascii_alphabetic) {
            return false;
        }
        match role {
            Role::Value(Key::Secret | Key::Password) => {
                self.note(number, Certainty::Sure);
                true
            }
            Role::InsideSecret => true,
            Role::Text | Role::Value(_) => self.redactor.known.contains(number),
            Role::Name | Role::Description | Role::Envelope => false,
        }
    }

    /// The secret in a string that its key gives away.
    fn whole_value(&mut self, value: &[u8], role: Role) -> Option<Range<usize>> {
        let certainty = match role {
            Role::Value(key) if key >= Key::Secret => Certainty::Sure,
            Role::Value(key) if key.hides(value) => Certainty::Guess,
            Role::InsideSecret => Certainty::Guess,
            _ => return None,
        };
        let scheme = words::scheme_length(value);
        self.note(&value[scheme..], certainty);
        Some(scheme..value.len())
    }

    fn inside_string(&mut self, value: &[u8], role: Role, outer: &mut Context) -> Vec<Found> {
        let strictness = match role {
            Role::Envelope => return Vec::new(),
            Role::Name | Role::Description => Strictness::Unmistakable,
            _ if is_attachment(value) && !outer.private_key.is_open() => Strictness::Custom,
            _ => Strictness::Everything,
        };
        // A private key may be a list of strings, one for each of its lines.
        let mut context = Context::default();
        std::mem::swap(&mut context.private_key, &mut outer.private_key);
        self.layer += 1;
        let found = self.lines(value, &mut context, strictness);
        self.layer -= 1;
        outer.private_key = context.private_key;
        found
    }

    /// Searches the part of `text` that is no JSON.
    fn text(
        &mut self,
        text: &[u8],
        part: Range<usize>,
        context: &mut Context,
        strictness: Strictness,
        found: &mut Vec<Found>,
    ) {
        let mut start = part.start;
        let ends_at_json = part.end < text.len();
        let end = if ends_at_json {
            run_back(&text[..part.end], part.end, |byte| b"{[ ".contains(byte))
        } else {
            part.end
        };
        let part = &text[start..end.max(start)];
        if part.iter().all(|byte| b"{}[],: \t\r\n".contains(byte)) {
            return;
        }
        let mut add = |offset: usize, piece: &[u8], span: Range<usize>| {
            let span = whole_characters(piece, span);
            found.push(Found {
                span: offset + span.start..offset + span.end,
                is_number: false,
            });
        };
        for pattern in &self.redactor.patterns {
            pattern
                .find_iter(part)
                .for_each(|hit| add(start, part, hit.range()));
        }
        if strictness == Strictness::Custom {
            return;
        }
        for span in self.redactor.known.find(part, strictness) {
            add(start, part, span);
        }
        for line in part.split(|byte| b"\r\n".contains(byte)) {
            for hit in self.line(line, context, strictness) {
                self.note(&line[hit.span.clone()], hit.certainty);
                add(start, line, hit.span);
            }
            start += line.len() + 1;
        }
    }

    fn line(&self, line: &[u8], context: &mut Context, strictness: Strictness) -> Vec<Hit> {
        let keys = &self.redactor.keys;
        let mut spans = context.private_key.find(line);
        if strictness == Strictness::Everything {
            spans.extend(context.indented.find(line, keys));
        }
        let mut hits: Vec<Hit> = spans
            .into_iter()
            .map(|span| Hit {
                span,
                certainty: Certainty::Guess,
            })
            .collect();
        let mut at = 0;
        while let Some(word) = next_word(line, at) {
            at = word.end;
            let name = word.start..run_back(line, word.end, |byte| *byte == b'.').max(word.start);
            let mut hit = shapes::at_word(line, name).map(|span| Hit {
                span,
                certainty: Certainty::Sure,
            });
            if hit.is_none() && strictness == Strictness::Everything {
                hit = values::after(line, word, keys);
            }
            if let Some(hit) = hit {
                at = at.max(hit.span.end);
                hits.push(hit);
            }
        }
        hits
    }

    /// Keeps a secret and its parts: the values of cookies, a password inside base64, the first word of a phrase.
    pub fn note(&mut self, secret: &[u8], certainty: Certainty) {
        self.secrets.push((secret.to_vec(), certainty));
        for part in secret.split(|byte| b" ;,\r\n\"".contains(byte)).take(100) {
            if part.len() < secret.len() {
                self.secrets.push((part.to_vec(), Certainty::Guess));
            }
            if let Some(equals) = memchr::memchr(b'=', part) {
                self.secrets
                    .push((part[equals + 1..].to_vec(), Certainty::Guess));
            }
        }
        let pair = BASE64_STANDARD
            .decode(secret)
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok());
        if let Some((_user, password)) = pair.as_ref().and_then(|pair| pair.split_once(':')) {
            self.secrets.push((password.into(), certainty));
        }
    }
}

/// The next word from `from` on, without the end of an escape such as `\n` or `%3D` before it.
fn next_word(line: &[u8], from: usize) -> Option<Range<usize>> {
    let start = run(line, from, |byte| !is_word(byte));
    let escape = match (line[..start].last(), &line[start..]) {
        (_, []) => return None,
        (Some(b'\\'), [b'n' | b'r' | b't', ..]) => 1,
        (Some(b'%'), [high, low, ..]) if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => 2,
        _ => 0,
    };
    Some(start + escape..run(line, start, is_word))
}

/// Whether a string is an image or a file in base64, where the shape of a token can occur by chance.
fn is_attachment(value: &[u8]) -> bool {
    value.len() >= 1024
        && value
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte))
}
