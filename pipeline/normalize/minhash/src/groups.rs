//! Joins similar signatures into groups, each close to the one text that is kept.
//!
//! This is single-linkage clustering, with the most similar pairs first. Two groups are not joined if that would leave a
//! member too far from the kept text, so a long chain of small edits is cut at its weakest links.

use crate::disjoint_sets::DisjointSets;
use crate::neighbours::spanning_forest;
use crate::signature::{Signature, UNRELATED, distance, similarity};

/// A similarity of 0.75. It is below that of neighbours, so that two close texts can join a third together.
const MAX_DISTANCE_TO_KEPT: u32 = UNRELATED / 4;

/// A text that is not the first of its group.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Duplicate {
    /// The index of its signature.
    pub index: u32,
    /// The index of the group's first signature.
    pub of: u32,
    /// The estimated Jaccard index of those two, from 0.75 to 1.
    pub similarity: f64,
}

/// Groups the signatures, which come in order of preference: the first of each group is kept. Equal ones are always in
/// one group. It needs about 70 bytes for each, and returns `None` if cancelled.
pub fn find_duplicates(signatures: &[&Signature], is_cancelled: &dyn Fn() -> bool) -> Option<Vec<Duplicate>> {
    let signature = |index: u32| signatures[index as usize];
    let mut groups = Groups::new(signatures);
    let mut distinct: Vec<u32> = (0..).take(signatures.len()).collect();
    distinct.sort_by_key(|&index| signature(index));
    distinct.dedup_by(|copy, first| signature(*copy) == signature(*first) && groups.sets.join(*copy, *first));
    distinct.sort_unstable();
    for edge in spanning_forest(signatures, &distinct, is_cancelled)? {
        if is_cancelled() {
            return None;
        }
        groups.join_if_close(edge.first, edge.second);
    }
    let duplicate = |index| {
        let of = groups.sets.root(index);
        (of != index).then(|| Duplicate { index, of, similarity: similarity(signature(index), signature(of)) })
    };
    Some((0..).take(signatures.len()).filter_map(duplicate).collect())
}

struct Groups<'s> {
    signatures: &'s [&'s Signature],
    /// A group's root is the text that is kept.
    sets: DisjointSets,
    /// Links the distinct members of each group into a ring.
    next: Vec<u32>,
    /// For a root, the member that last prevented a join. It is tried first, so a large group is seldom read in vain.
    outliers: Vec<u32>,
}

impl<'s> Groups<'s> {
    fn new(signatures: &'s [&'s Signature]) -> Self {
        let own: Vec<u32> = (0..).take(signatures.len()).collect();
        Self { signatures, sets: DisjointSets::new(signatures.len()), next: own.clone(), outliers: own }
    }

    /// The two must be in different groups.
    fn join_if_close(&mut self, a: u32, b: u32) {
        let (a, b) = (self.sets.root(a), self.sets.root(b));
        let (kept, other) = (a.min(b) as usize, a.max(b) as usize);
        let start = self.outliers[other];
        let next = |&member: &u32| Some(self.next[member as usize]).filter(|&next| next != start);
        let is_far =
            |&member: &u32| distance(self.signatures[member as usize], self.signatures[kept]) > MAX_DISTANCE_TO_KEPT;
        match std::iter::successors(Some(start), next).find(is_far) {
            Some(outlier) => self.outliers[other] = outlier,
            None => {
                self.sets.join(a, b);
                self.next.swap(kept, other);
            }
        }
    }
}
