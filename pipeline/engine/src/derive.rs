//! The GitHub tables' segments, written from fresh pages or derived from stored ones.

use pagelake_normalize::{GithubRows, PullRequest, StoredPages};
use pagelake_parse::PageId;
use pagelake_schemas::{links, meta, pages};
use pagelake_store::{Family, Keys, Result, Segment, SegmentWriter, Writer};

use crate::capture::Capture;

/// Encodes captures into a segment of `pr_history` and one of the best-capture tables.
/// Which of them are the best is only known at the commit, which leaves the others out.
pub(crate) struct GithubWriter<'w>(SegmentWriter<'w>);

pub(crate) struct GithubSegments {
    pub(crate) history: Segment,
    pub(crate) best: Segment,
}

impl<'w> GithubWriter<'w> {
    pub(crate) fn new(writer: &'w Writer) -> Self {
        Self(writer.segment(Family::Best))
    }

    pub(crate) fn push(&mut self, page_id: &str, pull: &PullRequest<'_>) -> Result<()> {
        let rows = GithubRows::of(page_id, pull);
        self.0.write_slice(&[rows.pull_request])?;
        self.0.write_slice(&rows.events)?;
        self.0.write_slice(&rows.commits)?;
        self.0.write_slice(&rows.threads)?;
        self.0.write_slice(&rows.references)
    }

    pub(crate) fn finish(self) -> Result<GithubSegments> {
        let best = self.0.finish()?;
        Ok(GithubSegments { history: best.first_table_as(Family::History), best })
    }

    /// Appends the captures among the pages of a raw segment, or among some of them.
    pub(crate) fn push_stored(&mut self, raw: &Segment, only: Option<&Keys>) -> Result<Vec<Capture>> {
        let read = |table| raw.read(table, only);
        let stored = StoredPages::new(&read(&pages::TABLE)?, &read(&meta::TABLE)?, &read(&links::TABLE)?)
            .map_err(|error| raw.damaged(error))?;
        let mut captures = Vec::new();
        for stored_page in stored.pages() {
            let (id, page) = stored_page.map_err(|error| raw.damaged(error))?;
            if let Some(pull) = PullRequest::read(&page) {
                captures.push(Capture::of(page_id(raw, id)?, &page, &pull));
                self.push(id, &pull)?;
            }
        }
        Ok(captures)
    }
}

/// An id that a segment holds.
pub(crate) fn page_id(segment: &Segment, hex: &str) -> Result<PageId> {
    hex.parse().map_err(|cause| segment.damaged(cause))
}
