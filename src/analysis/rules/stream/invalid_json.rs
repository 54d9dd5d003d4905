//! Finds lines that were meant as messages and do not parse, and works out why they do not.

use crate::analysis::rules::prelude::*;
use crate::protocol::framing::{meant_as_message, salvage};

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "invalid-json",
    severity: Severity::Error,
    role: Role::specific(Concern::Encoding),
    summary: "A line was meant as a message, and is not valid JSON.",
    explanation: "The usual causes are `NaN` or `Infinity`, which JSON does not have; a \
        language's own notation, such as a Python `repr`; JSON built by joining strings; and two \
        writers whose output interleaves.",
    fix: "Build each message with a JSON library, and write it in one piece.",
    spec: "2026-07-28/basic#messages",
};

/// How much of a line is quoted, from where it goes wrong.
const QUOTED_BYTES: usize = 24;
/// The parser may have read this much of a second message, its `{"`, before it fails.
const LOOK_BEHIND: usize = 2;
/// Room for the first key of a second message.
const LOOK_AHEAD: usize = 12;
/// How a Python `repr` starts a string, bytes, `True`, `False` and `None`.
const PYTHON_STARTS: [&[u8]; 5] = [b"'", b"b'", b"Tr", b"Fa", b"No"];

/// Reports each broken message, and adds to its finding the pieces that follow it.
#[derive(Default)]
pub struct Detector {
    sides: [SideState; 2],
}

/// What is remembered of one side's output.
#[derive(Default)]
struct SideState {
    /// The problem of the last broken message. It is the key to that message's finding.
    last_problem: Option<Problem>,
    /// Another write cut into the last broken message, so its line may go on with a whole one.
    is_interrupted: bool,
}

impl Detect for Detector {
    fn stray(&mut self, session: &Session, stray: &Stray, out: &mut Findings) {
        let state = &mut self.sides[stray.side as usize];
        // The rest of a message that was cut in two is more evidence, and no new occurrence.
        if stray.kind == StrayKind::Remainder
            && let Some(problem) = state.last_problem
        {
            out.add(&RULE, (stray.side, problem), stray.event, |finding| finding)
                .uncounted();
        }
        let Some(broken) = BrokenLine::of(stray) else {
            return;
        };
        let problem = broken.problem();
        state.last_problem = Some(problem);
        state.is_interrupted = problem == Problem::Interleaved;

        // A broken reply is the culprit of its call. A broken line from the client may have been
        // the opening request, so it blocks the session if the server has not replied yet.
        let call = intended_call(session, stray);
        let server_never_replied = session.process.last_reply.is_none();
        out.add(&RULE, (stray.side, problem), stray.event, |finding| {
            describe_broken(finding, session, &broken, problem, call)
        })
        .breaks(call)
        .blocks_if(stray.side == Side::Client && server_never_replied);
    }

    /// A message that landed in the middle of another is lost with it.
    fn message(&mut self, _: &Session, message: &Message, out: &mut Findings) {
        let state = &mut self.sides[message.side as usize];
        let follows_interruption = state.is_interrupted;
        state.is_interrupted = false;
        if follows_interruption && message.frame.damage.has(Damage::GLUED) {
            // `stray` has already worded and counted the finding with this key.
            let key = (message.side, Problem::Interleaved);
            out.add(&RULE, key, message.event, |finding| finding)
                .uncounted()
                .breaks(message.call);
        }
    }

    /// Reports a broken message that the framing still holds, and so has not shown to `stray`.
    fn conclude(&self, session: &Session, out: &mut Findings) {
        for line in &session.unfinished {
            if is_held_broken_message(&line.bytes) {
                let key = (line.side, Problem::LineEndsEarly);
                out.add(&RULE, key, None, |finding| {
                    describe_held(finding, line.side)
                })
                .blocks();
            }
        }
    }
}

/// Whether these are the start of a message whose line has ended. In a live capture, such a line
/// is still held in case the rest of a pretty-printed message follows.
fn is_held_broken_message(bytes: &[u8]) -> bool {
    bytes.contains(&b'\n') && meant_as_message(bytes) && bytes.trim_ascii_start().starts_with(b"{")
}

/// A line of UTF-8 that was meant as a message, and is not JSON.
struct BrokenLine<'a> {
    stray: &'a Stray<'a>,
    /// The offset at which the parser failed.
    at: usize,
    /// All was well until the line ran out.
    is_unfinished: bool,
}

impl<'a> BrokenLine<'a> {
    fn of(stray: &'a Stray<'a>) -> Option<Self> {
        let StrayKind::Broken(error) = stray.kind else {
            return None;
        };
        // Then the encoding is at fault, and not the syntax.
        if str::from_utf8(stray.bytes).is_err() {
            return None;
        }
        Some(Self {
            stray,
            at: error.at.min(stray.bytes.len()),
            is_unfinished: error.unfinished,
        })
    }

