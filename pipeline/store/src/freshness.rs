//! Whether a table defined by SQL is current, and what it takes to make it so.

use std::collections::BTreeSet;

use pagelake_schemas::{SEGMENT_KEYS, TableGroup, in_dependency_order, pages};

use crate::manifest::TableState;
use crate::{Keys, Version};

/// A per-page table is run whole once more than one page in this many has changed, which is then faster.
const WHOLE_ABOVE_ONE_IN: u64 = 4;

/// What users are told of a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Freshness {
    /// The last version that its rows are right for. `None` if it has been emptied.
    pub as_of: Option<u64>,
    /// Why it could not be refreshed.
    pub error: Option<String>,
}

/// What a refresh must compute.
#[derive(Debug)]
pub enum Due {
    /// No row: nothing that the query reads has changed.
    Nothing,
    /// The rows of these pages.
    Pages(Keys),
    /// All rows.
    Whole,
}

impl Version {
    pub(crate) fn state_of(&self, group: &TableGroup) -> TableState {
        group.result_table().and_then(|table| self.manifest.states.get(&table.name)).cloned().unwrap_or_default()
    }

    /// The tables that a group's query reads, and that have changed after a version.
    pub(crate) fn changed_reads<'a>(&'a self, group: &'a TableGroup, after: u64) -> impl Iterator<Item = &'a String> {
        let reads = group.sql().into_iter().flat_map(|sql| &sql.reads);
        reads.filter(move |table| self.content_number_of(table) > after)
    }

    /// That of any table. Only one that is defined by SQL can lag behind the version.
    pub fn freshness(&self, table: &str) -> Freshness {
        let Some((group, state)) = self.group_of(table).zip(self.manifest.states.get(table)) else {
            return Freshness { as_of: Some(self.number()), error: None };
        };
        let is_current = |as_of| state.error.is_none() && self.changed_reads(group, as_of).next().is_none();
        let as_of = state.as_of.map(|as_of| if is_current(as_of) { self.number() } else { as_of });
        Freshness { as_of, error: state.error.clone() }
    }

    /// Each table whose last refresh failed, with the cause.
    pub fn failing_tables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.manifest.states.iter().filter_map(|(table, state)| Some((&**table, state.error.as_deref()?)))
    }

    /// Those of the [failing tables](Self::failing_tables) that are among these, or that one of these is made from.
    pub fn failing_tables_behind<'a>(&self, tables: impl IntoIterator<Item = &'a str>) -> Vec<(&str, &str)> {
        let mut read: BTreeSet<&str> = tables.into_iter().collect();
        let groups = in_dependency_order(self.groups());
        for (sql, table) in groups.iter().rev().filter_map(|group| group.sql().zip(group.result_table())) {
            if read.contains(&*table.name) {
                read.extend(sql.reads.iter().map(String::as_str));
            }
        }
        self.failing_tables().filter(|(table, _)| read.contains(table)).collect()
    }

    /// Whether any table is defined by SQL.
    pub fn has_sql_tables(&self) -> bool {
        self.groups().iter().any(|group| group.sql().is_some())
    }

    /// Whether a *purge*, a commit that removed data which no table may keep, came after a version.
    pub fn has_purge_after(&self, version: u64) -> bool {
        version < self.manifest.purged_version
    }

    /// Whether a table defined by SQL was computed before the last purge, and so may hold what that removed.
    pub fn predates_purge(&self, group: &TableGroup) -> bool {
        self.state_of(group).as_of.is_some_and(|as_of| self.has_purge_after(as_of))
    }

    /// Whether a group's query reads a table that [predates the last purge](Self::predates_purge). It must not run then.
    pub fn reads_unpurged_table(&self, group: &TableGroup) -> bool {
        let reads = group.sql().into_iter().flat_map(|sql| &sql.reads);
        reads.filter_map(|table| self.group_of(table)).any(|read| self.predates_purge(read))
    }

    /// Whether a purge, or a change of a table that a group's query reads, came after a version.
    pub fn is_outdated_since(&self, group: &TableGroup, version: u64) -> bool {
        self.has_purge_after(version) || self.changed_reads(group, version).next().is_some()
    }

    /// Whether a table defined by SQL has followed every change up to a version, and has not failed.
    pub fn has_followed(&self, group: &TableGroup, version: u64) -> bool {
        let TableState { as_of, error, .. } = self.state_of(group);
        error.is_none() && as_of.is_some_and(|as_of| as_of >= version || !self.is_outdated_since(group, as_of))
    }

    /// What it takes to bring a table defined by SQL to this version.
    pub fn due(&self, group: &TableGroup) -> Due {
        let TableState { as_of: Some(as_of), error: None, logged_since } = self.state_of(group) else {
            return Due::Whole;
        };
        let changed: Option<BTreeSet<&str>> = self
            .changed_reads(group, as_of)
            .map(|table| self.group_of(table).filter(|it| it.page_column().is_some()).map(|it| &*it.name))
            .collect();
        match changed {
            Some(groups) if groups.is_empty() => Due::Nothing,
            Some(groups) if logged_since.is_some_and(|since| since <= as_of) => {
                let most = SEGMENT_KEYS.max(self.rows(&pages::TABLE.name) / WHOLE_ABOVE_ONE_IN);
                // A damaged log only costs time.
                self.changed_pages(&groups, as_of, most).ok().flatten().map_or(Due::Whole, Due::Pages)
            }
            _ => Due::Whole,
        }
    }
}
