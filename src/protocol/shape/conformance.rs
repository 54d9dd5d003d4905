//! Holds shapes.txt against the official JSON Schemas, which are not part of the project.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Shape, Strings};
use crate::protocol::json::Json;
use crate::protocol::mcp::Revision;

/// The schemas' formats are not asserted here, so the strings that we make up hold a mask, which fits any format.
const TEXT: &str = "****";

/// Enough for every branch of the largest union to be taken.
const VARIANTS: usize = 10;

fn reference(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("TAPLINE_REFERENCE").unwrap())
        .join("spec")
        .join(name)
}

fn read(path: PathBuf) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn accepts(shape: &Shape, value: &Value) -> bool {
    shape
        .check(
            Json::parse(value.to_string()).unwrap().root(),
            Strings::Redacted,
        )
        .is_ok()
}

/// The params and the result of one method: the official schema of each, and ours.
struct Part {
    name: String,
    schema: Value,
    shape: &'static Shape,
}

fn parts(revision: Revision, root: &Value) -> Vec<Part> {
    let folder = if root.get("$defs").is_some() {
        "$defs"
    } else {
        "definitions"
    };
    let (definitions, mut parts) = (root[folder].as_object().unwrap(), Vec::new());
    for (name, definition) in definitions {
        let Some(method) = definition["properties"]["method"]["const"].as_str() else {
            continue;
        };
        let ours = super::method(revision, method)
            .unwrap_or_else(|| panic!("{revision:?} lacks {method}"));
        parts.push(Part {
            name: name.clone(),
            schema: definition["properties"]["params"].clone(),
            shape: &ours.params,
        });
        if let Some(shape) = &ours.result {
            let name = Some(name.replace("Request", "Result"))
                .filter(|name| definitions.contains_key(name))
                .unwrap_or("EmptyResult".into());
            parts.push(Part {
                schema: json!({"$ref": format!("#/{folder}/{name}")}),
                name,
                shape,
            });
        }
    }
    parts
}

/// A value with every field that the schema names. `variant` picks among alternatives.
fn instance(root: &Value, schema: &Value, variant: usize, depth: usize) -> Value {
    let inner = |schema| instance(root, schema, variant, depth + 1);
    let pick = |key: &str| schema[key].as_array().map(|all| &all[variant % all.len()]);
    if let Some(target) = schema["$ref"].as_str() {
        return if depth > 24 {
            json!(TEXT)
        } else {
            inner(root.pointer(&target[1..]).unwrap())
        };
    } else if let Some(value) = schema.get("const").or(pick("enum")) {
        return value.clone();
    } else if let Some(branch) = pick("anyOf") {
        return inner(branch);
    } else if let Some(all) = schema["allOf"].as_array() {
        return all
            .iter()
            .flat_map(|part| inner(part).as_object().unwrap().clone())
            .collect();
    }
    match pick("type").unwrap_or(&schema["type"]).as_str() {
        Some("object") => {
            let other = schema
                .get("additionalProperties")
                .filter(|other| other.as_object().is_some_and(|other| !other.is_empty()));
            let named = schema["properties"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(key, value)| (key.as_str(), value));
            named
                .chain(other.map(|other| ("other", other)))
                .map(|(key, value)| (key, inner(value)))
                .collect()
        }
        Some("array") => json!([inner(&schema["items"])]),
        Some("integer" | "number") => json!(1),
        Some("boolean") => json!(true),
        Some("null") => Value::Null,
        _ => json!(TEXT),
    }
}

/// The value with one field dropped, nulled or retyped, each with a description.
fn mutations(value: &Value) -> Vec<(String, Value)> {
    let keys: Vec<Value> = match value {
        Value::Object(members) => members.keys().map(|key| json!(key)).collect(),
        Value::Array(items) => (0..items.len()).map(|index| json!(index)).collect(),
        _ => Vec::new(),
    };
    let mut all = Vec::new();
    for key in keys {
        let pointer = format!(
            "/{}",
            key.as_str()
                .map_or(key.to_string(), |key| key.replace('/', "~1"))
        );
        let retyped = [
            json!(null),
            json!(true),
            json!(-2),
            json!(1.5),
            json!(TEXT),
            json!([]),
            json!({}),
        ]
        .map(|new| (format!(" = {new}"), new));
        for (how, new) in retyped
            .into_iter()
            .chain(mutations(value.pointer(&pointer).unwrap()))
        {
            let mut changed = value.clone();
            *changed.pointer_mut(&pointer).unwrap() = new;
            all.push((format!("{pointer}{how}"), changed));
        }
        let mut dropped = value.clone();
        if key
            .as_str()
            .and_then(|key| dropped.as_object_mut()?.shift_remove(key))
            .is_some()
        {
            all.push((format!("{pointer} dropped"), dropped));
        }
    }
    all
}

