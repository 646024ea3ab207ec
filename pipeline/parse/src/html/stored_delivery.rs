//! Infers how a stored page was delivered, where its row of `page_html` does not say.

use super::collector::{Collected, collect};
use super::notes::Tool;
use super::stated_charset::charset_name;
use crate::{Delivery, Limits, Page, Rewriter, UrlFrom, mirror, wayback};

impl Delivery<'_> {
    /// Infers it from the page's HTML, its links and the path of its input.
    pub fn infer(page: &Page<'_>, source: &str) -> Delivery<'static> {
        let Some(html) = &page.html else { return Delivery::default() };
        let may_be_rewritten = ["/web/", "FILE ARCHIVED ON ", "by HTTrack "].iter().any(|it| html.text.contains(it));
        let limits = Limits { links_per_page: usize::MAX, ..Limits::default() };
        let written = may_be_rewritten.then(|| collect(&html.text, html.is_xhtml, &limits).ok()).flatten();
        let tool = written.as_ref().and_then(|written| written.notes.saved).map(|note| note.tool);
        let own_url = || page.url.as_deref().map(str::to_owned);
        let (rewriter, mirror_url) = match page.url_from {
            _ if written.is_some_and(|written| is_archived(page, &written)) => (Rewriter::Wayback, None),
            Some(UrlFrom::Note) if tool == Some(Tool::Httrack) => (Rewriter::Httrack, own_url()),
            Some(UrlFrom::Path) => (Rewriter::Mirror, own_url()),
            Some(UrlFrom::Canonical | UrlFrom::Og) if let Some(url) = mirror_url(page, source) => {
                (Rewriter::Mirror, Some(url))
            }
            _ => (Rewriter::None, None),
        };
        let (charset, mirror_url) = (Some(charset_name(None, &html.text)), mirror_url.map(Into::into));
        Delivery { charset, rewriter, mirror_url, mirror_files: Vec::new() }
    }
}

fn is_archived(page: &Page<'_>, written: &Collected<'_>) -> bool {
    let has_notes = written.notes.archived_url.is_some() || written.notes.archived_at.is_some();
    let has_restored_link = (written.page.links.iter().zip(&page.links))
        .any(|(written, stored)| wayback::original(&written.url).is_some_and(|(url, _)| url == stored.url));
    has_restored_link || (has_notes && page.url_from != Some(UrlFrom::Envelope))
}

/// The address of the page's file, if that is in a folder named after the page's host.
fn mirror_url(page: &Page<'_>, source: &str) -> Option<String> {
    let url = page.url.as_deref()?;
    let mut files = source.match_indices(['/', '!']).take(64).map(|(at, _)| &source[at + 1..]);
    let address = files.find_map(|file| mirror::address_of_file(file).filter(|it| mirror::is_same_host(it, url)))?;
    mirror::with_scheme(&address, [url].into_iter()).map(Into::into)
}
