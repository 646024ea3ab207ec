//! Rebuilds a page from the raw tables, so that extractors never need the inputs again.

use std::borrow::Cow;

use arrow::array::RecordBatch;
use arrow::error::ArrowError;
use pagelake_parse::{Delivery, Format, Html, Link, Meta, Page, Region, Rewriter, Surroundings, UrlFrom};
use pagelake_schemas::{RowReader, links, meta, page_html, pages};

use crate::int;

/// The rows of one page in `meta` and `links`.
pub struct StoredPage {
    meta: Vec<meta::Reader>,
    links: Vec<links::Reader>,
}

impl StoredPage {
    /// Fails if a batch lacks a column of its table.
    pub fn new(meta: &[RecordBatch], links: &[RecordBatch]) -> Result<Self, ArrowError> {
        Ok(Self {
            meta: meta.iter().map(meta::Reader::new).collect::<Result<_, _>>()?,
            links: links.iter().map(links::Reader::new).collect::<Result<_, _>>()?,
        })
    }

    /// The page that has these rows of `pages` and `page_html`, or an error if the tables disagree.
    pub fn page<'a, 'r: 'a>(
        &'a self,
        row: &pages::Row<'r>,
        html: Option<page_html::Row<'a>>,
    ) -> Result<Page<'a>, ArrowError> {
        let broken = || ArrowError::InvalidArgumentError(format!("the raw rows of page {} do not add up", row.page_id));
        let meta = self.meta.iter().flat_map(meta::Reader::rows).filter(|tag| tag.page_id == row.page_id);
        let links = self.links.iter().flat_map(links::Reader::rows).filter(|link| link.page_id == row.page_id);
        let mut page = Page {
            format: Format::from_name(row.format).ok_or_else(broken)?,
            url: row.url.map(Cow::Borrowed),
            url_from: row.url_from.and_then(UrlFrom::from_name),
            title: row.title.map(Cow::Borrowed),
            captured_at: row.captured_at,
            is_complete: row.is_complete,
            meta: meta.map(stored_meta).collect(),
            links: links.map(stored_link).collect(),
            html: html.as_ref().map(|row| Html::new(row.html, row.is_xhtml)),
        };
        let delivery = html.as_ref().and_then(stored_delivery).unwrap_or_else(|| Delivery::infer(&page, row.source));
        if let Some(html) = &mut page.html {
            html.delivery = delivery;
        }
        let adds_up = int(page.meta.len()) == row.n_meta && int(page.links.len()) == row.n_links;
        if adds_up { Ok(page) } else { Err(broken()) }
    }
}

/// `None` for a row that was written before the table had these columns.
fn stored_delivery<'a>(row: &page_html::Row<'a>) -> Option<Delivery<'a>> {
    let rewriter = Rewriter::from_name(row.rewritten_by?)?;
    let mirror_files = row.mirror_files.iter().flatten().copied().map(Cow::Borrowed).collect();
    Some(Delivery { charset: row.charset, rewriter, mirror_url: row.mirror_url.map(Cow::Borrowed), mirror_files })
}

fn stored_meta(row: meta::Row<'_>) -> Meta<'_> {
    Meta { key: row.key.map(Cow::Borrowed), value: row.value.map(Cow::Borrowed) }
}

fn stored_link(row: links::Row<'_>) -> Link<'_> {
    let surroundings = row.region.map(|region| Surroundings {
        text_before: row.text_before.unwrap_or_default().to_owned(),
        text_after: row.text_after.unwrap_or_default().to_owned(),
        time_at: row.time_at,
        region: Region::from_name(region).unwrap_or_default(),
        rel: row.rel.map(str::to_owned),
    });
    Link { text: Cow::Borrowed(row.text), url: Cow::Borrowed(row.url), surroundings: surroundings.map(Box::new) }
}

#[cfg(test)]
mod tests {
    use pagelake_parse::{Dump, Envelope, Limits};

    use super::*;
    use crate::Redaction;

    /// The page as read back from the raw tables: without the steps and fields recorded during parsing.
    fn as_stored<'a>(page: &'a Page<'a>) -> Page<'a> {
        Page { html: page.html.as_ref().map(|html| Html::new(html.text(), false)), ..page.clone() }
    }

    #[test]
    fn a_stored_page_loses_the_secrets_that_a_fresh_one_does_and_then_has_none() {
        let html = b"<meta name=_csrf content=SECRET0001><template><input type=password value=SECRET></template>
            <a href='b?t=SECRET0001'>B</a><script>csrf = 'SECRET0002'</script>";
        let envelope = Envelope { url: Some("https://me:SECRET@example.com/".into()), ..Envelope::default() };
        let dump = Dump::decode(html, envelope).unwrap();
        let unredacted = dump.parse(&Limits::default(), &[]).unwrap();
        let without_html = Page { html: None, ..unredacted.clone() };
        let mut pages = [unredacted.clone(), as_stored(&unredacted), without_html];
        for page in &mut pages {
            assert!(Redaction::default().apply(page).is_changed);
            assert!(!format!("{page:?}").contains("SECRET"), "{page:?}");
            assert!(!Redaction::default().apply(&mut as_stored(page)).is_changed);
        }
        assert_eq!(as_stored(&pages[0]), as_stored(&pages[1]));
    }

    #[test]
    fn the_delivery_of_an_old_row_is_inferred() {
        let in_mirror = || Envelope { mirror_path: Some("example.com/a/index.html".into()), ..Envelope::default() };
        let at = |url: &str| Envelope { url: Some(url.into()), ..Envelope::default() };
        let link = "<a href=/web/20260131093000/https://example.com/b>B</a>";
        for (html, envelope) in [
            ("<html><meta charset=koi8-r>", in_mirror()),
            ("<html><link rel=canonical href=https://example.com/a>", in_mirror()),
            ("<html><!-- Mirrored from example.com/a/ by HTTrack Website Copier -->", in_mirror()),
            (link, at("https://web.archive.org/web/20260131093000/https://example.com/")),
            (link, at("https://example.com/")),
        ] {
            let dump = Dump::decode(html.as_bytes(), envelope).unwrap();
            let page = dump.parse(&Limits::default(), &[]).unwrap();
            let inferred = Delivery::infer(&as_stored(&page), "/crawl.zip!example.com/a/index.html");
            assert_eq!(inferred, page.html.unwrap().delivery, "{html}");
        }
    }
}
