//! Recording fetches in the ledger, and blocking those of forgotten addresses.

use pagelake_extractor::stored_address;
use pagelake_parse::url_key;

use super::change::Change;
use super::state::Ledger;
use crate::fetches::{Fetch, FetchEvent, FetchId};

/// One form for all spellings of an address, with or without a fragment, a final `/` or a secret.
pub(crate) fn comparable(url: &str) -> String {
    url_key(&stored_address(url)).trim_end_matches('/').to_owned()
}

impl Ledger {
    pub(crate) fn has_fetch(&self, id: FetchId) -> bool {
        self.fetches.contains(&id)
    }

    /// False only if the lake has no revisit.
    pub(crate) fn may_have_revisits(&self) -> bool {
        self.has_revisits
    }

    /// Whether `forget --url` blocks an address.
    pub(crate) fn blocks_url(&self, url: &str) -> bool {
        !self.forgotten_urls.is_empty() && self.forgotten_urls.contains(&comparable(url))
    }

    /// Whether `forget` blocks a fetch, other than by its page.
    pub(crate) fn blocks_fetch(&self, fetch: &FetchEvent) -> bool {
        self.forgotten_fetches.contains(&fetch.id) || self.blocks_url(&fetch.url)
    }

    /// Adds a fetch, unless the lake has it, blocks it or lacks its page. The change must have all its pages already.
    pub(crate) fn add_fetch(&mut self, mut fetch: Fetch, change: &mut Change) {
        let (id, page) = (fetch.event.id, fetch.event.page);
        if page.is_some_and(|page| !self.has_page(page)) || self.blocks_fetch(&fetch.event) {
            return;
        }
        fetch.event.is_cut = page.is_some_and(|page| self.truncated.contains(&page));
        self.has_revisits |= fetch.event.revisit.is_some();
        if !self.fetches.insert(id) {
            change.reread_fetches.extend(page.filter(|page| change.removed.contains(page)).map(|_| (id, fetch)));
            return;
        }
        if let Some(page) = page {
            // The record was rejected before, or the lake is older than `fetches`.
            let (rejected, inferred) = (id.toggle_page(page), FetchId::inferred_from(page));
            change.removed_fetches.extend(self.fetches.take(&rejected));
            change.inferred_fetches.extend(self.fetches.get(&inferred));
        }
        change.added_fetches.push(fetch);
    }

    /// Drops a fetch that a commit has removed.
    pub(crate) fn remove_fetch(&mut self, id: FetchId) {
        self.fetches.remove(&id);
    }
}
