//! The multiset difference of two results. Of the earlier one, only hashes are kept.

use std::collections::HashMap;
use std::io::{self, BufWriter, Seek, Write};

use tempfile::SpooledTempFile;

/// New rows beyond this size wait in an unnamed temporary file.
const SPOOL_BYTES: usize = 8 << 20;

/// The first 128 bits of BLAKE3.
pub(super) type Hash = [u8; 16];

/// A result: how often it has each row, by the hash of the row's line.
pub(super) type RowCounts = HashMap<Hash, u64>;

pub(super) fn hash(bytes: &[u8]) -> Hash {
    let mut hash = Hash::default();
    blake3::Hasher::new().update(bytes).finalize_xof().fill(&mut hash);
    hash
}

/// A whole result, compared with the previous one.
///
/// Nothing is printed until the query has ended. A run that fails then prints nothing, and a slow reader keeps no
/// version pinned.
pub(super) struct Diff {
    pub(super) result: RowCounts,
    /// The hash and the length of each line in `new_lines`.
    pub(super) new_rows: Vec<(Hash, usize)>,
    pub(super) new_lines: SpooledTempFile,
}

/// Takes a result as NDJSON.
pub(super) struct DiffWriter<'a> {
    previous: &'a RowCounts,
    result: RowCounts,
    new_rows: Vec<(Hash, usize)>,
    new_lines: BufWriter<SpooledTempFile>,
    line: Vec<u8>,
}

impl<'a> DiffWriter<'a> {
    pub(super) fn new(previous: &'a RowCounts) -> Self {
        let new_lines = BufWriter::new(SpooledTempFile::new(SPOOL_BYTES));
        Self { previous, result: RowCounts::new(), new_rows: Vec::new(), new_lines, line: Vec::new() }
    }

    pub(super) fn finish(self) -> io::Result<Diff> {
        let mut new_lines = self.new_lines.into_inner()?;
        new_lines.rewind()?;
        Ok(Diff { result: self.result, new_rows: self.new_rows, new_lines })
    }

    fn end_line(&mut self) -> io::Result<()> {
        let row = hash(&self.line);
        let count = self.result.entry(row).or_default();
        *count += 1;
        if self.previous.get(&row).is_none_or(|previous| *count > *previous) {
            self.new_rows.push((row, self.line.len()));
            self.new_lines.write_all(&self.line)?;
        }
        self.line.clear();
        Ok(())
    }
}

impl Write for DiffWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for part in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(part);
            if part.ends_with(b"\n") {
                self.end_line()?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
