//! What a capture keeps of an HTTP exchange, apart from its bodies.

use serde::{Deserialize, Serialize};

/// The name and the value of each header, in their order and with their repeats.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Headers(pub Vec<(String, String)>);

impl Headers {
    /// The values of every header of this name, in any letter case.
    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0
            .iter()
            .filter(move |(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    /// The value of the first header of this name, in any letter case.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// `Content-Type` in lower case, without its parameters.
    pub fn media_type(&self) -> String {
        let content_type = self.get("content-type").unwrap_or_default();
        let before_parameters = content_type.split(';').next().unwrap_or_default();
        before_parameters.trim().to_ascii_lowercase()
    }
}

/// All of a request but its body.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RequestHead {
    /// Such as `POST`.
    pub method: String,
    /// The path with its query. After a redirect to another origin, it is a whole URL.
    pub path: String,
    /// What the client sent, with secrets masked.
    pub headers: Headers,
}

/// All of a response but its body.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ResponseHead {
    /// Such as 200.
    pub status: u16,
    /// What the server sent, with secrets masked.
    pub headers: Headers,
}

/// Why an exchange ended before its response did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// How far it had come.
    pub during: Phase,
    /// The reason, in the words of whatever failed.
    #[serde(default)]
    pub error: String,
}

/// How far an HTTP exchange had come when it failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// The proxy refused the request.
    Admission,
    /// No connection to the server could be made.
    Connect,
    /// The connection was made, but could not be secured.
    Tls,
    /// The connection broke while it was in use. A phase that Tapline does not know counts as this
    /// one.
    #[serde(other)]
    Transfer,
}
