//! `--repair`: gives the client every message as one clean line, and sends all else to stderr.

use std::time::{Duration, Instant};

use super::copies::Copies;
use super::interceptor::{Actions, Interceptor};
use crate::protocol::Side;
use crate::protocol::framing::{BYTE_ORDER_MARK, Damage, Ending, Frame, Framed, Framer, Piece};
use crate::protocol::jsonrpc::{Envelope, RequestId};

/// How long a message's own newline, or the clean original of a logged reply, is waited for.
const PATIENCE: Duration = Duration::from_millis(25);

/// The interceptor that repairs a server's stdout. The client's bytes pass unchanged.
pub struct Repair {
    server: Framer,
    client: Framer,
    sorted: Sorted,
    /// Since when something has been waited for.
    waiting_since: Option<Instant>,
}

impl Repair {
    /// For a session that has not begun.
    pub fn new() -> Self {
        Self {
            server: Framer::new(Side::Server),
            client: Framer::new(Side::Client),
            sorted: Sorted::default(),
            waiting_since: None,
        }
    }

    /// The client's messages are read only to learn which ids may be used again.
    fn take_from_client(&mut self, bytes: &[u8]) {
        self.client.push(bytes, &mut |frame: Frame| {
            if let Frame::Message(framed) = frame {
                self.sorted.copies.hear_client(framed.json);
            }
        });
    }

    fn take_from_server(&mut self, bytes: &[u8]) {
        self.server
            .push(bytes, &mut |frame: Frame| self.sorted.take(frame));
        // Whatever follows a message on its line, the message need not wait for it.
        if !self.server.held().bytes.trim_ascii_start().is_empty() {
            self.sorted.end_line();
        }
    }

    /// Moves what has been sorted into `actions`, and drops the deadline if nothing is waited for.
    fn hand_out(&mut self, actions: &mut Actions) {
        if !self.sorted.owes_newline && self.sorted.held.is_none() {
            self.waiting_since = None;
        }
        actions.to_client.append(&mut self.sorted.messages);
        actions.to_stderr.append(&mut self.sorted.rest);
    }
}

impl Interceptor for Repair {
    fn take(&mut self, from: Side, bytes: &[u8], now: Instant, actions: &mut Actions) {
        if from == Side::Client {
            self.take_from_client(bytes);
            actions.to_server.extend_from_slice(bytes);
            return;
        }
        self.take_from_server(bytes);
        // Text that goes on coming must not put the deadline off.
        if self.waiting_since.is_none() || !self.sorted.messages.is_empty() {
            self.waiting_since = Some(now);
        }
        self.hand_out(actions);
    }

    fn deadline(&self, from: Side) -> Option<Instant> {
        if from == Side::Client {
            return None;
        }
        Some(self.waiting_since? + PATIENCE)
    }

    fn wake(&mut self, _from: Side, actions: &mut Actions) {
        self.sorted.release_held();
        self.sorted.end_line();
        self.hand_out(actions);
    }

    fn end(&mut self, from: Side, actions: &mut Actions) {
        if from == Side::Server {
            self.server
                .finish(&mut |frame: Frame| self.sorted.take(frame));
            self.sorted.release_held();
            self.hand_out(actions);
        }
    }
}

/// A server's stdout, sorted.
#[derive(Debug, Default, PartialEq)]
pub struct Sorted {
    /// Clean lines, for the client.
    pub messages: Vec<u8>,
    /// All else, for stderr.
    pub rest: Vec<u8>,
    /// The last message has not had its newline yet.
    owes_newline: bool,
    held: Option<HeldReply>,
    copies: Copies,
}

/// A reply that stood amid text or on several lines. It may be a log's copy, which is often
/// abridged, so the original gets a moment to follow.
#[derive(Debug, PartialEq)]
struct HeldReply {
    id: RequestId,
    line: Vec<u8>,
}

impl Sorted {
    /// Adds the next frame to `messages` or to `rest`.
    pub fn take(&mut self, frame: Frame) {
        match frame {
            // The bytes of anything past the size limit have already come as overflow.
            Frame::Message(framed) if framed.damage.has(Damage::UNREAD) => {}
            Frame::Stray(piece, _) if piece.len > piece.bytes.len() as u64 => {}
            Frame::Overflow(bytes, is_message) => {
                self.release_held();
                self.end_line();
                let output = if is_message {
                    &mut self.messages
                } else {
                    &mut self.rest
                };
                output.extend_from_slice(bytes);
            }
            Frame::Message(framed) => self.take_message(&framed),
            Frame::Stray(piece, _) => self.take_stray(piece),
            // A message keeps its own line ending, so that healthy output passes unchanged.
            Frame::LineEnd(Ending::Lf | Ending::CrLf, space)
                if self.owes_newline && space.ends_with(b"\n") =>
            {
                self.messages.extend_from_slice(space);
                self.owes_newline = false;
            }
            Frame::LineEnd(..) => self.end_line(),
        }
    }

