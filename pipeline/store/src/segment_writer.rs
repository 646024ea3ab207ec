//! Writing a new segment, or an old one again.

use std::sync::Arc;

use arrow::array::RecordBatch;
use pagelake_schemas::{RowBuffer, Table, TableGroup, TypedRow, Values};

use crate::encode::{Buffered, FileWriter, Records, RowsToEncode, pack_files};
use crate::file::SegmentFile;
use crate::parallel::cores;
use crate::segment::SEGMENT_BYTES;
use crate::staging::{Staging, unique_name};
use crate::{Keys, Result, Segment, map_in_parallel};

/// Encodes rows into a new segment. Nothing of it is visible or durable before a commit.
pub struct SegmentWriter<'w> {
    staging: &'w Staging,
    group: Arc<TableGroup>,
    files: Vec<Option<FileWriter>>,
}

impl<'w> SegmentWriter<'w> {
    pub(crate) fn new(staging: &'w Staging, group: &Arc<TableGroup>) -> Self {
        Self { staging, group: Arc::clone(group), files: group.tables.iter().map(|_| None).collect() }
    }

    /// Appends every row of a segment of the table group.
    pub(crate) fn copy(&mut self, segment: &Segment) -> Result<()> {
        for file in &segment.files {
            file.rows(None)?.try_for_each(|batch| self.write_batch(&file.table, batch?))?;
        }
        Ok(())
    }

    /// Appends rows to one of the table group's tables.
    pub fn write<R: TypedRow>(&mut self, rows: impl Values<R> + ExactSizeIterator) -> Result<()> {
        self.write_to(R::TABLE_NAME, Records::<R, _>::new(rows))
    }

    /// As [`write`](Self::write), for rows that are at hand.
    pub fn write_slice<R: TypedRow>(&mut self, rows: &[R]) -> Result<()> {
        self.write_as(R::TABLE_NAME, rows)
    }

    /// As [`write_slice`](Self::write_slice), to a table that has the rows' columns under another name.
    pub fn write_as<R: TypedRow>(&mut self, table: &str, rows: &[R]) -> Result<()> {
        self.write_to(table, Records::<R, _>::new(rows.iter()))
    }

    /// As [`write`](Self::write), for rows of any table.
    pub fn write_buffer(&mut self, table: &Table, rows: &RowBuffer) -> Result<()> {
        self.write_to(&table.name, Buffered::new(rows))
    }

    /// Appends rows that have the table's [`batch_schema`](Table::batch_schema).
    pub(crate) fn write_batch(&mut self, table: &Table, rows: RecordBatch) -> Result<()> {
        if rows.num_rows() == 0 { Ok(()) } else { self.file_of(&table.name)?.write_batch(rows) }
    }

    fn write_to(&mut self, table: &str, rows: impl RowsToEncode) -> Result<()> {
        if rows.count() == 0 { Ok(()) } else { self.file_of(table)?.write(rows) }
    }

    fn file_of(&mut self, table: &str) -> Result<&mut FileWriter> {
        let at = self.group.tables.iter().position(|own| own.name == table).expect("a table of the group");
        Ok(match &mut self.files[at] {
            Some(file) => file,
            slot => slot.insert(FileWriter::create(self.staging, &self.group, &self.group.tables[at])?),
        })
    }

    /// Whether the segment has as many bytes as one should. No further key may be written then.
    pub fn is_large(&self) -> bool {
        self.files.iter().flatten().map(FileWriter::uncompressed_bytes).sum::<u64>() >= SEGMENT_BYTES
    }

    /// Ends the files. The segment has none if no row was written.
    pub fn finish(self) -> Result<Segment> {
        let id = unique_name();
        let files = self.files.into_iter().flatten().map(|file| file.finish(&id)).collect::<Result<_>>()?;
        Ok(Segment::new(&self.group, id, files))
    }
}

/// Writes some files of some segments again, on all cores: each with all columns of its table, and
/// without the rows of some keys. A file that is left with no rows is dropped.
pub(crate) fn rewrite(
    staging: &Staging,
    segments: &mut [(&mut Segment, &Keys)],
    is_chosen: impl Fn(&SegmentFile) -> bool,
) -> Result<()> {
    let mut jobs = Vec::new();
    for (segment, keys) in &*segments {
        jobs.extend(segment.files.iter().filter(|file| is_chosen(file)).map(|file| (&*segment.group, file, *keys)));
    }
    let rewritten = map_in_parallel(&jobs, cores(), |&(group, file, keys)| rewrite_file(staging, group, file, keys));
    let rewritten = rewritten.into_iter().collect::<Result<Vec<_>>>()?;
    let files = segments.iter_mut().flat_map(|(segment, _)| &mut segment.files);
    files.filter(|file| is_chosen(file)).zip(rewritten).for_each(|(file, new)| *file = new);
    segments.iter_mut().for_each(|(segment, _)| segment.files.retain(|file| file.entry.rows > 0));
    Ok(())
}

/// Of a pack, only the parts that change are encoded again.
fn rewrite_file(staging: &Staging, group: &TableGroup, file: &SegmentFile, keys: &Keys) -> Result<SegmentFile> {
    let encode = |file: &SegmentFile| {
        let mut writer = FileWriter::create(staging, group, &file.table)?;
        file.rows(None)?.try_for_each(|batch| writer.write_batch(keys.remove_from(&batch?, &group.key_column)))?;
        writer.finish(&file.entry.segment)
    };
    let mut rewritten = if file.entry.parts.is_none() {
        encode(file)?
    } else {
        let (mut parts, is_outdated) = (file.parts()?, file.has_older_schema()?);
        for part in &mut parts {
            if is_outdated || has_any_key(group, part, keys)? {
                *part = encode(part)?;
            }
        }
        let label = |part: &SegmentFile| part.entry.segment[file.entry.segment.len()..].to_owned();
        let left: Vec<_> = parts.iter().filter(|part| part.entry.rows > 0).map(|part| (label(part), part)).collect();
        if left.is_empty() { parts.swap_remove(0) } else { pack_files(staging, &file.entry.segment, &left)? }
    };
    rewritten.entry.split_at = file.entry.split_at;
    Ok(rewritten)
}

fn has_any_key(group: &TableGroup, file: &SegmentFile, keys: &Keys) -> Result<bool> {
    for batch in file.rows(Some(&[&group.key_column]))? {
        let batch = batch?;
        if keys.remove_from(&batch, &group.key_column).num_rows() < batch.num_rows() {
            return Ok(true);
        }
    }
    Ok(false)
}
