//! Tells a message from the copy of it that a server logs to stdout, so that `--repair` delivers
//! only one.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hasher};

use crate::protocol::json::Node;
use crate::protocol::jsonrpc::{Envelope, RequestId};

/// How many of the server's messages may lie between one and its copy.
const REMEMBERED: usize = 256;

/// The messages that have been delivered lately.
#[derive(Debug, Default, PartialEq)]
pub struct Copies {
    delivered: VecDeque<Delivered>,
}

#[derive(Debug, PartialEq)]
struct Delivered {
    identity: Identity,
    was_clean: bool,
}

#[derive(Debug, PartialEq)]
enum Identity {
    /// By its id.
    Reply(RequestId),
    /// By its id.
    Question(RequestId),
    /// By a hash of its content.
    Notification(u64),
}

impl Copies {
    /// Whether this message of the server's has been delivered already. If not, it now counts as
    /// delivered. `is_clean` says that the client could have read it with no repair.
    pub fn is_copy(&mut self, message: Node, is_clean: bool) -> bool {
        let identity = identity_of(message);
        let is_notification = matches!(identity, Identity::Notification(_));
        let is_original = |earlier: &Delivered| {
            let may_be_copy = match (earlier.was_clean, is_clean) {
                // The client would have got both without us.
                (true, true) => false,
                // Equal notifications are ordinary, and each may have had text in front of it.
                (false, false) => !is_notification,
                (true, false) | (false, true) => true,
            };
            may_be_copy && earlier.identity == identity
        };
        if let Some(index) = self.delivered.iter().rposition(is_original) {
            // A notification has one copy at most, so the next equal one is new. Anything else may
            // be copied again, but a second clean one is not a copy.
            if is_notification {
                self.delivered.remove(index);
            } else {
                self.delivered[index].was_clean |= is_clean;
            }
            return true;
        }
        if self.delivered.len() == REMEMBERED {
            self.delivered.pop_front();
        }
        self.delivered.push_back(Delivered {
            identity,
            was_clean: is_clean,
        });
        false
    }

    /// A message of the client's frees its id for a new message of the server's: after a request
    /// with id 7, another reply to 7 is no copy. Likewise for a question, after its answer.
    pub fn hear_client(&mut self, message: Node) {
        let freed = match identity_of(message) {
            Identity::Question(id) => Identity::Reply(id),
            Identity::Reply(id) => Identity::Question(id),
            Identity::Notification(_) => return,
        };
        self.delivered
            .retain(|delivered| delivered.identity != freed);
    }
}

fn identity_of(message: Node) -> Identity {
    let envelope = Envelope::of(message);
    match envelope.usable_id().map(RequestId::of) {
        Some(id) if envelope.is_response() => Identity::Reply(id),
        Some(id) => Identity::Question(id),
        None => {
            // A log may lay the same message out differently.
            let mut hasher = DefaultHasher::new();
            message
                .raw()
                .bytes()
                .filter(|byte| !byte.is_ascii_whitespace())
                .for_each(|byte| hasher.write_u8(byte));
            Identity::Notification(hasher.finish())
        }
    }
}
