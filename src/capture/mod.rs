//! Capture format 1: its records, and the files that hold them. It keeps bytes and observations,
//! and knows nothing of what a message means or of what is wrong with it.
//!
//! The JSON form of the header and the records is a contract: see docs/capture-format.md.

mod channel;
mod decode;
mod encode;
mod escape;
mod header;
mod hidden;
mod http;
mod imported;
mod observation;
mod payload;
mod reader;
mod record;
mod redacting;
mod reload;
mod sign_in;
mod source;
pub mod store;
mod ticker;
mod writer;

pub use channel::{Channel, Relay, RunKey, Stream};
pub use encode::{Lines, encode_data};
pub use header::{FORMAT, Header, MessageName, Mode};
pub use http::{Failure, Headers, Phase, RequestHead, ResponseHead};
pub use imported::{Imported, Lack, REBUILT};
pub use observation::{Change, Experiment, LaunchFacts, Observation, SourceFrame};
pub use payload::{Payloads, Place};
pub use reader::{Located, Reader};
pub use record::{Body, EventLine, Record};
pub use redacting::mask_header;
pub use reload::{ListChange, Reason, ReloadNote};
pub use sign_in::{Callback, SignInNote, Stop};
pub use source::Source;
pub use ticker::Ticker;
pub use writer::{Destination, Recorder};
