//! Works out how long a check against a schema could take, before any is made.

use std::collections::HashMap;

use serde_json::Value;

use crate::base::limits;

/// The cost of a schema that loops, or whose references cannot be followed.
const UNBOUNDED: u64 = u64::MAX;

/// The count of hops at a value to which no subschema has been applied yet.
const NO_HOPS: usize = 0;

/// How deep a value may nest before checking it against `schema` could pass the step limit. `None`
/// if even a flat value could.
pub fn safe_depth(schema: &Value) -> Option<usize> {
    let mut cost = Cost {
        root: schema,
        known: HashMap::new(),
    };
    (0..=limits::SCHEMA_DEPTH)
        .take_while(|&depth| cost.of(schema, depth, NO_HOPS) <= limits::SCHEMA_STEPS)
        .last()
}

/// An upper bound on how many subschemas can apply along one path into a value.
struct Cost<'a> {
    root: &'a Value,
    /// The cost of each subschema at each depth, once it has been worked out.
    known: HashMap<(*const Value, usize), u64>,
}

impl Cost<'_> {
    /// The cost of `schema` for a value that nests `depth` levels. `hops` counts the subschemas
    /// applied to that same value so far, which only a loop makes many of.
    fn of(&mut self, schema: &Value, depth: usize, hops: usize) -> u64 {
        let Some(keywords) = schema.as_object() else {
            return 1;
        };
        let key = (std::ptr::from_ref(schema), depth);
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        if hops > limits::SCHEMA_DEPTH {
            return UNBOUNDED;
        }
        let mut total = 1u64;
        for (keyword, value) in keywords {
            total = total.saturating_add(self.of_keyword(keyword, value, depth, hops));
        }
        // These look at every sibling subschema a second time.
        if keywords.keys().any(|name| name.starts_with("unevaluated")) {
            total = total.saturating_mul(2);
        }
        self.known.insert(key, total);
        total
    }

    /// What one keyword adds to the cost. At depth 0 a value has no members to apply anything to.
    fn of_keyword(&mut self, keyword: &str, value: &Value, depth: usize, hops: usize) -> u64 {
        let subschemas = subschemas(keyword, value).into_iter();
        match keyword {
            // All of these may apply to the value itself.
            "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" | "dependentSchemas"
            | "dependencies" => subschemas
                .map(|schema| self.of(schema, depth, hops + 1))
                .fold(0, u64::saturating_add),
            // Only one of these applies to any one member of the value.
            "properties" | "prefixItems" | "items" if depth > 0 => subschemas
                .map(|schema| self.of(schema, depth - 1, NO_HOPS))
                .fold(0, u64::max),
            // All of these may apply to the same member.
            "patternProperties"
            | "additionalProperties"
            | "additionalItems"
            | "contains"
            | "propertyNames"
            | "unevaluatedProperties"
            | "unevaluatedItems"
                if depth > 0 =>
            {
                subschemas
                    .map(|schema| self.of(schema, depth - 1, NO_HOPS))
                    .fold(0, u64::saturating_add)
            }
            "$ref" => match local_target(self.root, value) {
                Some(target) => self.of(target, depth, hops + 1),
                None => UNBOUNDED,
            },
            "$dynamicRef" | "$recursiveRef" => UNBOUNDED,
            _ => 0,
        }
    }
}

/// The schemas in the value of a keyword that takes a map of them, a list of them, or one.
fn subschemas<'a>(keyword: &str, value: &'a Value) -> Vec<&'a Value> {
    let takes_map = matches!(
        keyword,
        "properties" | "patternProperties" | "dependentSchemas" | "dependencies"
    );
    match value {
        Value::Object(map) if takes_map => map.values().collect(),
        Value::Array(list) => list.iter().collect(),
        _ => vec![value],
    }
}

/// What a `$ref` points to, if that is a part of `root`.
fn local_target<'a>(root: &'a Value, reference: &Value) -> Option<&'a Value> {
    root.pointer(reference.as_str()?.strip_prefix('#')?)
}
