//! The addresses of HTTP servers, and the headers that a user gives for them.

use anyhow::{Context, Result, bail, ensure};
use hyper::header::{HeaderName, HeaderValue};
use hyper::{HeaderMap, Uri};

use crate::base::text;

const HTTP_PORT: u16 = 80;
const HTTPS_PORT: u16 = 443;

/// Whether a word of a command line is meant as a server's address, and not as a program.
pub fn is_url(word: &str) -> bool {
    word.starts_with("http://") || word.starts_with("https://")
}

/// Whether two URLs have the same scheme, host and port.
pub fn is_same_origin(one: &Uri, other: &Uri) -> bool {
    let host = |url: &Uri| url.host().map(str::to_ascii_lowercase);
    one.scheme() == other.scheme() && host(one) == host(other) && port(one) == port(other)
}

/// The port that a URL names, or else that of its scheme.
fn port(url: &Uri) -> u16 {
    match url.port_u16() {
        Some(port) => port,
        None if url.scheme_str() == Some("https") => HTTPS_PORT,
        None => HTTP_PORT,
    }
}

/// Reads a server's address, or says why Tapline cannot connect to it.
pub fn parse_url(text: &str) -> Result<Uri> {
    let has_host = |url: &Uri| url.host().is_some_and(|host| !host.is_empty());
    let url = match text.parse::<Uri>() {
        Ok(url) if is_url(text) && has_host(&url) => url,
        _ => bail!("the target must be a URL such as http://localhost:8000/mcp"),
    };
    let authority = url.authority().map_or("", |authority| authority.as_str());
    ensure!(
        !authority.contains('@'),
        "a URL with credentials is not supported: send an Authorization header"
    );
    // The colons of an IPv6 address stand in brackets.
    let after_brackets = authority.rsplit(']').next().unwrap_or_default();
    let has_port = after_brackets.contains(':');
    ensure!(
        !has_port || url.port().is_some(),
        "the URL's port is not a number up to 65535"
    );
    ensure!(
        cfg!(feature = "tls") || text.starts_with("http:"),
        "this Tapline was built without https"
    );
    Ok(url)
}

/// The URL that `reference` means when it comes from `base`, if it is one that Tapline can use.
pub fn resolve(base: &Uri, reference: &str) -> Option<Uri> {
    let base = url::Url::parse(&base.to_string()).ok()?;
    let mut url = base.join(reference).ok()?;
    url.set_fragment(None);
    parse_url(url.as_str()).ok()
}

/// The path and query that `reference` means when it comes in the response to `base_path`, whatever
/// the server's host is.
pub fn resolve_path(base_path: &str, reference: &str) -> Option<String> {
    let base = url::Url::parse(&format!("http://host.invalid{base_path}")).ok()?;
    let url = base.join(reference).ok()?;
    Some(url[url::Position::BeforePath..url::Position::AfterQuery].to_owned())
}

/// Adds a user's header beside any of the same name. An error never shows the value, which may be a
/// secret.
pub fn add_header(headers: &mut HeaderMap, name: &str, value: &str) -> Result<()> {
    let invalid = || {
        let name = text::quote(name);
        format!("the header {name} holds a character that HTTP forbids")
    };
    headers.append(
        HeaderName::try_from(name).with_context(invalid)?,
        HeaderValue::try_from(value).with_context(invalid)?,
    );
    Ok(())
}
