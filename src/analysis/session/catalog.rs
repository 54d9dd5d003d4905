//! The tools, resources and prompts that the server has listed, and the tools that each client was given.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::{Caller, EventId, Message, Session};
use crate::protocol::json::{Json, Node};
use crate::protocol::mcp;
use crate::protocol::tool_schema::{Skipped, ToolSchema};

/// One definition of a tool, resource or prompt.
pub struct Listed {
    /// The key that it was listed under, such as `tools`.
    pub group: &'static str,
    /// What a request calls it: its name, or a resource's URI.
    pub name: String,
    pub definition: Json,
    pub task_support: TaskSupport,
    input: OnceLock<Option<Result<ToolSchema, Skipped>>>,
    output: OnceLock<Option<Result<ToolSchema, Skipped>>>,
}

impl Listed {
    /// The tool's `inputSchema`, compiled on first use.
    pub fn input_schema(&self) -> Option<&Result<ToolSchema, Skipped>> {
        self.input
            .get_or_init(|| self.compile("inputSchema"))
            .as_ref()
    }

    /// The tool's `outputSchema`, compiled on first use.
    pub fn output_schema(&self) -> Option<&Result<ToolSchema, Skipped>> {
        self.output
            .get_or_init(|| self.compile("outputSchema"))
            .as_ref()
    }

    fn compile(&self, key: &str) -> Option<Result<ToolSchema, Skipped>> {
        let schema = self
            .definition
            .root()
            .get(key)
            .filter(|schema| schema.members().next().is_some())?;
        let schema = schema
            .to_value()
            .ok_or_else(|| Skipped("its schema nests too deeply".to_owned()));
        Some(schema.and_then(|schema| ToolSchema::compile(&schema)))
    }
}

/// Whether a tool is called as a task, in revision 2025-11-25.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TaskSupport {
    Forbidden,
    Optional,
    Required,
}

impl TaskSupport {
    /// What a tool's definition says.
    pub fn of(tool: Node) -> Self {
        match tool
            .at(&["execution", "taskSupport"])
            .and_then(Node::as_str)
            .as_deref()
        {
            Some("required") => Self::Required,
            Some("optional") => Self::Optional,
            _ => Self::Forbidden,
        }
    }
}

/// All that the server has listed to any client at any time, each in its newest definition.
#[derive(Default)]
pub struct Catalog {
    pub items: Vec<Arc<Listed>>,
    by_name: [FxHashMap<String, usize>; mcp::LISTINGS.len()],
    last_page: Option<EventId>,
    /// The last `notifications/tools/list_changed`.
    pub tools_changed: Option<EventId>,
}

impl Catalog {
    /// The tools, in the order in which they first appeared.
    pub fn tools(&self) -> impl Iterator<Item = &Listed> {
        self.items
            .iter()
            .map(Arc::as_ref)
            .filter(|item| item.group == "tools")
    }

    fn tool(&self, name: &str) -> Option<&Arc<Listed>> {
        self.by_name[0].get(name).map(|&index| &self.items[index])
    }

    pub(super) fn add_page(&mut self, page: EventId, method: &str, result: Node) {
        let Some(listing) = mcp::LISTINGS
            .iter()
            .position(|(listing, ..)| *listing == method)
        else {
            return;
        };
        self.last_page = Some(page);
        let group = mcp::LISTINGS[listing].2;
        for item in result.get(group).into_iter().flat_map(Node::items) {
            let Some(name) = mcp::listed_name(item) else {
                continue;
            };
            let known = self.by_name[listing].get(&*name).copied();
            if known.is_some_and(|index| self.items[index].definition.root().raw() == item.raw()) {
                continue;
            }
            let Some(definition) = Json::parse(item.raw()) else {
                continue;
            };
            let listed = Arc::new(Listed {
                group,
                name: name.to_string(),
                definition,
                task_support: TaskSupport::of(item),
                input: OnceLock::new(),
                output: OnceLock::new(),
            });
            match known {
                Some(index) => self.items[index] = listed,
                None => {
                    self.by_name[listing].insert(name.into_owned(), self.items.len());
                    self.items.push(listed);
                }
            }
        }
    }
}

/// Each client's own tools. A server may give two clients different tools under one name.
#[derive(Default)]
pub struct ToolsByCaller {
    callers: FxHashMap<Caller, FxHashMap<String, Offer>>,
}

struct Offer {
    tool: Arc<Listed>,
    page: EventId,
}

impl ToolsByCaller {
    /// Must see every message.
    pub fn observe(&mut self, session: &Session, message: &Message) {
        if session.catalog.last_page != Some(message.event) {
            return;
        }
        let Some(result) = message.result_of(mcp::LIST_TOOLS) else {
            return;
        };
        let offers = self
            .callers
            .entry(Caller::of(session, message))
            .or_default();
        let names = result
            .get("tools")
            .into_iter()
            .flat_map(Node::items)
            .filter_map(mcp::listed_name);
        for name in names {
            // The catalog has just taken this page in. Sharing its entry means that a schema is compiled once.
            if let Some(tool) = session.catalog.tool(&name) {
                offers.insert(
                    name.into_owned(),
                    Offer {
                        tool: tool.clone(),
                        page: message.event,
                    },
                );
            }
        }
    }

    /// A tool as it was listed to the client of `message`, unless the server has since said that its tools changed.
    pub fn current(&self, session: &Session, message: &Message, name: &str) -> Option<&Listed> {
        let offer = self.callers.get(&Caller::of(session, message))?.get(name)?;
        if session.catalog.tools_changed > Some(offer.page) {
            return None;
        }
        Some(&offer.tool)
    }
}
