//! Committing the rows of tables defined by SQL and of data tables.
//!
//! The rows are computed and synced outside the commit lock, from a pinned version. Any number of processes may do so at once:
//! a result that another commit has overtaken is dropped.

use std::sync::Arc;

use pagelake_schemas::{TableGroup, in_dependency_order};

use crate::manifest::TableState;
use crate::{Error, Keys, Result, Segment, Transaction, Version, Writer};

/// What a query has given, or why it has not.
#[derive(Debug)]
pub enum RowChange {
    /// The table's rows are still right.
    None,
    /// These segments replace the rows of these pages.
    Pages(Keys, Vec<Segment>),
    /// These segments replace all rows. The table may have other columns now.
    Whole(Arc<TableGroup>, Vec<Segment>),
    /// The query failed.
    Failed(String),
}

/// A change to one table, ready to be committed.
#[derive(Debug)]
pub struct Refresh {
    /// The number of the version that the query read, and the table's definition and `as_of` there.
    read: u64,
    group: Arc<TableGroup>,
    old_as_of: Option<u64>,
    /// The segments that go.
    replaced: Vec<Segment>,
    change: RowChange,
}

impl Refresh {
    /// Does all the work that needs no lock. `group` is the table's definition in `read`, the version that the query read.
    pub fn prepare(writer: &Writer, read: &Version, group: &Arc<TableGroup>, mut change: RowChange) -> Result<Self> {
        let mut replaced = Vec::new();
        match &mut change {
            RowChange::Pages(pages, added) => {
                let others;
                (replaced, others) = writer.without_pages(read, group, pages)?;
                added.extend(others);
                Segment::sync(&*added)?;
            }
            RowChange::Whole(_, added) => {
                replaced = read.segments(group);
                Segment::sync(&*added)?;
            }
            RowChange::None | RowChange::Failed(_) => {}
        }
        Ok(Self::new(read, group, replaced, change))
    }

    /// One that records a cause.
    pub fn failure(read: &Version, group: &Arc<TableGroup>, cause: String) -> Self {
        Self::new(read, group, Vec::new(), RowChange::Failed(cause))
    }

    fn new(read: &Version, group: &Arc<TableGroup>, replaced: Vec<Segment>, change: RowChange) -> Self {
        Self { read: read.number(), group: Arc::clone(group), old_as_of: read.state_of(group).as_of, replaced, change }
    }

    /// What it changes.
    pub fn change(&self) -> &RowChange {
        &self.change
    }

    /// The size of the files that it replaces. Old versions keep them on disk.
    pub fn replaced_bytes(&self) -> u64 {
        self.replaced.iter().map(Segment::bytes).sum()
    }

    fn is_overtaken(&self, base: &Version) -> bool {
        let as_of = base.state_of(&self.group).as_of;
        let is_in_place = |now: Vec<Segment>| self.replaced.iter().all(|old| now.iter().any(|it| it.is_same_as(old)));
        let is_applicable = match self.change {
            RowChange::None => as_of == self.old_as_of,
            RowChange::Pages(..) => as_of == self.old_as_of && is_in_place(base.segments(&self.group)),
            RowChange::Whole(..) | RowChange::Failed(_) => as_of <= Some(self.read),
        };
        !(is_applicable && base.groups().contains(&self.group) && !base.has_purge_after(self.read))
    }
}

impl Writer {
    /// Commits refreshes of different tables as one version. Returns for each whether it took effect.
    pub fn commit_refreshes(&self, refreshes: Vec<Refresh>) -> Result<Vec<bool>> {
        let log = self.lake.pin()?.change_log();
        self.failpoint("refresh.computed")?;
        let mut transaction = self.begin()?;
        let applied = refreshes.into_iter().map(|refresh| transaction.apply(refresh)).collect();
        transaction.trim_change_log(&log);
        let content_version = transaction.base().content_number();
        transaction.commit_as(content_version)?;
        Ok(applied)
    }

    /// Adds or replaces a table defined by SQL or a data table, with the rows that it has on the version `read`.
    /// Returns false, and changes nothing, if a purge has come since.
    pub fn add_result_table(&self, read: &Version, group: &Arc<TableGroup>, rows: Vec<Segment>) -> Result<bool> {
        Segment::sync(&rows)?;
        self.failpoint("refresh.computed")?;
        let mut transaction = self.begin()?;
        let base = transaction.base();
        if group.sql().is_some() && (base.has_purge_after(read.number()) || read.reads_unpurged_table(group)) {
            return Ok(false);
        }
        base.check_reads(group)?;
        transaction.set_rows(group, read.number(), rows);
        transaction.commit()?;
        Ok(true)
    }
}

