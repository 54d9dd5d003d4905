//! Decompresses a body as it passes, for the capture only.

use std::io::{self, Write};

use flate2::write::{MultiGzDecoder, ZlibDecoder};
use hyper::HeaderMap;
use hyper::header::{ACCEPT_ENCODING, CONTENT_ENCODING};

use crate::base::limits;

const READABLE: [&str; 5] = ["identity", "gzip", "x-gzip", "deflate", "br"];

/// Hands decoded bytes on, and fails once they pass the limit.
struct Bounded<F> {
    sink: F,
    left: u64,
}

impl<F: FnMut(&[u8])> Write for Bounded<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.left = self
            .left
            .checked_sub(bytes.len() as u64)
            .ok_or(io::ErrorKind::FileTooLarge)?;
        (self.sink)(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A writer that passes what a body decodes to on to `sink`. `None` if the body is not compressed.
pub fn decoder(
    headers: &HeaderMap,
    sink: impl FnMut(&[u8]) + Send + 'static,
) -> Option<Box<dyn Write + Send>> {
    let sink = Bounded {
        sink,
        left: limits::DECODED_BYTES,
    };
    Some(
        match headers
            .get(CONTENT_ENCODING)?
            .as_bytes()
            .to_ascii_lowercase()
            .as_slice()
        {
            b"identity" | b"" => return None,
            b"gzip" | b"x-gzip" => Box::new(MultiGzDecoder::new(sink)),
            b"deflate" => Box::new(ZlibDecoder::new(sink)),
            b"br" => Box::new(brotli_decompressor::DecompressorWriter::new(sink, 32 << 10)),
            _ => Box::new(io::sink()),
        },
    )
}

/// Keeps a request from inviting a compression that the capture could not show.
pub fn accept_only_readable(headers: &mut HeaderMap) {
    let Some(offered) = headers
        .get(ACCEPT_ENCODING)
        .and_then(|value| value.to_str().ok())
    else {
        return;
    };
    let is_readable = |coding: &&str| {
        READABLE
            .iter()
            .any(|known| coding.trim_start().starts_with(known))
    };
    if let Ok(kept) = offered
        .split(',')
        .filter(is_readable)
        .collect::<Vec<_>>()
        .join(",")
        .trim()
        .parse()
    {
        headers.insert(ACCEPT_ENCODING, kept);
    }
}
