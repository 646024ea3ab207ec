//! Which segments to pack, and how large a pack may be.

use pagelake_schemas::TableGroup;

use crate::{Compaction, Segment, failpoint};

/// The most bytes in all files of a pack together.
pub(crate) const PACK_BYTES: u64 = 128 << 20;
/// These two bound a pack's row groups, and so the size of its footer.
const MOST_PARTS: u64 = 1024;
const MOST_UNCOMPRESSED_BYTES: u64 = 4 << 30;
/// A table group gathers this many full segments before they are packed,
const LOOSE_SEGMENTS: usize = 32;
/// and this many small packs before they are packed again.
const SMALL_PACKS: usize = 16;
/// What a removal has split off a large pack stays as it is for this many microseconds, since more removals may follow.
const SPLIT_REST: i64 = 3_600_000_000;

/// A test can have segments of any size packed at once, with this failpoint.
fn always_packs() -> bool {
    failpoint("pack.always").is_err()
}

/// Whether a segment may become a part. One that is half empty is left to compaction, which cannot reach into a pack.
pub(crate) fn is_full(segment: &Segment) -> bool {
    segment.size_in_keys() > segment.group.segment_keys / 2 || always_packs()
}

/// The most bytes in a pack that must be cheap to rewrite, in a table group of these segments.
///
/// Every commit links all packs, and a removal copies one. With the square root of the group's size, both costs grow
/// equally slowly: 2.5 MB in a group of 100 MB, and 25 MB in one of 10 GB.
pub(crate) fn rewritable_bytes(segments: &[Segment]) -> u64 {
    let total: u64 = segments.iter().map(Segment::bytes).sum();
    total.saturating_mul(64 << 10).isqrt().clamp(256 << 10, PACK_BYTES)
}

/// How much of a pack of `capacity` bytes a segment fills, by the limit that it comes closest to.
fn weight(segment: &Segment, capacity: u64) -> u64 {
    let parts = segment.files.iter().filter_map(|file| file.entry.parts).map(|list| list.count).max().unwrap_or(1);
    let uncompressed = segment.uncompressed_bytes() / (MOST_UNCOMPRESSED_BYTES / capacity);
    segment.bytes().max(uncompressed).max(parts * capacity / MOST_PARTS)
}

/// Divides segments into runs that each fit into a pack, or are one segment.
pub(crate) fn fill(segments: Vec<Segment>, capacity: u64) -> Vec<Vec<Segment>> {
    let (mut runs, mut filled) = (Vec::<Vec<Segment>>::new(), 0);
    for segment in segments {
        let weight = weight(&segment, capacity);
        filled += weight;
        match runs.last_mut() {
            Some(run) if filled <= capacity => run.push(segment),
            _ => {
                runs.push(vec![segment]);
                filled = weight;
            }
        }
    }
    runs
}

