//! Limits on the cost of one input.

use crate::{Code, Fault};

/// Limits far above real use. An input that exceeds one is rejected early.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The size of one dump, after decompression.
    pub page_bytes: usize,
    /// The maximum number of links in a page, and separately of meta tags.
    pub links_per_page: usize,
    /// The maximum depth of nested containers: a `.tar.gz` counts as two.
    pub nesting: usize,
    /// The maximum decompression ratio.
    pub expansion: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { page_bytes: 32 << 20, links_per_page: 200_000, nesting: 6, expansion: 500 }
    }
}

impl Limits {
    /// The fault of a dump that is larger than [`page_bytes`](Self::page_bytes).
    pub fn page_too_large(&self) -> Fault {
        let message =
            format!("the page is larger than {} MB; if it is a real page, raise limits.page_mb", self.page_bytes >> 20);
        Fault::new(Code::TooLarge, message)
    }

    pub(crate) fn check_rows(&self, rows: usize) -> Result<(), Fault> {
        if rows <= self.links_per_page {
            return Ok(());
        }
        let message = format!(
            "the page has more than {} links or meta tags; if it is a real page, raise limits.links_per_page",
            self.links_per_page
        );
        Err(Fault::new(Code::TooManyLinks, message))
    }
}
