//! Checksums of a file's fixed-size blocks, so that a query can verify the ranges it reads without reading the rest.
//!
//! ```text
//! row groups and bloom filters | one CRC-32 for each block of those | Parquet footer
//!                              `-------------------- the tail --------------------'
//! ```
//!
//! The manifest has the tail's offset and CRC-32. Other Parquet readers never look between the row groups and the footer.

use std::ops::Range;

use serde::{Deserialize, Serialize};

const BLOCK_BYTES: u64 = 4096;

/// Where a file's tail starts, and the checksum of all from there on.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Tail {
    /// In bytes from the start of the file.
    pub offset: u64,
    /// Of the whole tail.
    pub crc32: u32,
}

/// Computes the checksums of a file while it is written.
#[derive(Default)]
pub struct BlockHasher {
    /// The finished blocks' checksums, little-endian.
    table: Vec<u8>,
    /// Of the unfinished block, or of the tail once that has started.
    open: crc32fast::Hasher,
    /// The bytes before the tail.
    length: u64,
    is_in_tail: bool,
}

impl BlockHasher {
    /// Takes in the next bytes of the file.
    pub fn update(&mut self, mut bytes: &[u8]) {
        while !self.is_in_tail && bytes.len() as u64 >= BLOCK_BYTES - self.length % BLOCK_BYTES {
            let (block_end, rest) = bytes.split_at((BLOCK_BYTES - self.length % BLOCK_BYTES) as usize);
            self.open.update(block_end);
            self.length += block_end.len() as u64;
            self.end_block();
            bytes = rest;
        }
        self.open.update(bytes);
        self.length += if self.is_in_tail { 0 } else { bytes.len() as u64 };
    }

    fn end_block(&mut self) {
        self.table.extend(std::mem::take(&mut self.open).finalize().to_le_bytes());
    }

    /// Ends the last block, and returns the table of checksums with which the tail must start.
    pub fn start_tail(&mut self) -> Vec<u8> {
        if !self.length.is_multiple_of(BLOCK_BYTES) {
            self.end_block();
        }
        self.is_in_tail = true;
        std::mem::take(&mut self.table)
    }

    /// Ends the tail.
    pub fn finish(self) -> Tail {
        Tail { offset: self.length, crc32: self.open.finalize() }
    }
}

/// The checksums of a file's first `length` bytes.
#[derive(Debug)]
pub struct BlockChecksums {
    table: Vec<u8>,
    length: u64,
}

impl BlockChecksums {
    /// Reads them from the bytes of a tail. `None` if those are damaged.
    pub fn from_tail(tail: Tail, bytes: &[u8]) -> Option<Self> {
        let table = bytes.get(..tail.offset.div_ceil(BLOCK_BYTES) as usize * size_of::<u32>())?;
        (crc32fast::hash(bytes) == tail.crc32).then(|| Self { table: table.to_vec(), length: tail.offset })
    }

    /// Computes them from a whole file that is known to be sound.
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let mut hasher = BlockHasher::default();
        hasher.update(bytes);
        Self { table: hasher.start_tail(), length: hasher.length }
    }

    /// The whole blocks that a range lies in. `None` if the checksums do not cover it.
    pub fn blocks_around(&self, range: &Range<u64>) -> Option<Range<u64>> {
        (range.start <= range.end && range.end <= self.length)
            .then(|| range.start - range.start % BLOCK_BYTES..range.end.next_multiple_of(BLOCK_BYTES).min(self.length))
    }

    /// The place of `range` in `bytes`, which were read at the [blocks around](Self::blocks_around) it. `None` if they
    /// are not what was written there.
    pub fn verify(&self, range: &Range<u64>, bytes: &[u8]) -> Option<Range<usize>> {
        let blocks = self.blocks_around(range)?;
        let expected = &self.table.as_chunks().0[(blocks.start / BLOCK_BYTES) as usize..];
        let mut pairs = bytes.chunks(BLOCK_BYTES as usize).zip(expected);
        let is_sound = bytes.len() as u64 == blocks.end - blocks.start
            && pairs.all(|(block, &expected)| crc32fast::hash(block) == u32::from_le_bytes(expected));
        is_sound.then(|| (range.start - blocks.start) as usize..(range.end - blocks.start) as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flipped_bit_fails_exactly_the_reads_of_its_block() {
        let mut rng = fastrand::Rng::with_seed(3);
        for length in [1, 4095, 4096, 4097, 8192, 20_000] {
            let mut data: Vec<u8> = std::iter::repeat_with(|| rng.u8(..)).take(length).collect();
            let mut hasher = BlockHasher::default();
            data.chunks(rng.usize(1..6000)).for_each(|piece| hasher.update(piece));
            let mut tail_bytes = [hasher.start_tail(), b"footer".to_vec()].concat();
            hasher.update(&tail_bytes);
            let tail = hasher.finish();
            let checksums = BlockChecksums::from_tail(tail, &tail_bytes).unwrap();
            assert!(checksums.blocks_around(&(0..length as u64 + 1)).is_none());

            let flipped = rng.usize(..length);
            data[flipped] ^= 1 << rng.u8(..8);
            for _ in 0..100 {
                let start = rng.u64(..length as u64);
                let range = start..rng.u64(start..=length as u64);
                let blocks = checksums.blocks_around(&range).unwrap();
                assert!(blocks.start <= range.start && range.end <= blocks.end);
                let is_sound = checksums.verify(&range, &data[blocks.start as usize..blocks.end as usize]).is_some();
                assert_eq!(is_sound, !blocks.contains(&(flipped as u64)));
            }
            let at = rng.usize(..tail_bytes.len());
            tail_bytes[at] ^= 1;
            assert!(BlockChecksums::from_tail(tail, &tail_bytes).is_none());
        }
    }
}
