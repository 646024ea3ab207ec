//! A segment: the rows of some keys, in one file for each table of a family that has any.

use std::collections::HashSet;
use std::fs::File;
use std::path::PathBuf;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use arrow::array::RecordBatch;
use pagelake_schemas::{Record, RowReader, Table, Values};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};

use crate::encode::{FileWriter, Records, Rows};
use crate::error::Context;
use crate::manifest::FileEntry;
use crate::staging::{StagedFile, Staging, unique_name};
use crate::{Error, Family, Keys, Result, disk};

/// The most keys in a segment. Removing a key rewrites its segment, so this bounds the cost of a
/// recapture whatever the lake's size.
pub const SEGMENT_ROWS: u64 = 2048;
/// The most bytes in a segment, for pages that are far larger than usual.
pub(crate) const SEGMENT_BYTES: u64 = 64 << 20;

const BATCH_ROWS: usize = 4096;

/// The rows of some keys. It may be part of a version, or staged for one.
#[derive(Clone, Debug)]
pub struct Segment {
    pub(crate) family: Family,
    pub(crate) id: String,
    /// In the order of the family's tables.
    pub(crate) files: Vec<SegmentFile>,
}

#[derive(Clone, Debug)]
pub(crate) struct SegmentFile {
    pub(crate) table: &'static Table,
    pub(crate) entry: FileEntry,
    pub(crate) path: PathBuf,
    pub(crate) staged: Option<Arc<StagedFile>>,
}

impl Segment {
    /// The number of keys.
    pub fn rows(&self) -> u64 {
        self.files.first().map_or(0, |file| file.entry.rows)
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.entry.bytes).sum()
    }

    /// Equal for two segments only if they hold the same keys.
    pub fn content_id(&self) -> &str {
        self.files.first().map_or("", |file| &file.entry.checksum)
    }

    /// The rows of the first table, as a segment of a family whose only table has the same columns.
    /// The two share the file, so it is encoded, synced and stored once.
    pub fn first_table_as(&self, family: Family) -> Self {
        assert_eq!(family.tables()[0].schema(), self.family.tables()[0].schema(), "only like tables share a file");
        let shared = self.files.first().map(|file| SegmentFile { table: family.tables()[0], ..file.clone() });
        Self { family, id: self.id.clone(), files: shared.into_iter().collect() }
    }

    /// The rows of one table: all, or those of some keys.
    pub fn read(&self, table: &Table, only: Option<&Keys>) -> Result<Vec<RecordBatch>> {
        let mut batches = Vec::new();
        self.scan(table, None, |batch| {
            batches.push(match only {
                Some(keys) => keys.select(&batch, self.family, true),
                None => batch,
            });
            Ok(())
        })?;
        Ok(batches)
    }

    /// Hands each row of one table to `take`. Only the reader's columns are decoded.
    pub fn for_each<R: RowReader>(&self, table: &Table, mut take: impl FnMut(R::Row<'_>) -> Result<()>) -> Result<()> {
        self.scan(table, Some(R::COLUMNS), |batch| {
            R::new(&batch).map_err(|error| self.damaged(error))?.rows().try_for_each(&mut take)
        })
    }

    /// Streams one table's rows: all columns, or those named.
    pub(crate) fn scan(
        &self,
        table: &Table,
        columns: Option<&[&str]>,
        mut take: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let Some(SegmentFile { path, .. }) = self.files.iter().find(|file| file.table.name == table.name) else {
            return Ok(());
        };
        let file = File::open(path).cannot("read", path)?;
        let options = ArrowReaderOptions::new().with_schema(table.schema());
        let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(file, options)
            .map_err(|error| Error::damaged(path, error))?;
        let named = |names: &[&str]| ProjectionMask::columns(builder.parquet_schema(), names.iter().copied());
        let projection = columns.map_or_else(ProjectionMask::all, named);
        let reader = builder.with_projection(projection).with_batch_size(BATCH_ROWS).build();
        for batch in reader.map_err(|error| Error::damaged(path, error))? {
            take(batch.map_err(|error| Error::damaged(path, error))?)?;
        }
        Ok(())
    }

    /// The error for rows of this segment that make no sense.
    pub fn damaged(&self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
        Error::damaged(self.files.first().map_or(self.id.as_ref(), |file| &file.path), cause)
    }

    /// Syncs staged files ahead of their commit, which then has less to wait for.
    pub fn sync<'a>(segments: impl IntoIterator<Item = &'a Self>) -> Result<()> {
        sync_with(segments.into_iter().flat_map(|segment| &segment.files), Vec::new())
    }
}

