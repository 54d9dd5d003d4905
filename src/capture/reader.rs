//! Reads records from a capture that may still be growing.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::{Body, Channel, FORMAT, Header, Observation, Record, Source, Stream};
use crate::base::{limits, text};

const FIRST_READ: usize = 4 << 10;
const LARGEST_READ: usize = 256 << 10;

/// A record and where it stands in the file.
#[derive(Debug)]
pub struct Located<'a> {
    pub record: Record<'a>,
    pub offset: u64,
    pub line: u32,
}

pub struct Reader {
    source: Source,
    buffer: Vec<u8>,
    /// The file offset of `buffer[0]`.
    base: u64,
    unread: Range<usize>,
    /// How much of `unread` is known to hold no newline.
    searched: usize,
    read_size: usize,
    line: u32,
    /// Where in the buffer the last record began, and on which line.
    last: (usize, u32),
    data: Vec<u8>,
    damaged: Vec<u32>,
}

impl Reader {
    pub fn open(source: &Source) -> Result<(Self, Header)> {
        let mut reader = Self::at(source, 0);
        let header = reader
            .header()
            .with_context(|| format!("cannot read {}", source.path.display()))?;
        Ok((reader, header))
    }

    /// A reader that starts at a record's offset.
    pub fn at(source: &Source, offset: u64) -> Self {
        Self {
            source: source.clone(),
            buffer: Vec::new(),
            base: offset,
            unread: 0..0,
            searched: 0,
            read_size: FIRST_READ,
            line: 1,
            last: (0, 1),
            data: Vec::new(),
            damaged: Vec::new(),
        }
    }

    /// The offset of the first byte not yet read.
    pub fn position(&self) -> u64 {
        self.base + self.unread.start as u64
    }

    /// Moves to a record's offset. Line numbers mean nothing afterwards.
    pub fn seek(&mut self, offset: u64) {
        self.searched = 0;
        match offset
            .checked_sub(self.base)
            .filter(|&index| index <= self.unread.end as u64)
        {
            Some(index) => self.unread.start = index as usize,
            None => (self.base, self.unread, self.read_size) = (offset, 0..0, FIRST_READ),
        }
    }

    /// Makes the record that was just read the next one again.
    pub fn unread_last(&mut self) {
        (self.unread.start, self.line) = self.last;
    }

    /// The numbers of the lines skipped since the last call.
    pub fn take_damaged(&mut self) -> Vec<u32> {
        std::mem::take(&mut self.damaged)
    }

    /// Whether what is for now the end of the file lies in the middle of a record.
    pub fn is_at_torn_line(&self) -> bool {
        !self.buffer[self.unread.clone()].trim_ascii().is_empty()
    }

    fn header(&mut self) -> Result<Header> {
        let not_a_capture =
            || anyhow!("it is not a Tapline capture, which starts with {{\"tapline\":1,…}}");
        // A writer locks its file a moment before it writes the header.
        let mut patience = 100;
        let line = loop {
            let filling = self.source.is_filling();
            if self.fill()?
                && self.buffer[self.unread.clone()]
                    .trim_ascii_start()
                    .first()
                    .is_some_and(|&c| c != b'{')
            {
                return Err(not_a_capture());
            }
            match self.next_line()? {
                Some(line) if self.buffer[line.clone()].trim_ascii().is_empty() => {}
                Some(line) => break line,
                None if filling || (patience > 0 && self.source.is_live()) => {
                    patience -= i32::from(!filling);
                    std::thread::sleep(Duration::from_millis(5));
                }
                None if self.buffer[self.unread.clone()].trim_ascii().is_empty() => {
                    bail!("it is empty, not a capture")
                }
                None => return Err(not_a_capture()),
            }
        };
        let line = &self.buffer[line];
        let is_ours = line.starts_with(b"{\"tapline\"");
        let unusable = |problem: String| {
            if is_ours {
                anyhow!("its header, line 1, is damaged: {problem}")
            } else {
                not_a_capture()
            }
        };
        let value: serde_json::Value =
            serde_json::from_slice(line).map_err(|error| unusable(error.to_string()))?;
        let format = value["tapline"].as_u64().filter(|&format| format > 0);
        let format =
            format.ok_or_else(|| unusable("\"tapline\" is no format's number".to_owned()))?;
        ensure!(
            format <= FORMAT,
            "it is in capture format {format}, and this Tapline reads format {FORMAT}: upgrade Tapline"
        );
        serde_json::from_value(value).context("its header is damaged")
    }

