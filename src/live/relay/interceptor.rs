//! What may change traffic on its way. An interceptor does no I/O and reads no clock, so it is
//! tested with values.

use std::time::Instant;

use crate::protocol::Side;

/// Bytes and a time go in. What it puts into the [`Actions`] is written, and what it leaves out is
/// held or dropped. The capture has the original bytes either way.
pub trait Interceptor: Send {
    /// Takes the next bytes that one side wrote.
    fn take(&mut self, from: Side, bytes: &[u8], now: Instant, actions: &mut Actions);

    /// When it wants [`Self::wake`] called if that side writes nothing more.
    fn deadline(&self, from: Side) -> Option<Instant>;

    /// That side's deadline has passed.
    fn wake(&mut self, from: Side, actions: &mut Actions);

    /// That side will write no more, so whatever is held of it has to go now.
    fn end(&mut self, from: Side, actions: &mut Actions);
}

/// What is to be written. Bytes for the other side forward a message, and bytes for the same side
/// answer it.
#[derive(Debug, Default, PartialEq)]
pub struct Actions {
    /// For the server's input.
    pub to_server: Vec<u8>,
    /// For the host, as the server's stdout.
    pub to_client: Vec<u8>,
    /// For the host, as the server's stderr.
    pub to_stderr: Vec<u8>,
}
