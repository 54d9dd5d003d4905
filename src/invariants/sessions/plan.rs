//! The choices that make one valid session differ from another, and their generators.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

/// The revision of the era with no handshake.
pub const MODERN: &str = "2026-07-28";

/// Everything about a session that is left to chance.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The revision that both sides speak.
    pub version: &'static str,
    /// What carries the messages.
    pub transport: Transport,
    /// How many pages the listing of tools has. Each holds one tool.
    pub pages: usize,
    /// The tool calls that follow the listing. The first is never cancelled.
    pub calls: Vec<Call>,
    /// Which of the open calls takes its next step, turn by turn and round again.
    pub turns: Vec<Index>,
    /// The sizes into which a second recording cuts the same bytes.
    pub read_sizes: Vec<usize>,
}

impl Plan {
    /// Whether requests carry their version and capabilities, in place of a handshake.
    pub fn is_modern(&self) -> bool {
        self.version == MODERN
    }
}

/// How the messages travel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transport {
    /// One message a line.
    Stdio,
    /// Streamable HTTP, with a JSON body for a reply that nothing comes before.
    HttpJson,
    /// Streamable HTTP, with an event stream for every reply.
    HttpEvents,
}

/// The course of one tool call.
#[derive(Clone, Debug)]
pub struct Call {
    /// The argument, which the result repeats.
    pub text: String,
    /// Its id is a string, and not a number.
    pub has_string_id: bool,
    /// The server asks for the client's roots before it does the work.
    pub asks_question: bool,
    /// How many notifications of progress come before the end.
    pub progress_steps: u32,
    /// How it ends.
    pub outcome: Outcome,
}

/// The legal ends of a call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// A result.
    Success,
    /// A result with `isError`.
    ToolError,
    /// A JSON-RPC error.
    ProtocolError,
    /// The client cancels, and gets no reply.
    Cancelled,
}

const OUTCOMES: &[Outcome] = &[
    Outcome::Success,
    Outcome::ToolError,
    Outcome::ProtocolError,
    Outcome::Cancelled,
];

/// Any text, or text that a careless reader would take for framing or for a message.
fn text() -> impl Strategy<Value = String> {
    let misleading: &[&str] = &[
        "}\n{",
        "\\\"",
        "\n\ndata: [",
        "Content-Length: 2\r\n\r\n",
        r#"{"jsonrpc":"2.0","id":1,"result":{}}"#,
    ];
    prop_oneof![
        vec(any::<char>(), 0..12).prop_map(String::from_iter),
        select(misleading).prop_map(String::from),
    ]
}

prop_compose! {
    fn call()(
        text in text(),
        has_string_id: bool,
        asks_question: bool,
        progress_steps in 0..3_u32,
        outcome in select(OUTCOMES),
    ) -> Call {
        Call { text, has_string_id, asks_question, progress_steps, outcome }
    }
}

prop_compose! {
    /// Sessions of either era over this transport.
    pub fn over(transport: Transport)(
        version in prop_oneof![
            Just(MODERN),
            select(&["2025-11-25", "2025-06-18", "2025-03-26"][..]),
        ],
        pages in 1..4_usize,
        mut calls in vec(call(), 1..5),
        turns in vec(any::<Index>(), 1..12),
        read_sizes in vec(prop_oneof![1..4_usize, 20..400_usize], 1..6),
    ) -> Plan {
        // Damage needs at least one reply to work on.
        if calls[0].outcome == Outcome::Cancelled {
            calls[0].outcome = Outcome::Success;
        }
        Plan { version, transport, pages, calls, turns, read_sizes }
    }
}

/// Sessions of either era, half of them over stdio.
pub fn over_any_transport() -> impl Strategy<Value = Plan> {
    prop_oneof![
        2 => over(Transport::Stdio),
        1 => over(Transport::HttpJson),
        1 => over(Transport::HttpEvents),
    ]
}
