//! A lake, opened for writing.

use std::path::Path;
use std::sync::Arc;

use pagelake_schemas::TableGroup;

use crate::bucket::is_url;
use crate::error::Context;
use crate::key_index::KeyIndex;
use crate::lake::Storage;
use crate::lock::CommitLock;
use crate::staging::{self, Staging};
use crate::{
    Checkup, Error, IngestLock, Keys, Lake, Result, Segment, SegmentWriter, create, disk, failpoint, owner, publish,
};

/// Writes to a lake. Any number may, in any processes; their commits take turns.
#[derive(Debug)]
pub struct Writer {
    pub(crate) lake: Lake,
    pub(crate) staging: Staging,
    pub(crate) key_index: KeyIndex,
    pub(crate) checkup: Checkup,
}

impl Writer {
    /// Opens a lake, and deletes what writers that died left in it.
    /// A lake in a newer format is refused with nothing touched.
    pub fn open(root: &Path) -> Result<Self> {
        let lake = Lake::open(root)?;
        lake.pin()?;
        let writer = Self::of(lake)?;
        let (root, lock) = (&writer.lake.root, CommitLock::acquire(&writer.lake.root)?);
        let current = writer.lake.pin()?;
        publish::remove_unpublished(root, current.number() + 1, &lock)?;
        publish::link_tables(root, &current.manifest)?;
        writer.sync()?;
        Ok(writer)
    }

    /// Makes the current version survive a power cut, even if its commit died or failed at its last step.
    pub fn sync(&self) -> Result<()> {
        disk::sync(&self.lake.root)
    }

    /// A writer that has not looked at the current version, which may be damaged.
    pub fn of(lake: Lake) -> Result<Self> {
        if !matches!(lake.storage, Storage::Live) {
            return Err(Error::Frozen(lake.root));
        }
        owner::check(&lake.root)?;
        let lock = CommitLock::acquire(&lake.root)?;
        staging::sweep(&lake.root, &lock)?;
        let staging = Staging::create(&lake.root, &lock)?;
        Ok(Self { lake, staging, key_index: KeyIndex::default(), checkup: Checkup::default() })
    }

    /// As [`open`](Self::open), after making a lake of these table groups, with no rows, if there is none.
    pub fn create(root: &Path, groups: &[Arc<TableGroup>]) -> Result<Self> {
        if is_url(root) {
            return Err(Error::Frozen(root.to_owned()));
        }
        if let Err(Error::NoLake(_)) = Lake::open(root) {
            create::empty_lake(root, groups)?;
        }
        Self::open(root)
    }

    /// The lake, for reading.
    pub fn lake(&self) -> &Lake {
        &self.lake
    }

    /// What it knows of damage. Compaction adds to that, and leaves damaged segments alone.
    pub fn checkup(&self) -> &Checkup {
        &self.checkup
    }

    /// Makes this process the lake's one ingester, or fails at once and names the other.
    pub fn lock_ingest(&self, command: &str) -> Result<IngestLock> {
        IngestLock::acquire(&self.lake.root, command)
    }

    /// A [`failpoint`] whose error is the lake's.
    pub fn failpoint(&self, name: &str) -> Result<()> {
        failpoint(name).cannot("write", &self.lake.root)
    }

    /// Starts a new segment.
    pub fn segment(&self, group: &Arc<TableGroup>) -> SegmentWriter<'_> {
        SegmentWriter::new(&self.staging, group)
    }

    /// Those parts of a table group's segments that may have one of the keys in a text column.
    pub fn search(&self, segments: &[Segment], column: &str, keys: &Keys) -> Result<Vec<Segment>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let (hits, mut found) = (self.key_index.search(segments, column, keys)?, Vec::new());
        for (segment, hits) in segments.iter().zip(hits).filter(|(_, hits)| hits.contains(&true)) {
            found.extend(segment.parts()?.into_iter().zip(hits).filter_map(|(part, is_hit)| is_hit.then_some(part)));
        }
        Ok(found)
    }

    /// Reads now what a transaction's search of a table group's segments by a column would have to read
    /// under the commit lock.
    pub fn index(&self, segments: &[Segment], column: &str) -> Result<()> {
        self.key_index.update(segments, column, |_| ()).map(drop)
    }
}
