//! A hash of a file's first bytes that a later process can extend without reading them again.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use serde::{Deserialize, Serialize};

use crate::Checkpoint;
use crate::containers::may_hold_records;

/// Each read chains the bytes that it adds onto the hash of those before, in blocks at fixed offsets.
const BLOCK_BYTES: u64 = 16 << 10;

/// The hash of a file's first `length` bytes.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(super) struct Digest {
    pub(super) length: u64,
    /// The chained hash of the whole blocks.
    blocks: [u64; 2],
    /// The same, extended by the bytes after those.
    all: [u64; 2],
}

impl Digest {
    /// A checkpoint's digest.
    pub(super) fn of(checkpoint: &Checkpoint) -> Option<Self> {
        serde_json::from_str(checkpoint.digest.as_ref()?).ok()
    }

    pub(super) fn to_json(self) -> Box<str> {
        serde_json::to_string(&self).expect("the keys are strings").into()
    }

    /// If the file still starts with the hashed bytes: a digester that has covered them. The whole blocks of `trusted`
    /// are not read again. Moves the file's offset.
    pub(super) fn verify(&self, mut file: &File, trusted: &Self) -> Option<Digester> {
        let mut digester = Digester::after_blocks_of(trusted);
        file.seek(SeekFrom::Start(digester.length)).ok()?;
        digester.read_from(file.take(self.length - digester.length)).ok()?;
        (digester.digest() == *self).then_some(digester)
    }

    /// The offset of the last, incomplete block. A [`Digester`] must be given its bytes again.
    fn open_block(&self) -> u64 {
        self.length - self.length % BLOCK_BYTES
    }
}

/// Computes a [`Digest`] of the bytes that are written to it.
pub(super) struct Digester {
    length: u64,
    blocks: [u64; 2],
    open: blake3::Hasher,
}

impl Digester {
    /// Continues at the [`open_block`](Digest::open_block) of a digest. The default digest is that of no bytes.
    fn after_blocks_of(digest: &Digest) -> Self {
        Self { length: digest.open_block(), blocks: digest.blocks, open: blake3::Hasher::new() }
    }

    fn update(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (taken, rest) = bytes.split_at(bytes.len().min((BLOCK_BYTES - self.length % BLOCK_BYTES) as usize));
            self.open.update(taken);
            self.length += taken.len() as u64;
            if self.length.is_multiple_of(BLOCK_BYTES) {
                self.blocks = self.chained();
                self.open.reset();
            }
            bytes = rest;
        }
    }

    /// Adds all that `input` has.
    fn read_from(&mut self, mut input: impl Read) -> io::Result<()> {
        let mut buffer = vec![0; 4 * BLOCK_BYTES as usize];
        loop {
            match input.read(&mut buffer) {
                Ok(0) => return Ok(()),
                Ok(count) => self.update(&buffer[..count]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }

    fn chained(&self) -> [u64; 2] {
        let before = self.blocks.map(u64::to_le_bytes);
        let hash =
            blake3::Hasher::new().update(before.as_flattened()).update(self.open.finalize().as_bytes()).finalize();
        let (words, _) = hash.as_bytes().as_chunks();
        [words[0], words[1]].map(u64::from_le_bytes)
    }

    fn digest(&self) -> Digest {
        Digest { length: self.length, blocks: self.blocks, all: self.chained() }
    }
}

/// Hashes a container as it is read. Hashing it afterwards could cover other bytes than were loaded.
pub(super) struct DigestingReader<'a> {
    file: &'a File,
    extension: &'a str,
    offset: u64,
    /// Stays `None` for a single dump, and for a zip archive.
    digester: Option<Digester>,
}

impl<'a> DigestingReader<'a> {
    /// `file` must be at `offset`. Unless that is 0, `digester` must have covered the bytes before it.
    pub(super) fn new(file: &'a File, extension: &'a str, offset: u64, digester: Option<Digester>) -> Self {
        Self { file, extension, offset, digester }
    }

    pub(super) fn digest(&self) -> Option<Digest> {
        self.digester.as_ref().map(Digester::digest)
    }
}

impl Read for DigestingReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        if self.offset == 0 && self.digester.is_none() && may_hold_records(&buffer[..count], self.extension) {
            self.digester = Some(Digester::after_blocks_of(&Digest::default()));
        }
        if let Some(digester) = &mut self.digester {
            // The last read may have hashed past the record at which this one resumes.
            let known = digester.length.saturating_sub(self.offset).min(count as u64);
            digester.update(&buffer[known as usize..count]);
        }
        self.offset += count as u64;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn extended(digest: &Digest, bytes: &[u8]) -> Digest {
        let mut digester = Digester::after_blocks_of(digest);
        digester.read_from(&bytes[digest.open_block() as usize..]).unwrap();
        digester.digest()
    }

    #[test]
    fn it_depends_on_every_byte_and_not_on_where_reads_stopped() {
        let bytes: Vec<u8> = (0..100_000_u32).map(|at| (at % 251) as u8).collect();
        let whole = extended(&Digest::default(), &bytes);
        let stops = [0, 1, 16_383, 16_384, 16_385, 32_768, 90_000, 100_000];
        assert_eq!(stops.iter().fold(Digest::default(), |digest, &end| extended(&digest, &bytes[..end])), whole);
        for at in stops.map(|at| at.min(bytes.len() - 1)) {
            let mut changed = bytes.clone();
            changed[at] ^= 1;
            assert_ne!(extended(&Digest::default(), &changed), whole, "{at}");
        }
    }
}
