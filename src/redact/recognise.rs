//! Recognises secrets in plain text. There are no regular expressions here: every start of the shim masks its
//! command, and compiling them would take longer than the rest of the start.

use std::collections::HashSet;
use std::ops::Range;

use memchr::memmem;

#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    Everything,
    /// Only what is a secret by its own look, for text that talks about secrets, such as a schema.
    Unmistakable,
}

const KEY_ENDINGS: &str = "password passwd passphrase secret secrets token apikey apikeys accesskey secretkey privatekey signingkey \
    encryptionkey accountkey subscriptionkey licensekey functionskey credential credentials authorization cookie cookies sessionid jwt";
const WHOLE_KEYS: &str = "auth pass pwd bearer";
const HARMLESS_ENDINGS: &str = "progresstoken pagetoken nexttoken continuationtoken maxtoken";
const HARMLESS_VALUES: &str = "null none true false undefined missing required unset string";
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

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// A key with its case and separators taken out.
pub fn normalise(key: &[u8]) -> String {
    String::from_utf8_lossy(key).chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub fn is_secret_key(key: &[u8], custom: &[String]) -> bool {
    if key.len() > 80 {
        return false;
    }
    let name = normalise(key);
    // As in password2 or SecretString.
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let stem = ["value", "string", "text", "hash"].iter().find_map(|ending| stem.strip_suffix(ending)).unwrap_or(stem);
    let ends_in = |list: &str| list.split(' ').any(|ending| stem.ends_with(ending));
    let is_variable = [&b"_KEY"[..], b"_PASS", b"_PAT", b"_PWD", b"_AUTH"].iter().any(|ending| key.ends_with(ending));
    custom.contains(&name)
        || is_variable
        || matches!(key, b"--key" | b"--pat")
        || (is_in(WHOLE_KEYS, &name) && key != b"PWD")
        || (ends_in(KEY_ENDINGS) && !ends_in(HARMLESS_ENDINGS))
}

/// The length of a leading "Bearer " or the like, which is worth keeping.
pub fn scheme_length(value: &[u8]) -> usize {
    let starts =
        |scheme: &&str| value.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme.as_bytes()));
    ["bearer ", "basic ", "token "].into_iter().find(starts).map_or(0, str::len)
}

/// The text without its colour codes, and where each of its bytes stood.
pub fn without_colour(text: &[u8]) -> (Vec<u8>, Vec<usize>) {
    let (mut kept, mut at) = ((Vec::new(), Vec::new()), 0);
    while let Some(&byte) = text.get(at) {
        match (byte, text.get(at + 1)) {
            (0x1b, Some(b'[')) => at = run(text, at + 2, |byte| byte.is_ascii_digit() || *byte == b';'),
            (0x1b, _) => {}
            _ => kept.extend([(byte, at)]),
        }
        at += 1;
    }
    kept
}

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(byte)
}

fn run(text: &[u8], from: usize, belongs: impl Fn(&u8) -> bool) -> usize {
    from + text[from..].iter().take_while(|byte| belongs(byte)).count()
}

fn is_token(word: &[u8]) -> bool {
    // Names such as sk-learn-model-selection or npm_config_user_agent are lower-case words.
    let is_random = |rest: &[u8]| {
        rest.iter().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
            || rest.iter().all(u8::is_ascii_alphabetic)
    };
    let is_jwt = word.starts_with(b"eyJ") && word.len() > 20 && word.iter().filter(|&&byte| byte == b'.').count() >= 2;
    is_jwt
        || TOKEN_SHAPES
            .iter()
            .any(|(start, least)| word.len() >= *least && word.strip_prefix(start.as_bytes()).is_some_and(is_random))
}

pub fn secrets(text: &[u8], strictness: Strictness, custom: &[String], known: &HashSet<Vec<u8>>) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> =
        memmem::find_iter(text, "://").filter_map(|at| url_password(text, at + 3)).collect();
    let mut at = 0;
    while at < text.len() {
        let mut start = run(text, at, |byte| !is_word(byte));
        // The letter of an escape such as \n, in text that is not valid JSON, is no part of the word.
        start += usize::from(text[..start].ends_with(b"\\") && matches!(text.get(start), Some(b'n' | b'r' | b't')));
        let is_percent_encoded = text[..start].ends_with(b"%")
            && text.get(start..start + 2).is_some_and(|code| code.iter().all(u8::is_ascii_hexdigit));
        start += 2 * usize::from(is_percent_encoded);
        at = run(text, start, is_word);
        let end = at - text[start..at].iter().rev().take_while(|&&byte| byte == b'.').count();
        let word = &text[start..end];
        let secret = if word.len() >= 6 && (is_token(word) || known.contains(word)) {
            Some(start..end)
        } else if word.eq_ignore_ascii_case(b"bearer") && text.get(at) == Some(&b' ') {
            let token = at + 1..run(text, at + 1, |byte| is_word(byte) || b"~+/=".contains(byte));
            Some(token).filter(|token| {
                token.len() >= 20 || (token.len() >= 6 && text[token.clone()].iter().any(u8::is_ascii_digit))
            })
        } else if word == b"hooks.slack.com" && text[at..].starts_with(b"/services/") {
            Some(at + 10..run(text, at + 10, |byte| byte.is_ascii_alphanumeric() || *byte == b'/'))
        } else if matches!(word, b"-u" | b"--user") && text.get(at) == Some(&b' ') {
            let colon = run(text, at + 1, |byte| is_word(byte) || *byte == b'@');
            (text.get(colon) == Some(&b':'))
                .then(|| colon + 1..run(text, colon, |byte| byte.is_ascii_graphic() && !b"\"'\\".contains(byte)))
                .filter(|password| password.len() >= 6 && !text[password.clone()].starts_with(b"//"))
        } else if strictness == Strictness::Everything && word.len() > 2 {
            value_after(text, start..at, custom)
        } else {
            None
        };
        if let Some(secret) = secret {
            at = at.max(secret.end);
            found.push(secret);
        }
    }
    if !known.is_empty() {
        found.extend(known_with_punctuation(text, known));
    }
    found
}

