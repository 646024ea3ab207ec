//! A segment: the rows of some keys, in one file for each table of a table group that has any.
//!
//! A *pack* is a segment made of many others, its *parts*. Its files contain theirs unchanged.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use pagelake_schemas::{RowReader, Table, TableGroup};

use crate::file::{RowStream, SegmentFile, sync_with};
use crate::keys::filtered;
use crate::manifest::FileEntry;
use crate::{Error, Keys, Result};

/// The most uncompressed bytes in a segment that is no pack, but for its last key. It bounds the memory of
/// whoever reads one, and keeps every column far below the 2 GB that Arrow's plain strings can hold.
pub(crate) const SEGMENT_BYTES: u64 = 256 << 20;

/// The rows of some keys. It may be part of a version, or staged for one.
#[derive(Clone, Debug)]
pub struct Segment {
    pub(crate) group: Arc<TableGroup>,
    pub(crate) id: String,
    /// In the order of the table group's tables.
    pub(crate) files: Vec<SegmentFile>,
    /// If it is a part: the pack that it is from.
    pub(crate) pack: Option<Arc<Segment>>,
}

impl Segment {
    pub(crate) fn new(group: &Arc<TableGroup>, id: String, files: Vec<SegmentFile>) -> Self {
        Self { group: Arc::clone(group), id, files, pack: None }
    }

    pub(crate) fn is_pack(&self) -> bool {
        self.files.iter().any(|file| file.entry.parts.is_some())
    }

    /// The segments that are packed in it, or else itself. Each is small enough for its rows to be held in memory, and
    /// has the [`content_id`](Self::content_id) that it had before it was packed.
    pub fn parts(&self) -> Result<Vec<Self>> {
        if !self.is_pack() {
            return Ok(vec![self.clone()]);
        }
        let mut parts = BTreeMap::<String, Vec<SegmentFile>>::new();
        for file in &self.files {
            file.parts()?.into_iter().for_each(|part| parts.entry(part.entry.segment.clone()).or_default().push(part));
        }
        let pack = Some(Arc::new(self.clone()));
        Ok(parts
            .into_iter()
            .map(|(id, files)| Self { pack: pack.clone(), ..Self::new(&self.group, id, files) })
            .collect())
    }

    /// The [`parts`](Self::parts) of several segments.
    pub fn parts_of(segments: &[Self]) -> Result<Vec<Self>> {
        Ok(segments.iter().map(Self::parts).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// Its size in keys, or in bytes on the same scale if that is more. A full segment has the group's `segment_keys`.
    pub(crate) fn size_in_keys(&self) -> u64 {
        self.keys().max(self.uncompressed_bytes().saturating_mul(self.group.segment_keys).div_ceil(SEGMENT_BYTES))
    }

    /// The rows of all its files.
    pub(crate) fn total_rows(&self) -> u64 {
        self.files.iter().map(|file| file.entry.rows).sum()
    }

    /// The most keys that any of its files has.
    pub fn keys(&self) -> u64 {
        let counted = self.files.iter().map(|file| file.entry.keys).max();
        counted.max(self.files.first().map(|file| file.entry.key_count())).unwrap_or(0)
    }

    /// The number of rows that it has in one table.
    pub fn row_count(&self, table: &Table) -> u64 {
        self.file(table).map_or(0, |file| file.entry.rows)
    }

    /// The size of its files.
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.entry.bytes).sum()
    }

    /// The size of its file in one table.
    pub fn bytes_of(&self, table: &Table) -> u64 {
        self.file(table).map_or(0, |file| file.entry.bytes)
    }

    /// The size of its values in memory, and at least that of its files.
    pub(crate) fn uncompressed_bytes(&self) -> u64 {
        self.files.iter().map(|file| file.entry.uncompressed_bytes).sum::<u64>().max(self.bytes())
    }

    /// Whether it is the same segment as `other`, with the same rows.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.id == other.id && self.content_id() == other.content_id()
    }

    /// Equal for two segments of a table group only if they hold the same rows.
    pub fn content_id(&self) -> String {
        self.files.iter().map(|file| file.entry.checksum.as_str()).collect()
    }

    pub(crate) fn file(&self, table: &Table) -> Option<&SegmentFile> {
        self.files.iter().find(|file| file.table.name == table.name)
    }

    /// Gives `table` the rows that `other` has in a table with the same columns. The two share the
    /// file, so it is encoded, synced and stored once.
    pub fn share_file(&mut self, table: &Arc<Table>, other: &Self, others_table: &Table) {
        self.files.extend(other.file(others_table).map(|file| SegmentFile {
            table: Arc::clone(table),
            entry: FileEntry { segment: self.id.clone(), ..file.entry.clone() },
            ..file.clone()
        }));
        self.files.sort_by_key(|file| self.group.tables.iter().position(|table| table.name == file.table.name));
    }

    /// The rows of one table.
    pub fn rows(&self, table: &Table) -> Result<RowStream> {
        self.file(table).map_or_else(|| Ok(RowStream::default()), |file| file.rows(None))
    }

    /// Some columns of those rows of one table that have one of the keys. The key column comes along.
    pub fn rows_with(
        &self,
        table: &Table,
        columns: &[&str],
        keys: Arc<Keys>,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
        let key_column = self.group.key_column.clone();
        let rows = self.file(table).map(|file| file.rows(Some(&[columns, &[&key_column]].concat()))).transpose()?;
        let select = move |batch: RecordBatch| filtered(&batch, &keys.mask(&batch, &key_column, true));
        Ok(rows.into_iter().flatten().map(move |batch| batch.map(&select)))
    }

    /// Hands each row of one table to `take`. Only the reader's columns are decoded.
    pub fn for_each<R: RowReader>(&self, table: &Table, take: impl FnMut(R::Row<'_>) -> Result<()>) -> Result<()> {
        self.try_for_each::<R, Error>(table, take)
    }

    /// As [`for_each`](Self::for_each), for a caller with errors of its own.
    pub fn try_for_each<R: RowReader, E: From<Error>>(
        &self,
        table: &Table,
        mut take: impl FnMut(R::Row<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(file) = self.file(table) else { return Ok(()) };
        for batch in file.rows(Some(R::COLUMNS))? {
            R::new(&batch?).map_err(|error| Error::damaged(&file.path, error))?.rows().try_for_each(&mut take)?;
        }
        Ok(())
    }

    /// Hands over each of its keys, some of them more than once.
    pub fn for_each_key(&self, mut take: impl FnMut(&str) -> Result<()>) -> Result<()> {
        for file in self.files.iter().take(if self.group.first_has_every_key { 1 } else { usize::MAX }) {
            for batch in file.rows(Some(&[&self.group.key_column]))? {
                let (batch, mut last) = (batch?, None);
                let mut keys = batch.column(0).as_string_view().iter().flatten();
                keys.try_for_each(|key| if last.replace(key) == Some(key) { Ok(()) } else { take(key) })?;
            }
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
