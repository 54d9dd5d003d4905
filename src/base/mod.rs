//! Text, files, limits and the operating system. It knows nothing of MCP or of captures.

pub mod files;
pub mod limits;
pub mod platform;
pub mod text;
