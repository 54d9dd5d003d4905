//! What bytes mean: JSON, framing, JSON-RPC and the revisions of MCP. Knows nothing of files or time.

pub mod framing;
pub mod json;
pub mod jsonrpc;
pub mod mask;
pub mod mcp;
pub mod shape;
pub mod sse;
mod syntax;
pub mod tool_schema;
pub mod url;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Client,
    Server,
}

impl Side {
    pub fn other(self) -> Self {
        match self {
            Self::Client => Self::Server,
            Self::Server => Self::Client,
        }
    }
}

impl std::fmt::Display for Side {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(match self {
            Self::Client => "client",
            Self::Server => "server",
        })
    }
}
