//! Holds shapes.txt against the official JSON Schemas, which are not part of the project.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use jsonschema::Validator;
use serde_json::{Map, Value, json};

use super::{Shape, Strings, table};
use crate::protocol::json::Json;
use crate::protocol::mcp::Revision;

/// The schemas' formats are not asserted here, so the strings that we make up hold a mask, which
/// fits any format.
const TEXT: &str = "****";
/// Enough for every branch of the largest union to be taken.
const VARIANTS: usize = 10;
/// No reference is followed from deeper than this, since some schemas contain themselves.
const DEEPEST: usize = 24;

/// The path of a file that the specification publishes.
fn reference(name: &str) -> PathBuf {
    let folder = PathBuf::from(std::env::var_os("TAPLINE_REFERENCE").unwrap());
    folder.join("spec").join(name)
}

fn read(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn official_schema(revision: Revision) -> Value {
    read(&reference(&format!("{}.schema.json", revision.name())))
}

fn accepts(shape: &Shape, value: &Value) -> bool {
    let json = Json::parse(value.to_string()).unwrap();
    shape.check(json.root(), Strings::Redacted).is_ok()
}

/// The params or the result of one method: its official schema, and our shape.
struct Part {
    /// What the official schema calls the message.
    name: String,
    schema: Value,
    shape: &'static Shape,
}

impl Part {
    /// The official judge of this part. Its references point into `root`.
    fn validator(&self, root: &Value) -> Validator {
        let mut whole = root.clone();
        whole["allOf"] = json!([self.schema]);
        let options = jsonschema::options().should_validate_formats(false);
        options.build(&whole).unwrap()
    }

    /// Whole values of this part, and each of them with one thing changed.
    fn samples(&self, root: &Value) -> Vec<Mutation> {
        let distinct: BTreeSet<String> = (0..VARIANTS)
            .map(|variant| Maker { root, variant }.value(&self.schema, 0).to_string())
            .collect();
        let mut samples = Vec::new();
        for text in distinct {
            let value = serde_json::from_str(&text).unwrap();
            samples.extend(mutations(&value));
            samples.push(Mutation {
                how: String::new(),
                value,
            });
        }
        samples
    }
}

/// The parts of every method in a revision's official schema.
fn parts(revision: Revision, root: &Value) -> Vec<Part> {
    let folder = match root.get("$defs") {
        Some(_) => "$defs",
        None => "definitions",
    };
    let definitions = root[folder].as_object().unwrap();
    let mut parts = Vec::new();
    for (name, definition) in definitions {
        let Some(method) = definition["properties"]["method"]["const"].as_str() else {
            continue;
        };
        let Some(ours) = super::method(revision, method) else {
            panic!("{revision:?} lacks {method}");
        };
        parts.push(Part {
            name: name.clone(),
            schema: definition["properties"]["params"].clone(),
            shape: &ours.params,
        });
        if let Some(shape) = &ours.result {
            let mut name = name.replace("Request", "Result");
            if !definitions.contains_key(&name) {
                name = "EmptyResult".to_owned();
            }
            let schema = json!({"$ref": format!("#/{folder}/{name}")});
            parts.push(Part {
                name,
                schema,
                shape,
            });
        }
    }
    parts
}

/// Makes up values that fit an official schema.
struct Maker<'a> {
    root: &'a Value,
    /// Picks among alternatives.
    variant: usize,
}

impl Maker<'_> {
    /// A value with every field that `schema` names.
    fn value(&self, schema: &Value, depth: usize) -> Value {
        if let Some(target) = schema["$ref"].as_str() {
            if depth > DEEPEST {
                return json!(TEXT);
            }
            return self.value(self.root.pointer(&target[1..]).unwrap(), depth + 1);
        }
        if let Some(value) = schema.get("const").or(self.pick(&schema["enum"])) {
            return value.clone();
        }
        if let Some(branch) = self.pick(&schema["anyOf"]) {
            return self.value(branch, depth + 1);
        }
        if let Some(all) = schema["allOf"].as_array() {
            let members = |part| self.value(part, depth + 1).as_object().unwrap().clone();
            return all.iter().flat_map(members).collect();
        }
        let kind = self.pick(&schema["type"]).unwrap_or(&schema["type"]);
        match kind.as_str() {
            Some("object") => self.object(schema, depth),
            Some("array") => json!([self.value(&schema["items"], depth + 1)]),
            Some("integer" | "number") => json!(1),
            Some("boolean") => json!(true),
            Some("null") => Value::Null,
            _ => json!(TEXT),
        }
    }

    /// This variant's choice, if `choices` is an array.
    fn pick<'a>(&self, choices: &'a Value) -> Option<&'a Value> {
        let choices = choices.as_array()?;
        Some(&choices[self.variant % choices.len()])
    }

    /// An object with every named property, and one called `other` if the schema limits the rest.
    fn object(&self, schema: &Value, depth: usize) -> Value {
        let mut object = Map::new();
        if let Some(properties) = schema["properties"].as_object() {
            for (key, property) in properties {
                object.insert(key.clone(), self.value(property, depth + 1));
            }
        }
        let others = &schema["additionalProperties"];
        if others.as_object().is_some_and(|rules| !rules.is_empty()) {
            object.insert("other".to_owned(), self.value(others, depth + 1));
        }
        object.into()
    }
}

