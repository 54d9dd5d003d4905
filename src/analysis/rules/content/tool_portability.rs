use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "tool-portability",
    severity: Severity::Warning,
    summary: "A tool is legal, but known hosts refuse it.",
    explanation: "Hosts pass tools on to model APIs that are stricter than MCP. These refuse a name outside \
        `[A-Za-z0-9_-]{1,64}`, a schema with `oneOf`, `anyOf` or `allOf` at its root, and an array with no \
        `items`. One such tool can fail every request that the host makes.",
    fix: "Rename the tool or simplify its schema.",
    spec: "2026-07-28/server/tools#tool-names",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, _: &Session, message: &Message, out: &mut Findings) {
        for tool in listed_tools(message) {
            let Some((name_node, name)) = tool
                .get("name")
                .and_then(|name| Some((name, name.as_str()?)))
            else {
                continue;
            };
            let mut report = |kind: u8, problem: String, fix: &str, at: Node| {
                out.add(&RULE, (kind, &name), message.event, |finding| {
                    finding
                        .says(format!(
                            "the tool {} {problem}, which some hosts refuse",
                            quote(&*name)
                        ))
                        .shows(Excerpt::node(message.event, at, "here"))
                        .fix(fix)
                });
            };
            if name.is_empty()
                || name.len() > 64
                || !name
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
            {
                report(
                    0,
                    "has a name outside [A-Za-z0-9_-]{1,64}".to_owned(),
                    "Rename it, with at most 64 letters, digits, underscores and hyphens.",
                    name_node,
                );
            }
            let Some(schema) = tool.get("inputSchema") else {
                continue;
            };
            if let Some((key, _)) = schema
                .members()
                .find(|(key, _)| COMBINATORS.iter().any(|combinator| key.is(combinator)))
            {
                report(
                    1,
                    format!("has {} at the root of its inputSchema", key.raw()),
                    "Make the root a plain object with properties, and check the combinations in the tool's code.",
                    key,
                );
            }
            if let Some(array) = array_without_items(schema) {
                report(
                    2,
                    format!(
                        "has an array with no \"items\" at inputSchema{}",
                        schema.path_to(array.span().start)
                    ),
                    "Give the array an items schema; {} allows anything.",
                    array,
                );
            }
        }
    }
}

const COMBINATORS: [&str; 3] = ["oneOf", "anyOf", "allOf"];

fn array_without_items(schema: Node) -> Option<Node> {
    let mut pending = vec![schema];
    while let Some(schema) = pending.pop() {
        let is_array = schema
            .get("type")
            .is_some_and(|kind| kind.is("array") || kind.items().any(|kind| kind.is("array")));
        if is_array && schema.get("items").is_none() {
            return Some(schema);
        }
        for (keyword, value) in schema.members() {
            match &*keyword.as_str().unwrap_or_default() {
                "properties" | "patternProperties" | "$defs" | "definitions" => {
                    pending.extend(value.members().map(|(_, schema)| schema))
                }
                "oneOf"
                | "anyOf"
                | "allOf"
                | "prefixItems"
                | "items"
                | "additionalProperties"
                | "then"
                | "else" => pending.extend(value.items().chain([value])),
                _ => {}
            }
        }
    }
    None
}
