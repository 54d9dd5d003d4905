//! Reads a capture's file into an [`Analysis`](super::Analysis), and its payloads back out.
//! Knows nothing of what the records mean.

mod ahead;
mod feed;
mod loaded;
mod matching;
mod messages;
mod story;

pub use self::feed::{Feed, Progress};
pub use self::loaded::Loaded;
pub use self::matching::matches;
pub use self::messages::{Heads, Messages};
pub use self::story::{Story, exception_among};
