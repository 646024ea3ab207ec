//! Encoding a page's rows into segments: the raw rows, and each extractor's.

use std::sync::Arc;

use pagelake_extractor::{Output, RawRows, Registered, int};
use pagelake_parse::{Format, Page, PageId};
use pagelake_schemas::{captures, pages};
use pagelake_store::{Keys, Result, Segment, SegmentWriter, Writer};

use super::capture::{Capture, Rank};
use super::saved_rows;
use super::stored::{for_each_stored, parse_id};
use crate::panics::guarded;

/// Writes a page to a segment of the raw tables. `row` is its row of `pages`.
pub(crate) fn write_raw(
    raw: &mut SegmentWriter<'_>,
    row: pages::Row<'_>,
    rows: &RawRows<'_>,
    with_html: bool,
) -> Result<()> {
    raw.write_slice(&[row])?;
    raw.write(rows.meta())?;
    raw.write(rows.links())?;
    raw.write_slice(rows.html().filter(|_| with_html).as_slice())
}

/// Whether a page was loaded from HTML that the lake has not stored.
fn lacks_html(page: &Page<'_>) -> bool {
    page.format == Format::Html && page.html.is_none()
}

/// Encodes one extractor's rows. Which captures are the best is only known at the commit, which
/// leaves the others out of `best`.
pub(crate) struct DerivedWriter<'w> {
    extractor: Arc<Registered>,
    every: SegmentWriter<'w>,
    best: SegmentWriter<'w>,
    captures: Vec<Capture>,
    pages_without_html: Vec<PageId>,
}

/// What a [`DerivedWriter`] wrote.
pub(crate) struct Derived {
    pub(crate) extractor: Arc<Registered>,
    pub(crate) every: Segment,
    pub(crate) best: Segment,
    /// The pages that may have rows in `best`.
    pub(crate) captures: Vec<Capture>,
    /// The HTML pages that got rows although their HTML is not stored.
    pub(crate) pages_without_html: Vec<PageId>,
}

impl Derived {
    pub(crate) fn is_of(&self, extractor: &Arc<Registered>) -> bool {
        Arc::ptr_eq(&self.extractor, extractor)
    }

    /// The captures that are not the best, and so must be left out of `best`.
    pub(crate) fn beaten(&self, is_best: impl Fn(&PageId) -> bool) -> Keys {
        self.captures.iter().map(|capture| capture.rank.page).filter(|page| !is_best(page)).collect()
    }
}

impl<'w> DerivedWriter<'w> {
    pub(crate) fn new(writer: &'w Writer, extractor: &Arc<Registered>) -> Self {
        let (every, best) = (writer.segment(&extractor.every), writer.segment(&extractor.best));
        Self { extractor: Arc::clone(extractor), every, best, captures: Vec::new(), pages_without_html: Vec::new() }
    }

    /// `page_id` is `id` as text. `stores_html` tells whether the lake keeps the HTML that the page may have.
    pub(crate) fn push(
        &mut self,
        (id, page_id): (PageId, &str),
        page: &Page<'_>,
        output: &Output,
        stores_html: bool,
    ) -> Result<()> {
        if lacks_html(page) && (output.entity().is_some() || output.rows().next().is_some()) {
            self.pages_without_html.push(id);
        }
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
            (page.is_complete != Some(false), page.captured_at, int(page.links.len()));
        self.captures
            .push(Capture { entity: entity.to_owned(), rank: Rank { is_complete, captured_at, links, page: id } });
        let is_underivable = page.format == Format::Html && !stores_html && self.extractor.reads_html();
        // A page at an address that the extractor does not read has no rows that would do for another address.
        let saved =
            (is_underivable && self.extractor.reads_address(entity)).then(|| saved_rows::save(&self.extractor, output));
        let row =
            captures::Row { page_id, entity, is_complete, captured_at, n_links: links, saved_rows: saved.as_deref() };
        self.every.write_as(&table.name, &[row])
    }

    pub(crate) fn is_large(&self) -> bool {
        self.every.is_large() || self.best.is_large()
    }

    pub(crate) fn finish(self) -> Result<Derived> {
        let (mut every, best) = (self.every.finish()?, self.best.finish()?);
        for (history, of) in &self.extractor.histories {
            every.share_file(history, &best, of);
        }
        Ok(Derived {
            extractor: self.extractor,
            every,
            best,
            captures: self.captures,
            pages_without_html: self.pages_without_html,
        })
    }
}

/// What extractors have made of a raw segment.
#[derive(Default)]
pub(crate) struct FromStored {
    /// One for each extractor, or several if its rows are too large for one segment.
    pub(crate) derived: Vec<Derived>,
    /// The HTML pages whose HTML the lake has not kept, if any extractor reads that.
    pub(crate) without_html: Vec<PageId>,
}

/// Some pages, and the address that each is to be derived for, if that is not its own.
type SomePages<'a> = (&'a Keys, &'a dyn Fn(PageId) -> Option<String>);

/// Runs extractors over the pages of a raw segment, or over some of them. The `skipped` tables get no rows.
pub(crate) fn from_stored(
    writer: &Writer,
    extractors: &[Arc<Registered>],
    skipped: &[String],
    raw: &Segment,
    only: Option<SomePages<'_>>,
) -> Result<FromStored> {
    let start = |extractor| (DerivedWriter::new(writer, extractor), extractor.output(skipped));
    let (mut runs, mut made): (Vec<_>, _) = (extractors.iter().map(start).collect(), FromStored::default());
    let reads_html = extractors.iter().any(|extractor| extractor.reads_html());
    for_each_stored(raw, reads_html, only.map(|(keys, _)| keys), |&pages::Row { page_id, .. }, page| {
        let id = parse_id(raw, page_id)?;
        if let Some(url) = only.and_then(|(_, address_of)| address_of(id)) {
            page.url = Some(url.into());
        }
        made.without_html.extend((reads_html && lacks_html(page)).then_some(id));
        for (extractor, (open, output)) in extractors.iter().zip(&mut runs) {
            // The page is in the lake already, so it cannot be rejected, and it must not block every write.
            match guarded(|| extractor.extract(page_id, page, output)) {
                Ok(()) => open.push((id, page_id), page, output, page.html.is_some())?,
                Err(_) => {
                    tracing::error!(page_id, extractor = extractor.name(), "failed on a page; please report that")
                }
            }
            if open.is_large() {
                made.derived.push(std::mem::replace(open, DerivedWriter::new(writer, extractor)).finish()?);
            }
        }
        Ok(())
    })?;
    for (open, _) in runs {
        made.derived.push(open.finish()?);
    }
    Ok(made)
}
