use crate::analysis::rules::prelude::*;
use crate::base::limits;

pub static RULE: Rule = Rule {
    id: "bad-header-annotation",
    severity: Severity::Warning,
    summary: "A tool has an invalid x-mcp-header, so HTTP clients must drop it.",
    explanation: "From 2026-07-28 on, `x-mcp-header` in a tool's `inputSchema` asks clients to repeat an argument in \
        a header. Its value must be a header name that the tool uses only once. It may stand only on a string, an \
        integer or a boolean that is reached through `properties` alone.",
    fix: "Correct the x-mcp-header, or remove it.",
    spec: "2026-07-28/basic/transports/streamable-http#schema-extension",
};

const KEYWORD: &str = "x-mcp-header";

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        if message.revision != Some(Revision::NEWEST) || !session.header.is_http() {
            return;
        }
        for tool in listed_tools(message) {
            let Err(Invalid { value, problem }) = mirrored_arguments(tool) else {
                continue;
            };
            let name = tool.text_at("name").unwrap_or_default();
            out.add(&RULE, &name, message.event, |finding| {
                let written = text::clip(value.raw(), 60);
                finding
                    .says(format!(
                        "the tool {} has the x-mcp-header {written}, which {problem}",
                        quote(&*name)
                    ))
                    .note("A client must leave this tool out of its list.")
                    .shows(Excerpt::node(message.event, value, "here"))
            });
        }
    }
}

/// An argument that a call must repeat in a header.
pub struct Mirrored {
    /// The keys that lead to it from the call's arguments.
    pub path: Vec<String>,
    /// The header's whole name.
    pub header: String,
}

/// An `x-mcp-header` that breaks the rules.
pub struct Invalid<'a> {
    value: Node<'a>,
    problem: &'static str,
}

/// The arguments that a tool asks to have repeated in headers.
pub fn mirrored_arguments(tool: Node<'_>) -> Result<Vec<Mirrored>, Invalid<'_>> {
    let mut mirrored: Vec<Mirrored> = Vec::new();
    let Some(root) = tool.get("inputSchema") else {
        return Ok(mirrored);
    };
    // Each schema comes with its path, as long as only `properties` lead to it.
    let mut pending = vec![(root, Some(Vec::new()))];
    while let Some((schema, path)) = pending.pop() {
        if path
            .as_ref()
            .is_some_and(|path| path.len() > limits::SCHEMA_DEPTH)
        {
            continue;
        }
        if let Some(value) = schema.get(KEYWORD) {
            let argument = read_annotation(schema, value, path.as_deref(), &mirrored);
            mirrored.push(argument.map_err(|problem| Invalid { value, problem })?);
        }
        for (key, property) in schema.get("properties").into_iter().flat_map(Node::members) {
            let key = key.as_str().unwrap_or_default().into_owned();
            pending.push((
                property,
                path.as_ref().map(|path| [&path[..], &[key]].concat()),
            ));
        }
        pending.extend(
            other_subschemas(schema)
                .into_iter()
                .map(|inner| (inner, None)),
        );
    }
    Ok(mirrored)
}

fn read_annotation(
    schema: Node,
    value: Node,
    path: Option<&[String]>,
    earlier: &[Mirrored],
) -> Result<Mirrored, &'static str> {
    let name = value.as_str().unwrap_or_default();
    if name.is_empty() || hyper::header::HeaderName::from_bytes(name.as_bytes()).is_err() {
        return Err("is not a valid header name");
    }
    let Some(path @ [_, ..]) = path else {
        return Err("is not on an argument that is reached through properties alone");
    };
    let mut types = schema.texts_at("type");
    types.extend(schema.text_at("type").map(String::from));
    if types
        .iter()
        .any(|kind| matches!(&**kind, "number" | "object" | "array"))
    {
        return Err("is on an argument that is not a string, an integer or a boolean");
    }
    let header = format!("Mcp-Param-{name}");
    if earlier
        .iter()
        .any(|other| other.header.eq_ignore_ascii_case(&header))
    {
        return Err("names the same header as another one");
    }
    Ok(Mirrored {
        path: path.to_vec(),
        header,
    })
}

/// The schemas inside one, apart from those of its `properties`.
fn other_subschemas(schema: Node<'_>) -> Vec<Node<'_>> {
    let mut inner = Vec::new();
    for (key, value) in schema.members() {
        match &*key.as_str().unwrap_or_default() {
            "$defs" | "definitions" | "patternProperties" | "dependentSchemas" => {
                inner.extend(value.members().map(|(_, schema)| schema));
            }
            "allOf" | "anyOf" | "oneOf" | "prefixItems" | "items"
                if value.kind() == Type::Array =>
            {
                inner.extend(value.items());
            }
            "not" | "if" | "then" | "else" | "items" | "contains" | "propertyNames" => {
                inner.push(value)
            }
            "additionalItems"
            | "additionalProperties"
            | "unevaluatedItems"
            | "unevaluatedProperties" => {
                inner.push(value);
            }
            _ => {}
        }
    }
    inner
}
