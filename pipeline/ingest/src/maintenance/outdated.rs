//! Compares a version's table definitions with this program's, to find what an upgrade must do.

use std::sync::Arc;

use foldhash::HashSet;
use pagelake_extractor::{Extractors, Registered};
use pagelake_schemas::TableGroup;
use pagelake_store::{Error, Result, Version};

pub(crate) struct Outdated {
    /// The table groups whose rows stay, under a new definition or in files of the current format.
    pub(crate) groups: Vec<Arc<TableGroup>>,
    /// The extractors whose tables must be derived again.
    pub(crate) extractors: Vec<Arc<Registered>>,
}

impl Outdated {
    pub(crate) fn of(version: &Version, extractors: &Arc<Extractors>) -> Result<Self> {
        let extractors = extractors.for_lake(version.groups());
        let (mut groups, mut to_derive) = (Vec::new(), HashSet::default());
        for own in &extractors.definitions.groups {
            let stored = version.groups().iter().find(|stored| stored.name == own.name);
            if stored == Some(own) && !own.tables.iter().any(|table| version.has_legacy_files(&table.name)) {
                continue;
            }
            if stored.is_some_and(|stored| is_newer(stored, own)) {
                return Err(Error::NewerTable(own.tables[0].name.clone()));
            }
            let has_same_rows = stored.is_some_and(|stored| stored.origin == own.origin && stored.extends(own));
            match own.extractor() {
                Some((name, _)) if !has_same_rows => drop(to_derive.insert(name)),
                _ => groups.push(Arc::clone(own)),
            }
        }
        let extractors =
            extractors.all.iter().filter(|extractor| to_derive.contains(extractor.name())).cloned().collect();
        Ok(Self { groups, extractors })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.groups.is_empty() && self.extractors.is_empty()
    }
}

/// Whether writing a table group as `own` would undo the work of a newer program.
fn is_newer(stored: &TableGroup, own: &TableGroup) -> bool {
    match stored.extractor().zip(own.extractor()) {
        Some(((_, stored), (_, own))) if stored != 0 && stored != own => stored > own,
        _ => !own.extends(stored),
    }
}