    fn take_message(&mut self, framed: &Framed) {
        let is_clean = !framed.damage.hides_message();
        let reply_id = reply_id(framed);
        let is_copy = self.copies.is_copy(framed.json, is_clean);
        let is_original = |held: &mut HeldReply| is_clean && reply_id.as_ref() == Some(&held.id);
        // If this is the clean original of the held reply, that one was a log's copy and goes to
        // stderr. This one is then delivered, though `is_copy` takes it for the second.
        if let Some(logged) = self.held.take_if(is_original) {
            self.rest.extend(logged.line);
        } else if is_copy {
            return self.take_stray(framed.piece);
        }
        self.release_held();
        self.end_line();
        let may_be_logged = framed.damage.has(Damage::GLUED) || framed.damage.has(Damage::SPLIT);
        if may_be_logged && let Some(id) = reply_id {
            let line = [as_one_line(framed), b"\n".to_vec()].concat();
            self.held = Some(HeldReply { id, line });
            return;
        }
        if is_clean {
            self.messages.extend_from_slice(framed.piece.bytes);
        } else {
            self.messages.extend(as_one_line(framed));
        }
        self.owes_newline = true;
    }

    fn release_held(&mut self) {
        if let Some(held) = self.held.take() {
            self.messages.extend(held.line);
        }
    }

    fn take_stray(&mut self, piece: Piece) {
        self.end_line();
        self.rest.extend_from_slice(piece.bytes);
        if !piece.bytes.ends_with(b"\n") {
            self.rest.push(b'\n');
        }
    }

    /// Gives the last message its newline, if it is still owed.
    fn end_line(&mut self) {
        if self.owes_newline {
            self.messages.push(b'\n');
            self.owes_newline = false;
        }
    }
}

fn reply_id(framed: &Framed) -> Option<RequestId> {
    let envelope = Envelope::of(framed.json);
    if !envelope.is_response() {
        return None;
    }
    envelope.usable_id().map(RequestId::of)
}

/// A damaged message as UTF-8, with no byte-order mark and no line break.
fn as_one_line(framed: &Framed) -> Vec<u8> {
    let bytes = if framed.damage.has(Damage::UTF16) {
        framed.json.raw().as_bytes()
    } else {
        framed.piece.bytes
    };
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    // In valid JSON, a raw line break can only be white space.
    let lines = bytes.split(|byte| b"\r\n".contains(byte));
    lines.flat_map(<[u8]>::trim_ascii).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPLY: &str = r#"{"jsonrpc":"2.0","id":1,"result":{}}"#;

    #[test]
    fn a_message_goes_at_once_and_its_missing_newline_at_the_deadline() {
        let mut repair = Repair::new();
        let mut actions = Actions::default();
        let now = Instant::now();
        repair.take(
            Side::Server,
            format!("working\n{REPLY}").as_bytes(),
            now,
            &mut actions,
        );
        assert_eq!(actions.to_client, REPLY.as_bytes());
        assert_eq!(actions.to_stderr, b"working\n");
        assert_eq!(repair.deadline(Side::Server), Some(now + PATIENCE));
        repair.wake(Side::Server, &mut actions);
        repair.take(Side::Server, b"\n", now, &mut actions);
        assert_eq!(actions.to_client, format!("{REPLY}\n").as_bytes());
        assert_eq!(repair.deadline(Side::Server), None);
    }

    #[test]
    fn a_reply_amid_text_gives_way_to_its_original_or_goes_at_the_deadline() {
        let abridged = REPLY.replace("{}", r#"{"cut":"..."}"#);
        let mut repair = Repair::new();
        let mut actions = Actions::default();
        let now = Instant::now();
        repair.take(
            Side::Server,
            format!("sending {abridged}\n").as_bytes(),
            now,
            &mut actions,
        );
        repair.take(
            Side::Server,
            format!("{REPLY}\n").as_bytes(),
            now,
            &mut actions,
        );
        assert_eq!(actions.to_client, format!("{REPLY}\n").as_bytes());

        let mut repair = Repair::new();
        let mut actions = Actions::default();
        repair.take(
            Side::Server,
            format!("working...{REPLY}\n").as_bytes(),
            now,
            &mut actions,
        );
        repair.take(
            Side::Server,
            b"more text\n",
            now + PATIENCE / 2,
            &mut actions,
        );
        assert_eq!(repair.deadline(Side::Server), Some(now + PATIENCE));
        repair.wake(Side::Server, &mut actions);
        assert_eq!(actions.to_client, format!("{REPLY}\n").as_bytes());
        assert_eq!(actions.to_stderr, b"working...\nmore text\n");
    }

    #[test]
    fn the_clients_bytes_pass_as_they_are_and_unfinished_text_is_held() {
        let mut repair = Repair::new();
        let mut actions = Actions::default();
        repair.take(
            Side::Client,
            b"\xff half a li",
            Instant::now(),
            &mut actions,
        );
        repair.take(Side::Server, b"no newline", Instant::now(), &mut actions);
        assert_eq!(
            actions,
            Actions {
                to_server: b"\xff half a li".to_vec(),
                ..Actions::default()
            }
        );
        repair.end(Side::Server, &mut actions);
        assert_eq!(actions.to_stderr, b"no newline\n");
    }
}
