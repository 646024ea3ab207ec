//! Reading pages back from the raw tables.

use std::ops::ControlFlow;

use pagelake_extractor::StoredPage;
use pagelake_parse::{Page, PageId};
use pagelake_schemas::{RAW, RowReader, links, meta, page_html, page_urls, pages};
use pagelake_store::{Keys, Result, Segment, Version};

/// Hands each of a version's pages whose URL `is_wanted` to `take`, until that returns `Break`.
pub fn for_each_page(
    version: &Version,
    is_wanted: impl Fn(Option<&str>) -> bool,
    mut take: impl FnMut(&Page<'_>) -> ControlFlow<()>,
) -> Result<()> {
    let mut flow = ControlFlow::Continue(());
    for raw in version.parts(&RAW)? {
        let mut wanted = Vec::new();
        raw.for_each::<page_urls::Reader>(&pages::TABLE, |row| {
            wanted.extend(is_wanted(row.url).then(|| row.page_id.to_owned()));
            Ok(())
        })?;
        if !wanted.is_empty() {
            for_each_stored(&raw, true, Some(&wanted.iter().collect()), |_, page| {
                if flow.is_continue() {
                    flow = take(page);
                }
                Ok(())
            })?;
        }
        if flow.is_break() {
            break;
        }
    }
    Ok(())
}

/// Hands over the pages of a raw segment, or `only` some. The raw tables have their pages in the same order, so they are read side by side.
pub(crate) fn for_each_stored(
    raw: &Segment,
    with_html: bool,
    only: Option<&Keys>,
    mut take: impl FnMut(&pages::Row<'_>, &mut Page<'_>) -> Result<()>,
) -> Result<()> {
    let (mut meta, mut links) = (raw.rows(&meta::TABLE)?, raw.rows(&links::TABLE)?);
    let mut html_rows = if with_html { raw.rows(&page_html::TABLE)? } else { Default::default() };
    let mut read_html = || -> Result<_> {
        let row = html_rows.take_rows(1)?.pop();
        row.map(|row| page_html::Reader::new(&row).map_err(|error| raw.damaged(error))).transpose()
    };
    // Not every page has a row there.
    let mut next_html = read_html()?;
    for batch in raw.rows(&pages::TABLE)? {
        for row in pages::Reader::new(&batch?).map_err(|error| raw.damaged(error))?.rows() {
            let (meta, links) = (meta.take_rows(row.n_meta as usize)?, links.take_rows(row.n_links as usize)?);
            let html = next_html.as_ref().and_then(|next| next.rows().find(|html| html.page_id == row.page_id));
            let has_html = html.is_some();
            if only.is_none_or(|only| only.contains(row.page_id)) {
                let stored = StoredPage::new(&meta, &links).map_err(|error| raw.damaged(error))?;
                take(&row, &mut stored.page(&row, html).map_err(|error| raw.damaged(error))?)?;
            }
            if has_html {
                next_html = read_html()?;
            }
        }
    }
    Ok(())
}

/// Parses a page id that was read from `segment`, which is damaged if the id is malformed.
pub(crate) fn parse_id(segment: &Segment, hex: &str) -> Result<PageId> {
    hex.parse().map_err(|cause| segment.damaged(cause))
}
