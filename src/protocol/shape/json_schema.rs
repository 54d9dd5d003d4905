//! Says whether a tool's schema is valid JSON Schema.
//!
//! Compiling the schema would not tell: that also fails on legal ones, such as those with a remote
//! `$ref` or a lookahead in a pattern. Unknown keywords, formats and patterns are never judged
//! here, and nothing is fetched.

use rustc_hash::FxHashSet;

use super::Strings;
use super::references::{References, Target};
use crate::protocol::json::{Node, Type};

/// The words that `type` may hold.
const TYPES: [&str; 7] = [
    "string", "number", "integer", "boolean", "object", "array", "null",
];

/// A value in a schema that its keyword does not allow.
#[derive(Debug)]
pub struct Flaw<'a> {
    /// The wrong value.
    pub at: Node<'a>,
    /// What the value must be, such as "an array".
    pub expected: &'static str,
}

/// A version of JSON Schema.
#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Draft4,
    /// And draft 6.
    Draft7,
    Draft2019,
    Draft2020,
    /// Servers leave `$schema` out whichever draft they write, so the forms of all are accepted.
    Unstated,
}

impl Dialect {
    /// The dialect that a schema's `$schema` names. `None` for one whose rules are unknown.
    fn of(schema: Node) -> Option<Self> {
        let Some(name) = schema.text_at("$schema") else {
            return Some(Self::Unstated);
        };
        let (_, address) = name.trim_end_matches('#').split_once("://")?;
        match address.strip_prefix("json-schema.org/")? {
            "draft-04/schema" => Some(Self::Draft4),
            "draft-06/schema" | "draft-07/schema" => Some(Self::Draft7),
            "draft/2019-09/schema" => Some(Self::Draft2019),
            "draft/2020-12/schema" => Some(Self::Draft2020),
            _ => None,
        }
    }

    /// What `keyword` takes. `None` if it takes anything, or is no keyword of this dialect.
    fn value_of(self, keyword: &str) -> Option<Takes> {
        // Whether the dialect has the keywords that each draft brought. `Unstated` has them all.
        let has_draft7 = self != Self::Draft4;
        let has_2019 = has_draft7 && self != Self::Draft7;
        let has_2020 = has_2019 && self != Self::Draft2019;
        Some(match keyword {
            "type" => Takes::Types,
            "required" => Takes::Names,
            "enum" => Takes::Array,
            "$ref" => Takes::Reference,
            "title" | "description" | "pattern" | "format" => Takes::Text,
            "uniqueItems" => Takes::Flag,
            "minimum" | "maximum" => Takes::Number,
            "multipleOf" => Takes::Positive,
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
            | "maxProperties" => Takes::Count,
            "exclusiveMinimum" | "exclusiveMaximum" => match self {
                Self::Draft4 => Takes::Flag,
                Self::Unstated => Takes::NumberOrFlag,
                _ => Takes::Number,
            },
            "items" if self == Self::Draft2020 => Takes::Schema,
            "items" => Takes::SchemaOrList,
            "not" | "additionalProperties" => Takes::Schema,
            "additionalItems" if self != Self::Draft2020 => Takes::Schema,
            "allOf" | "anyOf" | "oneOf" => Takes::SchemaList,
            "properties" | "patternProperties" => Takes::SchemaMap,
            "definitions" => Takes::Definitions,
            "examples" if has_draft7 => Takes::Array,
            "contains" | "propertyNames" | "if" | "then" | "else" if has_draft7 => Takes::Schema,
            "$defs" if has_2019 => Takes::Definitions,
            "dependentSchemas" if has_2019 => Takes::SchemaMap,
            "minContains" | "maxContains" if has_2019 => Takes::Count,
            "unevaluatedItems" | "unevaluatedProperties" if has_2019 => Takes::Schema,
            "$dynamicRef" if has_2020 => Takes::Reference,
            "prefixItems" if has_2020 => Takes::SchemaList,
            _ => return None,
        })
    }
}

