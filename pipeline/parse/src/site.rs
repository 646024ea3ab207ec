//! How a crate that knows one web site adds that site's rules to the parser.

use crate::{MetaKeys, Micros, Page};

/// Site-specific rules for finding a page's URL and capture time, and whether it is complete.
///
/// [`meta_keys`](Self::meta_keys) and [`skip_fragment`](Self::skip_fragment) are asked for while a
/// text dump is still being split into rows, so they must be cheap. The methods after them are
/// called only for a page that the site [`owns`](Self::owns).
pub trait Site: Send + Sync {
    /// Whether the page is this site's. Its `url` is `None` while the parser is still looking for
    /// the address, and then only the meta tags can tell.
    fn owns(&self, page: &Page<'_>) -> bool;

    /// The site's meta keys, besides those common on the web. They are recognised in every text
    /// dump, because the meta tags have to be read before the site is known.
    fn meta_keys(&self) -> Option<&MetaKeys> {
        None
    }

    /// The fragment, with its `#`, of the "skip to content" link that is the first link of each of
    /// the site's pages. In a text dump, that link ends the meta rows and gives the address.
    fn skip_fragment(&self) -> Option<&str> {
        None
    }

    /// The address of an HTML page that was saved without one. `page.url` is what its canonical link
    /// or `og:url` states, and its links are not yet resolved. `selected_links` are the positions of
    /// those marked as the current tab.
    fn saved_address(&self, page: &Page<'_>, _selected_links: &[usize]) -> Option<String> {
        page.url.as_deref().map(str::to_owned)
    }

    /// When the page was fetched. Asked only if the input does not say.
    fn captured_at(&self, _page: &Page<'_>) -> Option<Micros> {
        None
    }

    /// Whether the links reach the end of the page. Asked only for the table layout, which has no
    /// end marker of its own.
    fn reaches_end(&self, _page: &Page<'_>) -> Option<bool> {
        None
    }

    /// Whether the dump is several pages joined end to end. It is then rejected, since it would read
    /// as one page with the facts of all of them.
    fn holds_several_pages(&self, _page: &Page<'_>) -> bool {
        false
    }
}

/// The first of `sites` that owns the page.
pub(crate) fn owner<'s>(sites: &[&'s dyn Site], page: &Page<'_>) -> Option<&'s dyn Site> {
    sites.iter().copied().find(|site| site.owns(page))
}
