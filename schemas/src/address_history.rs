//! Which fetch of an address gave its latest page. The view `latest_pages` states the same rule in SQL.

/// A GET with one of these statuses, and without a page, ends the pages that the address had before it.
pub const ENDING_STATUSES: [i32; 4] = [301, 308, 404, 410];

/// Takes in the fetches of one address, in any order. A later fetch must be a greater `F`.
#[derive(Debug)]
pub struct AddressHistory<F> {
    whole: Option<F>,
    cut: Option<F>,
    end: Option<F>,
}

impl<F> Default for AddressHistory<F> {
    fn default() -> Self {
        Self { whole: None, cut: None, end: None }
    }
}

impl<F: Copy + Ord> AddressHistory<F> {
    /// Adds a fetch that gave a page.
    pub fn add_page(&mut self, fetch: F, is_cut: bool) {
        let last = if is_cut { &mut self.cut } else { &mut self.whole };
        *last = (*last).max(Some(fetch));
    }

    /// Adds a fetch with one of the [`ENDING_STATUSES`].
    pub fn add_end(&mut self, fetch: F) {
        self.end = self.end.max(Some(fetch));
    }

    /// The last fetch since the last end that gave a whole page, or else one that is cut short.
    pub fn latest(&self) -> Option<F> {
        [self.whole, self.cut].into_iter().flatten().find(|&fetch| Some(fetch) > self.end)
    }
}
