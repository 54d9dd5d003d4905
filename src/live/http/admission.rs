//! Which requests the proxy lets in. A web page can reach loopback, and must not reach the target through it.

use std::net::IpAddr;

use hyper::Uri;
use hyper::header::{HOST, ORIGIN};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;

use crate::base::text;

#[derive(Default)]
pub struct Admission {
    pub origins: Vec<String>,
    pub hosts: Vec<String>,
}

impl Admission {
    /// Why a request that came in on the address `local` is refused, if it is.
    pub fn objection(&self, request: &Parts, local: IpAddr) -> Option<String> {
        let values = |name| {
            request
                .headers
                .get_all(name)
                .into_iter()
                .map(|value| String::from_utf8_lossy(value.as_bytes()))
        };
        let named = request
            .uri
            .authority()
            .map(|authority| authority.as_str().into());
        if request.method == hyper::Method::CONNECT {
            return Some("the proxy opens no tunnels".to_owned());
        }
        if let Some(host) = values(HOST)
            .chain(named)
            .find(|host| !self.knows_host(host, local))
        {
            return Some(format!(
                "the Host {} is foreign; --allow-host lets it in",
                text::quote(&*host)
            ));
        }
        if let Some(origin) = values(ORIGIN).find(|origin| !self.knows_origin(origin)) {
            return Some(format!(
                "the Origin {} is foreign; --allow-origin lets it in",
                text::quote(&*origin)
            ));
        }
        let is_cross_site = request
            .headers
            .get("sec-fetch-site")
            .is_some_and(|site| site == "cross-site");
        (is_cross_site && !request.headers.contains_key(ORIGIN))
            .then(|| "a page of another site sent this".to_owned())
    }

    fn knows_host(&self, host: &str, local: IpAddr) -> bool {
        host.parse::<Authority>().is_ok_and(|authority| {
            let is_allowed = |allowed: &String| {
                [host, authority.host()]
                    .iter()
                    .any(|name| allowed.eq_ignore_ascii_case(name))
            };
            is_loopback(&authority)
                || address(&authority) == Some(local.to_canonical())
                || self.hosts.iter().any(is_allowed)
        })
    }

    fn knows_origin(&self, origin: &str) -> bool {
        self.origins
            .iter()
            .any(|allowed| allowed.trim_end_matches('/').eq_ignore_ascii_case(origin))
            || origin.parse::<Uri>().is_ok_and(|url| {
                crate::protocol::url::is_url(origin) && url.authority().is_some_and(is_loopback)
            })
    }
}

fn address(authority: &Authority) -> Option<IpAddr> {
    authority.host().trim_matches(['[', ']']).parse().ok()
}

/// Whether this names the machine that Tapline runs on.
pub fn is_loopback(authority: &Authority) -> bool {
    authority.host().eq_ignore_ascii_case("localhost")
        || address(authority).is_some_and(|address| address.is_loopback())
}
