//! A change to a lake: rows to add and rows to remove, in any tables, committed as one.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use pagelake_schemas::{TableGroup, TypedRow};

use crate::changes::Changes;
use crate::lock::CommitLock;
use crate::manifest::TableState;
use crate::next_version::{Draft, NextVersion};
use crate::repack::repack;
use crate::segment_writer::rewrite;
use crate::{Keys, Result, Segment, Version, Writer, disk, layout, publish};

/// Holds the commit lock, so the version that it starts from stays the newest. Dropping it
/// changes nothing.
///
/// The next version defines each table group as the transaction was first given it. A table group that has
/// gained columns must first go through [`define`](Self::define) or [`clear`](Self::clear).
pub struct Transaction<'w> {
    writer: &'w Writer,
    base: Version,
    /// That of the next version.
    number: u64,
    /// A repair publishes a version even if no table changes.
    pub(crate) is_repair: bool,
    is_spent: bool,
    /// The table groups that have been touched.
    pub(crate) drafts: Vec<Draft>,
    /// The next version's.
    pub(crate) states: BTreeMap<String, TableState>,
    purges: bool,
    time: i64,
    rewritten_bytes: u64,
    lock: CommitLock,
}

impl Writer {
    /// Waits for the commit lock, and starts a change to the current version.
    pub fn begin(&self) -> Result<Transaction<'_>> {
        let lock = CommitLock::acquire(self.lake.root())?;
        let base = self.lake.pin()?;
        let number = base.number() + 1;
        Ok(Transaction::new(self, base, number, lock))
    }
}

impl<'w> Transaction<'w> {
    pub(crate) fn new(writer: &'w Writer, base: Version, number: u64, lock: CommitLock) -> Self {
        Self {
            writer,
            states: base.manifest.states.clone(),
            purges: false,
            base,
            number,
            is_repair: false,
            is_spent: false,
            drafts: Vec::new(),
            time: disk::now(),
            rewritten_bytes: 0,
            lock,
        }
    }

