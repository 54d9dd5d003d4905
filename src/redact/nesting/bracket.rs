//! What an open bracket says of the values directly inside it.

use super::{Role, Scalar, is_json_scalar, schema};
use crate::redact::keys::{self, Key, Keys};
use crate::redact::words::{self, is_in, is_word};

/// The members of a JSON Web Key that are private.
const PRIVATE_KEY_PARTS: &str = "d p q dp dq qi k";
/// The keys whose values are words of the protocol, and the names by which things are called.
const NAMING_KEYS: &str =
    "jsonrpc method type role name level action status mode mimeType resultType cacheScope";

/// What kind of thing a bracket holds.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Within {
    /// Nothing is known of it.
    #[default]
    Plain,
    /// The value of this kind of key.
    Value(Key),
    /// Something further down in the value of a secret key.
    Secret,
    /// A JSON Schema, or a part of one. Only its keywords are spared, and all else is data.
    Schema,
    /// A schema's map from the names of properties to their schemas.
    Properties,
    /// The schema of a property that is secret.
    SecretSchema,
    /// HTTP headers, as a map or as a list.
    Headers,
    /// A listing of tools or prompts.
    Listing,
    /// A map whose keys are only labels, so that one named `password` makes no secret of its value.
    Labels,
    /// The value of `session`, whose id may be a secret.
    Session,
    /// The value of `tokens`: its strings are secrets, and its numbers are counts.
    Tokens,
}

impl Within {
    /// What a bracket holds that is the value of `key` in this one.
    pub fn under_key(self, key: &[u8], keys: &Keys) -> Self {
        let judged = keys.judge(key);
        match self {
            Self::Properties if judged.is_secret() => Self::SecretSchema,
            Self::Properties => Self::Schema,
            Self::Schema | Self::SecretSchema if schema::holds_names(key) => Self::Properties,
            Self::Schema | Self::SecretSchema if schema::is_keyword(key) => Self::Schema,
            Self::SecretSchema => Self::Secret,
            Self::Labels => Self::Plain,
            _ => self.under_key_of_data(key, judged),
        }
    }

    /// The same, where a key means what it says.
    fn under_key_of_data(self, key: &[u8], judged: Key) -> Self {
        let is_secret_key = judged.is_secret();
        if self.is_secret() && !is_secret_key {
            Self::Secret
        } else if schema::holds_schema(key) {
            Self::Schema
        } else if key.eq_ignore_ascii_case(b"session") && !is_secret_key {
            Self::Session
        } else if key == b"tokens" && !is_secret_key {
            Self::Tokens
        } else if judged != Key::Plain {
            Self::Value(judged)
        } else if is_in("headers rawHeaders", key) {
            Self::Headers
        } else if is_in("tools prompts", key) || (self == Self::Listing && key == b"arguments") {
            Self::Listing
        } else if key == b"inputRequests" {
            Self::Labels
        } else {
            Self::Plain
        }
    }

    /// What a bracket holds that stands in this one with no key.
    pub fn under_item(self) -> Self {
        if self.is_secret() { Self::Secret } else { self }
    }

    /// Whether this is the value of a secret key, or lies inside one.
    fn is_secret(self) -> bool {
        matches!(
            self,
            Self::Secret | Self::Value(Key::Secret | Key::Password)
        )
    }

    /// The role of a member here, if it is part of a schema or a listing and so describes
    /// something.
    fn role_in_description(self, key: &[u8], text: &[u8]) -> Option<Role> {
        match self {
            // A real secret may have been given as a property's default, or beside its keywords.
            Self::SecretSchema
                if words::is_unusual(text) && (key == b"default" || !schema::is_keyword(key)) =>
            {
                Some(Role::InsideSecret)
            }
            Self::Schema | Self::SecretSchema if schema::is_keyword(key) => Some(Role::Description),
            // As in the faulty `"properties": {"password": "string"}`.
            Self::Schema | Self::Properties if words::is_placeholder(text) => {
                Some(Role::Description)
            }
            Self::Listing if is_in("description title", key) => Some(Role::Description),
            _ => None,
        }
    }

    /// The role of any other member here. `judged` is what its key and its siblings say.
    fn role_in_data(self, key: &[u8], judged: Key, text: &[u8]) -> Role {
        // Such as `"type": "oauth2"` beside a token.
        let only_describes = || keys::is_descriptive(key) && !words::is_random(text);
        if judged.is_secret() {
            Role::Value(judged)
        } else if self.is_secret() && !only_describes() {
            Role::InsideSecret
        } else if self == Self::Session && is_in("id key value", key) {
            Role::Value(Key::Likely)
        } else if judged != Key::Plain {
            Role::Value(judged)
        } else if self == Self::Tokens && !only_describes() {
            Role::Value(Key::Likely)
        } else if matches!(self, Self::Value(outer) if !outer.is_secret()) && !only_describes() {
            Role::Value(Key::Possible)
        } else if is_in(NAMING_KEYS, key) && is_name(text) {
            Role::Name
        } else {
            Role::Text
        }
    }
}

/// Whether a text could be a method, a media type or the like.
fn is_name(text: &[u8]) -> bool {
    text.iter().all(|byte| is_word(byte) || *byte == b'/')
}

