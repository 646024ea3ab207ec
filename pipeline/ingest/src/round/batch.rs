//! The pages that one worker has read since it last handed any over.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pagelake_extractor::{Output, Provenance, RawRows, Registered};
use pagelake_parse::{Page, PageId};
use pagelake_schemas::{RAW, SEGMENT_KEYS, page_html};
use pagelake_store::{Result, SegmentWriter};

use super::reading::Reading;
use super::settle::{Contents, ReadPage};
use crate::Ingester;
use crate::commit::StagedPages;
use crate::derive::DerivedWriter;

/// A slow input still commits in parts.
const LONGEST_OPEN: Duration = Duration::from_secs(2);
const MOST_FILES: usize = 4 * SEGMENT_KEYS as usize;

/// What committing a batch does to the lake's files.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Effect {
    /// It adds some.
    Appends,
    /// It replaces some too, since its pages are recaptures, were loaded before, or come from files that grew.
    Rewrites,
}

/// A batch whose files are finished.
pub(super) struct Sealed {
    pub(super) effect: Effect,
    pub(super) contents: Contents,
    /// `None` if no row was written.
    pub(super) staged: Option<StagedPages>,
}

pub(super) struct Batch<'w> {
    pub(super) contents: Contents,
    ingester: &'w Ingester,
    effect: Effect,
    /// Made for the first page, and never in a dry run.
    encoder: Option<Encoder<'w>>,
    opened: Instant,
}

impl<'w> Batch<'w> {
    pub(super) fn new(ingester: &'w Ingester, effect: Effect) -> Self {
        Self { contents: Contents::default(), ingester, effect, encoder: None, opened: Instant::now() }
    }

    /// Keeps a file from being recorded as read until this batch is committed.
    pub(super) fn share(&mut self, file: &Arc<Reading>) {
        if !self.has_just_shared(file) {
            self.contents.files.push(Arc::clone(file));
        }
    }

    pub(super) fn has_just_shared(&self, file: &Arc<Reading>) -> bool {
        self.contents.files.last().is_some_and(|last| Arc::ptr_eq(last, file))
    }

    /// `page_id` is `id` as text, and `outputs` must be of the same extractors until the batch is sealed.
    pub(super) fn push(
        &mut self,
        (id, page_id): (PageId, &str),
        page: &Page<'_>,
        outputs: &[(Arc<Registered>, Output)],
        provenance: &Provenance<'_>,
    ) -> Result<()> {
        self.contents.pages.push(ReadPage {
            id,
            is_cut: page.is_complete == Some(false),
            warnings: outputs.iter().flat_map(|(_, output)| output.warnings()).copied().collect(),
        });
        let Some(writer) = self.ingester.writer() else { return Ok(()) };
        let Encoder { raw, derived } = self.encoder.get_or_insert_with(|| Encoder {
            raw: writer.segment(&RAW),
            derived: outputs.iter().map(|(extractor, _)| DerivedWriter::new(writer, extractor)).collect(),
        });
        let rows = RawRows::of(page_id, page);
        raw.write_slice(&[rows.page(provenance)])?;
        raw.write(rows.meta())?;
        raw.write(rows.links())?;
        let stores_html = !self.ingester.settings.skip_tables.contains(&page_html::TABLE.name);
        raw.write_slice(rows.html().filter(|_| stores_html).as_slice())?;
        let mut derived = derived.iter_mut().zip(outputs);
        derived.try_for_each(|(derived, (_, output))| derived.push((id, page_id), page, output, stores_html))
    }

    pub(super) fn is_full(&self) -> bool {
        let Contents { pages, confirmed, files, copies, .. } = &self.contents;
        let is_large =
            |Encoder { raw, derived }: &Encoder<'_>| raw.is_large() || derived.iter().any(DerivedWriter::is_large);
        pages.len() as u64 >= SEGMENT_KEYS
            || files.len().max(confirmed.len()).max(copies.len()) >= MOST_FILES
            || self.encoder.as_ref().is_some_and(is_large)
            || self.opened.elapsed() >= LONGEST_OPEN
    }

    /// Ends the batch and starts the next. On failure the batch keeps its shares of files, so that
    /// none is recorded without its pages.
    pub(super) fn seal(&mut self) -> Result<Sealed> {
        let finish = |Encoder { raw, derived }: Encoder<'_>| {
            Ok(StagedPages {
                ids: self.contents.pages.iter().map(|page| page.id).collect(),
                raw: raw.finish()?,
                derived: derived.into_iter().map(DerivedWriter::finish).collect::<Result<_>>()?,
            })
        };
        let staged = self.encoder.take().map(finish).transpose()?;
        self.opened = Instant::now();
        Ok(Sealed { effect: self.effect, staged, contents: std::mem::take(&mut self.contents) })
    }
}

struct Encoder<'w> {
    raw: SegmentWriter<'w>,
    derived: Vec<DerivedWriter<'w>>,
}
