//! Which segments to merge, from their sizes alone.

/// How many small segments a table group gathers before a merge. Each merge renames the table's files,
/// which can fail a plain reader, so it should be seldom.
const SMALL_SEGMENTS: usize = 32;

/// How much to merge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compaction {
    /// Only where small segments have piled up, on one core.
    WhenDue,
    /// All small segments, on all cores.
    Full,
}

/// The groups to merge, as indexes into `sizes`, in order. Each has two segments or more, and at
/// most `capacity` in all.
pub(crate) fn plan(sizes: &[u64], capacity: u64, compaction: Compaction) -> Vec<Vec<usize>> {
    let mut small: Vec<usize> = (0..sizes.len()).filter(|&at| sizes[at] <= capacity / 2).collect();
    small.sort_by_key(|&at| sizes[at]);
    if compaction == Compaction::WhenDue {
        if small.len() < SMALL_SEGMENTS {
            return Vec::new();
        }
        // A segment takes part only if the smaller ones together are at least as large. So its size
        // doubles with each rewrite, and no row is rewritten more than log2(capacity) times.
        let (mut total, mut taking_part) = (0, 0);
        for (count, size) in (1..).zip(small.iter().map(|&at| sizes[at])) {
            if size <= total {
                taking_part = count;
            }
            total += size;
        }
        small.truncate(taking_part);
    }
    let mut merges: Vec<Vec<usize>> = Vec::new();
    let mut room = 0;
    for at in small {
        match merges.last_mut() {
            Some(merge) if sizes[at] <= room => merge.push(at),
            _ => {
                merges.push(vec![at]);
                room = capacity;
            }
        }
        room -= sizes[at];
    }
    merges.retain(|merge| merge.len() > 1);
    merges.iter_mut().for_each(|merge| merge.sort_unstable());
    merges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_small_segments_wait_unless_asked_for() {
        let sizes = [1, 2048, 3, 1025, 1024];
        assert!(plan(&sizes, 2048, Compaction::WhenDue).is_empty());
        assert_eq!(plan(&sizes, 2048, Compaction::Full), [[0, 2, 4]]);
    }

    #[test]
    fn a_segment_is_not_rewritten_for_much_smaller_ones() {
        let sizes = [&[900][..], &[1; 40]].concat();
        assert_eq!(plan(&sizes, 2048, Compaction::WhenDue), [Vec::from_iter(1..=40)]);
    }

    #[test]
    fn a_trickle_leaves_few_segments_and_rewrites_each_row_seldom() {
        let (mut rng, mut sizes, mut rewritten) = (fastrand::Rng::with_seed(1), Vec::new(), 0);
        for _ in 0..5000 {
            sizes.push(rng.u64(1..20));
            for merge in plan(&sizes, 2048, Compaction::WhenDue) {
                let merged: u64 = merge.iter().map(|&at| std::mem::take(&mut sizes[at])).sum();
                assert!(merged <= 2048);
                rewritten += merged;
                sizes.push(merged);
            }
            sizes.retain(|&size| size > 0);
            assert!(sizes.iter().filter(|&&size| size <= 1024).count() <= SMALL_SEGMENTS);
        }
        assert!(rewritten <= 11 * sizes.iter().sum::<u64>());
    }
}
