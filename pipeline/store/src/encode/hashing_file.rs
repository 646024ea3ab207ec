//! A file that computes its checksums while it is written.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use crate::blocks::BlockHasher;

pub(super) struct HashingFile {
    pub(super) file: File,
    pub(super) hasher: blake3::Hasher,
    pub(super) blocks: BlockHasher,
}

impl HashingFile {
    pub(super) fn buffered(file: File) -> BufWriter<Self> {
        BufWriter::with_capacity(
            256 << 10,
            Self { file, hasher: blake3::Hasher::new(), blocks: BlockHasher::default() },
        )
    }
}

impl Write for HashingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        self.blocks.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
