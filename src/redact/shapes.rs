//! Secrets that show by their own look: well-known tokens, and passwords in URLs.

use std::ops::Range;

use memchr::memmem;

use super::words::{self, is_word, run};

/// The starts of well-known tokens, with the least length of each.
const TOKEN_SHAPES: &[(&str, usize)] = &[
    ("sk-", 20),
    ("sk_live_", 18),
    ("sk_test_", 18),
    ("rk_live_", 18),
    ("whsec_", 20),
    ("ghp_", 20),
    ("gho_", 20),
    ("ghu_", 20),
    ("ghs_", 20),
    ("ghr_", 20),
    ("github_pat_", 30),
    ("glpat-", 20),
    ("xoxb-", 15),
    ("xoxp-", 15),
    ("xoxa-", 15),
    ("xoxs-", 15),
    ("xoxr-", 15),
    ("xapp-", 15),
    ("AKIA", 20),
    ("ASIA", 20),
    ("AIza", 35),
    ("ya29.", 25),
    ("npm_", 36),
    ("pypi-", 40),
    ("hf_", 30),
    ("SG.", 40),
    ("dop_v1_", 40),
    ("shpat_", 30),
    ("lin_api_", 30),
    ("ntn_", 40),
    ("tvly-", 25),
    ("gsk_", 30),
    ("xai-", 40),
    ("sbp_", 40),
];

/// The secret that the word at `word` is, or announces.
pub fn at_word(line: &[u8], word: Range<usize>) -> Option<Range<usize>> {
    let rest = &line[word.end..];
    match &line[word.clone()] {
        text if text.len() >= 15 && is_token(text) => Some(word),
        b"hooks.slack.com" if rest.starts_with(b"/services/") => {
            Some(path_from(line, word.end + "/services/".len()))
        }
        b"discord.com" if rest.starts_with(b"/api/webhooks/") => {
            Some(path_from(line, word.end + "/api/webhooks/".len()))
        }
        b"-u" | b"--user" if rest.starts_with(b" ") => user_password(line, word.end + 1),
        text if text.eq_ignore_ascii_case(b"bearer") && rest.starts_with(b" ") => {
            bearer_token(line, word.end + 1)
        }
        _ if rest.starts_with(b"://") => url_password(line, word.end + "://".len()),
        _ => None,
    }
}

fn is_token(word: &[u8]) -> bool {
    // Names such as sk-learn-model-selection or npm_config_user_agent are lower-case words.
    let is_random = |rest: &[u8]| {
        rest.iter()
            .any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
            || rest.iter().all(u8::is_ascii_alphabetic)
    };
    let has_shape = |&(start, least): &(&str, usize)| {
        word.len() >= least && word.strip_prefix(start.as_bytes()).is_some_and(is_random)
    };
    // A log may have clipped a JWT after its first dot.
    let is_jwt =
        word.starts_with(b"eyJ") && word.len() > 20 && memmem::find(word, b".eyJ").is_some();
    let is_whole_jwt =
        word.starts_with(b"eyJ") && word.len() > 20 && memchr::memchr_iter(b'.', word).count() >= 2;
    is_jwt || is_whole_jwt || TOKEN_SHAPES.iter().any(has_shape)
}

fn path_from(line: &[u8], start: usize) -> Range<usize> {
    start..run(line, start, |byte| {
        byte.is_ascii_alphanumeric() || b"/_-".contains(byte)
    })
}

fn bearer_token(line: &[u8], start: usize) -> Option<Range<usize>> {
    let padding = run(line, start, |byte| is_word(byte) || b"~+/".contains(byte));
    let end = run(line, padding, |byte| *byte == b'=');
    let token = &line[start..end];
    // As in WWW-Authenticate: Bearer resource_metadata="…".
    let is_parameter = end == padding + 1
        && line
            .get(end)
            .is_some_and(|next| is_word(next) || b"\"\\".contains(next));
    let is_token = token.len() >= 20 || (token.len() >= 6 && token.iter().any(u8::is_ascii_digit));
    (is_token && !is_parameter).then_some(start..end)
}

/// The password in curl's `-u user:password`.
fn user_password(line: &[u8], start: usize) -> Option<Range<usize>> {
    let user = run(line, start, words::is_quote);
    let colon = run(line, user, |byte| is_word(byte) || *byte == b'@');
    if line.get(colon) != Some(&b':') || line[colon..].starts_with(b"://") {
        return None;
    }
    let password = colon + 1..run(line, colon, |byte| {
        byte.is_ascii_graphic() && !b"\"'\\".contains(byte)
    });
    (password.len() >= 6).then_some(password)
}

/// The password in `user:password@`, or a token that stands there alone.
fn url_password(line: &[u8], start: usize) -> Option<Range<usize>> {
    const LONGEST: usize = 2048;
    let url = &line[start..line.len().min(start + LONGEST)];
    let url = &url[..run(url, 0, |byte| {
        !byte.is_ascii_whitespace() && !b"\"\\".contains(byte)
    })];
    let authority = &url[..run(url, 0, |byte| *byte != b'/')];
    let colon = memchr::memchr(b':', authority);
    if let Some(at) = memchr::memrchr(b'@', authority) {
        return match colon {
            Some(colon) if colon < at && words::is_placeholder(&authority[colon + 1..at]) => None,
            Some(colon) if colon < at => Some(start + colon + 1..start + at),
            _ => (at >= 16).then_some(start..start + at),
        };
    }
    // What follows the colon is a port, or else a password with a slash in it.
    let password = colon? + 1;
    let digits = run(url, password, u8::is_ascii_digit);
    let is_port = digits > password && !url.get(digits).is_some_and(u8::is_ascii_alphabetic);
    if is_port
        || authority.starts_with(b"[")
        || matches!(url.get(password), Some(b'$' | b'{' | b'<'))
    {
        return None;
    }
    Some(start + password..start + password + memchr::memchr(b'@', &url[password..])?)
}
