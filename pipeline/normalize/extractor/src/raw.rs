//! The rows of `pages`, `meta`, `links` and `page_html`.

use std::borrow::Cow;

use pagelake_parse::{Link, Micros, PARSER_VERSION, Page, UrlFrom, host};
use pagelake_schemas::{Values, links, meta, page_html, pages};

/// Converts a count or an index for an `Int32` column. The input limits keep both far below `i32::MAX`.
pub fn int(count: usize) -> i32 {
    i32::try_from(count).unwrap_or(i32::MAX)
}

/// Where and when a page was loaded from.
#[derive(Clone, Copy, Debug)]
pub struct Provenance<'a> {
    /// The input's path, then `!member` for a member of a container.
    pub source: &'a str,
    /// The input file's modification time.
    pub modified_at: Option<Micros>,
    /// The time of loading.
    pub ingested_at: Micros,
}

/// The raw rows of one page. They borrow its text.
pub struct RawRows<'a> {
    page_id: &'a str,
    page: &'a Page<'a>,
    host: Option<Cow<'a, str>>,
    link_hosts: Vec<Option<Cow<'a, str>>>,
}

/// A link that has the scheme and host of the one before gets the very same slice, which the encoder need not look up.
fn hosts_of<'a>(links: &'a [Link<'a>]) -> Vec<Option<Cow<'a, str>>> {
    let mut last: Option<(&str, &str)> = None;
    let host_of = |Link { url, .. }: &'a Link<'a>| match last {
        Some((origin, host)) if url.starts_with(origin) => Some(Cow::Borrowed(host)),
        _ => host(url).inspect(|found| {
            const SCHEME: &str = "https://";
            if let Cow::Borrowed(host) = *found
                && url.starts_with(SCHEME)
            {
                last = url.get(..=SCHEME.len() + host.len()).map(|origin| (origin, host));
            }
        }),
    };
    links.iter().map(host_of).collect()
}

impl<'a> RawRows<'a> {
    /// The rows of the page with this id.
    pub fn of(page_id: &'a str, page: &'a Page<'a>) -> Self {
        let link_hosts = hosts_of(&page.links);
        Self { page_id, page, host: page.url.as_deref().and_then(host), link_hosts }
    }

    /// Its row of `pages`.
    pub fn page(&self, provenance: &Provenance<'a>) -> pages::Row<'_> {
        let page = self.page;
        pages::Row {
            page_id: self.page_id,
            url: page.url.as_deref(),
            host: self.host.as_deref(),
            title: page.title.as_deref(),
            description: page.description(),
            captured_at: page.captured_at,
            modified_at: provenance.modified_at,
            ingested_at: provenance.ingested_at,
            source: provenance.source,
            format: page.format.name(),
            is_complete: page.is_complete,
            n_meta: int(page.meta.len()),
            n_links: int(page.links.len()),
            parser_version: PARSER_VERSION,
            url_from: page.url_from.map(UrlFrom::name),
        }
    }

    /// Its row of `page_html`, if it is HTML.
    pub fn html(&self) -> Option<page_html::Row<'_>> {
        let html = self.page.html.as_ref()?;
        let files = &html.delivery.mirror_files;
        Some(page_html::Row {
            page_id: self.page_id,
            html: html.text(),
            is_xhtml: html.is_xhtml,
            charset: html.delivery.charset,
            rewritten_by: Some(html.delivery.rewriter.name()),
            mirror_url: html.delivery.mirror_url.as_deref(),
            mirror_files: (!files.is_empty()).then(|| files.iter().map(|file| &**file).collect()),
        })
    }

    /// Its rows of `meta`.
    #[inline]
    pub fn meta(&self) -> impl Values<meta::Row<'_>> + ExactSizeIterator {
        let page_id = self.page_id;
        self.page.meta.iter().zip(0..int(self.page.meta.len())).map(move |(tag, position)| meta::Row {
            page_id,
            position,
            key: tag.key.as_deref(),
            value: tag.value.as_deref(),
        })
    }

    /// Its rows of `links`.
    #[inline]
    pub fn links(&self) -> impl Values<links::Row<'_>> + ExactSizeIterator {
        let (page_id, links) = (self.page_id, &self.page.links);
        links.iter().zip(&self.link_hosts).zip(0..int(links.len())).map(move |((link, host), position)| {
            let around = link.surroundings.as_deref();
            links::Row {
                page_id,
                position,
                text: &link.text,
                url: &link.url,
                host: host.as_deref(),
                text_before: around.map(|around| &*around.text_before),
                time_at: around.and_then(|around| around.time_at),
                text_after: around.map(|around| &*around.text_after),
                region: around.map(|around| around.region.name()),
                rel: around.and_then(|around| around.rel.as_deref()),
            }
        })
    }
}
