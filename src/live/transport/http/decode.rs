//! Decompresses a copy of a body as it passes. What is forwarded stays as it came.

use std::io::{self, Write};

use flate2::write::{MultiGzDecoder, ZlibDecoder};
use hyper::HeaderMap;
use hyper::header::{ACCEPT_ENCODING, CONTENT_ENCODING};

use crate::base::limits;

const READABLE: [&str; 5] = ["identity", "gzip", "x-gzip", "deflate", "br"];
const BROTLI_BUFFER: usize = 32 << 10;

/// A writer that passes what a body decodes to on to `sink`. `None` if the body is not compressed.
/// Of a coding that Tapline cannot read, `sink` gets nothing.
pub fn decoder(
    headers: &HeaderMap,
    sink: impl FnMut(&[u8]) + Send + 'static,
) -> Option<Box<dyn Write + Send>> {
    let coding = headers
        .get(CONTENT_ENCODING)?
        .as_bytes()
        .to_ascii_lowercase();
    let sink = Bounded {
        sink,
        left: limits::DECODED_BYTES,
    };
    match coding.as_slice() {
        b"identity" | b"" => None,
        b"gzip" | b"x-gzip" => Some(Box::new(MultiGzDecoder::new(sink))),
        b"deflate" => Some(Box::new(ZlibDecoder::new(sink))),
        b"br" => Some(Box::new(brotli_decompressor::DecompressorWriter::new(
            sink,
            BROTLI_BUFFER,
        ))),
        _ => Some(Box::new(io::sink())),
    }
}

/// Keeps a request from inviting a compression that the capture could not show.
pub fn accept_only_readable(headers: &mut HeaderMap) {
    let Some(Ok(offered)) = headers.get(ACCEPT_ENCODING).map(|value| value.to_str()) else {
        return;
    };
    let is_readable = |coding: &&str| {
        READABLE
            .iter()
            .any(|known| coding.trim_start().starts_with(known))
    };
    let kept: Vec<&str> = offered.split(',').filter(is_readable).collect();
    if let Ok(value) = kept.join(",").trim().parse() {
        headers.insert(ACCEPT_ENCODING, value);
    }
}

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
