//! The ledger's content, and look-ups in it.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use pagelake_parse::PageId;
use pagelake_source::{Coverage, InputTable};

use crate::fetches::FetchId;

#[derive(Default)]
pub(crate) struct Ledger {
    /// `None` if the ledger may differ from every version.
    pub(super) version: Option<CachedVersion>,
    pub(super) pages: HashSet<PageId>,
    /// Those of the pages that are truncated.
    pub(super) truncated: HashSet<PageId>,
    /// A hash of each entity that has, or had, a capture.
    pub(super) entities: HashSet<u64>,
    /// The pages that `forget` blocks.
    pub(super) forgotten: HashSet<PageId>,
    /// The fetches that `forget` has removed, and blocks.
    pub(super) forgotten_fetches: HashSet<FetchId>,
    /// The addresses that `forget` blocks, in their [comparable](super::comparable) form.
    pub(super) forgotten_urls: HashSet<String>,
    pub(super) fetches: HashSet<FetchId>,
    /// Whether any of the fetches is, or was, a revisit.
    pub(super) has_revisits: bool,
    pub(crate) inputs: InputTable,
}

/// The version that a ledger is a cache of.
pub(super) struct CachedVersion {
    /// The last version that changed rows.
    pub(super) content_number: u64,
    /// The last version that `repair` made.
    pub(super) repaired_number: u64,
    /// The segments whose rows the ledger is known to have, each with its parts.
    pub(super) segments: HashMap<String, Vec<String>>,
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

    /// Whether the lake has the page or blocks it, so that no input need be read for its sake.
    pub(crate) fn is_accounted_for(&self, id: PageId) -> bool {
        self.has_page(id) || self.is_forgotten(id)
    }

    /// How much the lake has of a page that is accounted for.
    pub(crate) fn coverage(&self, id: PageId) -> Coverage {
        if self.truncated.contains(&id) || self.is_forgotten(id) { Coverage::Partial } else { Coverage::Whole }
    }

    /// False only if the lake has no capture of the entity.
    pub(crate) fn may_have_entity(&self, extractor: &str, entity: &str) -> bool {
        self.entities.contains(&entity_hash(extractor, entity))
    }

    pub(crate) fn add_entity(&mut self, extractor: &str, entity: &str) {
        self.entities.insert(entity_hash(extractor, entity));
    }
}