/// A value with one thing changed.
struct Mutation {
    /// The place and the change, such as `/tools/0/name = null`.
    how: String,
    value: Value,
}

/// The value with one field, at any depth, dropped, nulled or retyped.
fn mutations(value: &Value) -> Vec<Mutation> {
    let mut all = Vec::new();
    match value {
        Value::Object(members) => {
            for key in members.keys() {
                let pointer = format!("/{}", key.replace('/', "~1"));
                all.extend(mutations_at(value, &pointer));
                let mut rest = members.clone();
                rest.shift_remove(key);
                all.push(Mutation {
                    how: format!("{pointer} dropped"),
                    value: rest.into(),
                });
            }
        }
        Value::Array(items) => {
            for index in 0..items.len() {
                all.extend(mutations_at(value, &format!("/{index}")));
            }
        }
        _ => {}
    }
    all
}

/// The value with its child at `pointer` replaced, or changed inside.
fn mutations_at(value: &Value, pointer: &str) -> Vec<Mutation> {
    let mut children = mutations(value.pointer(pointer).unwrap());
    let of_every_type = json!([null, true, -2, 1.5, TEXT, [], {}]);
    for new in of_every_type.as_array().unwrap() {
        children.push(Mutation {
            how: format!(" = {new}"),
            value: new.clone(),
        });
    }
    let mut all = Vec::new();
    for child in children {
        let mut changed = value.clone();
        *changed.pointer_mut(pointer).unwrap() = child.value;
        all.push(Mutation {
            how: format!("{pointer}{}", child.how),
            value: changed,
        });
    }
    all
}

/// Whether the official schemas are known to refuse this change by mistake.
///
/// They are generated from TypeScript, and turn its `number` into an integer and lose its `null` in
/// places where the specification's text and every SDK allow both. There we follow the text.
fn is_known_artefact(how: &str) -> bool {
    const FREE_JSON: [&str; 8] = [
        "/other/other",
        "/metadata/other",
        "/sampling/context/",
        "/sampling/tools/",
        "/elicitation/form/",
        "/elicitation/url/",
        "/logging/",
        "/completions/",
    ];
    let is_free_json = FREE_JSON.iter().any(|place| how.contains(place));
    let is_elicited_answer = how.contains("/content/other");
    let is_fraction = how.ends_with("= 1.5");
    let is_null = how.ends_with("= null");
    (is_elicited_answer && is_fraction) || (is_free_json && (is_fraction || is_null))
}

#[test]
#[ignore = "needs the official schemas, in $TAPLINE_REFERENCE/spec"]
fn we_agree_with_the_schemas_on_whole_and_mutated_messages() {
    let mut disagreements = BTreeSet::new();
    let mut count = 0;
    for revision in Revision::ALL {
        let root = official_schema(revision);
        for part in parts(revision, &root) {
            let official = part.validator(&root);
            for Mutation { how, value } in part.samples(&root) {
                let theirs = official.is_valid(&value);
                let ours = accepts(part.shape, &value);
                count += 1;
                let is_excused = ours && is_known_artefact(&how);
                if theirs != ours && !is_excused {
                    let name = &part.name;
                    disagreements.insert(format!(
                        "{revision:?} {name} {how}: the schema says {theirs}"
                    ));
                }
            }
        }
    }
    println!("{count} messages");
    assert!(count > 10_000, "{count}");
    assert!(disagreements.is_empty(), "{disagreements:#?}");
}

/// Our shape for the examples in the folder called `kind`, if they are messages or their bodies.
fn shape_of_examples(kind: &str, parts: &[Part]) -> Option<&'static Shape> {
    let name = kind
        .trim_end_matches("Response")
        .trim_end_matches("Params")
        .trim_end_matches("Form")
        .trim_end_matches("URL");
    if name == "InputRequiredResult" {
        return table::of(Revision::NEWEST).named.get("InputRequired");
    }
    let part = parts.iter().find(|part| part.name == name)?;
    Some(part.shape)
}

/// The params or the result of an example, which may be a whole message or only that body.
fn body_of(example: Value) -> Value {
    let is_whole = example.get("method").is_some() || example.get("jsonrpc").is_some();
    if !is_whole {
        return example;
    }
    let body = example.get("params").or(example.get("result"));
    body.cloned().unwrap_or(json!({}))
}

#[test]
#[ignore = "needs the official examples, in $TAPLINE_REFERENCE/spec"]
fn every_official_example_of_a_message_passes() {
    let parts = parts(Revision::NEWEST, &official_schema(Revision::NEWEST));
    let folders = reference("2026-07-28-examples").read_dir().unwrap();
    let mut count = 0;
    for folder in folders.flatten() {
        let kind = folder.file_name().into_string().unwrap();
        let Some(shape) = shape_of_examples(&kind, &parts) else {
            continue;
        };
        for file in folder.path().read_dir().unwrap().flatten() {
            let body = body_of(read(&file.path()));
            assert!(accepts(shape, &body), "{kind}: {body}");
            count += 1;
        }
    }
    assert!(count > 50, "{count}");
}