/// The kinds of value that keywords take.
#[derive(Clone, Copy)]
enum Takes {
    /// The name of a type, or a list of them.
    Types,
    /// A list of different strings.
    Names,
    Array,
    Reference,
    Text,
    Flag,
    Number,
    NumberOrFlag,
    Positive,
    Count,
    Schema,
    SchemaOrList,
    SchemaList,
    SchemaMap,
    /// A map of schemas that apply only where a reference leads to them.
    Definitions,
}

impl Takes {
    /// Whether `value` is of this kind. Subschemas are left to the walk.
    fn allows(self, value: Node) -> bool {
        let kind = value.kind();
        match self {
            Self::Types => is_type_name(value) || is_list_of_type_names(value),
            Self::Names => is_set_of_strings(value),
            Self::Array => kind == Type::Array,
            Self::Reference | Self::Text => kind == Type::String,
            Self::Flag => kind == Type::Bool,
            Self::Number => kind == Type::Number,
            Self::NumberOrFlag => matches!(kind, Type::Number | Type::Bool),
            Self::Positive => value.as_f64().is_some_and(|number| number > 0.0),
            Self::Count => value.as_f64().is_some_and(is_count),
            Self::Schema | Self::SchemaOrList => true,
            Self::SchemaList => has_items(value),
            Self::SchemaMap | Self::Definitions => kind == Type::Object,
        }
    }

    /// This kind in a few words that can follow "must be".
    fn describe(self) -> &'static str {
        match self {
            Self::Types => {
                "string, number, integer, boolean, object, array or null, \
                 or an array of different ones"
            }
            Self::Names => "an array of different property names",
            Self::Array => "an array",
            Self::Reference | Self::Text => "a string",
            Self::Flag => "true or false",
            Self::Number | Self::NumberOrFlag => "a number",
            Self::Positive => "a number above 0",
            Self::Count => "an integer of 0 or more",
            Self::Schema | Self::SchemaOrList => "a schema: an object, true or false",
            Self::SchemaList => "an array of one or more schemas",
            Self::SchemaMap | Self::Definitions => "an object whose values are schemas",
        }
    }
}

fn is_count(number: f64) -> bool {
    number >= 0.0 && number.floor() == number
}

fn has_items(list: Node) -> bool {
    list.items().next().is_some()
}

fn is_type_name(name: Node) -> bool {
    TYPES.iter().any(|known| name.is(known))
}

fn is_list_of_type_names(list: Node) -> bool {
    has_items(list) && list.items().all(is_type_name) && is_set_of_strings(list)
}

/// Whether this is an array of strings, no two of which are equal.
fn is_set_of_strings(list: Node) -> bool {
    let mut seen = FxHashSet::default();
    list.kind() == Type::Array
        && list
            .items()
            .all(|item| item.as_str().is_some_and(|text| seen.insert(text)))
}

/// A flaw of `schema`, if it has any.
pub fn find_flaw(schema: Node, strings: Strings) -> Option<Flaw> {
    let dialect = Dialect::of(schema)?;
    let id_keyword = match dialect {
        Dialect::Draft4 => "id",
        _ => "$id",
    };
    let mut walk = Walk {
        dialect,
        strings,
        references: References::of(schema, id_keyword, strings),
        pending: vec![schema],
        definitions: Vec::new(),
        visited: FxHashSet::default(),
    };
    walk.run().err()
}

/// Visits each subschema once, with no recursion, and stops at the first flaw.
struct Walk<'a> {
    dialect: Dialect,
    strings: Strings,
    /// `None` while references are not followed.
    references: Option<References<'a>>,
    /// The subschemas still to be visited.
    pending: Vec<Node<'a>>,
    /// These wait until all that is in use has been visited.
    definitions: Vec<Node<'a>>,
    /// Where each visited subschema starts.
    visited: FxHashSet<usize>,
}