/// Syncs those of `files` that need it, and `paths`, all at once.
pub(crate) fn sync_with<'a>(files: impl Iterator<Item = &'a SegmentFile>, mut paths: Vec<PathBuf>) -> Result<()> {
    let unsynced: Vec<&StagedFile> = files
        .filter_map(|file| file.staged.as_deref())
        .filter(|staged| !staged.is_synced.load(Ordering::Relaxed))
        .collect();
    paths.extend(unsynced.iter().map(|staged| &staged.path).collect::<HashSet<_>>().into_iter().cloned());
    disk::sync_all(&paths)?;
    unsynced.iter().for_each(|staged| staged.is_synced.store(true, Ordering::Relaxed));
    Ok(())
}

/// Encodes rows into a new segment. Nothing of it is visible or durable before a commit.
pub struct SegmentWriter<'w> {
    staging: &'w Staging,
    family: Family,
    id: String,
    files: Vec<Option<FileWriter>>,
}

impl<'w> SegmentWriter<'w> {
    pub(crate) fn new(staging: &'w Staging, family: Family) -> Self {
        Self { staging, family, id: unique_name(), files: family.tables().iter().map(|_| None).collect() }
    }

    /// Writes `segment` again without some keys.
    pub(crate) fn without(staging: &'w Staging, segment: &Segment, keys: &Keys) -> Result<Segment> {
        let mut writer = Self { id: segment.id.clone(), ..Self::new(staging, segment.family) };
        writer.copy(segment, |batch| keys.select(&batch, segment.family, false))?;
        writer.finish()
    }

    /// Appends the rows of `segment` that `filter` leaves.
    pub(crate) fn copy(&mut self, segment: &Segment, filter: impl Fn(RecordBatch) -> RecordBatch) -> Result<()> {
        for &table in self.family.tables() {
            segment.scan(table, None, |batch| self.write_to(table, filter(batch)))?;
        }
        Ok(())
    }

    /// Appends rows to one of the family's tables.
    pub fn write<R: Record>(&mut self, rows: impl Values<R> + ExactSizeIterator) -> Result<()> {
        self.write_to(R::table(), Records::<R, _>::new(rows))
    }

    /// As [`write`](Self::write), for rows that are at hand.
    pub fn write_slice<R: Record>(&mut self, rows: &[R]) -> Result<()> {
        self.write_to(R::table(), Records::<R, _>::new(rows.iter()))
    }

    fn write_to(&mut self, table: &'static Table, rows: impl Rows) -> Result<()> {
        let at = self.family.tables().iter().position(|&own| ptr::eq(own, table)).expect("a table of the family");
        match &mut self.files[at] {
            _ if rows.count() == 0 => Ok(()),
            Some(file) => file.write(rows),
            slot => slot.insert(FileWriter::create(self.staging, table)?).write(rows),
        }
    }

    /// Whether the segment has as many bytes as one should.
    pub fn is_large(&self) -> bool {
        self.files.iter().flatten().map(FileWriter::bytes).sum::<u64>() >= SEGMENT_BYTES
    }

    /// Ends the files. The segment is empty if no row was written.
    pub fn finish(self) -> Result<Segment> {
        let files = self.files.into_iter().flatten().map(|file| file.finish(&self.id)).collect::<Result<_>>()?;
        Ok(Segment { family: self.family, id: self.id, files })
    }
}
