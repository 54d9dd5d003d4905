//! Capture format 1: its records, and the files that hold them. Knows nothing of MCP.

mod ahead;
mod encode;
mod payload;
mod reader;
mod record;
mod redacting;
mod source;
pub mod store;
mod ticker;
mod writer;

pub use encode::encode_data;
pub use payload::{Payloads, Place};
pub use reader::{Located, Reader};
pub use record::*;
pub use redacting::mask_header;
pub use source::Source;
pub use ticker::Ticker;
pub use writer::{Destination, Recorder};
