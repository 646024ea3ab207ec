//! Makes the addresses that a page writes absolute.

use std::borrow::Cow;

use url::Url;

use super::wayback;
use crate::address::{is_relative, join};

/// Resolves addresses as a browser does, and undoes the Wayback Machine's rewriting.
pub struct Resolver {
    base: Option<Url>,
}

impl Resolver {
    /// For a page at `page_url` whose `<base>` tag has the address `base`.
    pub fn new(page_url: Option<&str>, base: Option<&str>) -> Self {
        let page = Self { base: page_url.and_then(|url| Url::parse(url).ok()) };
        Self { base: base.and_then(|base| Url::parse(&page.resolve(base)).ok()).or(page.base) }
    }

    /// The bytes that resolving an address copies besides its own. A caller must bound their sum, since a long base
    /// could multiply a small page into gigabytes.
    pub fn cost_of(&self, url: &str) -> usize {
        self.base.as_ref().filter(|_| is_relative(url)).map_or(0, |base| base.as_str().len())
    }

    /// An absolute address stays as written, and so does any other if the page's own is unknown.
    pub fn resolve<'a>(&self, url: &'a str) -> Cow<'a, str> {
        let mut url = Cow::Borrowed(url);
        // Browsers ignore these anywhere in a URL.
        if url.contains(['\t', '\n']) {
            url.to_mut().retain(|c| !matches!(c, '\t' | '\n'));
        }
        wayback::restore(&mut url);
        let joined = self.base.as_ref().filter(|_| is_relative(&url)).and_then(|base| join(base, &url));
        joined.map_or(url, Cow::Owned)
    }
}
