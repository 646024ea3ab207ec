//! Where the lines of a text end.
//!
//! A dump's lines are short. A `memchr` call for each cannot start before the last one has ended, and
//! would spend most of its time on setup. So all line feeds in 64 bytes are found at once, as a bit mask.

const BLOCK: usize = 64;

/// The offset of each line feed, and last the text's length.
pub(crate) struct LineEnds<'a> {
    bytes: &'a [u8],
    /// Where the current block starts.
    block: usize,
    /// One bit for each line end in the block that has not been returned yet.
    ends: u64,
}

impl<'a> LineEnds<'a> {
    pub(crate) fn of(text: &'a str) -> Self {
        Self { bytes: text.as_bytes(), block: 0, ends: ends_in_first_block(text.as_bytes()) }
    }
}

impl Iterator for LineEnds<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.ends == 0 {
            self.block += BLOCK;
            self.ends = ends_in_first_block(self.bytes.get(self.block..)?);
        }
        let end = self.block + self.ends.trailing_zeros() as usize;
        self.ends &= self.ends - 1;
        Some(end)
    }
}

#[inline(always)]
fn ends_in_first_block(bytes: &[u8]) -> u64 {
    /// Multiplying by this gathers the lowest bit of each byte in the highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let Some(block) = bytes.first_chunk::<BLOCK>() else {
        return bytes.iter().rev().fold(1, |ends, &byte| ends << 1 | u64::from(byte == b'\n'));
    };
    let is_end: [u8; BLOCK] = std::array::from_fn(|at| u8::from(block[at] == b'\n'));
    let words = is_end.as_chunks().0.iter().rev();
    words.fold(0, |ends, word| ends << 8 | u64::from_le_bytes(*word).wrapping_mul(GATHER) >> 56)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_are_those_of_a_plain_search() {
        for length in 0..3 * BLOCK + 2 {
            for every in 1..BLOCK + 9 {
                let text: String = (1..=length).map(|at| if at % every == 0 { '\n' } else { 'x' }).collect();
                let expected = text.match_indices('\n').map(|(at, _)| at).chain([length]);
                assert!(LineEnds::of(&text).eq(expected), "{text:?}");
            }
        }
    }
}