    /// The bytes from where the parser failed.
    fn rest(&self) -> &'a [u8] {
        &self.stray.bytes[self.at..]
    }

    /// The likeliest reason why the parser failed.
    fn problem(&self) -> Problem {
        let rest = self.rest();
        if self.is_interleaved() {
            return Problem::Interleaved;
        }
        if bytes_regex!(r"(?i)^(nan|inf)").is_match(rest) {
            return Problem::NanOrInfinity;
        }
        if PYTHON_STARTS.iter().any(|start| rest.starts_with(start)) {
            return Problem::PythonRepr;
        }
        if self.is_ruby_hash() {
            return Problem::RubyHash;
        }
        if self.is_unfinished {
            return Problem::LineEndsEarly;
        }
        match rest.first() {
            // Any byte below the space.
            Some(..b' ') => Problem::ControlCharacter,
            Some(b'\\') => Problem::BadEscape,
            Some(b'}' | b']') if self.fails_after_comma() => Problem::TrailingComma,
            _ => Problem::Other,
        }
    }

    /// Whether the line stops in mid-message, or a second message starts where the parser failed.
    fn is_interleaved(&self) -> bool {
        let bytes = self.stray.bytes;
        let is_cut_off = !bytes.ends_with(b"\n") && !bytes.ends_with(b"}");
        if is_cut_off {
            return true;
        }
        // So near the start, what looks like a second message is the line's own.
        if self.at <= LOOK_BEHIND {
            return false;
        }
        let nearby = &bytes[self.at - LOOK_BEHIND..bytes.len().min(self.at + LOOK_AHEAD)];
        bytes_regex!(r#"\{\s*"(jsonrpc|id|method|result)""#).is_match(nearby)
    }

    /// Whether the parser failed at a symbol or an arrow, in a line that has Ruby's `=>`.
    fn is_ruby_hash(&self) -> bool {
        matches!(self.rest(), [b':' | b'=', ..])
            && self.stray.bytes.windows(2).any(|pair| pair == b"=>")
    }

    fn fails_after_comma(&self) -> bool {
        self.stray.bytes[..self.at].trim_ascii_end().ends_with(b",")
    }

    /// The line, with the word or else the byte at which the parser failed marked.
    fn excerpt(&self) -> Excerpt {
        let word = self
            .rest()
            .iter()
            .take_while(|byte| byte.is_ascii_alphanumeric());
        let span = self.at..self.at + word.count().max(1);
        Excerpt::new(
            self.stray.event,
            self.stray.bytes,
            span,
            "not JSON from here",
        )
    }

    /// Such as `byte 12, "NaN}"`.
    fn describe_position(&self) -> String {
        let rest = self.rest();
        let quoted = &rest[..rest.len().min(QUOTED_BYTES)];
        if quoted.trim_ascii().is_empty() {
            format!("byte {}", self.at)
        } else {
            format!("byte {}, {}", self.at, quote(quoted))
        }
    }
}

/// Why a line is not JSON.
#[derive(Clone, Copy, PartialEq, Hash)]
enum Problem {
    Interleaved,
    NanOrInfinity,
    PythonRepr,
    RubyHash,
    LineEndsEarly,
    ControlCharacter,
    BadEscape,
    TrailingComma,
    Other,
}

impl Problem {
    fn reason(self) -> &'static str {
        match self {
            Self::Interleaved => "another write landed in the middle of it",
            Self::NanOrInfinity => "it holds NaN or Infinity, which JSON does not have",
            Self::PythonRepr => "it is written as a Python repr, with single quotes, True or None",
            Self::RubyHash => "it is written as a Ruby hash",
            Self::LineEndsEarly => "its line ends before the message does",
            Self::ControlCharacter => "a string in it holds a raw control character",
            Self::BadEscape => "a backslash in it starts no valid escape",
            Self::TrailingComma => "it has a comma before a closing bracket",
            Self::Other => "its syntax breaks",
        }
    }

    fn fix(self) -> &'static str {
        match self {
            Self::Interleaved => {
                "Let one writer at a time write a whole message with its newline: take a lock, or \
                 pass messages through one queue."
            }
            Self::NanOrInfinity => {
                "Send null or a string in its place. In Python, json.dumps(..., allow_nan=False) \
                 catches it at the source."
            }
            Self::PythonRepr => "Serialise it with json.dumps, not with print or str.",
            Self::RubyHash => "Serialise it with JSON.generate.",
            Self::LineEndsEarly => {
                "Escape newlines inside strings, as a JSON library does, and let nothing else \
                 write while a message is going out."
            }
            Self::ControlCharacter | Self::BadEscape | Self::TrailingComma | Self::Other => {
                RULE.fix
            }
        }
    }
}

/// `call` is the one that the line was meant to answer.
fn describe_broken<'f>(
    finding: &'f mut Finding,
    session: &Session,
    broken: &BrokenLine,
    problem: Problem,
    call: Option<CallId>,
) -> &'f mut Finding {
    let subject = name_message(session, broken.stray, call);
    let position = broken.describe_position();
    finding
        .by(broken.stray.side)
        .says(format!("{subject} is not valid JSON: {}", problem.reason()))
        .note(format!(
            "It goes wrong at {position}. Strict parsers drop the whole message."
        ))
        .shows(broken.excerpt())
        .fix(problem.fix())
}

/// Names a broken message by the call that it answers, or else by what can be read of its method.
fn name_message(session: &Session, stray: &Stray, call: Option<CallId>) -> String {
    if let Some(call) = call {
        return format!("the reply to {}", session.describe_call(call));
    }
    // The same bytes serve as the line's head and as its tail.
    let method = salvage(stray.bytes, stray.bytes).method;
    let method = method.as_deref().unwrap_or("message");
    format!("the {}'s {method}", stray.side)
}

fn describe_held(finding: &mut Finding, side: Side) -> &mut Finding {
    let problem = Problem::LineEndsEarly;
    let reason = problem.reason();
    finding
        .by(side)
        .says(format!(
            "a message from the {side} is not valid JSON: {reason}"
        ))
        .fix(problem.fix())
}