    /// The next record, or `None` at what is for now the end.
    pub fn next(&mut self) -> Result<Option<Located<'_>>> {
        Ok(self.next_with_line()?.map(|(located, _)| located))
    }

    /// The next record, and its line as the file has it.
    pub fn next_with_line(&mut self) -> Result<Option<(Located<'_>, &[u8])>> {
        loop {
            let line = self.line;
            let Some(range) = self.next_line()? else {
                return Ok(None);
            };
            let raw = self.buffer[range.clone()].trim_ascii();
            self.data.clear();
            match parse_plain_text(raw, &mut self.data).or_else(|| parse_any(raw, &mut self.data)) {
                Some((t, channel, event)) => {
                    self.last = (range.start, line);
                    let body = event.map_or(Body::Data(&self.data), Body::Event);
                    let offset = self.base + range.start as u64;
                    return Ok(Some((
                        Located {
                            record: Record { t, channel, body },
                            offset,
                            line,
                        },
                        &self.buffer[range],
                    )));
                }
                None if raw.is_empty() => {}
                None => self.damaged.push(line),
            }
        }
    }

    fn next_line(&mut self) -> Result<Option<Range<usize>>> {
        let length = loop {
            let unread = &self.buffer[self.unread.clone()];
            if let Some(newline) = memchr::memchr(b'\n', &unread[self.searched..]) {
                self.line = self.line.wrapping_add(1);
                break self.searched + newline + 1;
            }
            self.searched = unread.len();
            let limit = limits::RECORD_BYTES;
            ensure!(
                unread.len() <= limit,
                "line {} is longer than {}",
                self.line,
                text::size(limit as u64)
            );
            if !self.fill()? {
                // An editor may have dropped the last newline.
                let last = self.buffer[self.unread.clone()].trim_ascii_end();
                if last.ends_with(b"}")
                    && serde_json::from_slice::<serde::de::IgnoredAny>(last).is_ok()
                {
                    break self.unread.len();
                }
                return Ok(None);
            }
        };
        let start = self.unread.start;
        self.unread.start += length;
        self.searched = 0;
        Ok(Some(start..start + length))
    }

    fn fill(&mut self) -> Result<bool> {
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.base += self.unread.start as u64;
            self.unread = 0..self.unread.len();
        }
        let room = self.unread.end..self.unread.end + self.read_size;
        if self.buffer.len() < room.end {
            self.buffer.resize(room.end, 0);
        }
        let read = self
            .source
            .read_at(self.base + room.start as u64, &mut self.buffer[room])?;
        self.unread.end += read;
        self.read_size = (self.read_size * 2).min(LARGEST_READ);
        Ok(read > 0)
    }
}

/// A record's time, its channel, and its event unless it holds data.
type Parsed = (u64, Channel, Option<Box<Observation>>);

/// Reads a text record laid out as the writer lays it out, which nearly all are, at twice serde's speed.
fn parse_plain_text(line: &[u8], data: &mut Vec<u8>) -> Option<Parsed> {
    let rest = line.strip_prefix(b"{\"t\":")?;
    let digits = rest
        .iter()
        .take(18)
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    let t = (digits > 0).then(|| {
        rest[..digits]
            .iter()
            .fold(0, |t, digit| t * 10 + u64::from(digit - b'0'))
    })?;
    let (name, rest) = rest[digits..]
        .strip_prefix(b",\"from\":\"")?
        .split_at_checked(6)?;
    let from = [Stream::Client, Stream::Server, Stream::Stderr]
        .into_iter()
        .find(|from| from.name().as_bytes() == name)?;
    let escaped = rest.strip_prefix(b"\",\"text\":\"")?.strip_suffix(b"\"}")?;

    data.resize(escaped.len(), 0);
    let (mut bytes, mut length) = (escaped.iter(), 0);
    while let Some(&byte) = bytes.next() {
        data[length] = match byte {
            b'\\' => match bytes.next()? {
                &same @ (b'"' | b'\\') => same,
                b'n' => b'\n',
                _ => return None,
            },
            b'"' => return None,
            _ => byte,
        };
        length += 1;
    }
    data.truncate(length);
    Some((t, from.into(), None))
}

fn parse_any(line: &[u8], data: &mut Vec<u8>) -> Option<Parsed> {
    #[derive(Deserialize)]
    struct Line {
        t: u64,
        from: Option<String>,
        conn: Option<u32>,
        session: Option<u32>,
        text: Option<String>,
        base64: Option<String>,
        event: Option<String>,
    }
    let Line {
        t,
        from,
        conn,
        session,
        text,
        base64,
        event,
    } = serde_json::from_slice(line).ok()?;
    let from = [Stream::Client, Stream::Server, Stream::Stderr]
        .into_iter()
        .find(|s| Some(s.name()) == from.as_deref());
    data.clear();
    let event = match (event, from, text, base64) {
        (Some(_), ..) => Some(serde_json::from_slice(line).ok()?),
        (None, Some(_), Some(text), _) => {
            *data = text.into_bytes();
            None
        }
        (None, Some(_), None, Some(encoded)) => {
            BASE64_STANDARD.decode_vec(encoded, data).ok()?;
            None
        }
        _ => Some(Box::new(Observation::Unknown)),
    };
    Some((
        t,
        Channel {
            from,
            conn,
            session,
        },
        event,
    ))
}
