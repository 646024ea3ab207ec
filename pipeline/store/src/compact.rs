//! Merging small segments, so that a trickle of commits leaves a bounded number of files.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use pagelake_schemas::TableGroup;

use crate::error::Context;
use crate::merge_plan::plan;
use crate::parallel::cores;
use crate::{Compaction, Progress, Result, Segment, Transaction, Version, Writer, failpoint, map_in_parallel};

/// Some segments of a table group that are to become one.
struct PlannedMerge {
    group: Arc<TableGroup>,
    segments: Vec<Segment>,
}

impl Writer {
    /// Merges small segments, and returns how many it replaced. Rows stay as they are. The merging
    /// happens outside the commit lock. If a group cannot be merged, the others still are.
    pub fn compact(&self, compaction: Compaction, progress: Progress<'_>) -> Result<usize> {
        let version = self.lake.pin()?;
        let merges: Vec<PlannedMerge> = version
            .groups()
            .iter()
            .filter(|group| group.has_key())
            .flat_map(|group| self.groups_of(&version, group, compaction))
            .collect();
        if merges.is_empty() {
            return Ok(0);
        }
        let done = AtomicU64::new(0);
        let threads = if compaction == Compaction::Full { cores() } else { 1 };
        let merged = map_in_parallel(&merges, threads, |merge| {
            progress(done.fetch_add(1, Ordering::Relaxed), merges.len() as u64);
            self.merge(&merge.group, &merge.segments).inspect_err(|_| self.checkup.examine(&merge.segments))
        });
        Segment::sync(merged.iter().flatten().flatten())?;
        failpoint("compact.merged").cannot("compact", self.lake.root())?;

        let mut transaction = self.begin()?;
        let (mut replaced, mut failure) = (0, None);
        for (merge, merged) in merges.iter().zip(merged) {
            match merged {
                Ok(merged) => replaced += self.replace(&mut transaction, merge, merged)?,
                Err(error) => failure = Some(error),
            }
        }
        let content_version = transaction.base().content_number();
        transaction.commit_as(content_version)?;
        failure.map_or(Ok(replaced), Err)
    }

    /// The result is one segment, unless format 1 has left no count of the uncompressed bytes and
    /// they turn out to be too many.
    fn merge(&self, group: &Arc<TableGroup>, segments: &[Segment]) -> Result<Vec<Segment>> {
        let (mut merged, mut open) = (Vec::new(), self.segment(group));
        for segment in segments {
            open.copy(segment)?;
            if open.is_large() {
                merged.push(open.finish()?);
                open = self.segment(group);
            }
        }
        merged.push(open.finish()?);
        Ok(merged)
    }

    /// Puts `merged` in the place of the segments that it was merged from, and returns how many segments that removed.
    fn replace(&self, transaction: &mut Transaction<'_>, merge: &PlannedMerge, merged: Vec<Segment>) -> Result<usize> {
        if !transaction.base().groups().contains(&merge.group) {
            // It has been defined anew meanwhile.
            return Ok(0);
        }
        let is_merged = |segment: &mut Segment| merge.segments.iter().any(|old| old.id == segment.id);
        let now: Vec<Segment> = transaction.draft(&merge.group).segments.extract_if(.., is_merged).collect();
        // If rows were removed meanwhile, merging again here ends the race, at a bounded cost.
        let is_unchanged = now.len() == merge.segments.len()
            && now.iter().all(|new| merge.segments.iter().any(|old| old.content_id() == new.content_id()));
        let merged = if is_unchanged { merged } else { self.merge(&merge.group, &now)? };
        transaction.draft(&merge.group).segments.extend(merged.into_iter().filter(|it| !it.files.is_empty()));
        Ok(now.len())
    }

    fn groups_of(&self, version: &Version, group: &Arc<TableGroup>, compaction: Compaction) -> Vec<PlannedMerge> {
        let mut segments = version.segments(group);
        segments.retain(|segment| !self.checkup.has_found_damage_in(segment));
        let merge = |indexes: Vec<usize>| PlannedMerge {
            group: Arc::clone(group),
            segments: indexes.into_iter().map(|at| segments[at].clone()).collect(),
        };
        plan(&segments.iter().map(Segment::size_in_keys).collect::<Vec<_>>(), group.segment_keys, compaction)
            .into_iter()
            .map(merge)
            .collect()
    }
}
