//! Pages back from the raw tables, so that the GitHub tables never need the inputs again.

use std::borrow::Cow;

use arrow::array::RecordBatch;
use arrow::error::ArrowError;
use pagelake_parse::{Format, Link, Meta, Page, Region, Surroundings};
use pagelake_schemas::{RowReader, links, meta, pages};

/// The rows of some pages in the three raw tables, which all have their pages in the same order.
pub struct StoredPages {
    pages: Vec<pages::Reader>,
    meta: Vec<meta::Reader>,
    links: Vec<links::Reader>,
}

impl StoredPages {
    /// Fails if a batch lacks a column of its table.
    pub fn new(pages: &[RecordBatch], meta: &[RecordBatch], links: &[RecordBatch]) -> Result<Self, ArrowError> {
        Ok(Self {
            pages: pages.iter().map(pages::Reader::new).collect::<Result<_, _>>()?,
            meta: meta.iter().map(meta::Reader::new).collect::<Result<_, _>>()?,
            links: links.iter().map(links::Reader::new).collect::<Result<_, _>>()?,
        })
    }

    /// Each page with its id, or an error where the three tables disagree.
    pub fn pages(&self) -> impl Iterator<Item = Result<(&str, Page<'_>), ArrowError>> {
        let mut meta = self.meta.iter().flat_map(meta::Reader::rows).peekable();
        let mut links = self.links.iter().flat_map(links::Reader::rows).peekable();
        self.pages.iter().flat_map(pages::Reader::rows).map(move |row| {
            let broken =
                || ArrowError::InvalidArgumentError(format!("the raw rows of page {} do not add up", row.page_id));
            let page = Page {
                format: Format::from_name(row.format).ok_or_else(broken)?,
                url: row.url.map(Cow::Borrowed),
                title: row.title.map(Cow::Borrowed),
                captured_at: row.captured_at,
                is_complete: row.is_complete,
                meta: std::iter::from_fn(|| meta.next_if(|tag| tag.page_id == row.page_id)).map(stored_meta).collect(),
                links: std::iter::from_fn(|| links.next_if(|link| link.page_id == row.page_id))
                    .map(stored_link)
                    .collect(),
            };
            let adds_up = crate::int(page.meta.len()) == row.n_meta && crate::int(page.links.len()) == row.n_links;
            if adds_up { Ok((row.page_id, page)) } else { Err(broken()) }
        })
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
    });
    Link { text: Cow::Borrowed(row.text), url: Cow::Borrowed(row.url), surroundings: surroundings.map(Box::new) }
}