/// The schemas are generated from TypeScript, and turn its `number` into an integer and lose its `null` in places
/// where the specification's text and every SDK allow both. There we follow the text.
fn is_known_artefact(mutation: &str) -> bool {
    let is_free_json = [
        "/other/other",
        "/metadata/other",
        "/sampling/context/",
        "/sampling/tools/",
        "/elicitation/form/",
        "/elicitation/url/",
        "/logging/",
        "/completions/",
    ];
    (mutation.contains("/content/other") && mutation.ends_with("= 1.5"))
        || (is_free_json.iter().any(|place| mutation.contains(place))
            && (mutation.ends_with("= 1.5") || mutation.ends_with("= null")))
}

#[test]
#[ignore = "needs the official schemas, in $TAPLINE_REFERENCE/spec"]
fn we_agree_with_the_schemas_on_whole_and_mutated_messages() {
    let (mut disagreements, mut count) = (BTreeSet::new(), 0);
    for revision in Revision::ALL {
        let root = read(reference(&format!("{}.schema.json", revision.name())));
        for Part {
            name,
            schema,
            shape,
        } in parts(revision, &root)
        {
            let mut whole = root.clone();
            whole["allOf"] = json!([schema]);
            let official = jsonschema::options()
                .should_validate_formats(false)
                .build(&whole)
                .unwrap();
            let instances: BTreeSet<String> = (0..VARIANTS)
                .map(|variant| instance(&root, &schema, variant, 0).to_string())
                .collect();
            for value in instances
                .iter()
                .map(|text| serde_json::from_str::<Value>(text).unwrap())
            {
                for (how, value) in mutations(&value)
                    .into_iter()
                    .chain([(String::new(), value.clone())])
                {
                    let (theirs, ours) = (official.is_valid(&value), accepts(shape, &value));
                    count += 1;
                    if theirs != ours && !(ours && is_known_artefact(&how)) {
                        disagreements.insert(format!(
                            "{revision:?} {name} {how}: the schema says {theirs}"
                        ));
                    }
                }
            }
        }
    }
    println!("{count} messages");
    assert!(
        count > 10_000 && disagreements.is_empty(),
        "{disagreements:#?}"
    );
}

#[test]
#[ignore = "needs the official examples, in $TAPLINE_REFERENCE/spec"]
fn every_official_example_of_a_message_passes() {
    let (parts, mut count) = (
        parts(Revision::NEWEST, &read(reference("2026-07-28.schema.json"))),
        0,
    );
    for folder in reference("2026-07-28-examples")
        .read_dir()
        .unwrap()
        .flatten()
    {
        let kind = folder.file_name().into_string().unwrap();
        let name = kind
            .trim_end_matches("Response")
            .trim_end_matches("Params")
            .trim_end_matches("Form")
            .trim_end_matches("URL");
        let asks = || {
            super::table::of(Revision::NEWEST)
                .named
                .get("InputRequired")
                .filter(|_| name == "InputRequiredResult")
        };
        let Some(shape) = parts
            .iter()
            .find(|part| part.name == name)
            .map(|part| part.shape)
            .or_else(asks)
        else {
            continue;
        };
        for example in folder
            .path()
            .read_dir()
            .unwrap()
            .flatten()
            .map(|file| read(file.path()))
        {
            let is_whole = example.get("method").is_some() || example.get("jsonrpc").is_some();
            let body = if is_whole {
                example
                    .get("params")
                    .or(example.get("result"))
                    .cloned()
                    .unwrap_or(json!({}))
            } else {
                example
            };
            assert!(accepts(shape, &body), "{kind}: {body}");
            count += 1;
        }
    }
    assert!(count > 50, "{count}");
}
