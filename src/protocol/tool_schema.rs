//! A tool's own JSON Schema, compiled once. Never fetches a `$ref`, and declines a schema that could run away.

use std::collections::HashMap;

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use super::json::Node;
use crate::base::{limits, text};

pub struct ToolSchema {
    validator: jsonschema::Validator,
    /// How deep a value may nest before checking it could pass the step limit.
    safe_depth: usize,
}

/// Why a check was not made.
#[derive(Clone, Debug, PartialEq)]
pub struct Skipped(pub String);

/// What is known of the values that a redactor has masked in a message.
#[derive(Clone, Copy, PartialEq)]
pub enum Masks {
    /// The capture is not redacted, so asterisks are ordinary text.
    None,
    /// They were masked while recording, and nobody has held them against the schema.
    Unknown,
    /// The message fitted its schema before it was masked.
    Fitted,
    /// The message broke its schema before it was masked.
    Misfit,
}

pub struct Violation<'a> {
    pub at: Node<'a>,
    pub reason: String,
}

impl ToolSchema {
    pub fn compile(schema: &Value) -> Result<Self, Skipped> {
        let mut cost = Cost {
            root: schema,
            known: HashMap::new(),
        };
        let affordable = (0..=limits::SCHEMA_DEPTH)
            .take_while(|&depth| cost.of(schema, depth, 0) <= limits::SCHEMA_STEPS);
        let safe_depth = affordable.last().ok_or_else(|| {
            Skipped(
                "its schema refers outside itself, loops, or would take too many steps".to_owned(),
            )
        })?;
        let validator = jsonschema::options()
            .with_pattern_options(jsonschema::PatternOptions::regex())
            .should_validate_formats(false)
            .build(schema)
            .map_err(|error| {
                Skipped(format!(
                    "its schema does not compile ({})",
                    text::clip(error.to_string(), 120)
                ))
            })?;
        Ok(Self {
            validator,
            safe_depth,
        })
    }

    /// The first place where a value breaks the schema.
    pub fn check<'a>(
        &self,
        node: Node<'a>,
        masks: Masks,
    ) -> Result<Option<Violation<'a>>, Skipped> {
        if node.extent() > self.safe_depth && node.depth() > self.safe_depth {
            return Err(Skipped(format!(
                "the value nests deeper than {} levels",
                self.safe_depth
            )));
        }
        let value = node
            .to_value()
            .ok_or_else(|| Skipped("the value holds a number or escape out of range".to_owned()))?;
        let is_valid = self.validator.is_valid(&value);
        if is_valid && masks != Masks::Misfit {
            return Ok(None);
        }
        let mask = if masks == Masks::None {
            None
        } else {
            first_mask(node)
        };
        let violation = |error: ValidationError| {
            let at = place_of(&error, node);
            Violation {
                at,
                reason: text::clip(error.masked_with(text::clip(at.raw(), 60)).to_string(), 240),
            }
        };
        let mut errors = self.validator.iter_errors(&value);
        let Some(mask) = mask else {
            return Ok(errors.next().map(violation));
        };
        if masks == Masks::Fitted {
            return Ok(None);
        }
        let (doubtful, certain): (Vec<_>, Vec<_>) =
            errors.partition(|error| may_come_from_mask(error, node));
        if let Some(error) = certain.into_iter().next() {
            return Ok(Some(violation(error)));
        }
        if masks == Masks::Unknown {
            return Ok(None);
        }
        let at = doubtful.first().map_or(mask, |error| place_of(error, node));
        Ok(Some(Violation {
            at,
            reason: "a value did not fit before it was masked".to_owned(),
        }))
    }
}

/// The part of `root` that an error is about.
fn place_of<'a>(error: &ValidationError, root: Node<'a>) -> Node<'a> {
    let step = |node: Node<'a>, key: &str| {
        let key = key.replace("~1", "/").replace("~0", "~");
        node.get(&key)
            .or_else(|| node.items().nth(key.parse().ok()?))
    };
    error
        .instance_path()
        .as_str()
        .split('/')
        .skip(1)
        .try_fold(root, step)
        .unwrap_or(root)
}

fn first_mask(node: Node) -> Option<Node> {
    node.descendants().find(|part| match part.as_str() {
        Some(text) => super::mask::is_masked(&text),
        None => super::mask::is_masked_number(part.raw()),
    })
}

/// A mask keeps a value's type, and the keys and the number of the things around it. It keeps nothing else.
fn may_come_from_mask(error: &ValidationError, root: Node) -> bool {
    let is_conditional = error
        .evaluation_path()
        .as_str()
        .split('/')
        .any(|step| step == "then" || step == "else");
    let is_about_form = matches!(
        error.kind(),
        ValidationErrorKind::Type { .. }
            | ValidationErrorKind::Required { .. }
            | ValidationErrorKind::AdditionalProperties { .. }
            | ValidationErrorKind::MinItems { .. }
            | ValidationErrorKind::MaxItems { .. }
    );
    is_conditional || (!is_about_form && first_mask(place_of(error, root)).is_some())
}

/// An upper bound on how many subschemas can apply along one path into a value.
struct Cost<'a> {
    root: &'a Value,
    known: HashMap<(*const Value, usize), u64>,
}

impl Cost<'_> {
    /// `hops` counts subschemas applied to the same value, which only a loop makes many of.
    fn of(&mut self, schema: &Value, depth: usize, hops: usize) -> u64 {
        let Some(keywords) = schema.as_object() else {
            return 1;
        };
        let key = (std::ptr::from_ref(schema), depth);
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        if hops > limits::SCHEMA_DEPTH {
            return u64::MAX;
        }
        let mut total = 1u64;
        for (keyword, value) in keywords {
            let children: Vec<&Value> = match (keyword.as_str(), value) {
                (
                    "properties" | "patternProperties" | "dependentSchemas" | "dependencies",
                    Value::Object(map),
                ) => map.values().collect(),
                (_, Value::Array(list)) => list.iter().collect(),
                _ => vec![value],
            };
            let inner = depth.checked_sub(1);
            let mut costs = |depth: Option<usize>, hops| -> Vec<u64> {
                depth.map_or_else(Vec::new, |depth| {
                    children
                        .iter()
                        .map(|child| self.of(child, depth, hops))
                        .collect()
                })
            };
            let sum = |costs: Vec<u64>| costs.into_iter().fold(0, u64::saturating_add);
            total = total.saturating_add(match keyword.as_str() {
                "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else"
                | "dependentSchemas" | "dependencies" => sum(costs(Some(depth), hops + 1)),
                "properties" | "prefixItems" | "items" => {
                    costs(inner, 0).into_iter().max().unwrap_or(0)
                }
                "patternProperties"
                | "additionalProperties"
                | "additionalItems"
                | "contains"
                | "propertyNames"
                | "unevaluatedProperties"
                | "unevaluatedItems" => sum(costs(inner, 0)),
                "$ref" => match value
                    .as_str()
                    .and_then(|target| self.root.pointer(target.strip_prefix('#')?))
                {
                    Some(target) => self.of(target, depth, hops + 1),
                    None => u64::MAX,
                },
                "$dynamicRef" | "$recursiveRef" => u64::MAX,
                _ => 0,
            });
        }
        // These look at every sibling subschema a second time.
        if keywords
            .keys()
            .any(|keyword| keyword.starts_with("unevaluated"))
        {
            total = total.saturating_mul(2);
        }
        self.known.insert(key, total);
        total
    }
}
