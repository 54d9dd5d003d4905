use crate::analysis::rules::prelude::*;
use crate::protocol::framing::{meant_as_message, salvage};

pub static RULE: Rule = Rule {
    id: "invalid-json",
    severity: Severity::Error,
    summary: "A line was meant as a message, and is not valid JSON.",
    explanation: "The usual causes are `NaN` or `Infinity`, which JSON does not have; a language's own notation, such \
        as a Python `repr`; JSON built by joining strings; and two writers whose output interleaves.",
    fix: "Build each message with a JSON library, and write it in one piece.",
    spec: "2026-07-28/basic#messages",
};

#[derive(Default)]
pub struct Detector {
    /// For each side, the key of the last finding, which the rest of that message joins.
    last: [&'static str; 2],
    /// A broken message's line goes on with a whole one.
    interrupted: [Option<EventId>; 2],
}

impl Detect for Detector {
    fn stray(&mut self, session: &Session, stray: &Stray, out: &mut Findings) {
        let side = stray.side;
        if stray.kind == StrayKind::Remainder && !self.last[side as usize].is_empty() {
            out.add(
                &RULE,
                (side, self.last[side as usize]),
                stray.event,
                |finding| finding,
            )
            .uncounted();
        }
        let StrayKind::Broken(error) = stray.kind else {
            return;
        };
        if std::str::from_utf8(stray.bytes).is_err() {
            return;
        }
        let at = error.at.min(stray.bytes.len());
        let (reason, fix, marked) = diagnose(stray.bytes, at, error.unfinished);
        let call = intended_call(session, stray);
        self.last[side as usize] = reason;
        self.interrupted[side as usize] = (reason == INTERLEAVED).then_some(stray.event);
        out.add(&RULE, (side, reason), stray.event, |finding| {
            let there = Some(&stray.bytes[at..stray.bytes.len().min(at + 24)])
                .filter(|rest| !rest.trim_ascii().is_empty());
            let there = there
                .map(|rest| format!(", {}", quote(rest)))
                .unwrap_or_default();
            let method = salvage(stray.bytes, stray.bytes)
                .method
                .unwrap_or("message".to_owned());
            let what = call.map_or(format!("the {side}'s {method}"), |call| {
                format!("the reply to {}", session.describe_call(call))
            });
            finding
                .by(side)
                .says(format!("{what} is not valid JSON: {reason}"))
                .note(format!(
                    "It goes wrong at byte {at}{there}. Strict parsers drop the whole message."
                ))
                .shows(Excerpt::new(
                    stray.event,
                    stray.bytes,
                    at..at + marked,
                    "not JSON from here",
                ))
                .fix(fix)
        })
        .breaks(call)
        .blocks_if(side == Side::Client && session.process.last_reply.is_none());
    }

    /// In a live capture, such a line is still held in case the rest of a pretty-printed message follows.
    fn conclude(&self, session: &Session, out: &mut Findings) {
        for line in session
            .unfinished
            .iter()
            .filter(|line| line.bytes.contains(&b'\n'))
        {
            if meant_as_message(&line.bytes) && line.bytes.trim_ascii_start().starts_with(b"{") {
                let (reason, fix, _) = diagnose(b"\n", 0, true);
                out.add(&RULE, (line.side, reason), None, |finding| {
                    finding
                        .by(line.side)
                        .says(format!(
                            "a message from the {} is not valid JSON: {reason}",
                            line.side
                        ))
                        .fix(fix)
                })
                .blocks();
            }
        }
    }

    fn message(&mut self, _: &Session, message: &Message, out: &mut Findings) {
        if self.interrupted[message.side as usize].take().is_some()
            && message.frame.damage.has(Damage::GLUED)
        {
            out.add(
                &RULE,
                (message.side, INTERLEAVED),
                message.event,
                |finding| finding,
            )
            .uncounted()
            .breaks(message.call);
        }
    }
}

const INTERLEAVED: &str = "another write landed in the middle of it";

/// The reason, the fix, and how many bytes are at fault.
fn diagnose(bytes: &[u8], at: usize, unfinished: bool) -> (&'static str, &'static str, usize) {
    let rest = &bytes[at..];
    let word = rest
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric())
        .count()
        .max(1);
    let (reason, fix) = match rest {
        _ if !bytes.ends_with(b"\n") && !bytes.ends_with(b"}")
            || bytes_regex!(r#"\{\s*"(jsonrpc|id|method|result)""#)
                .is_match(&bytes[at.saturating_sub(2)..bytes.len().min(at + 12)])
                && at > 2 =>
        {
            (
                INTERLEAVED,
                "Let one writer at a time write a whole message with its newline: take a lock, or pass messages through one queue.",
            )
        }
        _ if bytes_regex!(r"(?i)^(nan|inf)").is_match(rest) => (
            "it holds NaN or Infinity, which JSON does not have",
            "Send null or a string in its place. In Python, json.dumps(..., allow_nan=False) catches it at the source.",
        ),
        [b'\'', ..]
        | [b'b', b'\'', ..]
        | [b'T', b'r', ..]
        | [b'F', b'a', ..]
        | [b'N', b'o', ..] => (
            "it is written as a Python repr, with single quotes, True or None",
            "Serialise it with json.dumps, not with print or str.",
        ),
        [b':' | b'=', ..] if bytes.windows(2).any(|pair| pair == b"=>") => (
            "it is written as a Ruby hash",
            "Serialise it with JSON.generate.",
        ),
        _ if unfinished => (
            "its line ends before the message does",
            "Escape newlines inside strings, as a JSON library does, and let nothing else write while a message is going out.",
        ),
        [..=0x1f, ..] => ("a string in it holds a raw control character", RULE.fix),
        [b'\\', ..] => ("a backslash in it starts no valid escape", RULE.fix),
        [b'}' | b']', ..] if bytes[..at].trim_ascii_end().ends_with(b",") => {
            ("it has a comma before a closing bracket", RULE.fix)
        }
        _ => ("its syntax breaks", RULE.fix),
    };
    (reason, fix, word)
}
