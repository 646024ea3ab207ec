//! The order in which tables defined by SQL depend on each other.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::TableGroup;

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
