//! Which requests the proxy lets in. A web page can reach loopback, and must not reach the target
//! through it.

use std::borrow::Cow;
use std::net::IpAddr;

use hyper::header::{HOST, HeaderName, ORIGIN};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use hyper::{Method, Uri};

use crate::base::text;
use crate::live::transport::http::{ip_address, is_loopback};
use crate::protocol::url::is_url;

/// What the user lets in beside loopback.
#[derive(Default)]
pub struct Admission {
    /// The web pages that may send requests.
    pub origins: Vec<String>,
    /// The names that the proxy may be called by.
    pub hosts: Vec<String>,
}

impl Admission {
    /// Why a request that came in on the address `local` is refused, if it is.
    pub fn objection(&self, request: &Parts, local: IpAddr) -> Option<String> {
        if request.method == Method::CONNECT {
            return Some("the proxy opens no tunnels".to_owned());
        }
        let in_url = request
            .uri
            .authority()
            .map(|authority| Cow::from(authority.as_str()));
        for host in values_of(request, HOST).chain(in_url) {
            if !self.knows_host(&host, local) {
                let host = text::quote(&*host);
                return Some(format!(
                    "the Host {host} is foreign; --allow-host lets it in"
                ));
            }
        }
        for origin in values_of(request, ORIGIN) {
            if !self.knows_origin(&origin) {
                let origin = text::quote(&*origin);
                return Some(format!(
                    "the Origin {origin} is foreign; --allow-origin lets it in"
                ));
            }
        }
        // A browser sends no Origin when a page merely loads the address, as it would an image.
        let is_cross_site = request
            .headers
            .get("sec-fetch-site")
            .is_some_and(|site| site == "cross-site");
        if is_cross_site && !request.headers.contains_key(ORIGIN) {
            return Some("a page of another site sent this".to_owned());
        }
        None
    }

    fn knows_host(&self, host: &str, local: IpAddr) -> bool {
        let Ok(authority) = host.parse::<Authority>() else {
            return false;
        };
        if is_loopback(&authority) || ip_address(&authority) == Some(local.to_canonical()) {
            return true;
        }
        let names_it = |allowed: &String| {
            allowed.eq_ignore_ascii_case(host) || allowed.eq_ignore_ascii_case(authority.host())
        };
        self.hosts.iter().any(names_it)
    }

    fn knows_origin(&self, origin: &str) -> bool {
        let names_it =
            |allowed: &String| allowed.trim_end_matches('/').eq_ignore_ascii_case(origin);
        if self.origins.iter().any(names_it) {
            return true;
        }
        let Ok(url) = origin.parse::<Uri>() else {
            return false;
        };
        is_url(origin) && url.authority().is_some_and(is_loopback)
    }
}

fn values_of(request: &Parts, name: HeaderName) -> impl Iterator<Item = Cow<'_, str>> {
    let values = request.headers.get_all(name).into_iter();
    values.map(|value| String::from_utf8_lossy(value.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_let_in(name: &str, value: &str) -> bool {
        let admission = Admission {
            origins: vec!["https://app.test/".to_owned()],
            hosts: vec!["desk.test".to_owned()],
        };
        let (request, ()) = hyper::Request::post("/mcp")
            .header(name, value)
            .body(())
            .unwrap()
            .into_parts();
        admission
            .objection(&request, [192, 0, 2, 7].into())
            .is_none()
    }

    #[test]
    fn only_this_machine_and_what_the_user_names_is_let_in() {
        for host in ["localhost:1", "[::1]:1", "192.0.2.7:1", "DESK.test:1"] {
            assert!(is_let_in("host", host), "{host}");
        }
        for host in ["other.test", "localhost.other.test", "192.0.2.8"] {
            assert!(!is_let_in("host", host), "{host}");
        }
        assert!(is_let_in("origin", "https://app.test"));
        assert!(is_let_in("origin", "http://127.0.0.1:6274"));
        assert!(!is_let_in("origin", "null"));
        assert!(!is_let_in("sec-fetch-site", "cross-site"));
    }
}
