//! Leaves only the best capture of each entity, across all parts, in the tables that keep it.

use pagelake_store::Result;
use serde::{Deserialize, Serialize};

use super::edits::Edits;
use super::groups::Groups;
use super::parts::PartNumber;
use crate::derive::{Capture, Rank};

/// A capture as one part has it.
#[derive(Deserialize, Serialize)]
pub(super) struct PartCapture {
    pub(super) part: PartNumber,
    /// An index into the extractors.
    pub(super) extractor: usize,
    pub(super) capture: Capture,
}

/// By extractor and entity: each capture's part and rank, and whether the output keeps that copy of its page.
pub(super) struct Best(Groups<(usize, String), (PartNumber, Rank, bool)>);

impl Best {
    pub(super) fn new() -> Self {
        Self(Groups::new())
    }

    pub(super) fn add(&self, PartCapture { part, extractor, capture }: PartCapture, is_kept: bool) -> Result<()> {
        self.0.add(&(extractor, capture.entity), &(part, capture.rank, is_kept))
    }

    pub(super) fn decide(self, edits: &Edits<'_>) -> Result<()> {
        self.0.for_each(|(extractor, _), mut captures| {
            captures.sort_unstable();
            let best = captures.iter().filter(|(.., is_kept)| *is_kept).max_by_key(|(_, rank, _)| rank);
            let mut needs_rows = best;
            // Each part has rows for its own best capture. If that copy of the page is not kept, they leave with it.
            for of_part in captures.chunk_by(|a, b| a.0 == b.0).filter_map(<[_]>::last) {
                match *of_part {
                    _ if Some(of_part) == best => needs_rows = None,
                    (part, rank, true) => edits.demote(extractor, part, rank.page)?,
                    (.., false) => {}
                }
            }
            needs_rows.map_or(Ok(()), |&(part, rank, _)| edits.promote(extractor, part, rank.page, None))
        })
    }
}