/// The segments of each pack to make, in two tiers: full segments, and small packs. Neighbours in age stay together, so
/// that removing the oldest pages rewrites few packs.
pub(crate) fn plan(
    group: &TableGroup,
    mut segments: Vec<Segment>,
    compaction: Compaction,
    now: i64,
) -> Vec<Vec<Segment>> {
    let capacity = if group.is_often_rewritten() { rewritable_bytes(&segments) } else { PACK_BYTES };
    let is_legacy = |segment: &Segment| segment.files.iter().any(|file| file.entry.tail.is_none());
    segments.retain(|segment| is_full(segment) && !is_legacy(segment) && weight(segment, capacity) <= capacity / 2);
    if compaction == Compaction::WhenDue && !always_packs() {
        let is_resting = |segment: &Segment| {
            let split_at = segment.files.iter().filter_map(|file| file.entry.split_at).max();
            !group.is_often_rewritten() && split_at.is_some_and(|at| (0..SPLIT_REST).contains(&now.saturating_sub(at)))
        };
        segments.retain(|it| !is_resting(it) && (!it.is_pack() || weight(it, capacity) <= capacity / 4));
        let packs = segments.iter().filter(|segment| segment.is_pack()).count();
        let loose = segments.len() - packs;
        segments.retain(|segment| if segment.is_pack() { packs >= SMALL_PACKS } else { loose >= LOOSE_SEGMENTS });
    }
    segments.sort_by(|a, b| a.id.cmp(&b.id));
    let mut runs = fill(segments, capacity);
    runs.retain(|run| run.len() > 1);
    runs
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use pagelake_schemas::{INPUTS, RAW};

    use super::*;
    use crate::blocks::Tail;
    use crate::file::SegmentFile;
    use crate::manifest::{FileEntry, PartList};

    /// A segment of one file, which is a pack if it has several parts.
    fn segment(group: &Arc<TableGroup>, id: u64, bytes: u64, parts: u64) -> Segment {
        let entry = FileEntry {
            segment: format!("{id:09}"),
            rows: parts * group.segment_keys,
            bytes,
            checksum: String::new(),
            keys: parts * group.segment_keys,
            uncompressed_bytes: bytes,
            tail: Some(Tail { offset: 0, crc32: 0 }),
            parts: (parts > 1).then_some(PartList { count: parts, bytes: 0, crc32: 0 }),
            split_at: None,
        };
        let (id, table) = (entry.segment.clone(), Arc::clone(&group.tables[0]));
        Segment::new(
            group,
            id,
            vec![SegmentFile { table, entry, path: "".into(), bucket: None, offset: None, staged: None }],
        )
    }

    /// Adds full segments one by one and packs when due. Returns the segments, and how often each byte was copied.
    fn grow(group: &Arc<TableGroup>, count: u64, bytes: u64) -> (Vec<Segment>, f64) {
        let (mut segments, mut copied, mut ids) = (Vec::new(), 0, 0..);
        for _ in 0..count {
            segments.push(segment(group, ids.next().unwrap(), bytes, 1));
            for run in plan(group, segments.clone(), Compaction::WhenDue, 0) {
                let size = run.iter().map(Segment::bytes).sum();
                segments.retain(|segment| run.iter().all(|packed| packed.id != segment.id));
                segments.push(segment(group, ids.next().unwrap(), size, size / bytes));
                copied += size;
            }
        }
        (segments, copied as f64 / (count * bytes) as f64)
    }

    #[test]
    fn a_growing_group_has_few_segments_and_copies_each_byte_seldom() {
        for (count, bytes) in [(2500, 20_000), (2500, 100_000), (1000, 2_000_000), (200, 30_000_000)] {
            let (segments, copies) = grow(&RAW, count, bytes);
            let large = (count * bytes / (PACK_BYTES / 4)).max(count / (MOST_PARTS / 4)) as usize;
            assert!(segments.len() < LOOSE_SEGMENTS + SMALL_PACKS + large, "{bytes}: {}", segments.len());
            assert!(copies <= 2.0, "{bytes}: {copies}");
            assert!(segments.iter().all(|it| it.bytes() <= PACK_BYTES && it.bytes() / bytes <= MOST_PARTS));
        }
    }

    #[test]
    fn a_group_that_is_often_rewritten_keeps_its_packs_small() {
        let (segments, _) = grow(&INPUTS, 2500, 60_000);
        assert!(segments.len() < 125 && segments.iter().all(|it| it.bytes() < 3_200_000), "{}", segments.len());
    }

    #[test]
    fn what_a_removal_has_split_off_rests_before_it_is_packed_again() {
        let mut segments: Vec<_> = (0..40).map(|id| segment(&RAW, id, 1_000_000, 1)).collect();
        segments.iter_mut().for_each(|segment| segment.files[0].entry.split_at = Some(5));
        let packs = |compaction, now| plan(&RAW, segments.clone(), compaction, now).len();
        let when_due = [SPLIT_REST, SPLIT_REST + 5].map(|now| packs(Compaction::WhenDue, now));
        assert_eq!((when_due, packs(Compaction::Full, 5)), ([0, 1], 1));
    }
}
