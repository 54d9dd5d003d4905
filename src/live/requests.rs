//! The requests that Tapline has sent and still waits for: the one place where live messages are
//! paired by id.

use std::collections::{BTreeSet, HashMap};

use crate::protocol::jsonrpc::{Envelope, RequestId};
use crate::protocol::mcp;

/// Stands for one request that was sent. Unlike an id, it is never used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(u64);

/// The open request that a notification belongs to, and how that is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum About {
    /// It carries that request's progress token.
    Progress(Ticket),
    /// It carries that request's id as its subscription.
    Subscription(Ticket),
}

/// A table of open requests. It does no I/O, and keeps nothing of a request that is closed.
#[derive(Default)]
pub struct Requests {
    issued: u64,
    open: HashMap<Ticket, Open>,
    /// A replayed client may have several requests open under one id.
    by_id: HashMap<RequestId, BTreeSet<Ticket>>,
    by_progress_token: HashMap<RequestId, Ticket>,
}

struct Open {
    id: RequestId,
    progress_token: Option<RequestId>,
}

impl Requests {
    /// Notes that a request with this id has been sent.
    pub fn open(&mut self, id: RequestId, progress_token: Option<RequestId>) -> Ticket {
        self.issued += 1;
        let ticket = Ticket(self.issued);
        self.by_id.entry(id.clone()).or_default().insert(ticket);
        if let Some(token) = &progress_token {
            self.by_progress_token.insert(token.clone(), ticket);
        }
        self.open.insert(ticket, Open { id, progress_token });
        ticket
    }

    /// The id of a request that is still open.
    pub fn id(&self, ticket: Ticket) -> Option<&RequestId> {
        Some(&self.open.get(&ticket)?.id)
    }

    /// Forgets a request, and returns its id if it was open.
    pub fn close(&mut self, ticket: Ticket) -> Option<RequestId> {
        let Open { id, progress_token } = self.open.remove(&ticket)?;
        let tickets = self.by_id.get_mut(&id)?;
        tickets.remove(&ticket);
        if tickets.is_empty() {
            self.by_id.remove(&id);
        }
        if let Some(token) = progress_token
            && self.by_progress_token.get(&token) == Some(&ticket)
        {
            self.by_progress_token.remove(&token);
        }
        Some(id)
    }

    /// Closes the oldest request that a response with this id answers.
    pub fn answer(&mut self, id: &RequestId) -> Option<Ticket> {
        // An answer under an id of another type is still the answer. The rules report the id.
        let tickets = self
            .by_id
            .get(id)
            .or_else(|| self.by_id.get(&id.of_other_type()))?;
        let ticket = *tickets.first()?;
        self.close(ticket);
        Some(ticket)
    }

    /// The request that was last sent with this id, among the open ones.
    pub fn newest_with(&self, id: &RequestId) -> Option<Ticket> {
        self.by_id.get(id)?.last().copied()
    }

    /// The open request that this notification names, if any.
    pub fn about(&self, notification: &Envelope) -> Option<About> {
        if let Some(token) = notification.param("progressToken")
            && let Some(&ticket) = self.by_progress_token.get(&RequestId::of(token))
        {
            return Some(About::Progress(ticket));
        }
        let subscription = RequestId::of(notification.meta(mcp::META_SUBSCRIPTION)?);
        self.newest_with(&subscription).map(About::Subscription)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::json::Json;

    fn id(json: &str) -> RequestId {
        RequestId::of(Json::parse(json).unwrap().root())
    }

    #[test]
    fn an_answer_closes_the_oldest_request_with_its_id() {
        let mut requests = Requests::default();
        let first = requests.open(id("1"), None);
        let text = requests.open(id("\"1\""), None);
        let second = requests.open(id("1.0"), None);
        assert_eq!(requests.answer(&id("\"1\"")), Some(text));
        assert_eq!(requests.answer(&id("1")), Some(first));
        assert_eq!(requests.answer(&id("\"1\"")), Some(second));
        assert_eq!(requests.answer(&id("1")), None);
    }

    #[test]
    fn nothing_is_kept_of_a_closed_request() {
        let mut requests = Requests::default();
        let ticket = requests.open(id("1"), Some(id("\"a\"")));
        let progress = Json::parse(r#"{"method":"x","params":{"progressToken":"a"}}"#).unwrap();
        assert_eq!(
            requests.about(&Envelope::of(progress.root())),
            Some(About::Progress(ticket))
        );
        assert_eq!(requests.close(ticket), Some(id("1")));
        assert!(requests.open.is_empty());
        assert!(requests.by_id.is_empty());
        assert!(requests.by_progress_token.is_empty());
    }
}
