//! All that one build of pagelake defines, and how that meets what a lake has.

use std::sync::Arc;

use crate::{
    FORGOTTEN, FORGOTTEN_URLS, INPUTS, PAGE_LOG, RAW, REJECTS, Table, TableGroup, View, fetch_group, is_internal,
};

/// A rule that holds among a version's tables, for `pagelake verify`.
#[derive(Clone, Debug)]
pub struct Check {
    /// What is wrong if the rule is broken.
    pub problem: String,
    /// A query that gives the `page_id` of each page that breaks it.
    pub sql: String,
}

impl Check {
    /// An expression for a capture's rank, from its columns in `pages` or in a table of captures. It is a text that ends
    /// with the page's id, so `right(max(rank), 32)` is the best capture, and no sort is needed.
    pub const RANK: &str = "concat(CAST(coalesce(is_complete, true) AS INT), CAST(captured_at IS NOT NULL AS INT),
        fetch_order(coalesce(captured_at, to_timestamp(0)), n_links, page_id))";

    /// A query for the pages that the query `these` gives and the query `others` does not.
    pub fn pages_missing(these: &str, others: &str) -> String {
        compare_pages(these, others, "max(side) = 0")
    }

    /// A query for the pages that both queries give.
    pub fn pages_in_both(these: &str, others: &str) -> String {
        compare_pages(these, others, "min(side) < max(side)")
    }
}

/// It groups, since that can spill to disk and `IN` cannot.
fn compare_pages(these: &str, others: &str, condition: &str) -> String {
    format!(
        "SELECT page_id FROM (SELECT page_id, 0 AS side FROM ({these}) UNION ALL SELECT page_id, 1 FROM ({others}))
         GROUP BY page_id HAVING {condition}"
    )
}

/// The tables, views and checks that this program knows without looking at a lake.
#[derive(Clone, Debug)]
pub struct Definitions {
    /// In the order in which their tables are listed.
    pub groups: Vec<Arc<TableGroup>>,
    /// The built-in views.
    pub views: Vec<View>,
    /// The extractors' own checks.
    pub checks: Vec<Check>,
}

impl Default for Definitions {
    /// Those of a program without extractors.
    fn default() -> Self {
        Self::for_lake(&[])
    }
}

impl Definitions {
    /// Those of a program without extractors, for a lake that has the `stored` table groups.
    pub fn for_lake(stored: &[Arc<TableGroup>]) -> Self {
        let groups = [&*RAW, fetch_group(stored), &REJECTS, &PAGE_LOG, &INPUTS, &FORGOTTEN, &FORGOTTEN_URLS];
        let views = vec![
            View { name: "latest_pages".into(), sql: include_str!("../views/latest_pages.sql").into() },
            View { name: "url_checks".into(), sql: include_str!("../views/url_checks.sql").into() },
            View { name: "link_checks".into(), sql: include_str!("../views/link_checks.sql").into() },
        ];
        Self { groups: groups.map(Arc::clone).into(), views, checks: Vec::new() }
    }

    /// The table groups to read in a version that has `stored`: those of both, each table with all the
    /// columns that either gives it. A table that the version lacks reads as empty, and a column as NULL.
    pub fn groups_with(&self, stored: &[Arc<TableGroup>]) -> Vec<Arc<TableGroup>> {
        let find = |groups: &[Arc<TableGroup>], name: &str| groups.iter().find(|group| group.name == name).cloned();
        let own = self.groups.iter().map(|own| own.for_lake(stored));
        let known = own.map(|own| match find(stored, &own.name) {
            Some(stored) if stored != own && own.extends(&stored) => Arc::new(with_new_columns_nullable(&own, &stored)),
            Some(stored) => stored,
            None => own,
        });
        known.chain(stored.iter().filter(|group| find(&self.groups, &group.name).is_none()).cloned()).collect()
    }

    /// The tables of [`groups_with`](Self::groups_with), without the internal ones.
    pub fn tables_with(&self, stored: &[Arc<TableGroup>]) -> Vec<Arc<Table>> {
        let groups = self.groups_with(stored);
        groups.iter().flat_map(|group| &group.tables).filter(|table| !is_internal(&table.name)).cloned().collect()
    }
}

fn with_new_columns_nullable(own: &TableGroup, stored: &TableGroup) -> TableGroup {
    let loosen = |table: &Arc<Table>| {
        let mut table = Table::clone(table);
        let old_columns = stored.table(&table.name).map_or(table.columns.len(), |old| old.columns.len());
        table.columns[old_columns..].iter_mut().for_each(|column| column.nullable = true);
        Arc::new(table)
    };
    TableGroup { tables: own.tables.iter().map(loosen).collect(), ..own.clone() }
}
