//! Writing segments as packs: new ones, and what a transaction has left of old ones.

use std::collections::BTreeMap;

use crate::encode::{extract, pack_files};
use crate::file::SegmentFile;
use crate::pack_plan::{fill, is_full, rewritable_bytes};
use crate::parallel::cores;
use crate::staging::{Staging, unique_name};
use crate::{Result, Segment, map_in_parallel};

/// Copies the parts of one or more segments of a table group into one pack.
pub(crate) fn write_pack(staging: &Staging, segments: &[Segment]) -> Result<Segment> {
    let (parts, group, id) = (Segment::parts_of(segments)?, &segments[0].group, unique_name());
    let mut files = Vec::new();
    for table in &group.tables {
        let labelled = parts.iter().enumerate().filter_map(|(at, part)| Some((format!("{at:04x}"), part.file(table)?)));
        let labelled: Vec<_> = labelled.collect();
        if !labelled.is_empty() {
            files.push(pack_files(staging, &id, &labelled)?);
        }
    }
    Ok(Segment::new(group, id, files))
}

/// Gives the parts among a table group's segments files that a version can link. Those from one pack stay together,
/// in packs that are cheap to rewrite again. `time` is that of the commit.
///
/// A pack that has not changed is kept as it is, unless it `may_be_damaged`.
pub(crate) fn repack(staging: &Staging, segments: &mut Vec<Segment>, time: i64, may_be_damaged: bool) -> Result<()> {
    let (capacity, mut by_pack) = (rewritable_bytes(segments), BTreeMap::new());
    for mut part in std::mem::take(segments) {
        match part.pack.take() {
            Some(pack) => by_pack.entry(pack.id.clone()).or_insert((pack, Vec::new())).1.push(part),
            None => segments.push(part),
        }
    }
    let mut runs = Vec::new();
    for (pack, parts) in by_pack.into_values() {
        let unchanged = parts.iter().flat_map(|part| &part.files).filter(|file| file.offset.is_some());
        if !may_be_damaged && unchanged.map(|file| file.entry.rows).sum::<u64>() == pack.total_rows() {
            segments.push(Segment::clone(&pack));
            continue;
        }
        let (full, small): (Vec<_>, Vec<_>) = parts.into_iter().partition(is_full);
        runs.extend(fill(full, capacity).into_iter().chain(small.chunks(1).map(<[_]>::to_vec)));
    }
    let write = |run: &Vec<Segment>| match &run[..] {
        [part] => with_own_files(staging, part),
        parts => write_pack(staging, parts),
    };
    for segment in map_in_parallel(&runs, cores(), write) {
        let mut segment = segment?;
        segment.files.iter_mut().for_each(|file| file.entry.split_at = Some(time));
        segments.push(segment);
    }
    Ok(())
}

fn with_own_files(staging: &Staging, part: &Segment) -> Result<Segment> {
    let own = |file: &SegmentFile| if file.offset.is_some() { extract(staging, file) } else { Ok(file.clone()) };
    Ok(Segment::new(&part.group, part.id.clone(), part.files.iter().map(own).collect::<Result<_>>()?))
}