impl Version {
    /// Fails if a group's query reads a table that this version lacks, or one that depends on the group's own.
    pub fn check_reads(&self, group: &Arc<TableGroup>) -> Result<()> {
        let Some((sql, table)) = group.sql().zip(group.result_table()) else { return Ok(()) };
        if let Some(dropped) = sql.reads.iter().find(|read| self.group_of(read).is_none()) {
            return Err(Error::TableChanged(dropped.clone()));
        }
        let others = self.groups().iter().filter(|other| other.name != group.name);
        let ordered = in_dependency_order(&others.chain([group]).cloned().collect::<Vec<_>>());
        let is_on_cycle =
            |read: &&String| self.group_of(read).is_some_and(|it| it.sql().is_some() && !ordered.contains(it));
        match sql.reads.iter().find(is_on_cycle) {
            Some(through) => Err(Error::Cycle { table: table.name.clone(), through: through.clone() }),
            None => Ok(()),
        }
    }
}

impl Transaction<'_> {
    fn apply(&mut self, refresh: Refresh) -> bool {
        if refresh.is_overtaken(self.base()) {
            return false;
        }
        let Refresh { read, group, replaced, change, .. } = refresh;
        let state = self.base().state_of(&group);
        match change {
            RowChange::None => self.set_state(&group, TableState { as_of: Some(read), error: None, ..state }),
            RowChange::Pages(pages, added) => {
                if replaced.len() + added.len() > 0 {
                    let draft = self.draft(&group);
                    draft.segments.retain(|it| !replaced.iter().any(|old| old.is_same_as(it)));
                    draft.segments.extend(added);
                    draft.changes.add_keys(&pages);
                }
                self.set_state(&group, TableState { as_of: Some(read), error: None, ..state });
            }
            RowChange::Whole(group, rows) => self.set_rows(&group, read, rows),
            RowChange::Failed(cause) if self.base().predates_purge(&group) => self.empty_table(&group, cause),
            RowChange::Failed(cause) => {
                self.set_state(&group, TableState { error: Some(cause), logged_since: None, ..state });
            }
        }
        true
    }

    /// Gives a table defined by SQL, or a data table, the rows that it has on the version `as_of`.
    pub fn set_rows(&mut self, group: &Arc<TableGroup>, as_of: u64, rows: Vec<Segment>) {
        self.clear(group);
        rows.into_iter().for_each(|segment| self.add(segment));
        let Some(sql) = group.sql() else {
            return self.states.retain(|table, _| group.table(table).is_none());
        };
        let base = self.base();
        let last_change = sql.reads.iter().map(|table| base.content_number_of(table)).max().unwrap_or(0);
        // The log has been kept for the table's old rows, and so covers any newer ones.
        let old = base.state_of(group);
        let logged_since = old.logged_since.filter(|_| base.groups().contains(group) && old.as_of <= Some(as_of));
        let logged_since = group.has_key().then(|| logged_since.unwrap_or(last_change));
        self.set_state(group, TableState { as_of: Some(as_of), error: None, logged_since });
    }

    /// Removes all rows of a table defined by SQL or of a data table, and records why.
    pub fn empty_table(&mut self, group: &Arc<TableGroup>, cause: String) {
        self.clear(group);
        self.set_state(group, TableState { error: Some(cause), ..TableState::default() });
    }

    fn set_state(&mut self, group: &TableGroup, state: TableState) {
        self.states.extend(group.result_table().map(|table| (table.name.clone(), state)));
    }

    /// Removes a table group with its tables. It fails if a table defined by SQL reads one of them.
    pub fn drop_group(&mut self, group: &TableGroup) -> Result<()> {
        for table in &group.tables {
            let reads_it = |other: &&Arc<TableGroup>| other.sql().is_some_and(|sql| sql.reads.contains(&table.name));
            let readers = self.base().groups().iter().filter(reads_it).filter_map(|it| Some(&*it.result_table()?.name));
            let readers = readers.collect::<Vec<_>>().join(", ");
            if !readers.is_empty() {
                return Err(Error::TableInUse { table: table.name.clone(), readers });
            }
        }
        self.clear(&Arc::new(TableGroup { tables: Vec::new(), ..group.clone() }));
        Ok(())
    }
}
