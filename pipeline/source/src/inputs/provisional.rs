//! Decides whether a page that a source takes back really leaves the lake.
//!
//! A half-written file cannot be told from a finished one, so the page of every file that is one dump is *provisional*:
//! it is stored and queried like any other, and the source withdraws it if the file grows. But other inputs may have
//! given the same page, even those of another source. So provisional pages are reference counted, and one leaves the
//! lake only when a withdrawal drops its last reference.
//!
//! An input that can never withdraw the page (a member of an archive, a pipe, a file that was overwritten or deleted)
//! holds its reference through a *placeholder* row, named `PAGE_ID@NUMBER`.

use std::sync::Arc;

use pagelake_parse::PageId;

use super::state::InputState;
use super::table::{InputTable, is_placeholder};
use crate::{Checkpoint, ReadOutcome};

impl InputTable {
    /// Whether any row holds a reference to the page.
    pub fn is_provisional(&self, page: PageId) -> bool {
        self.references.contains_key(&page)
    }

    /// Stores the new state of an input that has been read. Returns the rows that it replaces: the one under the
    /// input's old name if it was renamed, and the one under this name.
    pub fn record(&mut self, name: Arc<str>, state: InputState, outcome: &ReadOutcome) -> [Option<InputState>; 2] {
        let (identity, new_page) = (state.checkpoint.identity, state.page);
        let old_name = self
            .get_by_identity(identity)
            .filter(|(old_name, old)| {
                **old_name != name && Some(old.checkpoint.fingerprint) == outcome.fingerprint_before_rename
            })
            .map(|(old_name, _)| Arc::clone(old_name));
        let replaced = [old_name.and_then(|old_name| self.set(old_name, None)), self.set(name, Some(state))];
        for old in replaced.iter().flatten() {
            match old.provisional_page().filter(|&page| Some(page) != new_page) {
                Some(page) if outcome.withdrawn.contains(&page) => self.withdrawn.push(page),
                // Another input has taken the name. The old one may turn up under a new name and grow, so the
                // placeholder keeps its identity.
                Some(page) if old.checkpoint.identity != identity => self.add_placeholder(page, &old.checkpoint),
                // The input was overwritten.
                Some(page) => self.add_placeholder(page, &Checkpoint::default()),
                None => {}
            }
        }
        replaced
    }

    /// Keeps a provisional page for good, because an input that is known to be complete has it too.
    pub fn confirm_page(&mut self, page: PageId) {
        if self.is_provisional(page) || self.withdrawn.contains(&page) {
            self.add_placeholder(page, &Checkpoint::default());
        }
    }

    /// The withdrawn pages that have no reference left, and so must leave the lake.
    pub fn take_withdrawn(&mut self) -> Vec<PageId> {
        let mut pages = std::mem::take(&mut self.withdrawn);
        pages.retain(|&page| !self.is_provisional(page));
        pages
    }

    /// Removes the row of an input that is gone. Its page stays for good.
    pub fn remove(&mut self, name: Arc<str>) {
        if let Some(page) = self.set(name, None).and_then(|old| old.provisional_page()) {
            self.confirm_page(page);
        }
    }

    /// The placeholders that can be removed, unless a scan finds the input that one stands for. One without an identity
    /// is needed for as long as another row could withdraw its page.
    pub(crate) fn unused_placeholders(&self) -> impl Iterator<Item = (&Arc<str>, &InputState)> {
        let is_alone = |state: &InputState| state.page.is_some_and(|page| self.references.get(&page) == Some(&1));
        self.iter()
            .filter(move |(name, state)| is_placeholder(name) && (state.checkpoint.identity != 0 || is_alone(state)))
    }

    fn add_placeholder(&mut self, page: PageId, &Checkpoint { fingerprint, identity, size, .. }: &Checkpoint) {
        let (name, checkpoint) =
            (format!("{page}@{identity}"), Checkpoint { fingerprint, identity, size, ..Checkpoint::default() });
        let state = InputState { checkpoint, page: Some(page), is_provisional: true, ..InputState::default() };
        if self.get(&name) != Some(&state) {
            self.set(name.into(), Some(state));
        }
    }
}
