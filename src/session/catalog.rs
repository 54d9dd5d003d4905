//! The tools, resources and prompts that the server has listed, each in its newest definition.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::EventId;
use crate::protocol::json::{Json, Node};
use crate::protocol::mcp;
use crate::protocol::tool_schema::{Skipped, ToolSchema};

pub struct Listed {
    /// The key that it was listed under, such as `tools`.
    pub group: &'static str,
    /// What a request calls it: its name, or a resource's URI.
    pub name: String,
    pub definition: Json,
    pub event: EventId,
    input: OnceLock<Option<Result<ToolSchema, Skipped>>>,
    output: OnceLock<Option<Result<ToolSchema, Skipped>>>,
}

impl Listed {
    pub fn input_schema(&self) -> Option<&Result<ToolSchema, Skipped>> {
        self.input.get_or_init(|| self.compile("inputSchema")).as_ref()
    }

    pub fn output_schema(&self) -> Option<&Result<ToolSchema, Skipped>> {
        self.output.get_or_init(|| self.compile("outputSchema")).as_ref()
    }

    fn compile(&self, key: &str) -> Option<Result<ToolSchema, Skipped>> {
        let schema = self.definition.root().get(key).filter(|schema| schema.members().next().is_some())?;
        let schema = schema.to_value().ok_or_else(|| Skipped("its schema nests too deeply".to_owned()));
        Some(schema.and_then(|schema| ToolSchema::compile(&schema)))
    }
}

#[derive(Default)]
pub struct Catalog {
    pub items: Vec<Listed>,
    by_name: [FxHashMap<String, usize>; mcp::LISTINGS.len()],
    /// The last `notifications/tools/list_changed`.
    pub tools_changed: Option<EventId>,
}

impl Catalog {
    /// A tool's definition, unless the server has since said that its tools changed.
    pub fn current_tool(&self, name: &str) -> Option<&Listed> {
        let tool = &self.items[*self.by_name[0].get(name)?];
        (Some(tool.event) > self.tools_changed).then_some(tool)
    }

    pub fn tools(&self) -> impl Iterator<Item = &Listed> {
        self.items.iter().filter(|item| item.group == "tools")
    }

    pub(super) fn add_page(&mut self, event: EventId, method: &str, result: Node) {
        let Some(listing) = mcp::LISTINGS.iter().position(|(listing, ..)| *listing == method) else { return };
        let group = mcp::LISTINGS[listing].2;
        for item in result.get(group).into_iter().flat_map(Node::items) {
            let Some(name) = ["uri", "uriTemplate", "name"].into_iter().find_map(|key| item.text_at(key)) else {
                continue;
            };
            let index = *self.by_name[listing].entry(name.to_string()).or_insert(self.items.len());
            if let Some(known) = self.items.get_mut(index).filter(|known| known.definition.root().raw() == item.raw()) {
                known.event = event;
            } else if let Some(definition) = Json::parse(item.raw()) {
                let listed = Listed {
                    group,
                    name: name.into_owned(),
                    definition,
                    event,
                    input: OnceLock::new(),
                    output: OnceLock::new(),
                };
                self.items.splice(index..self.items.len().min(index + 1), [listed]);
            }
        }
    }
}
