//! A change to a lake: rows to add and rows to remove, in any tables, committed as one.

use std::collections::HashMap;

use pagelake_schemas::Record;

use crate::lock::CommitLock;
use crate::parallel::cores;
use crate::{Family, Keys, Result, SEGMENT_ROWS, Segment, SegmentWriter, Version, Writer, map_in_parallel, publish};

/// Holds the commit lock, so the version that it starts from stays the newest. Dropping it
/// changes nothing.
pub struct Transaction<'w> {
    writer: &'w Writer,
    base: Version,
    /// The segments that the next version will have.
    pub(crate) segments: HashMap<Family, Vec<Segment>>,
    lock: CommitLock,
}

impl<'w> Transaction<'w> {
    pub(crate) fn new(writer: &'w Writer, base: Version, lock: CommitLock) -> Self {
        let segments = Family::ALL.into_iter().map(|family| (family, base.segments(family))).collect();
        Self { writer, base, segments, lock }
    }

    /// The version that is being changed.
    pub fn base(&self) -> &Version {
        &self.base
    }

    /// Adds a segment's rows.
    pub fn add(&mut self, segment: Segment) {
        if segment.rows() > 0 {
            self.segments.entry(segment.family).or_default().push(segment);
        }
    }

    /// Adds rows to a family that has one table.
    pub fn add_rows(&mut self, family: Family, rows: &[impl Record]) -> Result<()> {
        for rows in rows.chunks(SEGMENT_ROWS as usize) {
            let mut segment = self.writer.segment(family);
            segment.write_slice(rows)?;
            self.add(segment.finish()?);
        }
        Ok(())
    }

    /// Adds segments, each without the rows of some keys.
    pub fn add_without(&mut self, segments: Vec<(Segment, Keys)>) -> Result<()> {
        let staging = &self.writer.staging;
        let filter = |(segment, keys): &(Segment, Keys)| {
            if keys.is_empty() { Ok(segment.clone()) } else { SegmentWriter::without(staging, segment, keys) }
        };
        let (whole, partial): (Vec<_>, Vec<_>) = segments.into_iter().partition(|(_, keys)| keys.is_empty());
        for segment in whole.iter().map(filter).chain(map_in_parallel(&partial, cores(), filter)) {
            self.add(segment?);
        }
        Ok(())
    }

    /// The segments, added ones included, that may hold rows of these keys.
    pub fn holders(&self, family: Family, keys: &Keys) -> Result<Vec<&Segment>> {
        let segments = &self.segments[&family];
        Ok(self.writer.key_index.holders(family, segments, keys)?.into_iter().map(|at| &segments[at]).collect())
    }

    /// Removes the rows of these keys, from added segments too.
    pub fn remove(&mut self, family: Family, keys: &Keys) -> Result<()> {
        let (writer, segments) = (self.writer, self.segments.entry(family).or_default());
        let holders = writer.key_index.holders(family, segments, keys)?;
        let rewritten =
            map_in_parallel(&holders, cores(), |&at| SegmentWriter::without(&writer.staging, &segments[at], keys));
        for (at, segment) in holders.into_iter().zip(rewritten) {
            segments[at] = segment?;
        }
        segments.retain(|segment| segment.rows() > 0);
        Ok(())
    }

    /// Removes every row of a family, without reading any.
    pub fn clear(&mut self, family: Family) {
        self.segments.insert(family, Vec::new());
    }

    /// Publishes the next version and returns its number, or `None` if nothing changed.
    ///
    /// On success the version survives a power cut. On failure readers see either version, whole.
    pub fn commit(self) -> Result<Option<u64>> {
        let next = self.base.number() + 1;
        self.commit_as(next)
    }

    pub(crate) fn commit_as(self, content_version: u64) -> Result<Option<u64>> {
        let segments: Vec<&Segment> = self.segments.values().flatten().collect();
        let files = || segments.iter().flat_map(|segment| &segment.files);
        let rows_before: u64 = Family::all_tables().map(|table| self.base.rows(table)).sum();
        if files().all(|file| file.staged.is_none()) && files().map(|file| file.entry.rows).sum::<u64>() == rows_before
        {
            return Ok(None);
        }
        let (root, next) = (self.writer.lake.root(), self.base.number() + 1);
        publish::remove_unpublished(root, self.base.number(), &self.lock)?;
        publish::publish(root, &self.writer.staging, &self.base, &segments, (next, content_version), &self.lock)?;
        Ok(Some(next))
    }
}
