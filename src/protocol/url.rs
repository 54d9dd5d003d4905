//! The addresses of HTTP servers, and the headers that a user gives for them.

use anyhow::{Context, Result, ensure};
use hyper::header::{HeaderName, HeaderValue};
use hyper::{HeaderMap, Uri};

pub fn is_url(word: &str) -> bool {
    word.starts_with("http://") || word.starts_with("https://")
}

/// Whether two URLs have the same scheme, host and port.
pub fn is_same_origin(one: &Uri, other: &Uri) -> bool {
    let origin = |url: &Uri| {
        let default_port = if url.scheme_str() == Some("https") {
            443
        } else {
            80
        };
        (
            url.scheme().cloned(),
            url.host().map(str::to_ascii_lowercase),
            url.port_u16().unwrap_or(default_port),
        )
    };
    origin(one) == origin(other)
}

pub fn parse_url(text: &str) -> Result<Uri> {
    let url = text
        .parse::<Uri>()
        .ok()
        .filter(|url| is_url(text) && url.host().is_some_and(|host| !host.is_empty()));
    let url = url.context("the target must be a URL such as http://localhost:8000/mcp")?;
    let authority = url.authority().map_or("", |authority| authority.as_str());
    ensure!(
        !authority.contains('@'),
        "a URL with credentials is not supported: send an Authorization header"
    );
    let has_port = authority
        .rsplit(']')
        .next()
        .is_some_and(|rest| rest.contains(':'));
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
    let mut url = url::Url::parse(&base.to_string())
        .ok()?
        .join(reference)
        .ok()?;
    url.set_fragment(None);
    parse_url(url.as_str()).ok()
}

pub fn add_header(headers: &mut HeaderMap, name: &str, value: &str) -> Result<()> {
    let invalid = || {
        format!(
            "the header {} holds a character that HTTP forbids",
            crate::base::text::quote(name)
        )
    };
    headers.append(
        HeaderName::try_from(name).with_context(invalid)?,
        HeaderValue::try_from(value).with_context(invalid)?,
    );
    Ok(())
}
