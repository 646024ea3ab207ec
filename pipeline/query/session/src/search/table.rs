//! The rows of one search, best first.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Weak};

use async_trait::async_trait;
use datafusion::arrow::array::{ArrayRef, Float64Array, RecordBatch, RecordBatchOptions, StringViewArray};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::{SchemaProvider, Session, TableProvider};
use datafusion::common::cast::as_boolean_array;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, DataFusionError, Result, plan_datafusion_err};
use datafusion::datasource::TableType;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::physical_plan::{ExecutionPlan, PhysicalExpr, collect};
use futures::{StreamExt, TryStreamExt, stream};
use pagelake_dialect::SqlError;
use pagelake_search::{Control, Hit, Markers, Query, Results, Searcher};
use pagelake_store::Version;

use crate::namespace::FETCHES;
use crate::task::cancellation_check;

/// Each batch reads the texts of its hits from all over the lake, so batches are few and large.
const BATCH_ROWS: usize = 1 << 16;
/// The first is small, for a client that reads no more, and each further one is 16 times as large.
const FIRST_BATCH_ROWS: usize = 256;

static SCHEMA: LazyLock<SchemaRef> = LazyLock::new(|| {
    let text = |name, is_nullable| Field::new(name, DataType::Utf8View, is_nullable);
    let score = Field::new("score", DataType::Float64, false);
    Arc::new(Schema::new(vec![
        text("page_id", false),
        text("url", true),
        text("title", true),
        score,
        text("snippet", true),
    ]))
});

/// Told how much of the search index is built, and how much there is to build.
#[derive(Clone)]
pub(crate) struct IndexProgress(pub(crate) Arc<dyn Fn(u64, u64) + Send + Sync>);

impl fmt::Debug for IndexProgress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("IndexProgress")
    }
}

#[derive(Clone, Debug)]
pub(crate) struct SearchTable {
    pub(super) query: Query,
    pub(super) markers: Markers,
    pub(super) catalog: Weak<dyn SchemaProvider>,
    pub(super) searcher: Arc<Searcher>,
    pub(super) progress: IndexProgress,
}

pub(super) fn as_sql_error(error: pagelake_search::Error) -> DataFusionError {
    match error {
        pagelake_search::Error::Store(error) => DataFusionError::External(Box::new(error)),
        pagelake_search::Error::TooManyWords(_) => SqlError::new("54000", error.to_string(), error.hint()).into(),
        _ => SqlError::new("58030", error.to_string(), error.hint()).into(),
    }
}

impl SearchTable {
    /// The rows of `fetches` in a version that is older than that table.
    async fn inferred_fetches(&self, state: &dyn Session, version: &Version) -> Result<Vec<RecordBatch>> {
        let catalog = self.catalog.upgrade().filter(|_| !version.has_fetches());
        let Some(catalog) = catalog else { return Ok(Vec::new()) };
        let fetches =
            catalog.table(FETCHES).await?.ok_or_else(|| plan_datafusion_err!("there is no table {FETCHES}"))?;
        collect(fetches.scan(state, None, &[], None).await?, state.task_ctx()).await
    }
}

#[async_trait]
impl TableProvider for SearchTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&SCHEMA)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    /// Conditions are tested before the limit and the snippets, unless they need a snippet or another query.
    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        let needs_more = |part: &Expr| {
            Ok(matches!(part, Expr::Column(column) if column.name == "snippet")
                || matches!(
                    part,
                    Expr::ScalarSubquery(_) | Expr::InSubquery(_) | Expr::Exists(_) | Expr::OuterReferenceColumn(..)
                ))
        };
        let support = |filter: &&Expr| match filter.exists(needs_more)? {
            true => Ok(TableProviderFilterPushDown::Unsupported),
            false => Ok(TableProviderFilterPushDown::Exact),
        };
        filters.iter().map(support).collect()
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let version =
            state.config().get_extension::<Version>().ok_or_else(|| plan_datafusion_err!("no version is pinned"))?;
        let condition = conjunction(filters.iter().cloned()).map(|condition| {
            let is_used =
                |field: &&Arc<Field>| condition.column_refs().iter().any(|column| column.name == *field.name());
            let schema = Arc::new(Schema::new(SCHEMA.fields().iter().filter(is_used).cloned().collect::<Vec<_>>()));
            let names = DFSchema::try_from(Arc::clone(&schema))?;
            state.create_physical_expr(condition, &names).map(|condition| (condition, schema))
        });
        let scan = SearchScan {
            table: self.clone(),
            inferred_fetches: self.inferred_fetches(state, &version).await?,
            version,
            schema: projection.map_or(Ok(self.schema()), |columns| SCHEMA.project(columns).map(Arc::new))?,
            condition: condition.transpose()?,
            limit,
        };
        Ok(Arc::new(StreamingTableExec::try_new(
            Arc::clone(&scan.schema),
            vec![Arc::new(scan)],
            None,
            [],
            false,
            None,
        )?))
    }
}

