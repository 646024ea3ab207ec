//! Finds similar signatures without comparing all pairs.
//!
//! For each band, the signatures are sorted by that band, and each is compared with the few before it. This is
//! locality-sensitive hashing without a fixed band length, as in an LSH forest: among many similar texts, neighbours share a
//! longer prefix. So no bucket grows large, and the time is that of the sorts.

use crate::disjoint_sets::DisjointSets;
use crate::signature::{BANDS, Signature, UNRELATED, band, band_distance, distance};

/// A similarity of 0.8.
const MAX_DISTANCE: u32 = UNRELATED / 5;
/// How many predecessors a signature is compared with, until one is similar.
const WINDOW: usize = 6;
/// At a similarity of 0.8, a band differs in 5 values on average. This test spares most reads of whole signatures.
const MAX_BAND_DISTANCE: u32 = 10;

/// Two similar signatures, by their indexes.
#[derive(Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Edge {
    distance: u32,
    pub(crate) first: u32,
    pub(crate) second: u32,
}

/// A minimum spanning forest of the similar pairs found among `members`, with the most similar pair first.
/// `None` if cancelled.
pub(crate) fn spanning_forest(
    signatures: &[&Signature],
    members: &[u32],
    is_cancelled: &dyn Fn() -> bool,
) -> Option<Vec<Edge>> {
    let signature = |index: u32| signatures[index as usize];
    let (mut edges, mut sorted) = (Vec::new(), Vec::new());
    for at in 0..BANDS {
        let key = |&index: &u32| (band(signature(index), at), band(signature(index), (at + 1) % BANDS), index);
        sorted.clear();
        sorted.extend(members.iter().map(key));
        sorted.sort_unstable();
        for (place, &(own_band, _, own)) in sorted.iter().enumerate() {
            if is_cancelled() {
                return None;
            }
            let predecessors = sorted[..place].iter().rev().take(WINDOW);
            let candidates = predecessors.filter(|other| band_distance(own_band, other.0) <= MAX_BAND_DISTANCE);
            let mut pairs = candidates.map(|&(.., other)| Edge {
                distance: distance(signature(own), signature(other)),
                first: own.min(other),
                second: own.max(other),
            });
            edges.extend(pairs.find(|pair| pair.distance <= MAX_DISTANCE));
        }
        // Kruskal's algorithm after each band keeps the edges under two for each signature.
        edges.sort_unstable();
        let mut trees = DisjointSets::new(signatures.len());
        edges.retain(|edge| trees.join(edge.first, edge.second));
    }
    Some(edges)
}
