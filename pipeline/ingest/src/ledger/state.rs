//! The ledger's content, and the questions that it answers.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use pagelake_parse::PageId;

use super::input_file::{Holds, InputFile};

#[derive(Default)]
pub(crate) struct Ledger {
    /// `None` if the ledger may differ from every version.
    pub(super) mirrored: Option<Mirrored>,
    pub(super) pages: HashSet<PageId>,
    /// Those of them that are cut short.
    pub(super) cut: HashSet<PageId>,
    /// A hash of each entity that has, or had, a capture.
    pub(super) entities: HashSet<u64>,
    pub(super) forgotten: HashSet<PageId>,
    pub(super) files: HashMap<Arc<str>, InputFile>,
    pub(super) by_identity: HashMap<i64, Arc<str>>,
    /// For each provisional page, how many of `files` hold it.
    pub(super) provisional: HashMap<PageId, u32>,
}

/// The version that a ledger is a cache of.
pub(super) struct Mirrored {
    /// The last version that changed rows.
    pub(super) content_number: u64,
    /// The last version that `repair` made.
    pub(super) repaired_number: u64,
    /// The keys of the segments whose rows the ledger is known to have.
    pub(super) segments: HashSet<String>,
}

/// Whether a name in the ledger is a file's, and not one that was made up to hold a page.
pub(crate) fn is_real_name(name: &str) -> bool {
    name.starts_with('/')
}

pub(super) fn entity_hash(extractor: &str, entity: &str) -> u64 {
    FixedState::default().hash_one((extractor, entity))
}

impl Ledger {
    pub(crate) fn has_page(&self, id: PageId) -> bool {
        self.pages.contains(&id)
    }

    pub(crate) fn is_forgotten(&self, id: PageId) -> bool {
        self.forgotten.contains(&id)
    }

    /// What a file holds that has this page, which the lake has or blocks.
    pub(crate) fn holds(&self, id: PageId) -> Holds {
        if self.cut.contains(&id) || self.is_forgotten(id) { Holds::Part } else { Holds::Whole }
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = (&Arc<str>, &InputFile)> {
        self.files.iter()
    }

    /// False only if the lake has no capture of the entity.
    pub(crate) fn may_have_entity(&self, extractor: &str, entity: &str) -> bool {
        self.entities.contains(&entity_hash(extractor, entity))
    }

    pub(crate) fn add_entity(&mut self, extractor: &str, entity: &str) {
        self.entities.insert(entity_hash(extractor, entity));
    }

    pub(crate) fn file(&self, source: &str) -> Option<&InputFile> {
        self.files.get(source)
    }

    /// The file with this inode, under the name that it had when last read.
    pub(crate) fn file_by_identity(&self, identity: i64) -> Option<(&Arc<str>, &InputFile)> {
        self.files.get_key_value(self.by_identity.get(&identity)?)
    }

    /// Returns the file that had this name before.
    pub(super) fn insert_file(&mut self, source: Arc<str>, file: InputFile) -> Option<InputFile> {
        let before = self.remove_file(&source);
        if let Some(page) = file.provisional_page() {
            *self.provisional.entry(page).or_default() += 1;
        }
        if file.identity != 0 {
            self.by_identity.insert(file.identity, Arc::clone(&source));
        }
        self.files.insert(source, file);
        before
    }

    pub(super) fn remove_file(&mut self, source: &str) -> Option<InputFile> {
        let file = self.files.remove(source)?;
        if let Some(Entry::Occupied(mut count)) = file.provisional_page().map(|page| self.provisional.entry(page)) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
        if self.by_identity.get(&file.identity).is_some_and(|name| name.as_ref() == source) {
            self.by_identity.remove(&file.identity);
        }
        Some(file)
    }
}