#[derive(Clone, Debug)]
struct SearchScan {
    table: SearchTable,
    version: Arc<Version>,
    inferred_fetches: Vec<RecordBatch>,
    schema: SchemaRef,
    /// With the columns that it reads.
    condition: Option<(Arc<dyn PhysicalExpr>, SchemaRef)>,
    limit: Option<usize>,
}

impl SearchScan {
    fn with_control<T>(&self, work: impl FnOnce(Control<'_>) -> pagelake_search::Result<T>) -> Result<T> {
        work(Control { should_stop: &cancellation_check(), progress: &*self.table.progress.0 }).map_err(as_sql_error)
    }

    fn ranked(&self) -> Result<Results> {
        let SearchTable { searcher, query, .. } = &self.table;
        let mut results =
            self.with_control(|control| searcher.search(&self.version, &self.inferred_fetches, query, control))?;
        if let Some((condition, columns)) = &self.condition {
            let mut kept = Vec::new();
            for hits in results.hits.chunks(BATCH_ROWS) {
                let passes = condition.evaluate(&self.rows(&results, hits, columns)?)?.into_array(hits.len())?;
                kept.extend(
                    hits.iter()
                        .zip(as_boolean_array(&passes)?)
                        .filter(|(_, passes)| *passes == Some(true))
                        .map(|(hit, _)| hit),
                );
            }
            results.hits = kept;
        }
        results.rank(self.limit);
        Ok(results)
    }

    fn rows(&self, results: &Results, hits: &[Hit], schema: &SchemaRef) -> Result<RecordBatch> {
        let SearchTable { query, markers, .. } = &self.table;
        let column = |field: &Arc<Field>| -> Result<ArrayRef> {
            Ok(Arc::<StringViewArray>::new(match field.name().as_str() {
                "page_id" => hits.iter().map(|hit| Some(results.page_id(hit).to_string())).collect(),
                "url" => hits.iter().map(|hit| results.url(hit)).collect(),
                "title" => results.titles(hits).map_err(as_sql_error)?.into(),
                "score" => return Ok(Arc::new(Float64Array::from_iter_values(hits.iter().map(|hit| hit.score)))),
                _ => self.with_control(|control| results.snippets(hits, query, markers, control))?.into(),
            }))
        };
        let columns = schema.fields().iter().map(column).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(hits.len()));
        Ok(RecordBatch::try_new_with_options(Arc::clone(schema), columns, &options)?)
    }
}

impl PartitionStream for SearchScan {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let scan = Arc::new(self.clone());
        let batches = async move {
            let searching = Arc::clone(&scan);
            let results = Arc::new(blocking(move || searching.ranked()).await?);
            let count = results.hits.len();
            let next = move |last: &Range<usize>| {
                (last.end < count).then(|| last.end..count.min(last.end + BATCH_ROWS.min(16 * last.len())))
            };
            let ranges = std::iter::successors(Some(0..count.min(FIRST_BATCH_ROWS)), next);
            Ok::<_, DataFusionError>(stream::iter(ranges).then(move |range| {
                let (scan, results) = (Arc::clone(&scan), Arc::clone(&results));
                blocking(move || scan.rows(&results, &results.hits[range], &scan.schema))
            }))
        };
        Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&self.schema), stream::once(batches).try_flatten()))
    }
}

/// The store waits for a bucket by blocking, which a worker thread of the runtime must not do.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|_| SqlError::internal())?
}
