//! Chooses the id under which a recorded request is sent.

use std::collections::HashMap;

use crate::analysis::session::CallId;
use crate::protocol::jsonrpc::RequestId;

/// The ids that this replay has used.
#[derive(Default)]
pub struct Ids {
    /// For each, the recorded calls that went under it, with their HTTP sessions.
    used: HashMap<RequestId, Vec<(CallId, u32)>>,
    made_up: u64,
}

impl Ids {
    /// A new id for this call, if the replay would otherwise reuse one where the recorded client
    /// did not.
    ///
    /// That happens when sessions that were apart over HTTP meet here, and when a poll is repeated.
    /// An id that the client itself used twice in one session is its own fault, and is kept.
    /// `None` keeps the recorded id. `scope` is the call's HTTP session.
    pub fn replacement(
        &mut self,
        recorded: RequestId,
        call: CallId,
        scope: u32,
    ) -> Option<RequestId> {
        let users = self.used.entry(recorded).or_default();
        let is_clients_reuse = users
            .iter()
            .any(|&(other, other_scope)| other != call && other_scope == scope);
        if users.is_empty() || is_clients_reuse {
            users.push((call, scope));
            return None;
        }
        self.made_up += 1;
        Some(RequestId::from(format!("replay-{}", self.made_up).as_str()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_replaced_only_where_the_clash_is_ours() {
        let mut ids = Ids::default();
        let mut sent_as = |call, scope| {
            ids.replacement(7.into(), call, scope)
                .map(|id| id.to_string())
        };
        assert_eq!(sent_as(0, 1), None);
        assert_eq!(sent_as(0, 1).unwrap(), r#""replay-1""#, "a repeated poll");
        assert_eq!(sent_as(1, 2).unwrap(), r#""replay-2""#, "another session");
        assert_eq!(sent_as(2, 1), None, "the client's own reuse");
    }
}
