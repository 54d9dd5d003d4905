//! Reads shapes.txt, once for each revision that is used.

use std::iter::Peekable;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::{Field, Format, Method, Revision, Shape, Side, Type};

#[derive(Default)]
pub struct Table {
    pub named: FxHashMap<&'static str, Shape>,
    pub methods: FxHashMap<&'static str, Method>,
}

pub fn of(revision: Revision) -> &'static Table {
    static TABLES: [OnceLock<Table>; Revision::ALL.len()] = [const { OnceLock::new() }; _];
    TABLES[revision as usize].get_or_init(|| {
        let lines = include_str!("shapes.txt")
            .lines()
            .filter(|line| !line.starts_with('#'));
        let words = lines
            .flat_map(str::split_whitespace)
            .flat_map(split_brackets)
            .peekable();
        Parser {
            words,
            revision: revision as u8 + b'1',
            table: Table::default(),
        }
        .table()
    })
}

fn split_brackets(word: &'static str) -> impl Iterator<Item = &'static str> {
    const BRACKETS: [char; 4] = ['{', '}', '[', ']'];
    word.split_inclusive(BRACKETS)
        .flat_map(|piece| <[&str; 2]>::from(piece.split_at(piece.trim_end_matches(BRACKETS).len())))
        .filter(|piece| !piece.is_empty())
}

struct Parser<Words: Iterator> {
    words: Peekable<Words>,
    /// The digit that stands for the revision.
    revision: u8,
    table: Table,
}

impl<Words: Iterator<Item = &'static str>> Parser<Words> {
    fn table(mut self) -> Table {
        while self.words.peek().is_some() {
            let applies = self.gate();
            let first = self.word();
            if self.eat("=") {
                let shape = self.shape();
                self.table.named.insert(first, shape);
                continue;
            }
            let sender = [Side::Client, Side::Server]
                .into_iter()
                .find(|side| side.to_string() == first);
            let (name, params) = (self.word(), self.shape());
            let result = self.eat("->").then(|| self.shape());
            if applies {
                self.table.methods.insert(
                    name,
                    Method {
                        sender,
                        params,
                        result,
                    },
                );
            }
        }
        self.table
    }

    fn word(&mut self) -> &'static str {
        self.words
            .next()
            .expect("shapes.txt does not end inside a definition")
    }

    fn eat(&mut self, word: &str) -> bool {
        self.words.next_if(|next| *next == word).is_some()
    }

    /// Whether what follows applies to this revision.
    fn gate(&mut self) -> bool {
        match self
            .words
            .next_if(|word| word.starts_with('@'))
            .map(str::as_bytes)
        {
            Some(&[_, first, b'+']) => self.revision >= first,
            Some(&[_, first, b'-', last]) => (first..=last).contains(&self.revision),
            Some(only) => only[1] == self.revision,
            None => true,
        }
    }

    fn shape(&mut self) -> Shape {
        let mut shapes = Vec::new();
        loop {
            match (self.gate(), self.alternative()) {
                (true, Shape::Either(nested)) => shapes.extend(nested),
                (true, shape) => shapes.push(shape),
                (false, _) => {}
            }
            if !self.eat("|") {
                return if shapes.len() == 1 {
                    shapes.remove(0)
                } else {
                    Shape::Either(shapes)
                };
            }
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
            "[" => {
                let item = Box::new(self.shape());
                let most = self
                    .words
                    .next_if(|word| *word != "]")
                    .and_then(|most| most.parse().ok());
                self.word();
                Shape::List {
                    item,
                    most: most.unwrap_or(usize::MAX),
                }
            }
            "{" => self.object(),
            literal if literal.starts_with('\'') => Shape::Literal(literal.trim_matches('\'')),
            name => self.table.named[name].clone(),
        }
    }

    fn object(&mut self) -> Shape {
        let (mut fields, mut others) = (Vec::new(), None);
        while !self.eat("}") {
            let (applies, word) = (self.gate(), self.word());
            if let Some(Shape::Object {
                fields: inherited, ..
            }) = word.strip_prefix("..").map(|name| &self.table.named[name])
            {
                fields.extend(inherited.iter().cloned());
                continue;
            }
            let shape = self.shape();
            if word == "*:" {
                others = Some(Box::new(shape));
            } else if applies {
                let key = word
                    .trim_end_matches(['?', ':'])
                    .replace('~', "io.modelcontextprotocol/");
                fields.push(Field {
                    key,
                    required: !word.ends_with("?:"),
                    shape,
                });
            }
        }
        Shape::Object { fields, others }
    }
}
