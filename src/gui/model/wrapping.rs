//! Breaks any bytes into rows of text, with all that is hidden spelled out.

use std::ops::Range;

use crate::base::text;

/// One character, or one byte that is not UTF-8.
pub struct Piece<'a> {
    /// Its bytes in the payload.
    pub bytes: &'a [u8],
    /// What is shown in its place, if it cannot be seen as it is.
    pub spelling: Option<String>,
}

impl<'a> Piece<'a> {
    fn new(bytes: &'a [u8], is_hidden: bool) -> Self {
        let spelling = if is_hidden {
            Some(text::printable(bytes))
        } else {
            None
        };
        Self { bytes, spelling }
    }

    /// How many columns it may take. Characters of three or four bytes are often twice as wide.
    fn width(&self) -> usize {
        match &self.spelling {
            Some(spelling) => spelling.len(),
            None if self.bytes.len() > 2 => 2,
            None => 1,
        }
    }
}

/// Each character or bad byte in turn.
pub fn pieces(bytes: &[u8]) -> impl Iterator<Item = Piece<'_>> {
    bytes.utf8_chunks().flat_map(|chunk| {
        let bad_bytes = chunk.invalid().chunks(1).map(|byte| Piece::new(byte, true));
        characters(chunk.valid()).chain(bad_bytes)
    })
}

fn characters(valid: &str) -> impl Iterator<Item = Piece<'_>> {
    valid.char_indices().map(|(start, character)| {
        let bytes = &valid.as_bytes()[start..start + character.len_utf8()];
        Piece::new(bytes, text::is_hidden(character))
    })
}

/// Where the rows of one payload break.
pub struct Wrapping {
    /// The offset of each row's first byte.
    starts: Vec<u32>,
    byte_count: usize,
}

impl Wrapping {
    /// Breaks after each newline, and before each piece that would go past `columns`.
    pub fn new(bytes: &[u8], columns: usize) -> Self {
        let mut starts = Vec::new();
        let mut offset = 0;
        // As if a row were full, so that the first piece starts one.
        let mut used = columns;
        for piece in pieces(bytes) {
            let width = piece.width();
            if used + width > columns {
                starts.push(offset);
                used = 0;
            }
            used += width;
            if piece.bytes == b"\n" {
                // Counts the row as full, so that the next piece starts another.
                used = columns;
            }
            offset += piece.bytes.len() as u32;
        }
        Self {
            starts,
            byte_count: bytes.len(),
        }
    }

    /// How many rows there are.
    pub fn row_count(&self) -> usize {
        self.starts.len()
    }

    /// The row that holds the byte at this offset.
    pub fn row_at(&self, offset: usize) -> usize {
        let next_row = self
            .starts
            .partition_point(|&start| start as usize <= offset);
        next_row.saturating_sub(1)
    }

    /// The bytes of a row.
    pub fn span(&self, row: usize) -> Range<usize> {
        let start_of = |row: usize| match self.starts.get(row) {
            Some(&start) => start as usize,
            None => self.byte_count,
        };
        start_of(row)..start_of(row + 1)
    }
}