impl<'a> Walk<'a> {
    fn run(&mut self) -> Result<(), Flaw<'a>> {
        loop {
            while let Some(schema) = self.pending.pop() {
                if self.visited.insert(schema.span().start) {
                    self.visit(schema)?;
                }
            }
            if self.definitions.is_empty() {
                return Ok(());
            }
            // No validator follows the references of a definition that nothing uses.
            self.references = None;
            self.pending.append(&mut self.definitions);
        }
    }

    /// Checks the keywords of one schema, and queues its subschemas.
    fn visit(&mut self, schema: Node<'a>) -> Result<(), Flaw<'a>> {
        if !matches!(schema.kind(), Type::Object | Type::Bool) {
            return self.flaw_unless_masked(schema, Takes::Schema.describe());
        }
        // A subschema that names another dialect is not judged, since its rules differ.
        if schema.get("$schema").is_some() && Dialect::of(schema) != Some(self.dialect) {
            return Ok(());
        }
        for (keyword, value) in schema.members() {
            let Some(takes) = self.dialect.value_of(&keyword.as_str().unwrap_or_default()) else {
                continue;
            };
            if takes.allows(value) {
                self.queue_subschemas(takes, value)?;
            } else {
                self.flaw_unless_masked(value, takes.describe())?;
            }
        }
        Ok(())
    }

    /// Queues the schemas that a keyword's value holds or refers to.
    fn queue_subschemas(&mut self, takes: Takes, value: Node<'a>) -> Result<(), Flaw<'a>> {
        let members = value.members().map(|(_, member)| member);
        match takes {
            Takes::SchemaList | Takes::SchemaOrList if value.kind() == Type::Array => {
                self.pending.extend(value.items());
            }
            Takes::Schema | Takes::SchemaOrList => self.pending.push(value),
            Takes::SchemaMap => self.pending.extend(members),
            Takes::Definitions => self.definitions.extend(members),
            Takes::Reference => self.follow(value)?,
            _ => {}
        }
        Ok(())
    }

    /// Queues what a `$ref` points to, if that is in the schema itself.
    fn follow(&mut self, reference: Node<'a>) -> Result<(), Flaw<'a>> {
        let Some(references) = &self.references else {
            return Ok(());
        };
        match references.target(&reference.as_str().unwrap_or_default()) {
            Target::Found(target) => self.pending.push(target),
            Target::Missing => {
                let expected = "a reference to a part of the schema that exists";
                self.flaw_unless_masked(reference, expected)?;
            }
            Target::Unknown => {}
        }
        Ok(())
    }

    /// A masked value may have been right as it was sent.
    fn flaw_unless_masked(&self, at: Node<'a>, expected: &'static str) -> Result<(), Flaw<'a>> {
        if self.strings.is_masked(at.raw()) {
            Ok(())
        } else {
            Err(Flaw { at, expected })
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::protocol::json::Json;

    #[test]
    fn we_agree_with_the_meta_schemas() {
        let keywords = "type required enum title description pattern format uniqueItems minimum \
            maximum multipleOf minLength maxItems minProperties exclusiveMinimum items not \
            additionalProperties additionalItems allOf oneOf properties patternProperties \
            definitions examples contains propertyNames if else $defs dependentSchemas \
            minContains unevaluatedItems prefixItems default const x-unknown";
        let values = json!([
            null, true, 0, 2, -1, 1.5, "string", "str",
            ["string", "null"], ["a"], [{}], [{"type": 1}],
            {}, {"a": {}}, {"a": 1}, {"type": "str"}, {"a": {"type": "str"}}
        ]);
        let dialects = [
            "http://json-schema.org/draft-07/schema#",
            "https://json-schema.org/draft/2019-09/schema",
            "https://json-schema.org/draft/2020-12/schema",
        ];
        for dialect in dialects {
            for keyword in keywords.split_whitespace() {
                for value in values.as_array().unwrap() {
                    let schema = json!({"$schema": dialect, "properties": {"a": {keyword: value}}});
                    let parsed = Json::parse(schema.to_string()).unwrap();
                    let is_valid = find_flaw(parsed.root(), Strings::AsSent).is_none();
                    assert_eq!(is_valid, jsonschema::meta::is_valid(&schema), "{schema}");
                }
            }
        }
    }
}
