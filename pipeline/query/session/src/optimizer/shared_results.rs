//! Materializes a repeated subplan if it is not deterministic.
//!
//! DataFusion plans a `WITH` query again at each use. With a `LIMIT`, ties in a window's order or a sum
//! of floats, the uses could then disagree. Such a subplan runs when it is first read, and its rows stay
//! in memory until the statement ends.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use async_trait::async_trait;
use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DataFusionError, Result, internal_datafusion_err};
use datafusion::datasource::cte_worktable::CteWorkTable;
use datafusion::datasource::{TableType, provider_as_source, source_as_provider};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::logical_expr::{Distinct, Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, WindowFrameUnits};
use datafusion::optimizer::{OptimizerConfig, OptimizerRule};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use futures::future::{BoxFuture, Shared};
use futures::lock::Mutex;
use futures::{FutureExt, TryStreamExt, stream};

#[derive(Debug)]
pub(super) struct ShareResults;

impl OptimizerRule for ShareResults {
    fn name(&self) -> &str {
        "share_results"
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let (mut plan, mut count) = (plan, 0);
        // A subplan inside another is replaced first, so that its uses inside and outside share it.
        while let Some(subplan) = smallest_repeated_subplan(&plan)? {
            crate::task::stop_if_cancelled()?;
            let scan = shared(&subplan.plan)?;
            let replace = |node| {
                let is_copy = Subplan::of(&node)?.as_ref() == Some(&subplan);
                Ok(if is_copy { Transformed::yes(scan.clone()) } else { Transformed::no(node) })
            };
            (plan, count) = (plan.transform_up_with_subqueries(replace)?.data, count + 1);
        }
        Ok(Transformed::new_transformed(plan, count > 0))
    }
}

