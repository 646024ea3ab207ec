//! A batch: the pages that one worker has encoded into one set of segments. Sealing it finishes those files.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pagelake_extractor::{Output, Provenance, RawRows, Registered};
use pagelake_parse::{Page, PageId};
use pagelake_schemas::{RAW, SEGMENT_KEYS, page_html};
use pagelake_store::{Result, SegmentWriter};

use super::in_flight::InFlight;
use super::reconcile::{BatchContents, BatchPage, PendingDuplicate};
use crate::Ingester;
use crate::commit::StagedPages;
use crate::derive::{DerivedWriter, write_raw};
use crate::fetches::Fetch;

/// A batch is sealed after this long, so that a slow input is committed in parts.
const LONGEST_OPEN: Duration = Duration::from_secs(2);
/// Bounds a batch that has few new pages but many duplicates.
const MOST_INPUTS: usize = 4 * SEGMENT_KEYS as usize;
/// Bounds the memory of its fetches, which only the commit encodes.
const MOST_FETCH_BYTES: usize = 8 << 20;

/// What committing a batch does to the lake's files.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum BatchKind {
    /// It only adds segments.
    Append,
    /// It also rewrites segments, since its pages are recaptures, are loaded again, or replace withdrawn ones.
    Rewrite,
}

/// A batch whose files are finished.
pub(super) struct SealedBatch {
    pub(super) kind: BatchKind,
    pub(super) contents: BatchContents,
    /// `None` if no row was written.
    pub(super) staged: Option<StagedPages>,
}

pub(super) struct Batch<'w> {
    pub(super) contents: BatchContents,
    ingester: &'w Ingester,
    kind: BatchKind,
    /// Made for the first page, and never in a dry run.
    writers: Option<SegmentWriters<'w>>,
    opened: Instant,
}

impl<'w> Batch<'w> {
    pub(super) fn new(ingester: &'w Ingester, kind: BatchKind) -> Self {
        Self { contents: BatchContents::default(), ingester, kind, writers: None, opened: Instant::now() }
    }

    /// Takes a reference to an input, so that its checkpoint is not committed before this batch.
    pub(super) fn hold(&mut self, input: &Arc<InFlight>) {
        if !self.has_just_held(input) {
            self.contents.inputs.push(Arc::clone(input));
        }
    }

    pub(super) fn has_just_held(&self, input: &Arc<InFlight>) -> bool {
        self.contents.inputs.last().is_some_and(|last| Arc::ptr_eq(last, input))
    }

    /// Adds a fetch that gave no page, or one that the lake has.
    pub(super) fn push_fetch(&mut self, fetch: Fetch) {
        self.count_bytes(Some(&fetch));
        self.contents.fetches.push(fetch);
    }

    pub(super) fn push_duplicate(&mut self, duplicate: PendingDuplicate) {
        self.count_bytes(duplicate.fetch.as_ref());
        self.contents.duplicates.push(duplicate);
    }

    fn count_bytes(&mut self, fetch: Option<&Fetch>) {
        self.contents.fetch_bytes += fetch.map_or(0, Fetch::bytes);
    }

    /// `page_id` is `id` as text, and `outputs` must be of the same extractors until the batch is sealed.
    pub(super) fn push(
        &mut self,
        (id, page_id): (PageId, &str),
        page: &Page<'_>,
        outputs: &[(Arc<Registered>, Output)],
        provenance: &Provenance<'_>,
        fetch: Option<Fetch>,
    ) -> Result<()> {
        self.count_bytes(fetch.as_ref());
        self.contents.pages.push(BatchPage {
            id,
            is_truncated: page.is_complete == Some(false),
            warnings: outputs.iter().flat_map(|(_, output)| output.warnings()).copied().collect(),
            fetch,
        });
        let Some(writer) = self.ingester.writer() else { return Ok(()) };
        let SegmentWriters { raw, derived } = self.writers.get_or_insert_with(|| SegmentWriters {
            raw: writer.segment(&RAW),
            derived: outputs.iter().map(|(extractor, _)| DerivedWriter::new(writer, extractor)).collect(),
        });
        let rows = RawRows::of(page_id, page);
        let stores_html = !self.ingester.settings.skip_tables.contains(&page_html::TABLE.name);
        write_raw(raw, rows.page(provenance), &rows, stores_html)?;
        let mut derived = derived.iter_mut().zip(outputs);
        derived.try_for_each(|(derived, (_, output))| derived.push((id, page_id), page, output, stores_html))
    }

    pub(super) fn is_full(&self) -> bool {
        let BatchContents { pages, confirmed, inputs, duplicates, .. } = &self.contents;
        let is_large = |SegmentWriters { raw, derived }: &SegmentWriters<'_>| {
            raw.is_large() || derived.iter().any(DerivedWriter::is_large)
        };
        pages.len() as u64 >= SEGMENT_KEYS
            || inputs.len().max(confirmed.len()).max(duplicates.len()) >= MOST_INPUTS
            || self.contents.fetch_bytes >= MOST_FETCH_BYTES
            || self.writers.as_ref().is_some_and(is_large)
            || self.opened.elapsed() >= LONGEST_OPEN
    }

    /// Ends the batch and starts the next. On failure the batch keeps its references to inputs, so that
    /// no checkpoint is committed without its pages.
    pub(super) fn seal(&mut self) -> Result<SealedBatch> {
        let finish = |SegmentWriters { raw, derived }: SegmentWriters<'_>| {
            Ok(StagedPages {
                ids: self.contents.pages.iter().map(|page| page.id).collect(),
                raw: raw.finish()?,
                derived: derived.into_iter().map(DerivedWriter::finish).collect::<Result<_>>()?,
            })
        };
        let staged = self.writers.take().map(finish).transpose()?;
        self.opened = Instant::now();
        Ok(SealedBatch { kind: self.kind, staged, contents: std::mem::take(&mut self.contents) })
    }
}

struct SegmentWriters<'w> {
    raw: SegmentWriter<'w>,
    derived: Vec<DerivedWriter<'w>>,
}
