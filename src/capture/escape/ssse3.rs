//! Escapes sixteen bytes at a time with no branch on what they are: a shuffle puts a backslash before
//! each that needs one.

use std::arch::x86_64::*;

const BLOCK: usize = 16;
/// Half a block, which is a whole one at most once it is escaped.
const HALF: usize = 8;

/// How one half of a block is escaped.
#[derive(Clone, Copy)]
struct Spreading {
    /// The index that each byte comes from, where [`HALF`] stands for a backslash.
    sources: [u8; BLOCK],
    length: u8,
}

/// Indexed by a bit for each byte that needs a backslash.
static SPREADINGS: [Spreading; 1 << HALF] = {
    let mut all = [Spreading {
        sources: [HALF as u8; BLOCK],
        length: 0,
    }; 1 << HALF];
    let mut marks = 0;
    while marks < all.len() {
        let mut index = 0;
        while index < HALF {
            let at = all[marks].length as usize + (marks >> index & 1);
            all[marks].sources[at] = index as u8;
            all[marks].length = at as u8 + 1;
            index += 1;
        }
        marks += 1;
    }
    all
};

/// The letters of the control characters that have a short escape, by their codes.
const LETTERS: [u8; BLOCK] = *b"\0\0\0\0\0\0\0\0\0tn\0\0r\0\0";

/// See [`super::escape`].
#[target_feature(enable = "ssse3")]
pub fn escape(out: &mut Vec<u8>, text: &[u8]) {
    let (blocks, rest) = text.as_chunks::<BLOCK>();
    for block in blocks {
        append(out, block);
    }
    if !rest.is_empty() {
        // Spaces need no escape, so as many can be taken off again.
        let mut last = [b' '; BLOCK];
        last[..rest.len()].copy_from_slice(rest);
        append(out, &last);
        out.truncate(out.len() - (BLOCK - rest.len()));
    }
}

#[inline]
#[target_feature(enable = "ssse3")]
fn append(out: &mut Vec<u8>, block: &[u8; BLOCK]) {
    let all = |byte: u8| _mm_set1_epi8(byte as i8);
    let is_below = |bytes, limit: u8| _mm_cmpeq_epi8(_mm_min_epu8(bytes, all(limit - 1)), bytes);
    let bytes = load(block);
    let is_control = is_below(bytes, b' ');
    // A shuffle looks only at the low half of an index.
    let letters = _mm_and_si128(
        _mm_shuffle_epi8(load(&LETTERS), bytes),
        is_below(bytes, BLOCK as u8),
    );
    if _mm_movemask_epi8(_mm_and_si128(is_control, _mm_cmpeq_epi8(letters, all(0)))) != 0 {
        return super::escape_portably(out, block);
    }

    let is_quote = _mm_or_si128(
        _mm_cmpeq_epi8(bytes, all(b'"')),
        _mm_cmpeq_epi8(bytes, all(b'\\')),
    );
    let [low, high, ..] = _mm_movemask_epi8(_mm_or_si128(is_quote, is_control)).to_le_bytes();
    let spelled = _mm_or_si128(_mm_andnot_si128(is_control, bytes), letters);
    let halves = [
        (_mm_unpacklo_epi64(spelled, all(b'\\')), low),
        (_mm_unpackhi_epi64(spelled, all(b'\\')), high),
    ];
    out.reserve(2 * BLOCK);
    let start = out.as_mut_ptr();
    let mut length = out.len();
    for (half, marks) in halves {
        let spreading = &SPREADINGS[usize::from(marks)];
        // SAFETY: each of the two stores takes at most one of the two blocks that are reserved.
        unsafe {
            _mm_storeu_si128(
                start.add(length).cast(),
                _mm_shuffle_epi8(half, load(&spreading.sources)),
            )
        };
        length += usize::from(spreading.length);
    }
    // SAFETY: all up to that length has just been written.
    unsafe { out.set_len(length) };
}

#[inline]
fn load(block: &[u8; BLOCK]) -> __m128i {
    // SAFETY: the block is as long as the vector, and this load needs no alignment.
    unsafe { _mm_loadu_si128(block.as_ptr().cast()) }
}
