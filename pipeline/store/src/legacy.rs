//! Lakes, snapshots and exports of formats 1 and 2: how they are read, and how a lake is migrated.
//!
//! | format | lacks | so a reader |
//! |---|---|---|
//! | 1 | Schemas in the manifest, and the table `page_log` | Takes the program's schemas, and a missing table for empty |
//! | 1 | A checksum and a spare copy of the manifest | Checks neither (`Manifest::is_checked`) |
//! | 1 | Each file's count of keys and uncompressed size | Uses its rows and its size on disk |
//! | 1 and 2 | Block checksums (`FileEntry::tail`) | Verifies a whole file before it reads a part |
//!
//! Snapshots and exports stay as they are. A lake is migrated by the first commit that writes to it: that rewrites all
//! [legacy files](Version::has_legacy_files) as any upgrade of a table does, and takes the two steps below.

use std::ops::Range;

use pagelake_schemas::{INPUTS, PAGE_LOG, RAW, inputs, page_ids, page_log, pages};

use crate::blocks::BlockChecksums;
use crate::manifest::FileEntry;
use crate::{Result, Transaction, Version};

impl FileEntry {
    /// The number of keys in the file, or in format 1 an upper bound.
    pub(crate) fn key_count(&self) -> u64 {
        if self.keys > 0 { self.keys } else { self.rows }
    }

    /// The bytes that must be read before any others: the block checksums and the footer, or all of a legacy file.
    pub(crate) fn tail_range(&self) -> Range<u64> {
        self.tail.map_or(0, |tail| tail.offset.min(self.bytes))..self.bytes
    }

    /// The file's block checksums, given the bytes of its [`tail_range`](Self::tail_range). `None` if those are damaged.
    pub(crate) fn block_checksums(&self, tail_bytes: &[u8]) -> Option<BlockChecksums> {
        match self.tail {
            Some(tail) => BlockChecksums::from_tail(tail, tail_bytes),
            None => self.problem(tail_bytes).is_none().then(|| BlockChecksums::of(tail_bytes)),
        }
    }
}

impl Version {
    /// Whether a table's files are of format 1 or 2. A migration rewrites all files of a table together.
    pub fn has_legacy_files(&self, table: &str) -> bool {
        self.manifest.table(table).files.first().is_some_and(|file| file.tail.is_none())
    }
}

impl Transaction<'_> {
    /// Has the inputs of a legacy lake read once more. The releases that wrote it could miss parts of a file and still
    /// record it as loaded whole, so `after_load` must not delete a file on their word.
    ///
    /// A file that is one dump is rechecked at once, and a corrected page replaces the old one. So is a file with a
    /// position, which lacks the hash that resuming needs. In any other container a corrected page would be added
    /// beside the old one, so it is only marked (`holds` is NULL) to be read again before `after_load` takes it.
    pub fn migrate_inputs(&mut self) -> Result<()> {
        if !self.base().has_legacy_files(&inputs::TABLE.name) {
            return Ok(());
        }
        let segments = self.segments(&INPUTS);
        self.clear(&INPUTS);
        for segment in segments {
            let mut migrated = self.writer().segment(&INPUTS);
            segment.for_each::<inputs::Reader>(&inputs::TABLE, |row| {
                let is_file = row.path.starts_with('/');
                let is_due = is_file && (row.page_id.is_some() || row.bookmark.is_some());
                let (holds, recheck_at) = (row.page_id.and(row.holds), is_due.then_some(0).or(row.recheck_at));
                migrated.write_slice(&[inputs::Row { holds, bookmark: None, recheck_at, ..row }])
            })?;
            self.add(migrated.finish()?);
        }
        Ok(())
    }

    /// Logs every page of a lake that has no `page_log` as added, so that a reader from version 0 misses none.
    pub fn migrate_page_log(&mut self) -> Result<()> {
        if !self.base().files(&page_log::TABLE.name).is_empty() {
            return Ok(());
        }
        let mut ids = Vec::new();
        for segment in self.base().segments(&RAW) {
            segment.for_each::<page_ids::Reader>(&pages::TABLE, |row| {
                ids.push(row.page_id.to_owned());
                Ok(())
            })?;
        }
        ids.sort_unstable();
        let (version, committed_at) = (self.next_number().cast_signed(), self.time());
        let rows = ids.iter().map(|page_id| page_log::Row { version, page_id, change: "added", committed_at });
        self.add_rows(&PAGE_LOG, &rows.collect::<Vec<_>>())
    }
}
