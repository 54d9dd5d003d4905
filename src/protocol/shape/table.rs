//! Reads shapes.txt, once for each revision that is used. That file starts with its own syntax.

use std::iter::Peekable;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::check::Field;
use super::format::Format;
use super::{Method, Shape};
use crate::protocol::Side;
use crate::protocol::json::Type;
use crate::protocol::mcp::Revision;

/// All that one revision defines.
#[derive(Default)]
pub struct Table {
    /// The shapes that are defined as `Name = …`.
    pub named: FxHashMap<&'static str, Shape>,
    /// The requests and notifications, by their method.
    pub methods: FxHashMap<&'static str, Method>,
}

/// A revision's table, which is read when it is first asked for.
pub fn of(revision: Revision) -> &'static Table {
    static TABLES: [OnceLock<Table>; Revision::ALL.len()] = [const { OnceLock::new() }; _];
    TABLES[revision as usize].get_or_init(|| read(revision))
}

fn read(revision: Revision) -> Table {
    let words = include_str!("shapes.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .flat_map(str::split_whitespace)
        .flat_map(split_brackets);
    let mut parser = Parser {
        words: words.peekable(),
        revision: revision as u8 + b'1',
        table: Table::default(),
    };
    while parser.words.peek().is_some() {
        parser.definition();
    }
    parser.table
}

/// Makes each bracket a word of its own: `[Role]` becomes `[`, `Role` and `]`.
fn split_brackets(word: &'static str) -> impl Iterator<Item = &'static str> {
    const BRACKETS: [char; 4] = ['{', '}', '[', ']'];
    let text_and_bracket = |piece: &'static str| {
        let text = piece.trim_end_matches(BRACKETS);
        [text, &piece[text.len()..]]
    };
    word.split_inclusive(BRACKETS)
        .flat_map(text_and_bracket)
        .filter(|piece| !piece.is_empty())
}

/// Builds one revision's table from the file's words. The file is ours, so a mistake in it panics.
struct Parser<Words: Iterator> {
    words: Peekable<Words>,
    /// The ASCII digit that stands for the revision in shapes.txt: `1` for the oldest.
    revision: u8,
    table: Table,
}

impl<Words: Iterator<Item = &'static str>> Parser<Words> {
    /// Reads `Name = shape`, or `sender method params -> result`.
    fn definition(&mut self) {
        let applies = self.applies();
        let first = self.word();
        if self.eat("=") {
            let shape = self.shape();
            self.table.named.insert(first, shape);
            return;
        }
        let sender = match first {
            "client" => Some(Side::Client),
            "server" => Some(Side::Server),
            _ => None,
        };
        let name = self.word();
        let params = self.shape();
        let result = if self.eat("->") {
            Some(self.shape())
        } else {
            None
        };
        if applies {
            let method = Method {
                sender,
                params,
                result,
            };
            self.table.methods.insert(name, method);
        }
    }

    /// Takes the next word.
    fn word(&mut self) -> &'static str {
        self.words
            .next()
            .expect("shapes.txt does not end inside a definition")
    }

    /// Takes the next word if it is this one, and says whether it was.
    fn eat(&mut self, word: &str) -> bool {
        self.words.next_if(|next| *next == word).is_some()
    }

    /// Reads a limit such as `@3+`, if one is next, and says whether what follows applies to this
    /// revision.
    fn applies(&mut self) -> bool {
        let Some(limit) = self.words.next_if(|word| word.starts_with('@')) else {
            return true;
        };
        match *limit.as_bytes() {
            [b'@', first, b'+'] => self.revision >= first,
            [b'@', first, b'-', last] => (first..=last).contains(&self.revision),
            [b'@', only] => self.revision == only,
            _ => panic!("{limit} in shapes.txt names no revisions"),
        }
    }

    /// Reads one alternative, or several with `|` between them.
    fn shape(&mut self) -> Shape {
        let mut shapes = Vec::new();
        loop {
            let applies = self.applies();
            let alternative = self.alternative();
            if applies {
                match alternative {
                    // A named shape may itself be alternatives, which join these.
                    Shape::Either(nested) => shapes.extend(nested),
                    shape => shapes.push(shape),
                }
            }
            if !self.eat("|") {
                break;
            }
        }
        if shapes.len() == 1 {
            shapes.remove(0)
        } else {
            Shape::Either(shapes)
        }
    }

    fn alternative(&mut self) -> Shape {
        match self.word() {
            "any" => Shape::Any,
            "null" => Shape::Of(Type::Null),
            "boolean" => Shape::Of(Type::Bool),
            "number" => Shape::Of(Type::Number),
            "string" => Shape::Of(Type::String),
            "base64" => Shape::Formatted(Format::Base64),
            "uri" => Shape::Formatted(Format::Uri),
            "file-uri" => Shape::Formatted(Format::FileUri),
            "integer" => Shape::Integer,
            "count" => Shape::Count,
            "fraction" => Shape::Fraction,
            "[" => self.list(),
            "{" => self.object(),
            literal if literal.starts_with('\'') => Shape::Literal(literal.trim_matches('\'')),
            name => self.table.named[name].clone(),
        }
    }

    /// Reads what follows `[`: the shape of an element, perhaps how many there may be, and `]`.
    fn list(&mut self) -> Shape {
        let item = Box::new(self.shape());
        let most = match self.words.next_if(|word| *word != "]") {
            Some(number) => number.parse().unwrap_or(usize::MAX),
            None => usize::MAX,
        };
        let _closing_bracket = self.word();
        Shape::List { item, most }
    }

    /// Reads what follows `{`, up to and with its `}`.
    fn object(&mut self) -> Shape {
        let mut fields = Vec::new();
        let mut others = None;
        while !self.eat("}") {
            let applies = self.applies();
            let word = self.word();
            if let Some(name) = word.strip_prefix("..")
                && let Shape::Object {
                    fields: inherited, ..
                } = &self.table.named[name]
            {
                fields.extend_from_slice(inherited);
                continue;
            }
            let shape = self.shape();
            if word == "*:" {
                others = Some(Box::new(shape));
            } else if applies {
                fields.push(field(word, shape));
            }
        }
        Shape::Object { fields, others }
    }
}

/// The field that a word such as `title?:` introduces.
fn field(word: &str, shape: Shape) -> Field {
    let key = word.trim_end_matches(['?', ':']);
    Field {
        key: key.replace('~', "io.modelcontextprotocol/"),
        required: !word.ends_with("?:"),
        shape,
    }
}
