//! The bytes of an index file, verified a block at a time as they are read. tantivy itself verifies none.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use pagelake_store::{BlockChecksums, BlockHasher, Tail};
use tantivy::HasLen;
use tantivy::directory::{FileHandle, OwnedBytes};

/// The offset of the checksums in 8 bytes, and their own checksum in 4.
const TRAILER_BYTES: u64 = 12;

/// Where an index file is.
#[derive(Debug)]
pub(crate) enum Location {
    /// It is opened for each read, since a lake can have more of them than a process has descriptors.
    Named(PathBuf),
    /// A range of a temporary file, which has no name and so ends with the process.
    Temporary(Arc<File>, Range<u64>),
}

impl Location {
    fn length(&self) -> io::Result<u64> {
        match self {
            Self::Named(path) => Ok(path.metadata()?.len()),
            Self::Temporary(_, range) => Ok(range.end - range.start),
        }
    }

    fn read(&self, range: &Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        match self {
            Self::Named(path) => File::open(path)?.read_exact_at(&mut bytes, range.start),
            Self::Temporary(file, whole) => file.read_exact_at(&mut bytes, whole.start + range.start),
        }?;
        Ok(bytes)
    }
}

pub(crate) fn append_checksums(bytes: &mut Vec<u8>) {
    let mut hasher = BlockHasher::default();
    hasher.update(bytes);
    let table = hasher.start_tail();
    hasher.update(&table);
    let Tail { offset, crc32 } = hasher.finish();
    bytes.extend([&table[..], &offset.to_le_bytes(), &crc32.to_le_bytes()].concat());
}

/// What was given to [`append_checksums`].
#[derive(Debug)]
pub(crate) struct CheckedBytes {
    location: Location,
    checksums: BlockChecksums,
    length: u64,
    /// The checksum of its checksums.
    pub(crate) fingerprint: u32,
}

fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "it does not match its checksum")
}

impl CheckedBytes {
    pub(crate) fn open(location: Location) -> io::Result<Self> {
        let end = location.length()?.checked_sub(TRAILER_BYTES).ok_or_else(damaged)?;
        let mut trailer = OwnedBytes::new(location.read(&(end..end + TRAILER_BYTES))?);
        let tail = Tail { offset: trailer.read_u64().min(end), crc32: trailer.read_u32() };
        let checksums = BlockChecksums::from_tail(tail, &location.read(&(tail.offset..end))?).ok_or_else(damaged)?;
        Ok(Self { location, checksums, length: tail.offset, fingerprint: tail.crc32 })
    }
}

impl HasLen for CheckedBytes {
    fn len(&self) -> usize {
        self.length as usize
    }
}

impl FileHandle for CheckedBytes {
    fn read_bytes(&self, range: Range<usize>) -> io::Result<OwnedBytes> {
        let range = range.start as u64..range.end as u64;
        let bytes = self.location.read(&self.checksums.blocks_around(&range).ok_or_else(damaged)?)?;
        let wanted = self.checksums.verify(&range, &bytes).ok_or_else(damaged)?;
        Ok(OwnedBytes::new(bytes).slice(wanted))
    }
}
