//! The changes to the ledger that one commit must write to the lake.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use pagelake_parse::{Fault, PageId};

use super::state::Ledger;
use crate::fetches::{Fetch, FetchId};

/// How the ledger differs from the last committed version.
#[derive(Default)]
pub(crate) struct Change {
    /// Pages whose rows leave the version. One that is read again is also in `added`.
    pub(crate) removed: HashSet<PageId>,
    /// Pages whose rows are new, with the index of the batch that has them.
    pub(crate) added: HashMap<PageId, usize>,
    /// Those of the added pages that are truncated.
    pub(crate) truncated: HashSet<PageId>,
    pub(crate) added_fetches: Vec<Fetch>,
    /// Fetches that leave the version, besides those of the removed pages.
    pub(crate) removed_fetches: HashSet<FetchId>,
    /// Inferred fetches, for whose pages real ones are added.
    pub(crate) inferred_fetches: HashSet<FetchId>,
    /// Known fetches whose pages were read again.
    pub(crate) reread_fetches: HashMap<FetchId, Fetch>,
    /// The inputs whose rows in `_inputs` differ, and whether each had a row before.
    pub(crate) inputs: HashMap<Arc<str>, bool>,
    pub(crate) removed_rejects: Vec<String>,
    pub(crate) added_rejects: Vec<Reject>,
    /// New pages that are blocked from now on.
    pub(crate) newly_forgotten: Vec<(PageId, BlockedFor)>,
}

/// Why a new page is blocked.
#[derive(Debug, PartialEq)]
pub(crate) enum BlockedFor {
    /// It replaces this forgotten, half-written page.
    GrowingFrom(PageId),
    /// It was fetched from this forgotten address.
    Address(String),
}

#[derive(Debug)]
pub(crate) struct Reject {
    pub(crate) source: String,
    pub(crate) fault: Fault,
}

impl Change {
    pub(crate) fn is_empty(&self) -> bool {
        self.removed.is_empty()
            && self.added.is_empty()
            && self.added_fetches.is_empty()
            && self.newly_forgotten.is_empty()
            && self.inputs.is_empty()
    }
}

impl Ledger {
    /// Adds a page from a batch. If the ledger has it already, the new rows replace the old.
    pub(crate) fn add_page(&mut self, id: PageId, is_truncated: bool, batch: usize, change: &mut Change) {
        self.remove_page(id, change);
        self.truncated.extend(is_truncated.then_some(id));
        change.truncated.extend(is_truncated.then_some(id));
        self.pages.insert(id);
        change.added.insert(id, batch);
    }

    /// Blocks a page that is new, and takes it out of the change if it is there.
    pub(crate) fn block_page(&mut self, id: PageId, cause: BlockedFor, change: &mut Change) {
        self.remove_page(id, change);
        self.forgotten.insert(id);
        change.newly_forgotten.push((id, cause));
    }

    pub(super) fn remove_page(&mut self, id: PageId, change: &mut Change) {
        self.truncated.remove(&id);
        let was_in_ledger = self.pages.remove(&id);
        let was_just_added = change.added.remove(&id).is_some();
        if was_in_ledger && !was_just_added {
            change.removed.insert(id);
        }
    }
}
