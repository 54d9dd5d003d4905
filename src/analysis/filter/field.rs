//! The fields that a filter can name, and the values of those that have a fixed set.

use strum::{EnumString, IntoStaticStr, VariantArray};

use crate::analysis::session::{Kind, Status};
use crate::capture::Stream;

/// The values of `from:`.
pub const STREAMS: [Stream; 3] = [Stream::Client, Stream::Server, Stream::Stderr];

/// The values of `kind:`.
pub const KINDS: [Kind; 6] = [
    Kind::Request,
    Kind::Response,
    Kind::Notification,
    Kind::Stray,
    Kind::Stderr,
    Kind::Process,
];

/// The values of `status:`.
pub const STATUSES: [Status; 5] = [
    Status::Ok,
    Status::Error,
    Status::Pending,
    Status::Cancelled,
    Status::Lost,
];

/// The word in front of a term's colon or comparison, in the order in which they are offered.
#[derive(Clone, Copy, PartialEq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Field {
    /// A message's method.
    Method,
    /// A call's tool, prompt or resource.
    Tool,
    /// The value of one of a call's arguments, whose name follows after a dot.
    Arg,
    /// The server's name.
    Server,
    /// The JSON-RPC id.
    Id,
    /// The sender.
    From,
    /// The kind of event.
    Kind,
    /// A call's outcome.
    Status,
    /// The rule whose findings point at an event.
    Rule,
    /// The time from a request to its response.
    Latency,
    /// The length of a payload.
    Size,
}

impl Field {
    /// As it is typed.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether it is compared with an amount, as in `size>10kb`, and takes no colon.
    pub fn is_amount(self) -> bool {
        matches!(self, Self::Latency | Self::Size)
    }
}
