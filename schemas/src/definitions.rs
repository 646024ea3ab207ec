//! All that one build of pagelake defines, and how that meets what a lake has.

use std::sync::Arc;

use crate::{FORGOTTEN, Family, INPUTS, PAGE_LOG, RAW, REJECTS, Table, View, is_internal};

/// A rule that holds among a version's tables, for `pagelake verify`.
#[derive(Clone, Debug)]
pub struct Check {
    /// What is wrong if the rule is broken.
    pub problem: String,
    /// A query that gives the `page_id` of each page that breaks it.
    pub sql: String,
}

/// The tables, views and checks that this program knows without looking at a lake.
#[derive(Clone, Debug)]
pub struct Definitions {
    /// In the order in which their tables are listed.
    pub families: Vec<Arc<Family>>,
    /// The built-in views.
    pub views: Vec<View>,
    /// The extractors' own checks.
    pub checks: Vec<Check>,
}

impl Default for Definitions {
    /// Those of a program without extractors.
    fn default() -> Self {
        let families = [&RAW, &REJECTS, &PAGE_LOG, &INPUTS, &FORGOTTEN].map(|family| Arc::clone(family));
        Self { families: families.into(), views: Vec::new(), checks: Vec::new() }
    }
}

impl Definitions {
    /// The families to read in a version that has `stored`: those of both, each table with all the
    /// columns that either gives it. A table that the version lacks reads as empty, and a column as NULL.
    pub fn families_with(&self, stored: &[Arc<Family>]) -> Vec<Arc<Family>> {
        let find = |families: &[Arc<Family>], name: &str| families.iter().find(|family| family.name == name).cloned();
        let known = self.families.iter().map(|own| match find(stored, &own.name) {
            Some(stored) if stored != *own && own.extends(&stored) => Arc::new(with_new_columns_nullable(own, &stored)),
            Some(stored) => stored,
            None => Arc::clone(own),
        });
        known.chain(stored.iter().filter(|family| find(&self.families, &family.name).is_none()).cloned()).collect()
    }

    /// The tables of [`families_with`](Self::families_with), without the internal ones.
    pub fn tables_with(&self, stored: &[Arc<Family>]) -> Vec<Arc<Table>> {
        let families = self.families_with(stored);
        families.iter().flat_map(|family| &family.tables).filter(|table| !is_internal(&table.name)).cloned().collect()
    }
}

fn with_new_columns_nullable(own: &Family, stored: &Family) -> Family {
    let loosen = |table: &Arc<Table>| {
        let mut table = Table::clone(table);
        let old_columns = stored.table(&table.name).map_or(table.columns.len(), |old| old.columns.len());
        table.columns[old_columns..].iter_mut().for_each(|column| column.nullable = true);
        Arc::new(table)
    };
    Family { tables: own.tables.iter().map(loosen).collect(), ..own.clone() }
}
