//! Encoding the rows of a table defined by SQL or of a data table, and taking some pages' rows out of one.

use std::sync::Arc;

use arrow::array::{Array, AsArray, BooleanArray, RecordBatch};
use foldhash::HashSet;
use pagelake_schemas::TableGroup;

use crate::keys::filtered;
use crate::repack::repack;
use crate::{Keys, Result, Segment, SegmentWriter, Version, Writer, disk};

/// Divides any number of rows into segments. Nothing of them is visible before a commit.
pub struct ResultWriter<'w> {
    writer: &'w Writer,
    group: Arc<TableGroup>,
    open: SegmentWriter<'w>,
    /// The keys in `open`.
    keys: HashSet<String>,
    finished: Vec<Segment>,
}

impl<'w> ResultWriter<'w> {
    /// For a group that has a [`result_table`](TableGroup::result_table).
    pub fn new(writer: &'w Writer, group: &Arc<TableGroup>) -> Self {
        let (keys, finished) = Default::default();
        Self { writer, group: Arc::clone(group), open: writer.segment(group), keys, finished }
    }

    /// Appends the same number of rows to each of the group's tables, each in the table's `batch_schema`.
    pub fn write(&mut self, batches: &[RecordBatch]) -> Result<()> {
        let (mut start, rows) = (0, batches[0].num_rows());
        while start < rows {
            let end = self.first_row_past_capacity(&batches[0], start).unwrap_or(rows);
            for (table, batch) in self.group.tables.iter().zip(batches) {
                self.open.write_batch(table, batch.slice(start, end - start))?;
            }
            if end < rows || self.open.is_large() {
                self.end_segment()?;
            }
            start = end;
        }
        Ok(())
    }

    fn first_row_past_capacity(&mut self, batch: &RecordBatch, start: usize) -> Option<usize> {
        let keys = batch.column_by_name(&self.group.key_column)?.as_string_view();
        let mut run_starts = (start..keys.len()).filter(|&at| at == start || keys.value(at) != keys.value(at - 1));
        run_starts
            .find(|&at| self.keys.insert(keys.value(at).to_owned()) && self.keys.len() as u64 > self.group.segment_keys)
    }

    fn end_segment(&mut self) -> Result<()> {
        self.keys.clear();
        let segment = std::mem::replace(&mut self.open, self.writer.segment(&self.group)).finish()?;
        self.finished.extend((!segment.files.is_empty()).then_some(segment));
        Ok(())
    }

    /// The segments, in the order of their rows.
    pub fn finish(mut self) -> Result<Vec<Segment>> {
        self.end_segment()?;
        Ok(self.finished)
    }
}

impl Writer {
    /// The segments of a per-page table that have rows of some pages, and new ones with their other rows.
    pub(crate) fn without_pages(
        &self,
        version: &Version,
        group: &Arc<TableGroup>,
        pages: &Keys,
    ) -> Result<(Vec<Segment>, Vec<Segment>)> {
        let (segments, mut old, mut new) = (version.segments(group), Vec::new(), Vec::new());
        let hits = self.key_index.search(&segments, &group.key_column, pages)?;
        for (segment, hits) in segments.into_iter().zip(hits).filter(|(_, hits)| hits.contains(&true)) {
            for (part, is_hit) in segment.parts()?.into_iter().zip(hits) {
                new.push(if is_hit { self.part_without(&part, pages)? } else { part });
            }
            old.push(segment);
        }
        new.retain(|part| !part.files.is_empty());
        repack(&self.staging, &mut new, disk::now(), true)?;
        Ok((old, new))
    }

    /// The first table's keys decide for the rows of all tables.
    fn part_without(&self, part: &Segment, pages: &Keys) -> Result<Segment> {
        let (group, mut is_kept) = (&part.group, Vec::new());
        for batch in part.files[0].rows(Some(&[&group.key_column]))? {
            is_kept.extend(pages.mask(&batch?, &group.key_column, false).values());
        }
        let (is_kept, mut kept) = (BooleanArray::from(is_kept), self.segment(group));
        for table in &group.tables {
            if part.row_count(table) != is_kept.len() as u64 {
                return Err(part.damaged("its files differ in their number of rows"));
            }
            let mut start = 0;
            for batch in part.rows(table)? {
                let batch = batch?;
                kept.write_batch(table, filtered(&batch, &is_kept.slice(start, batch.num_rows())))?;
                start += batch.num_rows();
            }
        }
        Ok(Segment { pack: part.pack.clone(), ..kept.finish()? })
    }
}
