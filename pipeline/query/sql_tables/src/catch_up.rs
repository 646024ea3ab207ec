//! Refreshes all tables defined by SQL one after another, at the end of a command.

use std::collections::BTreeSet;
use std::sync::Arc;

use pagelake_schemas::{TableGroup, in_dependency_order};
use pagelake_session::Result;
use pagelake_store::{Refresh, Version};

use crate::refresher::{Refresher, block_on, cause_of, has_followed, name_of};
use crate::supervisor::{CRASHED, Supervisor};

/// Brings each table to the current version, or records why that fails. With `recomputes`, all rows are computed and
/// written again. A suspect fails without being run.
pub fn catch_up(refresher: &Refresher<'_>, supervisor: &dyn Supervisor, recomputes: bool) -> Result<()> {
    while !refresh_in_order(refresher, supervisor, recomputes)? {}
    Ok(())
}

/// Those that are likely to be quick come first.
fn in_order(version: &Version) -> Vec<Arc<TableGroup>> {
    let mut groups = version.groups().to_vec();
    groups.sort_by_cached_key(|group| (version.freshness(name_of(group)).error.is_some(), !group.has_key()));
    in_dependency_order(&groups)
}

/// Returns false if a purge has come meanwhile, so that the first tables must be refreshed again.
fn refresh_in_order(refresher: &Refresher<'_>, supervisor: &dyn Supervisor, recomputes: bool) -> Result<bool> {
    for name in in_order(&*refresher.pin()?).iter().map(|group| name_of(group).to_owned()) {
        // Beside a daemon the lake never stands still, so the goal is the version of this moment.
        let mut version = refresher.pin()?;
        let goal = version.number();
        while let Some(group) = version.group_of(&name).filter(|group| group.sql().is_some()).cloned() {
            if version.reads_unpurged_table(&group) {
                return Ok(false);
            }
            if !recomputes && has_followed(&version, &group, goal, &refresher.built_in_views) {
                break;
            }
            let refresh = if supervisor.suspects().contains(&name) {
                Refresh::failure(&version, &group, CRASHED.to_owned())
            } else {
                supervisor.note_running(&BTreeSet::from([name.clone()]));
                let refresh = block_on(refresher.refresh(&version, &group, recomputes));
                supervisor.note_running(&BTreeSet::new());
                refresh.unwrap_or_else(|error| Refresh::failure(&version, &group, cause_of(&error)))
            };
            if refresher.writer.commit_refreshes(vec![refresh])? == [true] {
                break;
            }
            version = refresher.pin()?;
        }
    }
    Ok(true)
}
