//! Reports tools that MCP allows, and that the model APIs behind known hosts refuse.

use std::mem::discriminant;

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "tool-portability",
    severity: Severity::Warning,
    role: Role::specific(Concern::Shape),
    summary: "A tool is legal, but known hosts refuse it.",
    explanation: "Hosts pass tools on to model APIs that are stricter than MCP. These refuse a \
        name outside `[A-Za-z0-9_-]{1,64}`, a schema with `oneOf`, `anyOf` or `allOf` at its root, \
        and an array with no `items`. One such tool can fail every request that the host makes.",
    fix: "Rename the tool or simplify its schema.",
    spec: "2026-07-28/server/tools#tool-names",
};

/// The most bytes that model APIs allow in a tool's name.
const LONGEST_NAME: usize = 64;
const COMBINATORS: [&str; 3] = ["oneOf", "anyOf", "allOf"];

/// Checks each page of `tools/list`.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, _: &Session, message: &Message, out: &mut Findings) {
        for tool in listed_tools(message) {
            check_tool(message, tool, out);
        }
    }
}

fn check_tool(message: &Message, tool: Node, out: &mut Findings) {
    let Some(node) = tool.get("name") else { return };
    let Some(name) = node.as_str() else { return };
    if !is_portable_name(&name) {
        Problem::Name(node).report(message, &name, out);
    }
    let Some(schema) = tool.get("inputSchema") else {
        return;
    };
    if let Some(key) = combinator_at_root(schema) {
        Problem::Combinator(key).report(message, &name, out);
    }
    if let Some(array) = array_without_items(schema) {
        Problem::NoItems { schema, array }.report(message, &name, out);
    }
}

fn is_portable_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    (1..=LONGEST_NAME).contains(&name.len()) && name.bytes().all(is_allowed)
}

/// The first key of `schema` that combines other schemas.
fn combinator_at_root(schema: Node) -> Option<Node> {
    let mut keys = schema.members().map(|(key, _)| key);
    keys.find(|key| COMBINATORS.iter().any(|combinator| key.is(combinator)))
}

/// A schema, at any depth of `root`, that allows an array and does not say of what.
fn array_without_items(root: Node) -> Option<Node> {
    let mut pending = vec![root];
    while let Some(schema) = pending.pop() {
        if allows_array(schema) && schema.get("items").is_none() {
            return Some(schema);
        }
        push_subschemas(schema, &mut pending);
    }
    None
}

fn allows_array(schema: Node) -> bool {
    let Some(types) = schema.get("type") else {
        return false;
    };
    types.is("array") || types.items().any(|name| name.is("array"))
}

fn push_subschemas<'a>(schema: Node<'a>, pending: &mut Vec<Node<'a>>) {
    for (keyword, value) in schema.members() {
        match &*keyword.as_str().unwrap_or_default() {
            "properties" | "patternProperties" | "$defs" | "definitions" => {
                pending.extend(value.members().map(|(_, schema)| schema));
            }
            "oneOf"
            | "anyOf"
            | "allOf"
            | "prefixItems"
            | "items"
            | "additionalProperties"
            | "then"
            | "else" => {
                // The value is a list of schemas, or one schema.
                pending.extend(value.items());
                pending.push(value);
            }
            _ => {}
        }
    }
}

/// The part of a tool that hosts refuse.
#[derive(Clone, Copy)]
enum Problem<'a> {
    Name(Node<'a>),
    /// A key such as `oneOf`, at the root of the `inputSchema`.
    Combinator(Node<'a>),
    /// An `array` with no `items`, inside the `inputSchema`.
    NoItems {
        schema: Node<'a>,
        array: Node<'a>,
    },
}

impl Problem<'_> {
    fn report(self, message: &Message, tool: &str, out: &mut Findings) {
        let (Self::Name(at) | Self::Combinator(at) | Self::NoItems { array: at, .. }) = self;
        let key = (discriminant(&self), tool);
        out.add(&RULE, key, message.event, |finding| {
            finding
                .says(format!(
                    "the tool {} {}, which some hosts refuse",
                    quote(tool),
                    self.describe()
                ))
                .shows(Excerpt::node(message.event, at, "here"))
                .fix(self.fix())
        });
    }

    fn describe(self) -> String {
        match self {
            Self::Name(_) => "has a name outside [A-Za-z0-9_-]{1,64}".to_owned(),
            Self::Combinator(key) => format!("has {} at the root of its inputSchema", key.raw()),
            Self::NoItems { schema, array } => {
                let path = schema.path_to(array.span().start);
                format!("has an array with no \"items\" at inputSchema{path}")
            }
        }
    }

    fn fix(self) -> &'static str {
        match self {
            Self::Name(_) => "Rename it, with at most 64 letters, digits, underscores and hyphens.",
            Self::Combinator(_) => {
                "Make the root a plain object with properties, and check the combinations in the \
                 tool's code."
            }
            Self::NoItems { .. } => "Give the array an items schema; {} allows anything.",
        }
    }
}
