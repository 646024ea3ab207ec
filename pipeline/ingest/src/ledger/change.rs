//! Changes to the ledger, noted so that a commit can make the same ones in the lake.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use pagelake_parse::{Fault, PageId};

use super::Ledger;

/// How the ledger differs from the version that it mirrored.
#[derive(Default)]
pub(crate) struct Change {
    /// Pages whose rows leave the version. One that is read again is also in `added`.
    pub(crate) removed: HashSet<PageId>,
    /// Pages whose rows are new, with the index of the batch that has them.
    pub(crate) added: HashMap<PageId, usize>,
    /// The files whose rows differ, and whether each had a row before.
    pub(crate) files: HashMap<Arc<str>, bool>,
    pub(crate) removed_rejects: Vec<String>,
    pub(crate) added_rejects: Vec<Reject>,
    /// Pages that a file held before it grew.
    pub(super) outgrown: Vec<PageId>,
    /// New pages that are blocked from now on, each with the forgotten page that it grew from.
    pub(crate) blocked: Vec<(PageId, PageId)>,
}

#[derive(Debug)]
pub(crate) struct Reject {
    pub(crate) source: String,
    pub(crate) fault: Fault,
}

impl Change {
    pub(crate) fn removing(pages: impl Iterator<Item = PageId>) -> Self {
        Self { removed: pages.collect(), ..Self::default() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.added.is_empty() && self.files.is_empty()
    }
}

impl Ledger {
    /// Adds a page from a batch, in place of the same page if the ledger has it.
    pub(crate) fn add_page(&mut self, id: PageId, is_cut: bool, batch: usize, change: &mut Change) {
        self.remove_page(id, change);
        self.cut.extend(is_cut.then_some(id));
        self.pages.insert(id);
        change.added.insert(id, batch);
    }

    pub(super) fn remove_page(&mut self, id: PageId, change: &mut Change) {
        self.cut.remove(&id);
        let was_in_ledger = self.pages.remove(&id);
        let was_just_added = change.added.remove(&id).is_some();
        if was_in_ledger && !was_just_added {
            change.removed.insert(id);
        }
    }
}
