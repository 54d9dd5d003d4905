//! The phrases that the HTTP rules share.

use crate::analysis::session::{Exchange, Purpose, Session};
use crate::base::text;

/// The note on a failed exchange that the session did not need, such as a health check.
pub const NO_CALL_DEPENDED: &str = "No call depended on this request.";

/// How much is shown of a response's status and media type.
const SHOWN_RESPONSE: usize = 100;

/// Whether the session could do without an exchange for this purpose. In a capture with no calls
/// at all that is not known, and the answer is no.
pub fn no_call_depends_on(session: &Session, purpose: Purpose) -> bool {
    purpose == Purpose::Other && !session.calls.is_empty()
}

/// The server's URL, for a sentence.
pub fn target(session: &Session) -> &str {
    let url = session.header.url.as_deref();
    url.unwrap_or("the server's address")
}

/// An exchange's request, with the call that it carried.
pub fn describe_exchange(session: &Session, exchange: &Exchange) -> String {
    match exchange.calls.first() {
        Some(&call) => format!("{} with {}", exchange.title(), session.describe_call(call)),
        None => exchange.title(),
    }
}

/// A response's status and media type, such as `HTTP 200 text/plain`.
pub fn describe_response(exchange: &Exchange) -> String {
    let status = exchange.status().unwrap_or(0);
    let response = format!("HTTP {status} {}", exchange.media_type());
    text::clip(response.trim_end(), SHOWN_RESPONSE)
}

/// What an HTTP error's body says, as a sentence. It is empty if the body is empty or is markup.
pub fn server_says(exchange: &Exchange) -> String {
    let said = match &exchange.error {
        Some((_, message)) => message.trim(),
        None => exchange.body.trim(),
    };
    let is_markup = said.starts_with('<');
    if said.is_empty() || is_markup {
        return String::new();
    }
    format!("The server says {}.", text::quote(said))
}

/// What the server asks of a client that it turned away.
pub fn challenge(exchange: &Exchange) -> String {
    match exchange.response_header("www-authenticate") {
        Some(asked) => format!("WWW-Authenticate asks for: {asked}"),
        None => server_says(exchange),
    }
}
