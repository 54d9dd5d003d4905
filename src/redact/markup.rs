//! Keys that stand in an attribute, apart from their value: in a tag of XML, or in the header of a
//! form's part.

use super::keys::{Key, Keys};
use super::words::{is_in, is_quote, is_word, run, run_back};

/// How far to either side of an attribute its tag is read.
const TAG_READ: usize = 256;
/// How the header starts that names a part of a form.
const PART_HEADER: &[u8] = b"content-disposition:";

/// What the tag around position `at` says of its `value`, as in `<add key="ApiKey" value="…"/>`.
pub fn judge_tag(line: &[u8], at: usize, keys: &Keys) -> Key {
    let from = at.saturating_sub(TAG_READ);
    let Some(distance) = memchr::memrchr(b'<', &line[from..at]) else {
        return Key::Plain;
    };
    let near = &line[..line.len().min(at + TAG_READ)];
    let end = run(near, at, |byte| *byte != b'>');
    judge_attributes(&line[from + distance..end], keys)
}

/// Whether a line is the header of a secret part of a multipart form.
pub fn announces_secret_part(line: &[u8], keys: &Keys) -> bool {
    starts_with(line, PART_HEADER) && judge_attributes(line, keys).is_secret()
}

/// Whether a line is another header of such a part, and so not yet its value.
pub fn is_part_header(line: &[u8]) -> bool {
    starts_with(line, b"content-") && line.contains(&b':')
}

/// Whether a line starts with these letters, in any case and behind any indent.
fn starts_with(line: &[u8], letters: &[u8]) -> bool {
    let start = line.trim_ascii_start().get(..letters.len());
    start.is_some_and(|start| start.eq_ignore_ascii_case(letters))
}

/// Judges what the attributes `name` and `key` in a text hold, and returns the surest.
fn judge_attributes(text: &[u8], keys: &Keys) -> Key {
    let mut surest = Key::Plain;
    for equals in memchr::memchr_iter(b'=', text) {
        let attribute = &text[run_back(text, equals, is_word)..equals];
        if is_in("name key", attribute) {
            let start = run(text, equals + 1, |byte| is_quote(byte) || *byte == b'\\');
            // A name may have several levels, as in `Shop:ApiKey` or `user[password]`.
            let end = run(text, start, |byte| is_word(byte) || b":[]".contains(byte));
            surest = surest.max(keys.judge(&text[start..end]));
        }
    }
    surest
}
