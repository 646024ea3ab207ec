//! Merging small segments, so that a trickle of commits leaves a bounded number of files.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use pagelake_schemas::Family;

use crate::error::Context;
use crate::merge_plan::plan;
use crate::parallel::cores;
use crate::segment::SEGMENT_BYTES;
use crate::{Compaction, Progress, Result, Segment, Transaction, Version, Writer, failpoint, map_in_parallel};

/// Some segments of a family that are to become one.
struct Group {
    family: Arc<Family>,
    segments: Vec<Segment>,
}

impl Writer {
    /// Merges small segments, and returns how many it replaced. Rows stay as they are. The merging
    /// happens outside the commit lock. If a group cannot be merged, the others still are.
    pub fn compact(&self, compaction: Compaction, progress: Progress<'_>) -> Result<usize> {
        let version = self.lake.pin()?;
        let groups: Vec<Group> =
            version.families().iter().flat_map(|family| self.groups_of(&version, family, compaction)).collect();
        if groups.is_empty() {
            return Ok(0);
        }
        let done = AtomicU64::new(0);
        let threads = if compaction == Compaction::Full { cores() } else { 1 };
        let merged = map_in_parallel(&groups, threads, |group| {
            progress(done.fetch_add(1, Ordering::Relaxed), groups.len() as u64);
            self.merge(&group.family, &group.segments).inspect_err(|_| self.checkup.examine(&group.segments))
        });
        Segment::sync(merged.iter().flatten().flatten())?;
        failpoint("compact.merged").cannot("compact", self.lake.root())?;

        let mut transaction = self.begin()?;
        let (mut replaced, mut failure) = (0, None);
        for (group, merged) in groups.iter().zip(merged) {
            match merged {
                Ok(merged) => replaced += self.replace(&mut transaction, group, merged)?,
                Err(error) => failure = Some(error),
            }
        }
        let content_version = transaction.base().content_number();
        transaction.commit_as(content_version)?;
        failure.map_or(Ok(replaced), Err)
    }

    /// The result is one segment, unless format 1 has left no count of the uncompressed bytes and
    /// they turn out to be too many.
    fn merge(&self, family: &Arc<Family>, segments: &[Segment]) -> Result<Vec<Segment>> {
        let (mut merged, mut open) = (Vec::new(), self.segment(family));
        for segment in segments {
            open.copy(segment)?;
            if open.is_large() {
                merged.push(open.finish()?);
                open = self.segment(family);
            }
        }
        merged.push(open.finish()?);
        Ok(merged)
    }

    /// Puts `merged` in the place of a group, and returns how many segments that removed.
    fn replace(&self, transaction: &mut Transaction<'_>, group: &Group, merged: Vec<Segment>) -> Result<usize> {
        if !transaction.base().families().contains(&group.family) {
            // It has been defined anew meanwhile.
            return Ok(0);
        }
        let is_of_group = |segment: &mut Segment| group.segments.iter().any(|old| old.id == segment.id);
        let now: Vec<Segment> = transaction.draft(&group.family).segments.extract_if(.., is_of_group).collect();
        // If rows were removed meanwhile, merging again here ends the race, at a bounded cost.
        let is_unchanged = now.len() == group.segments.len()
            && now.iter().all(|new| group.segments.iter().any(|old| old.content_id() == new.content_id()));
        let merged = if is_unchanged { merged } else { self.merge(&group.family, &now)? };
        merged.into_iter().for_each(|segment| transaction.add(segment));
        Ok(now.len())
    }

    fn groups_of(&self, version: &Version, family: &Arc<Family>, compaction: Compaction) -> Vec<Group> {
        let mut segments = version.segments(family);
        segments.retain(|segment| !self.checkup.has_found_damage_in(segment));
        // A segment's size in keys, or in bytes on the same scale if that is more.
        let size = |segment: &Segment| {
            segment.keys().max(segment.uncompressed_bytes().saturating_mul(family.segment_keys).div_ceil(SEGMENT_BYTES))
        };
        let group = |indexes: Vec<usize>| Group {
            family: Arc::clone(family),
            segments: indexes.into_iter().map(|at| segments[at].clone()).collect(),
        };
        plan(&segments.iter().map(size).collect::<Vec<_>>(), family.segment_keys, compaction)
            .into_iter()
            .map(group)
            .collect()
    }
}
