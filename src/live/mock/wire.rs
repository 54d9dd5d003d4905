//! Writes the mock's output: as clean lines, or with the recorded faults byte for byte.

use anyhow::Result;

use super::{LiveCall, Mock, Wait};
use crate::analysis::session::{CallId, EventId, Kind};
use crate::base::platform;
use crate::capture::{Place, Stream};
use crate::protocol::framing::Damage;
use crate::protocol::json::{Json, splice};

impl Mock<'_> {
    pub(super) fn write(&self, stream: Stream, bytes: &[u8]) -> Result<()> {
        self.recorder.data(stream, bytes);
        Ok(platform::write_all(
            &self.outputs[usize::from(stream == Stream::Stderr)],
            bytes,
        )?)
    }

    pub(super) fn write_line(&self, mut message: Vec<u8>) -> Result<()> {
        message.push(b'\n');
        self.write(Stream::Server, &message)
    }

    pub(super) fn write_stray(&mut self, number: EventId) -> Result<()> {
        let bytes = self.messages.bytes(number)?;
        // A length header is written with its message, whose length may have changed.
        let is_header = bytes.len() < 256
            && bytes.to_ascii_lowercase().starts_with(b"content-")
            && bytes.trim_ascii_end().len() + 1 < bytes.len();
        if is_header {
            Ok(())
        } else {
            self.write(Stream::Server, &bytes)
        }
    }

    pub(super) fn write_message(
        &mut self,
        number: EventId,
        own: Option<&(CallId, LiveCall)>,
    ) -> Result<Wait> {
        let event = self.session.event(number);
        let is_spoiled = self.with_faults && event.damage != Damage::NONE && !event.is_sse;
        let keeps_bytes = is_spoiled && !event.damage.has(Damage::UTF16);
        let bytes = if keeps_bytes {
            self.messages.bytes(number)?
        } else {
            self.messages
                .text(number)?
                .trim()
                .replace(['\r', '\n'], "")
                .into_bytes()
        };
        // Spaces in place of all else keep each position true, whatever the encoding.
        let ascii: String = bytes
            .iter()
            .map(|&byte| {
                if byte.is_ascii() {
                    char::from(byte)
                } else {
                    ' '
                }
            })
            .collect();
        self.questions_asked += u64::from(event.kind == Kind::Request);
        let Some(edits) = Json::parse(ascii).and_then(|json| self.readdress(number, &json, own))
        else {
            return Ok(Wait::Nothing);
        };
        let message = splice(&bytes, edits);
        if !is_spoiled {
            self.write_line(message)?;
        } else if event.damage.has(Damage::UTF16) {
            let line = format!("{}\n", String::from_utf8_lossy(&message));
            self.write(
                Stream::Server,
                &line
                    .encode_utf16()
                    .flat_map(u16::to_le_bytes)
                    .collect::<Vec<_>>(),
            )?;
        } else if event.damage.has(Damage::LENGTH_PREFIXED) {
            self.write(
                Stream::Server,
                &[
                    format!("Content-Length: {}\r\n\r\n", message.len()).as_bytes(),
                    &message,
                ]
                .concat(),
            )?;
        } else {
            let with_next = self.messages.at(Place {
                len: event.place.len.saturating_add(1),
                ..event.place
            });
            let ends_line =
                with_next.is_ok_and(|bytes| matches!(bytes.last(), Some(b'\r' | b'\n')));
            self.write(
                Stream::Server,
                &[&message[..], if ends_line { b"\n" } else { b"" }].concat(),
            )?;
        }
        let was_answered = event.kind == Kind::Request && self.session.pair(event).is_some();
        Ok(if was_answered {
            Wait::Answer(self.questions_asked.to_string())
        } else {
            Wait::Nothing
        })
    }
}
