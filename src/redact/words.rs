//! What a piece of text looks like: a word of a sentence, a placeholder, or something random.

/// Values that stand where a secret would, and are none.
const EMPTY_VALUES: &str = "null none nil true false undefined missing required optional unset string str bool \
    boolean enabled disabled expired invalid hidden redacted present empty";
/// Words that start a sentence about a secret, as in "password: must be longer".
const SENTENCE_STARTS: &str = "a an the your this that is was must should cannot can could not no does has use used if \
    for to of in and or please optional required invalid incorrect missing expired failed error expected unable set \
    string str field value too permission access authentication command read user api bearer password token";

/// Whether `word` is one of the words of `list`, in any letter case.
pub fn is_in(list: &str, word: &[u8]) -> bool {
    list.as_bytes()
        .split(|&byte| byte == b' ')
        .any(|known| known.eq_ignore_ascii_case(word))
}

/// Whether a byte can be part of a name or a token.
pub fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(byte)
}

/// A space or a tab.
pub fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// Either quotation mark.
pub fn is_quote(byte: &u8) -> bool {
    matches!(byte, b'"' | b'\'')
}

/// Where the run of bytes that starts at `from` ends.
pub fn run(text: &[u8], from: usize, belongs: impl Fn(&u8) -> bool) -> usize {
    from + text[from..].iter().take_while(|byte| belongs(byte)).count()
}

/// Where the run of bytes that ends at `to` starts.
pub fn run_back(text: &[u8], to: usize, belongs: impl Fn(&u8) -> bool) -> usize {
    to - text[..to]
        .iter()
        .rev()
        .take_while(|byte| belongs(byte))
        .count()
}

/// Whether a value says that there is no secret, or names the variable that holds it.
pub fn is_placeholder(value: &[u8]) -> bool {
    let is_variable = |name: &[u8]| {
        name.iter()
            .all(|byte| byte.is_ascii_uppercase() || *byte == b'_')
    };
    match value {
        [] | b"%s" | b"{}" => true,
        [b'$', b'{', name @ .., b'}'] => name.iter().all(|byte| is_word(byte) || *byte == b':'),
        [b'$', name @ ..] => is_variable(name),
        [b'<', name @ .., b'>'] => name
            .iter()
            .all(|byte| byte.is_ascii_alphabetic() || b" _-".contains(byte)),
        _ => is_in(
            EMPTY_VALUES,
            &value[..run_back(value, value.len(), |byte| b".,:".contains(byte))],
        ),
    }
}

/// Whether several words are a sentence about a secret, and not a passphrase.
pub fn is_sentence(text: &[u8]) -> bool {
    let Some(space) = text.iter().position(is_blank) else {
        return false;
    };
    let first = &text[..run_back(text, space, |byte| b".,:".contains(byte))];
    is_in(SENTENCE_STARTS, first)
        && !text
            .split(is_blank)
            .any(|word| word.len() >= 8 && is_unusual(word))
}

/// Whether a value is one word that no dictionary has, and no path, address or date.
pub fn is_unusual(value: &[u8]) -> bool {
    let is_place = value.starts_with(b"/")
        || value.starts_with(b"./")
        || memchr::memmem::find(value, b"://").is_some();
    if value.len() < 6 || is_place || value.iter().any(u8::is_ascii_whitespace) {
        return false;
    }
    let letters = value
        .iter()
        .filter(|byte| byte.is_ascii_alphabetic())
        .count();
    let has_digit = value.iter().any(u8::is_ascii_digit);
    let changes_of_case = value
        .windows(2)
        .filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let is_long_run = value.len() >= 20 && letters == value.len();
    (has_digit && letters > 2) || changes_of_case.count() * 5 > value.len() || is_long_run
}

/// Whether a value can hardly be anything but generated.
pub fn is_random(value: &[u8]) -> bool {
    let longest = value
        .split(|byte| !byte.is_ascii_alphanumeric())
        .max_by_key(|part| part.len())
        .unwrap_or_default();
    let is_hex = longest.len() >= 32 && longest.iter().all(u8::is_ascii_hexdigit);
    let is_mixed = longest.len() >= 12
        && longest.iter().any(u8::is_ascii_uppercase)
        && longest.iter().any(u8::is_ascii_lowercase)
        && longest.iter().any(u8::is_ascii_digit);
    is_unusual(value) && (is_hex || is_mixed)
}

/// The length of a leading "Bearer " or the like, which is worth keeping.
pub fn scheme_length(value: &[u8]) -> usize {
    const SCHEMES: &str = "bearer basic token bot apikey api-key key digest negotiate ntlm dpop oauth aws4-hmac-sha256";
    let end = run(value, 0, is_word);
    if value.get(end) == Some(&b' ') && is_in(SCHEMES, &value[..end]) {
        run(value, end, is_blank)
    } else {
        0
    }
}
