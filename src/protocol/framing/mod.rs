//! Cuts a stdio stream into messages and everything else, in linear time, wherever the pipe cut it.
//! It knows nothing of what a message asks for, or of which faults matter.
//!
//! A message is given out at its closing brace, before its newline: a peer may answer one that
//! never gets a newline, and `--repair` must not wait for it. How its line ended follows as a frame
//! of its own.

mod classify;
mod clean_line;
mod damage;
mod encoding;
mod frame;
mod framer;
mod held;
mod length_header;
mod long_line;
mod salvage;
mod scanner;

pub use classify::meant_as_message;
pub use clean_line::{CleanLine, CleanLines, LinePlace};
pub use damage::Damage;
pub use encoding::{BYTE_ORDER_MARK, decode};
pub use frame::{Ending, Frame, Framed, Piece, Sink, StrayKind};
pub use framer::Framer;
pub(super) use long_line::{TAIL_BYTES, starts_as_message};
pub use salvage::salvage;
