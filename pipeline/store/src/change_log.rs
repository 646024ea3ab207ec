//! `_changed_pages`: the pages whose rows each commit changed, for the tables defined by SQL that are refreshed page by page.
//!
//! `page_log` would not do: a page also loses its rows to a better capture, and gets them back when that is forgotten.

use std::collections::BTreeSet;
use std::sync::Arc;

use pagelake_schemas::{CHANGED_PAGES, TableGroup, changed_pages};

use crate::{Keys, Result, Segment, Transaction, Version};

impl Transaction<'_> {
    /// Logs the changes to the table groups that some per-page table reads. Such a table must run whole after any other change.
    pub(crate) fn log_changed_pages(&mut self) -> Result<()> {
        let groups = self.base().groups().iter().chain(self.drafts.iter().map(|draft| &draft.group));
        let (number, groups, mut logged) = (self.next_number(), groups.cloned().collect::<Vec<_>>(), BTreeSet::new());
        for (sql, table) in groups.iter().filter_map(|group| group.sql().zip(group.result_table())) {
            let Some(since) = self.states.get_mut(&table.name).and_then(|it| it.logged_since.as_mut()) else {
                continue;
            };
            for (at, draft) in self.drafts.iter().enumerate() {
                if !draft
                    .group
                    .tables
                    .iter()
                    .any(|table| sql.reads.contains(&table.name) && draft.changes.may_touch(table))
                {
                    continue;
                }
                if draft.changes.is_all || draft.group.page_column().is_none() {
                    *since = number;
                } else {
                    logged.insert(at);
                }
            }
        }
        let read = |at: usize| Ok((Arc::clone(&self.drafts[at].group), self.drafts[at].changes.all_keys()?));
        let changed: Vec<(Arc<TableGroup>, Keys)> = logged.into_iter().map(read).collect::<Result<_>>()?;
        let version = number.cast_signed();
        let rows = changed.iter().flat_map(|(group, keys)| {
            keys.0.iter().map(move |page_id| changed_pages::Row { page_id, table_group: &group.name, version })
        });
        self.add_rows(&CHANGED_PAGES, &rows.collect::<Vec<_>>())
    }

    /// Drops those of the log's segments that every per-page table has followed. Each is given with its last version.
    pub(crate) fn trim_change_log(&mut self, segments: &[(Segment, u64)]) {
        let needed_after = |group: &Arc<TableGroup>| {
            let state = self.states.get(&group.result_table()?.name)?;
            state
                .logged_since
                .and(state.as_of)
                .filter(|&as_of| self.base().changed_reads(group, as_of).next().is_some())
        };
        let floor = self.base().groups().iter().filter_map(needed_after).min().unwrap_or(u64::MAX);
        let spent: Vec<_> = segments.iter().filter(|&&(_, last)| last <= floor).collect();
        if !spent.is_empty() {
            self.draft(&CHANGED_PAGES).segments.retain(|it| !spent.iter().any(|(segment, _)| segment.is_same_as(it)));
        }
    }
}

impl Version {
    /// The pages whose rows in some table groups have changed after a version. `None` if they are more than `most`.
    pub(crate) fn changed_pages(&self, groups: &BTreeSet<&str>, after: u64, most: u64) -> Result<Option<Keys>> {
        let mut keys = Keys::default();
        for part in self.parts(&CHANGED_PAGES)? {
            part.for_each::<changed_pages::Reader>(&changed_pages::TABLE, |row| {
                let is_wanted = row.version.cast_unsigned() > after && groups.contains(row.table_group);
                keys.0.extend(is_wanted.then(|| row.page_id.to_owned()));
                Ok(())
            })?;
            if keys.0.len() as u64 > most {
                return Ok(None);
            }
        }
        Ok(Some(keys))
    }

    /// The log's segments, each with the last version that it has an entry of. A damaged one is left for `repair`.
    pub(crate) fn change_log(&self) -> Vec<(Segment, u64)> {
        let with_last_version = |segment: Segment| {
            let mut last = 0;
            let read = segment.for_each::<changed_pages::Reader>(&changed_pages::TABLE, |row| {
                last = last.max(row.version.cast_unsigned());
                Ok(())
            });
            read.ok().map(|()| (segment, last))
        };
        self.segments(&CHANGED_PAGES).into_iter().filter_map(with_last_version).collect()
    }
}
