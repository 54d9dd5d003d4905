//! The address of an entry. Recorded addresses may be masked or malformed, so none has to parse.

use lazy_regex::regex;
use percent_encoding::{
    AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode,
};

use crate::analysis::session::{CallId, Session};

const NOT_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'_')
    .remove(b'-')
    .remove(b'.');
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

/// The scheme and host that an absolute URL starts with.
fn origin(url: &str) -> Option<&str> {
    regex!(r"(?i)^https?://[^/?#]*")
        .find(url)
        .map(|found| found.as_str())
}

/// Where a request went. `path` is a path on the host of `target`, or after a redirect a whole URL.
pub fn of_request(target: Option<&str>, path: &str) -> String {
    let (origin, rest) = match origin(path) {
        Some(own) => (own, &path[own.len()..]),
        None => (
            target.and_then(origin).unwrap_or("http://unknown.invalid"),
            path,
        ),
    };
    let without_fragment = rest.split('#').next().unwrap_or(rest);
    let from_root = without_fragment
        .strip_prefix('/')
        .unwrap_or(without_fragment);
    format!("{origin}/{}", utf8_percent_encode(from_root, NOT_IN_URLS))
}

/// An address that names a call which was no HTTP request.
pub fn made_up(session: &Session, call: CallId) -> String {
    let host = if session.header.is_http() {
        "stream.invalid"
    } else {
        "stdio.invalid"
    };
    let path = format!(
        "{}/{}",
        session.header.title(),
        session.title(call).replacen(' ', "/", 1)
    );
    format!("http://{host}/{}", utf8_percent_encode(&path, NOT_IN_NAMES))
}

/// The names and values in a URL's query, decoded.
pub fn query_pairs(url: &str) -> Vec<(String, String)> {
    let Some((_, query)) = url.split_once('?') else {
        return Vec::new();
    };
    let decode = |text: &str| {
        percent_decode_str(&text.replace('+', " "))
            .decode_utf8_lossy()
            .into_owned()
    };
    let pairs = query.split('&').filter(|pair| !pair.is_empty());
    pairs
        .map(|pair| pair.split_once('=').unwrap_or((pair, "")))
        .map(|(name, value)| (decode(name), decode(value)))
        .collect()
}
