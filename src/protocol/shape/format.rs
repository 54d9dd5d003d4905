//! Strings whose text has a form of its own.

/// What a string must hold. Each test is as lenient as the SDKs' own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Base64,
    Uri,
    FileUri,
}

impl Format {
    pub(super) fn fits(self, text: &str) -> bool {
        match self {
            Self::Base64 => is_base64(text),
            Self::Uri => scheme(text).is_some(),
            Self::FileUri => text
                .get(.."file://".len())
                .is_some_and(|start| start.eq_ignore_ascii_case("file://")),
        }
    }

    pub(super) fn describe(self) -> &'static str {
        match self {
            Self::Base64 => "plain base64, with no data: prefix",
            Self::Uri => "a URI that starts with a scheme, such as file: or https:",
            Self::FileUri => "a URI that starts with file://",
        }
    }
}

/// Decoders skip white space, and do not insist on padding.
fn is_base64(text: &str) -> bool {
    let body = text.trim_end_matches(|c: char| c == '=' || c.is_ascii_whitespace());
    let padding = text[body.len()..].matches('=').count();
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() | (*byte == b'+') | (*byte == b'/');
    // Counting has no branch, which keeps a large image cheap.
    let digits = body.bytes().filter(is_digit).count();
    let spaces = if digits == body.len() {
        0
    } else {
        body.bytes().filter(u8::is_ascii_whitespace).count()
    };
    digits + spaces == body.len()
        && matches!((digits % 4, padding), (0, 0) | (2, 0 | 2) | (3, 0 | 1))
}

fn scheme(uri: &str) -> Option<&str> {
    let (scheme, _) = uri.split_once(':')?;
    let is_valid = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
    is_valid.then_some(scheme)
}
