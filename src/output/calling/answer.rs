//! Takes a result apart into what a terminal shows, and words the endings that brought none.

use base64::Engine;
use base64::alphabet;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use crate::analysis::query::during;
use crate::analysis::rules::exception_in;
use crate::analysis::session::{CallId, Session};
use crate::base::text;
use crate::capture::{Payloads, Source};
use crate::live::client::caller::{Ending, Finished};
use crate::protocol::json::Node;
use crate::protocol::jsonrpc::{self, Envelope};

const STANDARD_PAD_INDIFFERENT: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);
/// How much of a line of stderr is shown.
const STDERR_LINE_BYTES: usize = 400;
/// How many lines of a failed tool's answer are searched for an exception.
const MOST_ANSWER_LINES: usize = 200;

/// One piece of a result.
#[derive(Debug, PartialEq)]
pub enum Part {
    /// Text that is safe to print.
    Text(String),
    /// An image, a sound or a blob.
    Bytes {
        /// As the server gave it.
        mime_type: String,
        /// Decoded.
        bytes: Vec<u8>,
    },
}

/// The content of a tool's result, of a resource or of a prompt. Any other result is one part, as
/// JSON.
pub fn parts(result: Node) -> Vec<Part> {
    let items = |key| result.get(key).into_iter().flat_map(jsonrpc::members);
    let mut parts: Vec<Part> = items("content").map(content).collect();

    let has_several = items("contents").count() > 1;
    for resource in items("contents") {
        if has_several {
            let uri = resource.text_at("uri").unwrap_or_default();
            parts.push(Part::Text(format!("[{}]", text::printable(&*uri))));
        }
        parts.push(content(resource));
    }
    for message in items("messages") {
        let role = message.text_at("role").unwrap_or_default();
        parts.push(Part::Text(format!("[{}]", text::printable(&*role))));
        let blocks = message.get("content").into_iter();
        parts.extend(blocks.flat_map(jsonrpc::members).map(content));
    }
    if parts.is_empty() {
        parts.push(json(result.get("structuredContent").unwrap_or(result)));
    }
    parts
}

/// A value as indented JSON.
pub fn json(value: Node) -> Part {
    Part::Text(text::json_for_terminal(&value.pretty()).into_owned())
}

fn content(block: Node) -> Part {
    // An embedded resource has its text or data one level down.
    let block = block.get("resource").unwrap_or(block);
    if let Some(words) = block.text_at("text") {
        return Part::Text(text::printable_lines(&words));
    }
    if let Some(data) = block.text_at("data").or(block.text_at("blob")) {
        let mime_type = block.text_at("mimeType").unwrap_or_default().into_owned();
        // Encoders for mail break their lines.
        let digits: String = data.split_ascii_whitespace().collect();
        return match STANDARD_PAD_INDIFFERENT.decode(digits) {
            Ok(bytes) => Part::Bytes { mime_type, bytes },
            Err(_) => Part::Text(text::printable(format!(
                "{mime_type}, not saved: its data is not base64, and begins {}",
                text::quote(&*data)
            ))),
        };
    }
    if block.get("type").is_some_and(|it| it.is("resource_link")) {
        let [uri, name] = ["uri", "name"].map(|key| block.text_at(key).unwrap_or_default());
        return Part::Text(text::printable(format!("link: {uri} ({name})")));
    }
    json(block)
}

/// What the server wrote to stderr during a call, as lines that are safe to show. A failed tool's
/// traceback is often nowhere else.
pub fn stderr(session: &Session, source: &Source, call: CallId) -> Vec<String> {
    let mut payloads = Payloads::new(source);
    let mut lines = Vec::new();
    for event in during::stderr_lines(session, call) {
        let bytes = payloads.read(session.event(event).place, 2 * STDERR_LINE_BYTES);
        let line = text::uncoloured(&String::from_utf8_lossy(&bytes.unwrap_or_default()));
        let line = line.trim_end().replace('\t', "    ");
        lines.push(text::clip(line, STDERR_LINE_BYTES));
    }
    lines
}

/// The exception behind a failed request with its file and line, if the server's `stderr` or the
/// text of its answer shows one.
pub fn exception(ending: &Ending, stderr: &[String]) -> Option<String> {
    if ending.is_success() {
        return None;
    }
    let in_answer = || {
        let texts = ending.result()?.get("content")?.items();
        let texts: Vec<_> = texts.filter_map(|block| block.text_at("text")).collect();
        exception_in(
            texts
                .iter()
                .flat_map(|it| it.lines())
                .take(MOST_ANSWER_LINES),
        )
    };
    let exception = exception_in(stderr.iter().map(String::as_str)).or_else(in_answer)?;
    Some(exception.describe())
}

/// What went wrong with a request, or `None` if nothing did.
pub fn failure(finished: &Finished) -> Option<String> {
    let took = text::elapsed(finished.took);
    Some(match &finished.ending {
        ending if ending.is_success() => return None,
        Ending::Sent => return None,
        Ending::Answered(response) => refusal(&Envelope::of(response.root())),
        Ending::Gone => "the request got no JSON-RPC answer".to_owned(),
        Ending::TimedOut => format!("the request timed out after {took}, and was cancelled"),
        Ending::Cancelled => format!("the request was cancelled after {took}"),
        Ending::Unfinished(reason) => reason.clone(),
    })
}

fn refusal(response: &Envelope) -> String {
    let Some(error) = response.failure() else {
        return match response.result {
            Some(_) => "the tool reported an error".to_owned(),
            None => "the response has neither a result nor an error".to_owned(),
        };
    };
    let mut words = "the server answered with an error".to_owned();
    if let Some(code) = response.error_code() {
        let name = jsonrpc::error_name(code).unwrap_or("its own code");
        words = format!("the server answered with error {code} ({name})");
    }
    words += &format!(": {}", response.error_message());
    if let Some(data) = error.get("data") {
        words += &format!("\n{}", data.pretty());
    }
    words
}
