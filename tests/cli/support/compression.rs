//! Compresses HTTP bodies in each way that Tapline can read.

use std::io::Read;

use flate2::read::{GzEncoder, ZlibEncoder};

#[derive(Clone, Copy, Debug)]
pub enum Compression {
    Gzip,
    Deflate,
    Brotli,
}

impl Compression {
    pub const ALL: [Self; 3] = [Self::Gzip, Self::Deflate, Self::Brotli];

    /// The line that announces it in a head.
    pub fn header(self) -> &'static str {
        match self {
            Self::Gzip => "Content-Encoding: gzip\r\n",
            Self::Deflate => "Content-Encoding: deflate\r\n",
            Self::Brotli => "Content-Encoding: br\r\n",
        }
    }

    pub fn compress(self, text: &str) -> Vec<u8> {
        let level = flate2::Compression::default();
        match self {
            Self::Gzip => read_all(GzEncoder::new(text.as_bytes(), level)),
            Self::Deflate => read_all(ZlibEncoder::new(text.as_bytes(), level)),
            Self::Brotli => stored_brotli(text.as_bytes()),
        }
    }
}

fn read_all(mut encoder: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}

/// A brotli stream of one uncompressed block, which needs no encoder.
fn stored_brotli(bytes: &[u8]) -> Vec<u8> {
    const IS_UNCOMPRESSED: u32 = 1 << 20;
    const EMPTY_LAST_BLOCK: u8 = 0b11;
    // The four lowest bits are zero: a window of 64 KiB, not the last block, a 16-bit length.
    let length_less_one = u16::try_from(bytes.len() - 1).unwrap();
    let head = (u32::from(length_less_one) << 4) | IS_UNCOMPRESSED;
    [&head.to_le_bytes()[..3], bytes, &[EMPTY_LAST_BLOCK]].concat()
}
