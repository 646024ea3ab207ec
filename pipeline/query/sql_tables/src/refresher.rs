//! Computing one table's rows, and committing them.

use std::error::Error as _;
use std::sync::Arc;

use futures::executor::block_on;
use pagelake_schemas::{TableGroup, in_dependency_order};
use pagelake_session::{
    ChangedPages, Database, Error, QuerySettings, Result, TableQuery, TableRows, TableSource, built_in_views,
};
use pagelake_store::{Due, Keys, Refresh, ResultWriter, RowChange, Segment, Version, Writer};

/// A cause is kept in every manifest, and a message can quote a long value.
const CAUSE_CHARS: usize = 500;

/// Runs the queries of a lake's tables, within one memory limit.
pub struct Refresher<'w> {
    pub(crate) writer: &'w Writer,
    database: Database,
    built_in_views: String,
}

/// What [`Refresher::add`] has added.
pub struct Added {
    /// The table's definition.
    pub group: Arc<TableGroup>,
    /// Whether its query calls a function such as `now()`.
    pub is_volatile: bool,
}

impl<'w> Refresher<'w> {
    /// The lake must have been upgraded.
    pub fn new(writer: &'w Writer, settings: &QuerySettings) -> Result<Self> {
        let database = Database::new(writer.lake().clone(), None, settings)?;
        Ok(Self { writer, database, built_in_views: built_in_views(&settings.definitions) })
    }

    pub(crate) fn pin(&self) -> Result<Arc<Version>> {
        self.database.pin()
    }

    /// Adds a table with its rows in one commit, in place of any of its name that is defined by SQL or holds data.
    pub fn add(&self, name: &str, source: &TableSource) -> Result<Added> {
        loop {
            let version = self.pin()?;
            let query =
                TableQuery { name: name.to_owned(), source: source.clone(), version: Arc::clone(&version), only: None };
            let mut rows = block_on(self.database.run_table_query(query))?;
            version.check_reads(&rows.group)?;
            let segments = block_on(self.write(&mut rows))?;
            if self.writer.add_result_table(&version, &rows.group, segments)? {
                return Ok(Added { group: rows.group, is_volatile: rows.is_volatile });
            }
            self.refresh_all(false)?;
        }
    }

    /// Brings each table that is defined by SQL to the current version, or records why that fails. With `recomputes`,
    /// all rows are computed and written again.
    pub fn refresh_all(&self, recomputes: bool) -> Result<()> {
        while !self.refresh_in_order(recomputes)? {}
        Ok(())
    }

    /// Returns false if a purge has come meanwhile, so that the first tables must be refreshed again.
    fn refresh_in_order(&self, recomputes: bool) -> Result<bool> {
        for name in in_dependency_order(self.pin()?.groups()).iter().map(|group| name_of(group)) {
            // Beside a daemon the lake never stands still, so the goal is the version of this moment.
            let mut version = self.pin()?;
            let goal = version.number();
            while let Some(group) = version.group_of(name).filter(|group| group.sql().is_some()).cloned() {
                if version.reads_unpurged_table(&group) {
                    return Ok(false);
                }
                if !recomputes && self.has_followed(&version, &group, goal) {
                    break;
                }
                let refresh = block_on(self.refresh(&version, &group, recomputes));
                let refresh = refresh.unwrap_or_else(|error| Refresh::failure(&version, &group, cause_of(&error)));
                if self.writer.commit_refreshes(vec![refresh])? == [true] {
                    break;
                }
                version = self.pin()?;
            }
        }
        Ok(true)
    }

    pub(crate) fn has_followed(&self, version: &Version, group: &TableGroup, goal: u64) -> bool {
        version.has_followed(group, goal) && self.has_same_views(group)
    }

    fn has_same_views(&self, group: &TableGroup) -> bool {
        group.sql().is_some_and(|sql| sql.built_in_views == self.built_in_views)
    }

    /// Computes what brings a table to a version.
    pub(crate) async fn refresh(
        &self,
        version: &Arc<Version>,
        group: &Arc<TableGroup>,
        recomputes: bool,
    ) -> Result<Refresh> {
        let due = if recomputes || !self.has_same_views(group) { Due::Whole } else { version.due(group) };
        let change = match due {
            Due::Nothing => RowChange::None,
            Due::Pages(pages) => self.compute(version, group, Some(pages)).await?,
            Due::Whole => self.compute(version, group, None).await?,
        };
        // Equal rows keep their files, so that no plain reader is overtaken and no other table becomes due.
        let content = |segments: &[Segment]| segments.iter().map(Segment::content_id).collect::<Vec<_>>();
        let is_same = matches!(&change, RowChange::Whole(new, rows)
            if new == group && !recomputes && !group.has_key() && content(rows) == content(&version.segments(group)));
        Ok(Refresh::prepare(self.writer, version, group, if is_same { RowChange::None } else { change })?)
    }

    /// The rows of some pages, or all rows.
    pub(crate) async fn compute(
        &self,
        version: &Arc<Version>,
        group: &Arc<TableGroup>,
        pages: Option<Keys>,
    ) -> Result<RowChange> {
        let sql = group.sql().cloned().unwrap_or_default();
        let query = TableQuery {
            name: name_of(group).to_owned(),
            source: TableSource::StoredQuery(sql.query, sql.views),
            version: Arc::clone(version),
            only: pages.clone().map(|pages| ChangedPages::find(self.writer, version, group, pages)).transpose()?,
        };
        let mut rows = self.database.run_table_query(query).await?;
        let segments = self.write(&mut rows).await?;
        Ok(match pages.filter(|_| rows.is_partial) {
            Some(pages) => RowChange::Pages(pages, segments),
            None => RowChange::Whole(rows.group, segments),
        })
    }

    async fn write(&self, rows: &mut TableRows) -> Result<Vec<Segment>> {
        let mut segments = ResultWriter::new(self.writer, &rows.group);
        while let Some(batches) = rows.next().await? {
            segments.write(&batches)?;
        }
        Ok(segments.finish()?)
    }
}

pub(crate) fn name_of(group: &TableGroup) -> &str {
    group.result_table().map_or(&group.name, |table| &table.name)
}

/// An error and its hint, on one line.
pub(crate) fn cause_of(error: &Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    let message = causes.fold(error.to_string(), |message, cause| format!("{message}: {cause}"));
    let mut line: String = message.chars().take(CAUSE_CHARS).map(|c| if c == '\n' { ' ' } else { c }).collect();
    line.extend(error.hint().map(|hint| format!("; {hint}")));
    line
}