    /// The writer that began it.
    pub fn writer(&self) -> &'w Writer {
        self.writer
    }

    /// The version that is being changed.
    pub fn base(&self) -> &Version {
        &self.base
    }

    /// Whether it began from what is sound of a damaged lake.
    pub fn is_repair(&self) -> bool {
        self.is_repair
    }

    /// The number that the next version will have.
    pub fn next_number(&self) -> u64 {
        self.number
    }

    /// The time that the next version will state, in microseconds since 1970.
    pub fn time(&self) -> i64 {
        self.time
    }

    /// The size of the files that [`remove`](Self::remove) has replaced. Old versions keep them on disk.
    pub fn rewritten_bytes(&self) -> u64 {
        self.rewritten_bytes
    }

    pub(crate) fn draft(&mut self, group: &Arc<TableGroup>) -> &mut Draft {
        let at = self.drafts.iter().position(|draft| draft.group.name == group.name).unwrap_or_else(|| {
            let segments = self.base.segments(group);
            let (renewed, changes) = Default::default();
            self.drafts.push(Draft { group: Arc::clone(group), segments, renewed, changes });
            self.drafts.len() - 1
        });
        &mut self.drafts[at]
    }

    /// Makes `group` the definition of its tables, and keeps their rows. The files of a table that has gained
    /// columns are written again, with NULL in those, and so are legacy files.
    pub fn define(&mut self, group: &Arc<TableGroup>) -> Result<()> {
        let mut outdated = HashSet::new();
        for table in &group.tables {
            // All files of a table have one schema, so any that is not damaged can tell.
            let has_older_schema = || self.base.segment_files(table).find_map(|file| file.has_older_schema().ok());
            if self.base.has_legacy_files(&table.name) || has_older_schema() == Some(true) {
                outdated.insert(table.name.clone());
            }
        }
        let stored: HashSet<_> =
            self.base.segments(group).into_iter().flat_map(|it| it.files).map(|it| it.entry).collect();
        let (writer, draft, no_keys) = (self.writer, self.draft(group), Keys::default());
        draft.group = Arc::clone(group);
        if !outdated.is_empty() {
            draft.changes = Changes::all();
        }
        let mut segments: Vec<_> = draft.segments.iter_mut().map(|segment| (segment, &no_keys)).collect();
        rewrite(&writer.staging, &mut segments, |file| {
            outdated.contains(&file.table.name) && (file.offset.is_some() || stored.contains(&file.entry))
        })?;
        draft.renewed.extend(outdated);
        Ok(())
    }

    /// Makes `group` the definition of its tables, and removes all their rows without reading any.
    pub fn clear(&mut self, group: &Arc<TableGroup>) {
        *self.draft(group) = Draft::empty(group);
    }

    /// A table group's segments, with the changes so far.
    pub fn segments(&mut self, group: &Arc<TableGroup>) -> Vec<Segment> {
        self.draft(group).segments.clone()
    }

    /// As [`segments`](Self::segments), with the [parts](Segment::parts) of each pack in its place.
    pub fn parts(&mut self, group: &Arc<TableGroup>) -> Result<Vec<Segment>> {
        Segment::parts_of(&self.draft(group).segments)
    }

    /// Those of a table group's [parts](Self::parts), added ones included, that may have one of the keys in a
    /// text column.
    pub fn search(&mut self, group: &Arc<TableGroup>, column: &str, keys: &Keys) -> Result<Vec<Segment>> {
        self.writer.search(&self.draft(group).segments, column, keys)
    }

    /// Adds a segment's rows.
    pub fn add(&mut self, segment: Segment) {
        if !segment.files.is_empty() {
            let draft = self.draft(&Arc::clone(&segment.group));
            draft.changes.add_segment(&segment);
            draft.segments.push(segment);
        }
    }

    /// Adds short rows, one for each key, to a table group that has one table.
    pub fn add_rows(&mut self, group: &Arc<TableGroup>, rows: &[impl TypedRow]) -> Result<()> {
        for rows in rows.chunks(group.segment_keys as usize) {
            let mut segment = self.writer.segment(group);
            segment.write_slice(rows)?;
            self.add(segment.finish()?);
        }
        Ok(())
    }

    /// Adds segments, each without the rows of some keys.
    pub fn add_without(&mut self, mut segments: Vec<(Segment, Keys)>) -> Result<()> {
        let partial = segments.iter_mut().filter(|(_, keys)| !keys.is_empty());
        let mut partial: Vec<_> = partial.map(|(segment, keys)| (segment, &*keys)).collect();
        rewrite(&self.writer.staging, &mut partial, |_| true)?;
        segments.into_iter().for_each(|(segment, _)| self.add(segment));
        Ok(())
    }

    /// Removes the rows of these keys, from added segments too.
    pub fn remove(&mut self, group: &Arc<TableGroup>, keys: &Keys) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        let (writer, segments) = (self.writer, &self.draft(group).segments);
        let hits = writer.key_index.search(segments, &group.key_column, keys)?;
        let (mut marked, mut bytes) = (Vec::new(), 0);
        for (segment, hits) in segments.iter().zip(hits) {
            if hits.contains(&true) {
                // The commit packs the parts again.
                marked.extend(segment.parts()?.into_iter().zip(hits));
                bytes += segment.bytes();
            } else {
                marked.push((segment.clone(), false));
            }
        }
        let holding = marked.iter_mut().filter(|(_, is_hit)| *is_hit);
        let mut holding: Vec<_> = holding.map(|(segment, _)| (segment, keys)).collect();
        rewrite(&writer.staging, &mut holding, |_| true)?;
        let left = marked.into_iter().map(|(segment, _)| segment).filter(|segment| !segment.files.is_empty());
        let draft = self.draft(group);
        draft.segments = left.collect();
        if bytes > 0 {
            draft.changes.add_keys(keys);
        }
        self.rewritten_bytes += bytes;
        Ok(())
    }

    /// Notes that it removes data which no table may keep. A table defined by SQL that was computed before it must then be
    /// refreshed, and is emptied if that fails.
    pub fn mark_as_purge(&mut self) {
        self.purges = true;
    }

    /// Publishes the next version and returns it, or `None` if nothing changed.
    ///
    /// On success the version survives a power cut. On failure readers see either version, whole.
    pub fn commit(mut self) -> Result<Option<Version>> {
        self.commit_and_keep_lock()
    }

    /// As [`commit`](Self::commit). Other writers go on waiting until the transaction, which is now spent, is dropped.
    pub fn commit_and_keep_lock(&mut self) -> Result<Option<Version>> {
        self.commit_as(self.number)
    }

    pub(crate) fn commit_as(&mut self, content_version: u64) -> Result<Option<Version>> {
        let (lake, staging, number) = (&self.writer.lake, &self.writer.staging, self.next_number());
        assert!(!self.is_spent, "a transaction commits once");
        self.is_spent = true;
        self.log_changed_pages()?;
        for draft in &mut self.drafts {
            repack(staging, &mut draft.segments, self.time, self.is_repair)?;
        }
        let mut next = NextVersion::new(&self.base, &self.drafts, number, staging)?;
        next.manifest.states = std::mem::take(&mut self.states);
        next.manifest.states.retain(|table, _| next.manifest.tables.contains_key(table));
        if self.purges {
            next.manifest.purged_version = number;
        }
        if self.is_repair {
            next.manifest.repaired_version = number;
        } else if next.changed.is_empty()
            && next.manifest.groups == self.base.groups()
            && next.manifest.states == self.base.manifest.states
        {
            return Ok(None);
        }
        next.manifest.content_version = content_version;
        next.manifest.committed_at = self.time;
        publish::remove_unpublished(lake.root(), number, &self.lock)?;
        publish::publish(lake.root(), staging, &self.base, &next, &self.lock)?;
        let path = lake.root().join(layout::version_folder(number)).join(layout::MANIFEST);
        if let Ok(metadata) = path.metadata() {
            lake.last_read.set(&path, &metadata, next.manifest.into());
        }
        lake.pin().map(Some)
    }
}