fn known_with_punctuation(text: &[u8], known: &HashSet<Vec<u8>>) -> Vec<Range<usize>> {
    let mut start = 0;
    let chunks = text.split(|byte| byte.is_ascii_whitespace() || b"\"',;()<>".contains(byte)).map(|chunk| {
        start += chunk.len() + 1;
        start - chunk.len() - 1..start - 1
    });
    let candidates = chunks.filter(|chunk| chunk.len() >= 6).flat_map(|chunk| [chunk.start..chunk.end - 1, chunk]);
    candidates
        .chain(std::iter::once(0..text.len()))
        .filter(|chunk| chunk.len() < 4096 && known.contains(&text[chunk.clone()]))
        .collect()
}

/// The password in `user:password@`, or a token that stands there alone.
fn url_password(text: &[u8], start: usize) -> Option<Range<usize>> {
    let end = run(text, start, |byte| !byte.is_ascii_whitespace() && !b"/\"'\\".contains(byte));
    let user_info = &text[start..start + memchr::memrchr(b'@', &text[start..end])?];
    let password = memchr::memchr(b':', user_info).map(|colon| colon + 1).or((user_info.len() >= 16).then_some(0))?;
    Some(start + password..start + user_info.len())
}

/// The value in `key=value`, `"key": "value"`, `Key: value` or `--key value`, if the key is a secret's.
fn value_after(text: &[u8], key: Range<usize>, custom: &[String]) -> Option<Range<usize>> {
    let name = &text[key.clone()];
    let after_key = run(text, key.end, |byte| b"\\\"']".contains(byte));
    let separator = run(text, after_key, |&byte| byte == b' ');
    let after_separator = match text.get(separator)? {
        b':' if text[separator..].starts_with(b": str =") => separator + 7,
        b'>' if text[..key.start].ends_with(b"<") => separator + 1,
        b',' if text[..key.start].ends_with(b"('") || text[..key.start].ends_with(b"(b'") => separator + 1,
        b':' | b'=' => separator + 1 + usize::from(text.get(separator + 1) == Some(&b'>')),
        _ if name.starts_with(b"--") && separator > key.end => separator,
        _ => return None,
    };
    let in_query = matches!(text[..key.start].last(), Some(b'?' | b'&'))
        && is_in("key code sig signature xamzsignature", &normalise(name));
    if !in_query && !is_secret_key(name, custom) {
        return None;
    }
    let opening = run(text, after_separator, |&byte| byte == b' ');
    let opening = opening + usize::from(matches!(text[opening..], [b'b', b'\'' | b'"', ..]));
    let after_backslashes = run(text, opening, |&byte| byte == b'\\');
    if let Some(b'"' | b'\'') = text.get(after_backslashes) {
        let (quote, start) = (&text[opening..=after_backslashes], after_backslashes + 1);
        let mut end = start;
        while end < text.len() && !text[end..].starts_with(quote) && !b"\r\n".contains(&text[end]) {
            end += if text[end] == b'\\' { 2 } else { 1 };
        }
        return Some(start + scheme_length(&text[start..])..end.min(text.len()));
    }
    let start = opening + scheme_length(&text[opening..]);
    let is_cookie = normalise(name).ends_with("cookie");
    let end = run(text, start, |byte| {
        if is_cookie {
            !b"\r\n\"'\\".contains(byte)
        } else {
            !byte.is_ascii_whitespace() && !b"&,;\"'\\(){}[]<>".contains(byte)
        }
    });
    // An ampersand ends a value only where another parameter follows.
    let tail = run(text, end, |byte| byte.is_ascii_graphic() && !b"=,;\"'\\(){}[]<>".contains(byte));
    let end = if text.get(end) == Some(&b'&') && text.get(tail) != Some(&b'=') { tail } else { end };
    let value = &text[start..end];
    // "Unexpected token: foo" is prose.
    let is_prose = text[separator] == b':'
        && name.eq_ignore_ascii_case(b"token")
        && value.len() < 16
        && value.iter().all(u8::is_ascii_alphabetic);
    (value.len() >= 4 && !is_prose && !value.starts_with(b"--") && !is_in(HARMLESS_VALUES, &normalise(value)))
        .then_some(start..end)
}

/// The base64 of a PEM private key. `inside` carries a block from one line to the next.
pub fn key_block(text: &[u8], inside: &mut bool) -> Vec<Range<usize>> {
    const MARK: &[u8] = b"PRIVATE KEY-----";
    if !*inside && memmem::find(text, MARK).is_none() {
        return Vec::new();
    }
    let (mut found, mut start) = (Vec::new(), 0);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let body = line.trim_ascii_end();
        let is_base64 =
            body.trim_ascii_start().iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte));
        if *inside && is_base64 {
            found.push(start..start + body.len());
        } else if let Some(mark) = memmem::find(body, MARK) {
            *inside =
                !body[..mark].windows(3).rev().take(16).any(|word| word == b"END") && mark + MARK.len() == body.len();
            // A key on one line, with spaces or escapes for its line breaks.
            let first = mark + MARK.len();
            let rest =
                memmem::find(&body[first..], b"-----END").filter(|&len| !body[first..first + len].contains(&b'"'));
            found.extend(rest.map(|len| start + first..start + first + len));
        } else {
            *inside &= body.contains(&b':') && body.len() < 80 && !body.contains(&b'{');
        }
        start += line.len();
    }
    found
}