fn smallest_repeated_subplan(plan: &LogicalPlan) -> Result<Option<Subplan>> {
    let mut uses: HashMap<Subplan, usize> = HashMap::new();
    plan.apply_with_subqueries(|node| {
        Subplan::of(node)?.into_iter().for_each(|subplan| *uses.entry(subplan).or_default() += 1);
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(uses.into_iter().filter(|(_, count)| *count > 1).map(|(subplan, _)| subplan).min_by_key(|subplan| subplan.size))
}

/// A subplan that can be shared. Two are equal only if they are copies of the same plan.
#[derive(Eq, Hash, PartialEq)]
struct Subplan {
    plan: LogicalPlan,
    /// The pointers of its table sources. Plans compare tables by name, and every `generate_series` has the same
    /// name.
    tables: Vec<usize>,
    size: usize,
}

impl Subplan {
    fn of(plan: &LogicalPlan) -> Result<Option<Self>> {
        if !depends_on_row_order(plan)
            || !plan.all_out_ref_exprs().is_empty()
            || !plan.get_parameter_names()?.is_empty()
        {
            return Ok(None);
        }
        let (mut tables, mut size, mut can_be_shared) = (Vec::new(), 0, true);
        // A recursive query's work table has different rows in each iteration.
        let mut defined = Vec::new();
        plan.apply_with_subqueries(|node| {
            match node {
                LogicalPlan::RecursiveQuery(query) => defined.push(query.name.clone()),
                LogicalPlan::TableScan(scan) => {
                    let is_work_table = source_as_provider(&scan.source).is_ok_and(|table| table.is::<CteWorkTable>());
                    can_be_shared &= !is_work_table || defined.iter().any(|name| name == scan.table_name.table());
                    tables.push(Arc::as_ptr(&scan.source).addr());
                }
                _ => {}
            }
            size += 1;
            can_be_shared &= !node.expressions().iter().any(Expr::is_volatile);
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(can_be_shared.then(|| Self { plan: plan.clone(), tables, size }))
    }
}

/// Whether the order of an operator's input can change its result.
pub(crate) fn depends_on_row_order(node: &LogicalPlan) -> bool {
    let (calls, input) = match node {
        LogicalPlan::Limit(_) | LogicalPlan::Distinct(Distinct::On(_)) => return true,
        LogicalPlan::Aggregate(groups) => (&groups.aggr_expr, &groups.input),
        LogicalPlan::Window(window) => (&window.window_expr, &window.input),
        _ => return false,
    };
    let is_fraction = |argument: &Expr| {
        let written = if let Expr::Cast(cast) = argument { &cast.expr } else { argument };
        written.get_type(input.schema()).is_ok_and(|own| own.is_floating())
    };
    let varies = |name: &str, arguments: &[Expr]| aggregate_depends_on_order(name, arguments.iter().any(is_fraction));
    let is_unstable = |call: &Expr| {
        Ok(match call {
            Expr::AggregateFunction(call) => varies(call.func.name(), &call.params.args),
            Expr::WindowFunction(call)
                if ["rank", "dense_rank", "percent_rank", "cume_dist"].contains(&call.fun.name()) =>
            {
                false
            }
            Expr::WindowFunction(call) => {
                let frame = &call.params.window_frame;
                let is_whole = frame.start_bound.is_unbounded() && frame.end_bound.is_unbounded();
                (frame.units == WindowFrameUnits::Rows && !is_whole) || varies(call.fun.name(), &call.params.args)
            }
            _ => false,
        })
    };
    calls.iter().any(|call| call.exists(is_unstable).unwrap_or(true))
}

/// Whether an aggregate function's result may change with the order of its input.
pub(super) fn aggregate_depends_on_order(name: &str, has_float_argument: bool) -> bool {
    match name {
        "count" | "min" | "max" | "pg_float_min" | "pg_float_max" | "bool_and" | "bool_or" | "median"
        | "percentile_cont" | "percentile_disc" | "mode" => false,
        // Integer sums are exact in any order, and float sums are not.
        "sum" | "avg" => has_float_argument,
        _ => true,
    }
}

/// A scan with the columns of `plan`, all of whose copies read one result.
pub(crate) fn shared(plan: &LogicalPlan) -> Result<LogicalPlan> {
    let columns = plan.schema().columns();
    // Plans compare tables by name, so each result has its own.
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let name = format!("shared_{}", COUNT.fetch_add(1, Ordering::Relaxed));
    let place = |at: usize| format!("{name}_{at}");
    let numbered = columns.iter().enumerate().map(|(at, column)| Expr::Column(column.clone()).alias(place(at)));
    let table =
        SharedTable { plan: LogicalPlanBuilder::from(plan.clone()).project(numbered)?.build()?, run: Mutex::default() };
    let named = columns.into_iter().enumerate().map(|(at, column)| {
        Expr::Column(Column::new(Some(name.as_str()), place(at))).alias_qualified(column.relation, column.name)
    });
    LogicalPlanBuilder::scan(name.as_str(), provider_as_source(Arc::new(table)), None)?.project(named)?.build()
}

#[derive(Debug)]
struct SharedTable {
    plan: LogicalPlan,
    /// Only the physical plan keeps the run alive, so a prepared statement starts a new one each time.
    run: Mutex<Weak<SharedExecution>>,
}

#[async_trait]
impl TableProvider for SharedTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(self.plan.schema().inner())
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let mut known = self.run.lock().await;
        let run = match known.upgrade() {
            Some(run) => run,
            None => {
                let state = session.as_any().downcast_ref::<SessionState>();
                let state = state.ok_or_else(|| internal_datafusion_err!("the session is not DataFusion's"))?;
                // The plan has been analyzed already.
                let plan = state.optimizer().optimize(self.plan.clone(), state, |_, _| {})?;
                let plan = crate::interruptible::physical_plan(state, plan).await?;
                Arc::new(SharedExecution { schema: self.schema(), plan, rows: OnceLock::new() })
            }
        };
        *known = Arc::downgrade(&run);
        Ok(Arc::new(StreamingTableExec::try_new(self.schema(), vec![run], projection, [], false, limit)?))
    }
}

type SharedRows = Result<Arc<(Vec<RecordBatch>, MemoryReservation)>, Arc<DataFusionError>>;

/// One execution of a shared subplan.
#[derive(Debug)]
struct SharedExecution {
    schema: SchemaRef,
    plan: Arc<dyn ExecutionPlan>,
    rows: OnceLock<Shared<BoxFuture<'static, SharedRows>>>,
}

impl PartitionStream for SharedExecution {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, task: Arc<TaskContext>) -> SendableRecordBatchStream {
        let rows = self.rows.get_or_init(|| {
            let rows = collect(Arc::clone(&self.plan), self.schema.clone(), task);
            rows.map(|rows| rows.map(Arc::new).map_err(Arc::new)).boxed().shared()
        });
        let batches = stream::once(rows.clone()).map_err(DataFusionError::Shared);
        let batches = batches.map_ok(|rows| stream::iter(rows.0.clone().into_iter().map(Ok))).try_flatten();
        Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&self.schema), batches))
    }
}

async fn collect(
    plan: Arc<dyn ExecutionPlan>,
    schema: SchemaRef,
    task: Arc<TaskContext>,
) -> Result<(Vec<RecordBatch>, MemoryReservation)> {
    let (mut kept, memory) = (Vec::new(), MemoryConsumer::new("a shared result").register(task.memory_pool()));
    let mut batches = execute_stream(plan, task)?;
    while let Some(batch) = batches.try_next().await? {
        // Batches are often slices of one buffer, which must not count once for each.
        let sizes = batch.columns().iter().map(|column| column.to_data().get_slice_memory_size());
        memory.try_grow(sizes.sum::<Result<usize, _>>()?)?;
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        kept.push(RecordBatch::try_new_with_options(Arc::clone(&schema), batch.columns().to_vec(), &options)?);
    }
    Ok((kept, memory))
}
