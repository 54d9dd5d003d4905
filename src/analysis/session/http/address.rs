//! Says whether a request went to an address that the server gave, however each is written.

use std::borrow::Cow;

use lazy_regex::regex;
use percent_encoding::percent_decode_str;

use crate::protocol::url;

/// An address in a redirect or an `endpoint` event.
pub struct Address {
    /// As the server wrote it. It may be relative.
    written: String,
    /// The path and query that it stands for, decoded. `None` if it is no URL.
    resolved: Option<String>,
}

impl Address {
    /// The address `written`, which came in the response to a request for `base`.
    pub fn new(written: &str, base: &str) -> Self {
        let written = written.trim();
        let resolved = url::resolve_path(path_and_query(base), written);
        Self {
            written: written.to_owned(),
            resolved: resolved.map(|path| decoded(&path).into_owned()),
        }
    }

    /// Whether a client that follows the standard sends its request to `sent`.
    pub fn resolves_to(&self, sent: &str) -> bool {
        self.resolved.as_deref() == Some(&decoded(path_and_query(sent)))
    }

    /// Whether `sent` is this address as it was written. Of a relative one only the end is
    /// compared, since a client that was redirected may start from another base.
    pub fn is_written_as(&self, sent: &str) -> bool {
        let written = path_and_query(&self.written);
        let sent = path_and_query(sent);
        if written.starts_with('/') {
            return written == sent;
        }
        sent.ends_with(written.trim_start_matches("../").trim_start_matches("./"))
    }

    /// Whether `sent` may be this address in either way. Where a part of `sent` is masked, only
    /// what stands before the mask must agree.
    pub fn may_lead_to(&self, sent: &str) -> bool {
        let sent_path = path_and_query(sent);
        if let Some(mask) = regex!(r"\[redacted|\*").find(sent_path)
            && self.starts_with(&sent_path[..mask.start()])
        {
            return true;
        }
        self.resolves_to(sent) || self.is_written_as(sent)
    }

    fn starts_with(&self, start: &str) -> bool {
        if let Some(resolved) = &self.resolved
            && resolved.starts_with(&*decoded(start))
        {
            return true;
        }
        path_and_query(&self.written).starts_with(start)
    }
}

/// The text without its percent-encoding, since clients differ in which characters they encode.
fn decoded(text: &str) -> Cow<'_, str> {
    let decoded = percent_decode_str(text).decode_utf8();
    decoded.unwrap_or(Cow::Borrowed(text))
}

/// The path and query of an address that may be a whole URL.
fn path_and_query(address: &str) -> &str {
    let origin = regex!(
        r"(?x)
        ^ ([A-Za-z][A-Za-z0-9+.-]*:)?  # the scheme, which a reference may leave out
        // [^/?\#]*                    # the host and port
        "
    );
    let start = origin.find(address).map_or(0, |origin| origin.end());
    match before(&address[start..], '#') {
        "" => "/",
        rest => rest,
    }
}

/// The path alone, with no slash at its end.
pub fn bare_path(address: &str) -> &str {
    before(path_and_query(address), '?').trim_end_matches('/')
}

/// The text up to the first `mark`, or all of it.
fn before(text: &str, mark: char) -> &str {
    text.split_once(mark).map_or(text, |(start, _)| start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_of_any_form_leads_to_its_request() {
        for reference in [
            "/a/m?s=1",
            "http://h:1/a/m?s=1",
            "//h/a/m?s=1#top",
            "m?s=1",
            "./m?s=1",
            "../a/m?s=1",
            "/a/b/../%6d?s=1",
            "?s=1",
        ] {
            let address = Address::new(reference, "/a/m");
            assert!(address.resolves_to("/a/m?s=1"), "{reference}");
            assert!(address.resolves_to("https://other/a/m?s=1"), "{reference}");
            assert!(!address.may_lead_to("/a/m?s=2"), "{reference}");
        }
    }

    #[test]
    fn a_mask_or_another_base_leaves_only_a_part_to_compare() {
        let may_lead_to = |written, sent| Address::new(written, "/sse").may_lead_to(sent);
        assert!(!may_lead_to("/mcp/", "/mcp"));
        assert!(may_lead_to("./m?s=1", "/a/m?s=1"));
        assert!(may_lead_to("/m?key=abc", "/m?key=***"));
        assert!(may_lead_to("m n?key=abc", "/m%20n?key=***"));
        assert!(may_lead_to("/m?key=abcdefghijk", "/m?key=[redacted]*"));
        assert!(!may_lead_to("/n?key=abc", "/m?key=****"));
    }
}
