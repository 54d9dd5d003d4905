//! What a key's name says of its value.

use super::Certainty;
use super::words::{self, is_in};

// Each list is words with spaces between them. An ending is held against the end of a key, and a
// name against all of it, once the key's case and separators are taken out.

const PASSWORD_ENDINGS: &str = "password passwords passwd passphrase mnemonic seedphrase";
const PASSWORD_NAMES: &str = "pass pwd";
const SECRET_ENDINGS: &str = "secret secrets token apikey apikeys accesskey secretkey privatekey \
    signingkey masterkey encryptionkey accountkey subscriptionkey licensekey functionskey \
    sessionkey authkey clientkeydata credential credentials authorization cookie cookies \
    sessionid sessid jwt codeverifier clientassertion devicecode";
const SECRET_NAMES: &str = "auth bearer assertion";
/// Endings that look like a secret's and are none. They overrule the lists above.
const HARMLESS_ENDINGS: &str =
    "progresstoken pagetoken nexttoken continuationtoken maxtoken allowcredentials";
/// Endings that leave a key what it is, as in `SECRET_KEY_BASE` or `SecretString`.
const QUALIFIERS: &str =
    "value string text hash base prod production dev staging test live old new confirmation";
/// The last words of keys that tell about a secret, such as `token_type`.
const DESCRIPTIVE_WORDS: &str = "type kind name id file path dir url uri endpoint host port \
    region method mode scheme scope scopes action role status description title format length \
    count limit usage ttl expiry expires at in algorithm provider issuer version header env \
    supported required";

/// A longer text is not taken for a key.
const LONGEST_KEY: usize = 80;

/// How sure a key makes it that its value is a secret.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    /// It says nothing.
    #[default]
    Plain,
    /// Such as `key`: only a random value is a secret.
    Possible,
    /// Such as `session`: any value but an ordinary word is a secret.
    Likely,
    /// Such as `api_key`: any value is a secret.
    Secret,
    /// A secret that a person chose, so that it may have spaces.
    Password,
}

impl Key {
    /// Whether the key alone says that its value is a secret, whatever that looks like.
    pub fn is_secret(self) -> bool {
        self >= Self::Secret
    }

    /// How sure it is that a value which this key hides is a secret.
    pub fn certainty(self) -> Certainty {
        if self.is_secret() {
            Certainty::Sure
        } else {
            Certainty::Guess
        }
    }

    /// Whether this value of the key is a secret.
    pub fn hides(self, value: &[u8]) -> bool {
        match self {
            Self::Plain => false,
            Self::Possible => words::is_random(value),
            Self::Likely => words::is_unusual(value),
            Self::Secret | Self::Password => !value.is_empty(),
        }
    }
}

/// Judges keys, with the user's own among them.
#[derive(Default)]
pub struct Keys {
    custom: Vec<String>,
}

impl Keys {
    /// `custom` are secret whatever their case and separators.
    pub fn with(custom: &[String]) -> Self {
        Self {
            custom: custom.iter().map(|key| normalise(key.as_bytes())).collect(),
        }
    }

    /// Judges a key of JSON, a variable, a flag or a parameter.
    pub fn judge(&self, key: &[u8]) -> Key {
        if key.len() > LONGEST_KEY {
            return Key::Plain;
        }
        let name = normalise(key);
        if self.custom.contains(&name) {
            return Key::Secret;
        }
        if !may_tell(&name) {
            return Key::Plain;
        }
        judge_by_words(key, without_qualifiers(&name))
    }

    /// Judges the name of an HTTP header. This is stricter than [`Self::judge`]: any value of a
    /// name such as `X-Service-Key` or `X-Session` is a secret.
    pub fn judge_header(&self, name: &[u8]) -> Key {
        if name.contains(&b'-') && is_in("key auth session", last_word(name)) {
            Key::Secret
        } else {
            self.judge(name)
        }
    }
}

/// Judges a key by the lists above, of which the first that fits decides. `stem` is its normal
/// form.
fn judge_by_words(key: &[u8], stem: &str) -> Key {
    let ends_in = |list: &str| list.split(' ').any(|ending| stem.ends_with(ending));
    let contains = |list: &str| list.split(' ').any(|word| stem.contains(word));
    let is_one_of = |list: &str| is_in(list, stem.as_bytes());
    let last = last_word(key);
    // An environment variable, such as `DB_PASS` or `OPENAI_KEY`.
    let is_variable = key.contains(&b'_') && !key.iter().any(u8::is_ascii_lowercase);
    let is_secret_flag = matches!(key, b"--key" | b"--pat");
    if ends_in(HARMLESS_ENDINGS) {
        Key::Plain
    } else if ends_in(PASSWORD_ENDINGS) || is_one_of(PASSWORD_NAMES) {
        Key::Password
    } else if ends_in(SECRET_ENDINGS) || is_one_of(SECRET_NAMES) || is_secret_flag {
        Key::Secret
    } else if is_variable && is_in(PASSWORD_NAMES, last) {
        Key::Password
    } else if is_variable && is_in("key pat auth", last) {
        Key::Secret
    } else if is_in("session sid pass pwd auth tokens", last) {
        Key::Likely
    } else if is_descriptive(key) {
        Key::Plain
    } else if contains("password secret apikey token") {
        Key::Likely
    } else if ends_in("key keys") {
        Key::Possible
    } else {
        Key::Plain
    }
}

/// Whether a key tells about a secret without holding it.
pub fn is_descriptive(key: &[u8]) -> bool {
    is_in(DESCRIPTIVE_WORDS, last_word(key))
}

/// Whether a key in normal form can be on any of the lists. Nearly all keys of ordinary traffic
/// fail this quick test.
fn may_tell(name: &str) -> bool {
    const PARTS: [&str; 18] = [
        "pass",
        "pwd",
        "pat",
        "secret",
        "token",
        "key",
        "credential",
        "auth",
        "cookie",
        "sess",
        "sid",
        "jwt",
        "bearer",
        "verifier",
        "assertion",
        "devicecode",
        "mnemonic",
        "phrase",
    ];
    PARTS.iter().any(|part| name.contains(part))
}

/// A key with its case and separators taken out.
fn normalise(key: &[u8]) -> String {
    String::from_utf8_lossy(key)
        .chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

/// A key in normal form without a number at its end, and then without one of [`QUALIFIERS`].
fn without_qualifiers(name: &str) -> &str {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    QUALIFIERS
        .split(' ')
        .find_map(|ending| stem.strip_suffix(ending))
        .unwrap_or(stem)
}

/// The last word of a name in snake, kebab or camel case.
fn last_word(key: &[u8]) -> &[u8] {
    let word = &key[words::run_back(key, key.len(), u8::is_ascii_alphanumeric)..];
    let last_change_of_case = word
        .windows(2)
        .rposition(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    &word[last_change_of_case.map_or(0, |at| at + 1)..]
}
