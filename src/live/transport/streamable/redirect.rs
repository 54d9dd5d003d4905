//! Which redirects Tapline's client follows.

use hyper::header::LOCATION;
use hyper::{HeaderMap, Method, StatusCode, Uri};

use crate::protocol::url::resolve;

/// Past this many, the redirects are taken for a loop.
pub const MOST_HOPS: usize = 5;

/// Where to send the same request again, if this response says so and that is safe.
pub fn next_hop(
    from: &Uri,
    method: &Method,
    status: StatusCode,
    headers: &HeaderMap,
) -> Option<Uri> {
    // Only 307 and 308 keep a POST. After 301 to 303 a client sends a GET, which loses the message.
    let keeps_request = matches!(status.as_u16(), 307 | 308);
    let keeps_get = method == Method::GET && matches!(status.as_u16(), 301..=303);
    if !keeps_request && !keeps_get {
        return None;
    }
    let to = resolve(from, headers.get(LOCATION)?.to_str().ok()?)?;
    let loses_tls = from.scheme_str() == Some("https") && to.scheme_str() != Some("https");
    if loses_tls { None } else { Some(to) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hop(from: &str, method: Method, status: u16, location: &str) -> Option<String> {
        let headers = HeaderMap::from_iter([(LOCATION, location.parse().unwrap())]);
        next_hop(
            &from.parse().unwrap(),
            &method,
            status.try_into().unwrap(),
            &headers,
        )
        .map(|url| url.to_string())
    }

    #[test]
    fn only_a_redirect_that_keeps_the_request_and_its_tls_is_followed() {
        assert_eq!(
            hop("http://a.test/mcp", Method::POST, 307, "/mcp/").unwrap(),
            "http://a.test/mcp/"
        );
        assert_eq!(
            hop("http://a.test/x/mcp", Method::POST, 308, "v2?k=1#f").unwrap(),
            "http://a.test/x/v2?k=1"
        );
        assert_eq!(
            hop("http://a.test/sse", Method::GET, 302, "//b.test/sse").unwrap(),
            "http://b.test/sse"
        );
        assert_eq!(hop("http://a.test/mcp", Method::POST, 302, "/mcp/"), None);
        assert_eq!(
            hop(
                "https://a.test/mcp",
                Method::POST,
                307,
                "http://a.test/mcp/"
            ),
            None
        );
        assert_eq!(
            hop("http://a.test/mcp", Method::POST, 307, "file:///mcp"),
            None
        );
        assert_eq!(
            hop(
                "http://a.test/mcp",
                Method::POST,
                307,
                "http://user:word@b.test/"
            ),
            None
        );
    }
}
