//! The hooks through which a rule's check sees a session.

use super::Findings;
use crate::analysis::session::{EventId, Exchange, LineEnd, Message, Session, Stray};

/// A rule's check. It implements only the hooks that it needs.
///
/// All but `conclude` run as the capture is read, and what they find stays found.
pub trait Detect {
    /// A JSON-RPC message has come from either side.
    fn message(&mut self, _session: &Session, _message: &Message, _out: &mut Findings) {}

    /// Bytes that are no message have come where messages are due.
    fn stray(&mut self, _session: &Session, _stray: &Stray, _out: &mut Findings) {}

    /// A line on stdio has ended, with or without a newline.
    fn line_end(&mut self, _session: &Session, _line: &LineEnd, _out: &mut Findings) {}

    /// The server has written a line to stderr.
    fn stderr(&mut self, _session: &Session, _event: EventId, _line: &[u8], _out: &mut Findings) {}

    /// An HTTP exchange is over.
    fn exchange(&mut self, _session: &Session, _exchange: &Exchange, _out: &mut Findings) {}

    /// A report is due. This runs for every report, on a copy of the findings, and so suits what
    /// later records could change.
    fn conclude(&self, _session: &Session, _out: &mut Findings) {}
}

/// Something that has just been read from a capture, and knows which hook takes it.
pub trait Input {
    /// Calls that hook of one check.
    fn show_to<D: Detect + ?Sized>(&self, detector: &mut D, session: &Session, out: &mut Findings);
}

/// A line of the server's stderr.
pub struct StderrLine<'a> {
    /// Its row in the timeline.
    pub event: EventId,
    /// The line as the server wrote it.
    pub bytes: &'a [u8],
}

impl Input for Message<'_> {
    fn show_to<D: Detect + ?Sized>(&self, detector: &mut D, session: &Session, out: &mut Findings) {
        detector.message(session, self, out);
    }
}

impl Input for Stray<'_> {
    fn show_to<D: Detect + ?Sized>(&self, detector: &mut D, session: &Session, out: &mut Findings) {
        detector.stray(session, self, out);
    }
}

impl Input for LineEnd<'_> {
    fn show_to<D: Detect + ?Sized>(&self, detector: &mut D, session: &Session, out: &mut Findings) {
        detector.line_end(session, self, out);
    }
}

impl Input for StderrLine<'_> {
    fn show_to<D: Detect + ?Sized>(&self, detector: &mut D, session: &Session, out: &mut Findings) {
        detector.stderr(session, self.event, self.bytes, out);
    }
}

impl Input for Exchange {
    fn show_to<D: Detect + ?Sized>(&self, detector: &mut D, session: &Session, out: &mut Findings) {
        detector.exchange(session, self, out);
    }
}
