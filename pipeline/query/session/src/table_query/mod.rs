//! Runs the query of a table defined by SQL, or reads a data file, and gives the rows as the lake stores them.
//!
//! | module | job |
//! |---|---|
//! | `definition` | the table group that a query defines: its columns, and what it reads |
//! | `per_page` | finds whether each row depends on one page, and makes the plan say on which |
//! | `page_scan` | reads only some pages' rows of the lake's tables |

mod definition;
mod page_scan;
mod per_page;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::{CastOptions, cast_with_options};
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::{Expr, LogicalPlan, Volatility};
use datafusion::physical_plan::execute_stream;
use datafusion::sql::parser;
use datafusion::sql::sqlparser::ast;
use futures::StreamExt;
use pagelake_schemas::{Origin, TableGroup};
use pagelake_store::Version;

pub use self::definition::built_in_views;
pub use self::page_scan::ChangedPages;
use self::per_page::has_node;
use crate::error::user_error;
use crate::namespace::TableScope;
use crate::optimizer::depends_on_row_order;
use crate::task::{ResultSender, Task};
use crate::{Database, Error, Result, Session, Statement};

/// Where a table's rows come from.
#[derive(Clone, Debug)]
pub enum TableSource {
    /// A new query, which sees the views in the configured folder.
    NewQuery(String),
    /// A query with the user's views that the lake has stored for it.
    StoredQuery(String, BTreeMap<String, String>),
    /// A CSV or Parquet file.
    DataFile(PathBuf),
}

/// What to compute.
#[derive(Debug)]
pub struct TableQuery {
    /// The table's name.
    pub name: String,
    /// Its query or file.
    pub source: TableSource,
    /// The version to read.
    pub version: Arc<Version>,
    /// If set, only these pages' rows are computed, provided that the query still defines the same table group.
    pub only: Option<ChangedPages>,
}

/// The rows of a table, as they are computed. Dropping it cancels the query.
pub struct TableRows {
    /// The table group that the query defines.
    pub group: Arc<TableGroup>,
    /// Whether they are only the rows of the pages that were asked for.
    pub is_partial: bool,
    /// Whether the query calls a function such as `now()` or `random()`, and so can give other rows on the same version.
    pub is_volatile: bool,
    batches: Task<Vec<RecordBatch>>,
}

impl TableRows {
    /// The next rows, in one batch for each table of the group, or `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<RecordBatch>>> {
        self.batches.next().await.map_err(explain_timeout)
    }
}

/// A [`TableRows`] without its rows.
type Heading = OnceLock<(Arc<TableGroup>, bool, bool)>;

impl Database {
    /// Starts a table's query, and returns once it has been planned.
    pub async fn run_table_query(&self, query: TableQuery) -> Result<TableRows> {
        let (table, version, timeout) = (query.name.clone(), Arc::clone(&query.version), self.settings.table_timeout);
        let (session, views) = match &query.source {
            // The guard of network clients refuses writes and files.
            TableSource::NewQuery(_) => (self.network_session(timeout), None),
            TableSource::StoredQuery(_, views) => (self.network_session(timeout), Some(views.clone())),
            TableSource::DataFile(_) => (self.session().in_file_order(), Some(BTreeMap::new())),
        };
        session.catalog.scope.get_or_init(|| TableScope { table, views });
        let (session, heading) = (session.fixed_at(version), Arc::new(Heading::new()));
        let planned = Arc::clone(&heading);
        // Plans are built and dropped on the statement's thread, which has the stack for it.
        let mut batches =
            Task::start(Some(timeout), async move |results| produce(&session, query, &planned, results).await)?;
        batches.next().await.map_err(explain_timeout)?;
        let (group, is_partial, is_volatile) =
            heading.get().cloned().ok_or_else(pagelake_dialect::SqlError::internal)?;
        Ok(TableRows { group, is_partial, is_volatile, batches })
    }
}

fn explain_timeout(error: Error) -> Error {
    match error.code() {
        code @ "57014" => {
            Error::sql(code, "the query took too long", "make it faster, or raise query.table_timeout_seconds")
        }
        _ => error,
    }
}

