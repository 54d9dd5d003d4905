//! Strings whose text has a form of its own.

/// What a string must hold. Each test is as lenient as the SDKs' own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// Binary data, such as an image.
    Base64,
    /// A URI of any scheme.
    Uri,
    /// A `file://` URI, as a root must be.
    FileUri,
}

impl Format {
    /// Whether a string's decoded text has this format.
    pub(super) fn fits(self, text: &str) -> bool {
        match self {
            Self::Base64 => is_base64(text),
            Self::Uri => has_scheme(text),
            Self::FileUri => text
                .get(.."file://".len())
                .is_some_and(|start| start.eq_ignore_ascii_case("file://")),
        }
    }

    /// The format in a few words that can follow "must be".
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
    // Padding fills the last group of four digits. One digit alone holds no whole byte.
    let ends_well = match digits % 4 {
        0 => padding == 0,
        1 => false,
        in_last_group => padding == 0 || in_last_group + padding == 4,
    };
    digits + spaces == body.len() && ends_well
}

fn has_scheme(uri: &str) -> bool {
    let Some((scheme, _)) = uri.split_once(':') else {
        return false;
    };
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte);
    scheme.starts_with(|c: char| c.is_ascii_alphabetic()) && scheme.bytes().all(is_allowed)
}
