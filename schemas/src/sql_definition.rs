//! What a lake stores of a table defined by SQL, and the order in which such tables depend on each other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::TableGroup;

/// A user's query, with all that is needed to run it again and to know when that is due.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct SqlDefinition {
    /// The text of the user's file.
    pub query: String,
    /// The texts of the user's views that it reads, directly or through other views, by name.
    pub views: BTreeMap<String, String>,
    /// The tables that it reads, directly or through views.
    pub reads: BTreeSet<String>,
    /// A hash of the built-in views that it was planned with. Under other ones it must run again.
    pub built_in_views: String,
}

/// The groups that are defined by SQL, each after those that it reads, and otherwise in their own order.
/// A group on a cycle is left out, and so are its readers.
pub fn in_dependency_order(groups: &[Arc<TableGroup>]) -> Vec<Arc<TableGroup>> {
    let mut waiting: Vec<_> = groups.iter().filter(|group| group.sql().is_some()).cloned().collect();
    let mut ordered = Vec::new();
    loop {
        let unfinished: BTreeSet<String> =
            waiting.iter().filter_map(|it| Some(it.result_table()?.name.clone())).collect();
        let is_ready = |group: &Arc<TableGroup>| group.sql().is_some_and(|sql| sql.reads.is_disjoint(&unfinished));
        let Some(at) = waiting.iter().position(is_ready) else { return ordered };
        ordered.push(waiting.remove(at));
    }
}
