//! What bytes mean: JSON, framing, JSON-RPC and the revisions of MCP. Knows nothing of files or time.

pub mod framing;
pub mod json;
pub mod jsonrpc;
pub mod mcp;
pub mod shape;
pub mod sse;
mod syntax;
pub mod tool_schema;

use crate::capture::Stream;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Client,
    Server,
}

impl Side {
    pub fn of(stream: Stream) -> Option<Self> {
        match stream {
            Stream::Client => Some(Self::Client),
            Stream::Server => Some(Self::Server),
            Stream::Stderr => None,
        }
    }

    pub fn stream(self) -> Stream {
        match self {
            Self::Client => Stream::Client,
            Self::Server => Stream::Server,
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::Client => Self::Server,
            Self::Server => Self::Client,
        }
    }
}

impl std::fmt::Display for Side {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(self.stream().name())
    }
}