/// An open bracket, and what has been seen in it.
#[derive(Clone, Default)]
pub struct Bracket {
    /// The byte that closes it.
    pub closer: u8,
    /// What it holds.
    pub within: Within,
    /// It follows a word, as in `environ["KEY"]` or `getenv("KEY")`.
    pub follows_word: bool,
    /// A brace is open somewhere around it.
    pub is_in_object: bool,
    /// It is a list directly inside a list.
    pub is_row: bool,
    /// It is the envelope of a JSON-RPC message, whose `jsonrpc`, `id` and `method` are not masked.
    pub is_message: bool,
    /// Whether a value with no key has come.
    pub has_items: bool,
    /// What the last item says of the next, as in `["--token", "…"]`.
    pub next_item_key: Key,
    /// What a sibling says of the member `value`, as in `{"name": "API_KEY", "value": "…"}`.
    pub value_key: Key,
    /// The index of that member among the scalars, so that a later sibling can still mark it as a
    /// secret, as in `{"value": "…", "name": "API_KEY"}`.
    pub early_value: Option<usize>,
    /// A member has shown that it is a JSON Web Key.
    pub is_web_key: bool,
    /// The indexes among the scalars of the members that are private if it turns out to be one.
    pub early_key_parts: Vec<usize>,
}

impl Bracket {
    /// The role of `text` as the value of `key`. It may change the role of one of the `earlier`
    /// scalars.
    pub fn member(&mut self, key: &[u8], text: &[u8], keys: &Keys, earlier: &mut [Scalar]) -> Role {
        self.is_message |= key == b"jsonrpc";
        if self.is_message && matches!(key, b"jsonrpc" | b"id" | b"method") {
            return Role::Envelope;
        }
        if let Some(role) = self.within.role_in_description(key, text) {
            return role;
        }
        if self.is_private_key_part(key, earlier) {
            return Role::Value(Key::Secret);
        }
        let mut judged = match self.within {
            Within::Headers => keys.judge_header(key),
            _ => keys.judge(key),
        };
        let names_secret = is_in("name key", key) && keys.judge(text).is_secret();
        // OAuth's `code` is a secret beside a `grant_type`. An error's `code` is a number.
        let is_oauth_code = key == b"code" && !is_json_scalar(text);
        if names_secret || key == b"grant_type" {
            self.value_key = Key::Secret;
            if let Some(index) = self.early_value {
                earlier[index].role = Role::Value(Key::Secret);
            }
        } else if key.eq_ignore_ascii_case(b"value") || is_oauth_code {
            // The caller adds this scalar next, so that will be its index.
            self.early_value = Some(earlier.len());
            judged = judged.max(self.value_key);
        }
        self.within.role_in_data(key, judged, text)
    }

    /// Whether the member `key` is a private part of a JSON Web Key. The member that shows it to be
    /// such a key may come later, and then changes the roles of the `earlier` parts.
    fn is_private_key_part(&mut self, key: &[u8], earlier: &mut [Scalar]) -> bool {
        if matches!(key, b"kty" | b"crv") {
            self.is_web_key = true;
            for index in self.early_key_parts.drain(..) {
                earlier[index].role = Role::Value(Key::Secret);
            }
        }
        if !is_in(PRIVATE_KEY_PARTS, key) {
            return false;
        }
        if !self.is_web_key {
            self.early_key_parts.push(earlier.len());
        }
        self.is_web_key
    }

    /// The role of `text` as the next value with no key.
    pub fn item(&mut self, text: &[u8], keys: &Keys) -> Role {
        let key = std::mem::take(&mut self.next_item_key);
        let starts_pair = self.starts_pair(text);
        let starts_row = self.is_row && !self.has_items;
        self.has_items = true;
        // In `["--token", "--verbose"]`, the second flag is no value of the first.
        if key != Key::Plain && !text.starts_with(b"--") {
            return Role::Value(key);
        }
        if self.within == Within::Headers || starts_pair {
            self.next_item_key = keys.judge_header(text);
        } else if is_flag_before_value(text) {
            self.next_item_key = keys.judge(text);
        } else if starts_row && !text.starts_with(b"-") {
            self.next_item_key = judge_start_of_row(text, keys);
        }
        // As in `password=getenv("NAME")`.
        let names_variable =
            || self.follows_word && keys.judge(text) != Key::Plain && !words::is_unusual(text);
        match self.within {
            Within::SecretSchema if words::is_unusual(text) => Role::InsideSecret,
            Within::Schema | Within::SecretSchema => Role::Description,
            Within::Value(_) if names_variable() => Role::Text,
            Within::Tokens if !is_json_scalar(text) => Role::InsideSecret,
            Within::Value(key) if !key.is_secret() => Role::Value(key),
            Within::Value(_) | Within::Secret => Role::InsideSecret,
            _ => Role::Text,
        }
    }

    /// Whether the next item is a name that a value follows, as in `('x-api-key', '…')` or
    /// `print("token:", '…')`.
    fn starts_pair(&self, text: &[u8]) -> bool {
        let is_first_in_parentheses = self.closer == b')' && !self.has_items;
        // Such as the "GET" in `("GET", "/path")`.
        let is_constant = text.iter().all(u8::is_ascii_uppercase);
        is_first_in_parentheses && !is_constant && (!self.follows_word || text.ends_with(b":"))
    }
}

/// What the first item of a list in a list says of the second, as in `[["x-api-key", "…"]]`.
fn judge_start_of_row(name: &[u8], keys: &Keys) -> Key {
    if name.contains(&b'-') || is_in("authorization cookie", name) {
        return keys.judge_header(name);
    }
    // It may be the head of a table, as in `[["password", "email"], …]`.
    keys.judge(name).min(Key::Likely)
}

/// Whether an argument is a flag whose value may be the next argument.
fn is_flag_before_value(argument: &[u8]) -> bool {
    argument.starts_with(b"-") && !argument.starts_with(b"--no-") && !argument.contains(&b'=')
}
