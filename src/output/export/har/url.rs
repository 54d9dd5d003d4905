//! The address of an entry. Recorded addresses may be masked or malformed, so none has to parse.

use lazy_regex::regex;
use percent_encoding::{
    AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode,
};

use crate::analysis::session::{CallId, Session};

/// The characters that are percent-encoded in a made-up path.
const NOT_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'_')
    .remove(b'-')
    .remove(b'.');
/// The characters that are percent-encoded in a recorded path and query.
const NOT_IN_URLS: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'[')
    .add(b']')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// Stands in where the capture does not say which host a request went to.
const UNKNOWN_ORIGIN: &str = "http://unknown.invalid";

/// Where a request went. `path` is a path on the host of `target`, or after a redirect a whole URL.
pub fn of_request(target: Option<&str>, path: &str) -> String {
    if let Some(own_origin) = origin(path) {
        return join(own_origin, &path[own_origin.len()..]);
    }
    join(target.and_then(origin).unwrap_or(UNKNOWN_ORIGIN), path)
}

/// The scheme and host that an absolute URL starts with.
fn origin(url: &str) -> Option<&str> {
    let found = regex!(r"(?i)^https?://[^/?#]*").find(url)?;
    Some(found.as_str())
}

/// A valid URL with no fragment.
fn join(origin: &str, path: &str) -> String {
    let path = path.split('#').next().unwrap_or(path);
    let from_root = path.strip_prefix('/').unwrap_or(path);
    format!("{origin}/{}", utf8_percent_encode(from_root, NOT_IN_URLS))
}

/// An address that names a call which was no HTTP request, such as
/// `http://stdio.invalid/shop/tools/call/search`.
pub fn made_up(session: &Session, call: CallId) -> String {
    // Over HTTP, such a call came inside the stream of a response.
    let host = if session.header.is_http() {
        "stream.invalid"
    } else {
        "stdio.invalid"
    };
    let server = session.header.title();
    let method_and_subject = session.title(call).replacen(' ', "/", 1);
    let path = format!("{server}/{method_and_subject}");
    format!("http://{host}/{}", utf8_percent_encode(&path, NOT_IN_NAMES))
}

/// The names and values in a URL's query, decoded.
pub fn query_pairs(url: &str) -> Vec<(String, String)> {
    let Some((_, query)) = url.split_once('?') else {
        return Vec::new();
    };
    query
        .split('&')
        .filter(|pair| !pair.is_empty())
        .map(|pair| pair.split_once('=').unwrap_or((pair, "")))
        .map(|(name, value)| (decode(name), decode(value)))
        .collect()
}

fn decode(part_of_query: &str) -> String {
    let with_spaces = part_of_query.replace('+', " ");
    let decoded = percent_decode_str(&with_spaces).decode_utf8_lossy();
    decoded.into_owned()
}
