//! The pages that one worker has read since it last handed any over.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashSet;
use pagelake_normalize::{Origin, PullRequest, RawRows};
use pagelake_parse::{Page, PageId};
use pagelake_store::{Family, Result, SEGMENT_ROWS, SegmentWriter, Writer};

use super::reading::Reading;
use crate::Summary;
use crate::capture::Capture;
use crate::commit::StagedPages;
use crate::derive::GithubWriter;

/// A slow input still commits in parts.
const LONGEST_OPEN: Duration = Duration::from_secs(2);
const MOST_FILES: usize = 4 * SEGMENT_ROWS as usize;

/// What the committer needs to know of a batch.
#[derive(Default)]
pub(super) struct Contents {
    pub(super) pages: Vec<ReadPage>,
    /// Pages, new or not, that were seen where they cannot be half-written.
    pub(super) confirmed: Vec<PageId>,
    pub(super) files: Vec<Arc<Reading>>,
    /// Whether a file has grown past a page, which the commit may then withdraw.
    pub(super) has_growth: bool,
    /// The outcomes that need no decision.
    pub(super) summary: Summary,
}

pub(super) struct ReadPage {
    pub(super) id: PageId,
    pub(super) capture: Option<Capture>,
    pub(super) warnings: Vec<&'static str>,
}

pub(super) struct Sealed {
    pub(super) contents: Contents,
    /// `None` in a dry run.
    pub(super) staged: Option<StagedPages>,
}

pub(super) struct Batch<'w> {
    pub(super) contents: Contents,
    ids: HashSet<PageId>,
    encoder: Option<Encoder<'w>>,
    opened: Instant,
}

impl<'w> Batch<'w> {
    pub(super) fn new(writer: Option<&'w Writer>) -> Self {
        Self {
            contents: Contents::default(),
            ids: HashSet::default(),
            encoder: writer.map(Encoder::new),
            opened: Instant::now(),
        }
    }

    pub(super) fn has_page(&self, id: PageId) -> bool {
        self.ids.contains(&id)
    }

    pub(super) fn share(&mut self, file: Arc<Reading>) {
        if !self.contents.files.last().is_some_and(|last| Arc::ptr_eq(last, &file)) {
            self.contents.files.push(file);
        }
    }

    pub(super) fn push(
        &mut self,
        id: PageId,
        page: &Page<'_>,
        pull: Option<&PullRequest<'_>>,
        origin: &Origin<'_>,
    ) -> Result<()> {
        self.ids.insert(id);
        self.contents.pages.push(ReadPage {
            id,
            capture: pull.map(|pull| Capture::of(id, page, pull)),
            warnings: pull.map(|pull| pull.warnings().to_vec()).unwrap_or_default(),
        });
        self.encoder.as_mut().map_or(Ok(()), |encoder| encoder.push(&id.to_string(), page, pull, origin))
    }

    pub(super) fn is_full(&self) -> bool {
        let Contents { pages, confirmed, files, .. } = &self.contents;
        pages.len() as u64 >= SEGMENT_ROWS
            || files.len().max(confirmed.len()) >= MOST_FILES
            || self.encoder.as_ref().is_some_and(|encoder| encoder.raw.is_large())
            || self.opened.elapsed() >= LONGEST_OPEN
    }

    /// On failure the batch keeps its shares of files, so that none is recorded without its pages.
    pub(super) fn seal(&mut self) -> Result<Sealed> {
        let pages = &self.contents.pages;
        let finish = |encoder: Encoder<'_>| {
            Ok(StagedPages {
                ids: pages.iter().map(|page| page.id).collect(),
                capture_ids: pages.iter().filter(|page| page.capture.is_some()).map(|page| page.id).collect(),
                raw: encoder.raw.finish()?,
                github: encoder.github.finish()?,
            })
        };
        Ok(Sealed {
            staged: self.encoder.take().map(finish).transpose()?,
            contents: std::mem::take(&mut self.contents),
        })
    }
}

struct Encoder<'w> {
    raw: SegmentWriter<'w>,
    github: GithubWriter<'w>,
}

impl<'w> Encoder<'w> {
    fn new(writer: &'w Writer) -> Self {
        Self { raw: writer.segment(Family::Raw), github: GithubWriter::new(writer) }
    }

    fn push(&mut self, id: &str, page: &Page<'_>, pull: Option<&PullRequest<'_>>, origin: &Origin<'_>) -> Result<()> {
        let rows = RawRows::of(id, page);
        self.raw.write_slice(&[rows.page(origin)])?;
        self.raw.write(rows.meta())?;
        self.raw.write(rows.links())?;
        pull.map_or(Ok(()), |pull| self.github.push(id, pull))
    }
}
