//! An extractor's segments, written from fresh pages or derived from stored ones.

use pagelake_normalize::{Output, Registered, StoredPage, int};
use pagelake_parse::{Page, PageId};
use pagelake_schemas::{RowReader, captures, links, meta, pages};
use pagelake_store::{Keys, Result, Segment, SegmentWriter, Writer};

use crate::capture::{Capture, Rank};
use crate::panics::guarded;

/// Encodes one extractor's rows. Which captures are the best is only known at the commit, which
/// leaves the others out of `best`.
pub(crate) struct DerivedWriter<'w> {
    extractor: &'w Registered,
    every: SegmentWriter<'w>,
    best: SegmentWriter<'w>,
    captures: Vec<Capture>,
}

/// What a [`DerivedWriter`] wrote.
pub(crate) struct Derived {
    pub(crate) every: Segment,
    pub(crate) best: Segment,
    /// The pages that may have rows in `best`.
    pub(crate) captures: Vec<Capture>,
}

impl Derived {
    /// The pages that must be left out of `best`.
    pub(crate) fn beaten(&self, is_best: impl Fn(&PageId) -> bool) -> Keys {
        self.captures.iter().map(|capture| capture.rank.page).filter(|page| !is_best(page)).collect()
    }
}

impl<'w> DerivedWriter<'w> {
    pub(crate) fn new(writer: &'w Writer, extractor: &'w Registered) -> Self {
        let (every, best) = (writer.segment(&extractor.every), writer.segment(&extractor.best));
        Self { extractor, every, best, captures: Vec::new() }
    }

    /// `page_id` is `id` as text.
    pub(crate) fn push(&mut self, id: PageId, page_id: &str, page: &Page<'_>, output: &Output) -> Result<()> {
        for (table, rows) in output.rows() {
            if self.extractor.best.table(&table.name).is_none() {
                self.every.write_buffer(table, rows)?;
            } else if output.entity().is_some() {
                self.best.write_buffer(table, rows)?;
            }
        }
        let Some((entity, table)) = output.entity().zip(self.extractor.captures.as_ref()) else {
            return Ok(());
        };
        let (is_complete, captured_at, links) =
            (page.is_complete == Some(true), page.captured_at, int(page.links.len()));
        self.captures
            .push(Capture { entity: entity.to_owned(), rank: Rank { is_complete, captured_at, links, page: id } });
        self.every.write_as(&table.name, &[captures::Row { page_id, entity, is_complete, captured_at, n_links: links }])
    }

    pub(crate) fn is_large(&self) -> bool {
        self.every.is_large() || self.best.is_large()
    }

    pub(crate) fn finish(self) -> Result<Derived> {
        let (mut every, best) = (self.every.finish()?, self.best.finish()?);
        for (history, of) in &self.extractor.histories {
            every.share_file(history, &best, of);
        }
        Ok(Derived { every, best, captures: self.captures })
    }
}

/// Runs extractors over the pages of a raw segment, or over some of them. Returns, for each
/// extractor, one [`Derived`] or, if it writes much, several.
pub(crate) fn from_stored(
    writer: &Writer,
    extractors: &[&Registered],
    raw: &Segment,
    only: Option<&Keys>,
) -> Result<Vec<Vec<Derived>>> {
    let start = |&extractor| (DerivedWriter::new(writer, extractor), extractor.output(), Vec::new());
    let mut runs: Vec<_> = extractors.iter().map(start).collect();
    for_each_stored(raw, only, |page_id, page| {
        let id = parse_id(raw, page_id)?;
        for (open, output, finished) in &mut runs {
            let extractor = open.extractor;
            // The page is in the lake already, so it cannot be rejected, and it must not block every write.
            match guarded(|| extractor.extract(page_id, page, output)) {
                Ok(()) => open.push(id, page_id, page, output)?,
                Err(_) => {
                    tracing::error!(page_id, extractor = extractor.name(), "failed on a page; please report that")
                }
            }
            if open.is_large() {
                finished.push(std::mem::replace(open, DerivedWriter::new(writer, extractor)).finish()?);
            }
        }
        Ok(())
    })?;
    let finish = |(open, _, mut finished): (DerivedWriter<'_>, Output, Vec<Derived>)| {
        finished.push(open.finish()?);
        Ok(finished)
    };
    runs.into_iter().map(finish).collect()
}

/// The three raw tables have their pages in the same order, so they are read side by side.
fn for_each_stored(
    raw: &Segment,
    only: Option<&Keys>,
    mut take: impl FnMut(&str, &Page<'_>) -> Result<()>,
) -> Result<()> {
    let (mut meta, mut links) = (raw.rows(&meta::TABLE)?, raw.rows(&links::TABLE)?);
    for batch in raw.rows(&pages::TABLE)? {
        for row in pages::Reader::new(&batch?).map_err(|error| raw.damaged(error))?.rows() {
            let (meta, links) = (meta.take_rows(row.n_meta as usize)?, links.take_rows(row.n_links as usize)?);
            if only.is_none_or(|only| only.contains(row.page_id)) {
                let stored = StoredPage::new(&meta, &links).map_err(|error| raw.damaged(error))?;
                let page = stored.page(&row).map_err(|error| raw.damaged(error))?;
                take(row.page_id, &page)?;
            }
        }
    }
    Ok(())
}

/// An id that a segment holds.
pub(crate) fn parse_id(segment: &Segment, hex: &str) -> Result<PageId> {
    hex.parse().map_err(|cause| segment.damaged(cause))
}
