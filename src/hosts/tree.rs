//! JSON with comments and TOML as one kind of tree, in which every value knows its place in the text.

use std::ops::Range;

use anyhow::{Result, anyhow};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    Json,
    Toml,
}

#[derive(Clone, Debug, Default)]
pub struct Item {
    pub span: Range<usize>,
    /// Where its key starts, if it has one.
    pub key_at: usize,
    pub value: Content,
}

#[derive(Clone, Debug, Default)]
pub enum Content {
    Table(Vec<(String, Item)>),
    List(Vec<Item>),
    Text(String),
    Null,
    #[default]
    Other,
}

impl Item {
    pub fn parse(text: &str, syntax: Syntax) -> Result<Self> {
        let at = |offset: usize, problem: &str| {
            let before = &text[..text.floor_char_boundary(offset)];
            let column = before.rsplit('\n').next().unwrap_or("").chars().count() + 1;
            anyhow!(
                "line {}, column {column}: {problem}",
                before.matches('\n').count() + 1
            )
        };
        if syntax == Syntax::Toml {
            let document = toml_edit::Document::parse(text)
                .map_err(|error| at(error.span().map_or(0, |span| span.start), error.message()))?;
            return Ok(from_toml(document.as_item()));
        }
        let only_comments_and_commas = ParseOptions {
            allow_comments: true,
            allow_trailing_commas: true,
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        let parsed =
            jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &only_comments_and_commas);
        Ok(parsed
            .map_err(|error| at(error.range().start, &error.kind().to_string()))?
            .value
            .as_ref()
            .map(from_json)
            .unwrap_or_default())
    }

    pub fn members(&self) -> &[(String, Item)] {
        if let Content::Table(members) = &self.value {
            members
        } else {
            &[]
        }
    }

    /// Of keys that repeat, the last counts, as it does for the hosts.
    pub fn get(&self, key: &str) -> Option<&Item> {
        self.members()
            .iter()
            .rfind(|(name, _)| name == key)
            .map(|(_, item)| item)
    }

    pub fn list(&self) -> Option<&[Item]> {
        if let Content::List(items) = &self.value {
            Some(items)
        } else {
            None
        }
    }

    pub fn text(&self) -> Option<&str> {
        if let Content::Text(text) = &self.value {
            Some(text)
        } else {
            None
        }
    }
}

fn from_json(value: &ast::Value) -> Item {
    let member = |property: &ast::ObjectProp| {
        (
            property.name.as_str().to_owned(),
            Item {
                key_at: property.start(),
                ..from_json(&property.value)
            },
        )
    };
    let content = match value {
        ast::Value::Object(object) => {
            Content::Table(object.properties.iter().map(member).collect())
        }
        ast::Value::Array(array) => Content::List(array.elements.iter().map(from_json).collect()),
        ast::Value::StringLit(text) => Content::Text(text.value.to_string()),
        ast::Value::NullKeyword(_) => Content::Null,
        _ => Content::Other,
    };
    Item {
        span: value.start()..value.end(),
        key_at: 0,
        value: content,
    }
}

fn from_toml(item: &toml_edit::Item) -> Item {
    item.as_value().map_or_else(
        || from_toml_table(item.as_table_like(), item.span()),
        from_toml_value,
    )
}

fn from_toml_table(table: Option<&dyn toml_edit::TableLike>, span: Option<Range<usize>>) -> Item {
    let members = table.iter().flat_map(|table| {
        table.iter().map(|(name, item)| {
            let key_at = table
                .key(name)
                .and_then(toml_edit::Key::span)
                .map_or(0, |span| span.start);
            (
                name.to_owned(),
                Item {
                    key_at,
                    ..from_toml(item)
                },
            )
        })
    });
    Item {
        span: span.unwrap_or_default(),
        key_at: 0,
        value: Content::Table(members.collect()),
    }
}

fn from_toml_value(value: &toml_edit::Value) -> Item {
    let content = match value {
        toml_edit::Value::InlineTable(table) => return from_toml_table(Some(table), value.span()),
        toml_edit::Value::Array(array) => {
            Content::List(array.iter().map(from_toml_value).collect())
        }
        toml_edit::Value::String(text) => Content::Text(text.value().clone()),
        _ => Content::Other,
    };
    Item {
        span: value.span().unwrap_or_default(),
        key_at: 0,
        value: content,
    }
}
