//! Escapes 32 bytes at a time with no branch on what they are: a shuffle puts a backslash before each
//! that needs one.

use std::arch::x86_64::*;

/// How many bytes are escaped at a time.
pub const BLOCK: usize = 32;
/// A shuffle moves bytes only within such a half of a block.
const LANE: usize = 16;
/// A quarter of a block, which fills a lane at most once it is escaped.
const QUARTER: usize = 8;

/// The shuffles that escape a quarter, by a bit for each byte that needs a backslash. Each gives the
/// index that a byte comes from, where [`QUARTER`] stands for a backslash.
static SPREADINGS: [[u8; LANE]; 1 << QUARTER] = {
    let mut all = [[QUARTER as u8; LANE]; 1 << QUARTER];
    let mut marks = 0;
    while marks < all.len() {
        let mut index = 0;
        let mut backslashes = 0;
        while index < QUARTER {
            backslashes += marks >> index & 1;
            all[marks][index + backslashes] = index as u8;
            index += 1;
        }
        marks += 1;
    }
    all
};

/// The letters of the control characters that have a short escape, by their codes, for each lane.
const LETTERS: [u8; BLOCK] = *b"\0\0\0\0\0\0\0\0\0tn\0\0r\0\0\0\0\0\0\0\0\0\0\0tn\0\0r\0\0";

/// Appends the start of `text`, and returns how many of its bytes that was. It stops after a newline,
/// and before a block that is not whole or needs a `\u` escape.
#[target_feature(enable = "avx2,popcnt")]
pub fn escape_blocks(out: &mut Vec<u8>, text: &[u8]) -> usize {
    let (blocks, _) = text.as_chunks::<BLOCK>();
    out.reserve(blocks.len() * 2 * BLOCK);
    // The vector's own length would be stored and loaded again for each block.
    let start = out.as_mut_ptr();
    let mut length = out.len();
    let mut taken = 0;
    for block in blocks.iter().map_while(|block| Marked::of(block)) {
        // SAFETY: there is room for twice each block.
        let written = unsafe { block.write(start.add(length)) };
        if block.newlines == 0 {
            length += written;
            taken += BLOCK;
            continue;
        }
        let in_line = block.newlines.trailing_zeros() as usize + 1;
        let backslashes = (block.marks << (BLOCK - in_line)).count_ones() as usize;
        length += in_line + backslashes;
        taken += in_line;
        break;
    }
    // SAFETY: all up to that length has just been written.
    unsafe { out.set_len(length) };
    taken
}

/// A block that lacks only its backslashes.
struct Marked {
    /// Its bytes, with a letter for each control character.
    spelled: __m256i,
    /// A bit for each byte that needs a backslash.
    marks: u32,
    /// A bit for each newline.
    newlines: u32,
}

impl Marked {
    /// `None` if the block needs a `\u` escape.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn of(block: &[u8; BLOCK]) -> Option<Self> {
        let bytes = load(block);
        let is = |bytes, byte: u8| _mm256_cmpeq_epi8(bytes, all(byte));
        let is_control = _mm256_cmpeq_epi8(_mm256_min_epu8(bytes, all(b' ' - 1)), bytes);
        // A shuffle looks at the low half of an index, and gives zero if its top bit is set. This
        // sum sets that bit from 16 on.
        let indexes = _mm256_adds_epu8(bytes, all(0x80 - LANE as u8));
        let letters = _mm256_shuffle_epi8(load(&LETTERS), indexes);
        let spelled = _mm256_blendv_epi8(bytes, letters, is_control);
        if _mm256_movemask_epi8(is(spelled, 0)) != 0 {
            return None;
        }
        let is_quote = _mm256_or_si256(is(bytes, b'"'), is(bytes, b'\\'));
        let marks = _mm256_movemask_epi8(_mm256_or_si256(is_quote, is_control)) as u32;
        let newlines = _mm256_movemask_epi8(is(bytes, b'\n')) as u32;
        Some(Self {
            spelled,
            marks,
            newlines,
        })
    }

    /// Writes the block with its backslashes, and returns how long that is.
    ///
    /// # Safety
    ///
    /// There must be room for two blocks at `to`.
    #[inline]
    #[target_feature(enable = "avx2,popcnt")]
    unsafe fn write(&self, to: *mut u8) -> usize {
        let first_and_third = _mm256_unpacklo_epi64(self.spelled, all(b'\\'));
        let second_and_fourth = _mm256_unpackhi_epi64(self.spelled, all(b'\\'));
        let quarters = [
            _mm256_castsi256_si128(first_and_third),
            _mm256_castsi256_si128(second_and_fourth),
            _mm256_extracti128_si256::<1>(first_and_third),
            _mm256_extracti128_si256::<1>(second_and_fourth),
        ];
        let mut length = 0;
        for (quarter, marks) in quarters.into_iter().zip(self.marks.to_le_bytes()) {
            let spreading = &SPREADINGS[usize::from(marks)];
            // SAFETY: the spreading is as long as a lane, and each of the four stores takes at most
            // one of the four lanes of room. Neither needs alignment.
            unsafe {
                let spreading = _mm_loadu_si128(spreading.as_ptr().cast());
                _mm_storeu_si128(to.add(length).cast(), _mm_shuffle_epi8(quarter, spreading));
            }
            length += QUARTER + marks.count_ones() as usize;
        }
        length
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn all(byte: u8) -> __m256i {
    _mm256_set1_epi8(byte as i8)
}

#[inline]
#[target_feature(enable = "avx2")]
fn load(block: &[u8; BLOCK]) -> __m256i {
    // SAFETY: the block is as long as the vector, and this load needs no alignment.
    unsafe { _mm256_loadu_si256(block.as_ptr().cast()) }
}
