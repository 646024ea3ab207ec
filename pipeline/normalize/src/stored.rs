//! A page back from the raw tables, so that extractors never need the inputs again.

use std::borrow::Cow;

use arrow::array::RecordBatch;
use arrow::error::ArrowError;
use pagelake_parse::{Format, Html, Link, Meta, Page, Region, Surroundings, UrlFrom};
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
        let page = Page {
            format: Format::from_name(row.format).ok_or_else(broken)?,
            url: row.url.map(Cow::Borrowed),
            url_from: row.url_from.and_then(UrlFrom::from_name),
            title: row.title.map(Cow::Borrowed),
            captured_at: row.captured_at,
            is_complete: row.is_complete,
            meta: meta.map(stored_meta).collect(),
            links: links.map(stored_link).collect(),
            html: html.map(|row| Html::new(row.html, row.is_xhtml)),
        };
        let adds_up = int(page.meta.len()) == row.n_meta && int(page.links.len()) == row.n_links;
        if adds_up { Ok(page) } else { Err(broken()) }
    }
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
