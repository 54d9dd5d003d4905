//! Recognises how a server of the old HTTP+SSE transport turns a Streamable HTTP client away.

use crate::analysis::session::Exchange;

/// Whether a POST was refused in the way that a server of the old transport refuses it.
pub fn is_refused_post(exchange: &Exchange) -> bool {
    if !exchange.is_post() || exchange.is_old_sse_post || exchange.calls.is_empty() {
        return false;
    }
    match exchange.status() {
        // A JSON-RPC error in the body shows that something there does read posted messages.
        Some(404) => has_sse_path(exchange) && exchange.error.is_none(),
        // The old transport's URL takes only GET. So does a web page, which is no sign of it.
        Some(405) => {
            let is_page = exchange.media_type() == "text/html";
            has_sse_path(exchange) || (allows_only_get(exchange) && !is_page)
        }
        _ => false,
    }
}

fn has_sse_path(exchange: &Exchange) -> bool {
    let without_query = exchange.request.path.split('?').next().unwrap_or_default();
    without_query.trim_end_matches('/').ends_with("/sse")
}

fn allows_only_get(exchange: &Exchange) -> bool {
    let allow = exchange.response_header("allow").unwrap_or_default();
    allow.contains("GET") && !allow.contains("POST")
}