/// Sets the heading, sends no batches to say so, and then sends the rows.
async fn produce(
    session: &Session,
    TableQuery { name, source, version, only }: TableQuery,
    heading: &Heading,
    results: &ResultSender<Vec<RecordBatch>>,
) -> Result<()> {
    let text = match &source {
        TableSource::NewQuery(text) | TableSource::StoredQuery(text, _) => text.clone(),
        TableSource::DataFile(path) => format!("SELECT * FROM {}", crate::literal(&path.to_string_lossy())),
    };
    let statement = the_query_in(&text)?;
    let plan = session.plan(&statement, &version).await.map_err(|error| definition::explain(error, session, &name))?;
    let failed = |error| session.user_error(&error, &statement);
    let (is_volatile, optimized) =
        (has_node(&plan, is_volatile), session.context.state().optimize(&plan).map_err(failed)?);
    let (origin, keyed) = match source {
        TableSource::DataFile(_) => (Origin::Data, None),
        _ => {
            let keyed = if is_volatile { None } else { per_page::with_key(&optimized, &version) };
            (Origin::Sql(definition::of(session, &version, text)?), keyed)
        }
    };
    // A float sum or a tie must not change with the layout of the files, or `--follow` would report its row again.
    let needs_order = keyed.is_none() && has_node(&plan, depends_on_row_order);
    let mut state = if needs_order { session.clone().repeatable() } else { session.clone() }.context.state();
    state.config_mut().set_extension(Arc::clone(&version));

    let (mut plan, key) = keyed.map_or((optimized, None), |(plan, key)| (plan, Some(key)));
    let group = Arc::new(definition::table_group(&name, origin, plan.schema().as_arrow(), key)?);
    let only = only.filter(|only| only.group == group);
    if let Some(pages) = &only {
        plan = pages.restrict(plan, &version).map_err(failed)?;
        state.config_mut().options_mut().execution.target_partitions = 1;
    }
    let physical = crate::interruptible::physical_plan(&state, plan).await.map_err(failed)?;
    let mut batches = execute_stream(physical, state.task_ctx()).map_err(failed)?;
    heading.get_or_init(|| (Arc::clone(&group), only.is_some(), is_volatile));
    results.send(Vec::new()).await;
    while let Some(batch) = batches.next().await {
        results.send(as_stored(&batch.map_err(|error| user_error(&error, "", &[]))?, &group)?).await;
    }
    Ok(())
}

/// A definition is a `SELECT`, alone or in a `CREATE VIEW` or `CREATE TABLE ... AS`.
fn the_query_in(text: &str) -> Result<Statement> {
    let not_a_query = || {
        Error::sql("42601", "a table's definition must be one SELECT", "put one query in the file, and nothing else")
    };
    let [statement] = <[Statement; 1]>::try_from(Statement::parse_all(text)?).map_err(|_| not_a_query())?;
    let query = match statement.syntax() {
        Some(ast::Statement::Query(query)) => query,
        Some(ast::Statement::CreateView(view)) if view.columns.is_empty() => &view.query,
        Some(ast::Statement::CreateTable(table)) if table.columns.is_empty() => {
            table.query.as_ref().ok_or_else(not_a_query)?
        }
        _ => return Err(not_a_query()),
    };
    let parsed = Arc::new(parser::Statement::Statement(Box::new(ast::Statement::Query(query.clone()))));
    Ok(Statement { parsed, ..statement })
}

/// The plan must not be optimized yet, since that turns `now()` into a constant.
fn is_volatile(node: &LogicalPlan) -> bool {
    let varies = |part: &Expr| {
        Ok(matches!(part, Expr::ScalarFunction(call) if call.func.signature().volatility != Volatility::Immutable))
    };
    node.expressions().iter().any(|expression| expression.exists(varies).unwrap_or(true))
}

/// Casts a batch to the types of a group's tables. If the first has only the key, that is the batch's last column.
fn as_stored(batch: &RecordBatch, group: &TableGroup) -> Result<Vec<RecordBatch>> {
    let (mut columns, exactly) = (batch.columns().iter(), CastOptions { safe: false, ..CastOptions::default() });
    let mut batches = Vec::new();
    for schema in group.tables.iter().rev().map(|table| table.batch_schema()) {
        let cast = schema.fields().iter().zip(&mut columns).map(|(field, column)| {
            cast_with_options(column, field.data_type(), &exactly).map_err(|error| {
                let message = format!("the column {} has a value that a table cannot store: {error}", field.name());
                Error::sql("22003", message, "cast it to another type")
            })
        });
        let columns = cast.collect::<Result<_>>()?;
        batches.insert(0, RecordBatch::try_new(schema, columns)?);
    }
    Ok(batches)
}
