//! Computing one table's rows, and committing them.

use std::error::Error as _;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use pagelake_schemas::{Definitions, TableGroup};
use pagelake_session::{
    ChangedPages, Database, Error, QuerySettings, Result, SqlError, TableQuery, TableRows, TableSource, built_in_views,
};
use pagelake_store::{Due, Keys, Refresh, ResultWriter, RowChange, Segment, Version, Writer};

/// A cause is kept in every manifest, and a message can quote a long value.
const CAUSE_CHARS: usize = 500;

/// Runs the queries of a lake's tables, within one memory limit.
pub struct Refresher<'w> {
    pub(crate) writer: &'w Writer,
    database: Database,
    pub(crate) built_in_views: String,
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
    /// `None` if the rows may have what `forget` has removed. The other tables must then catch up before another try.
    pub fn add(&self, name: &str, source: &TableSource) -> Result<Option<Added>> {
        let (name, version) = (name.to_owned(), self.pin()?);
        let query = TableQuery { name, source: source.clone(), version: Arc::clone(&version), only: None };
        let (rows, segments) = block_on(async {
            let mut rows = self.database.run_table_query(query).await?;
            version.check_reads(&rows.group)?;
            self.write(&mut rows).await.map(|segments| (rows, segments))
        })?;
        let is_added = self.writer.add_result_table(&version, &rows.group, segments)?;
        Ok(is_added.then_some(Added { group: rows.group, is_volatile: rows.is_volatile }))
    }

    /// Computes what brings a table to a version.
    pub(crate) async fn refresh(
        &self,
        version: &Arc<Version>,
        group: &Arc<TableGroup>,
        recomputes: bool,
    ) -> Result<Refresh> {
        let due =
            if recomputes || !has_same_views(group, &self.built_in_views) { Due::Whole } else { version.due(group) };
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

/// Whether no table defined by SQL is due or failing.
pub fn are_current(version: &Version, definitions: &Definitions) -> bool {
    let (mut groups, views) = (version.groups().iter().filter(|it| it.sql().is_some()), built_in_views(definitions));
    groups.all(|group| has_followed(version, group, version.number(), &views))
}

/// Whether a table has followed every change up to the version `goal`, under these built-in views.
pub(crate) fn has_followed(version: &Version, group: &TableGroup, goal: u64, built_in_views: &str) -> bool {
    version.has_followed(group, goal) && has_same_views(group, built_in_views)
}

fn has_same_views(group: &TableGroup, built_in_views: &str) -> bool {
    group.sql().is_some_and(|sql| sql.built_in_views == built_in_views)
}

/// Runs work on this thread, with the timers that a timeout needs. A panic is an error of that one table.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    runtime.block_on(AssertUnwindSafe(work).catch_unwind()).unwrap_or_else(|_| Err(SqlError::internal().into()))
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
