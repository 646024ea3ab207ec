//! An operator that runs a subplan as a job of the cluster, and gives its rows as one partition.

use std::fmt;
use std::sync::Arc;

use ballista_core::execution_plans::execute_physical_plan;
use ballista_core::extension::SessionConfigExt;
use ballista_core::serde::BallistaPhysicalExtensionCodec;
use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{DataFusionError, Result, exec_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::expressions::{self, Column};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PhysicalExpr, PlanProperties, displayable,
};
use datafusion_proto::protobuf::PhysicalPlanNode;
use futures::{StreamExt, TryStreamExt, stream};

use super::target::Cluster;

type Plan = Arc<dyn ExecutionPlan>;

/// One loss can cost two: the scheduler may give tasks of the next attempt to an executor before it misses it.
const ATTEMPTS: usize = 5;

#[derive(Debug)]
pub(super) struct JobExec {
    cluster: Arc<Cluster>,
    plan: Plan,
    properties: Arc<PlanProperties>,
}

impl JobExec {
    /// Stands in for `replaced`, and runs `plan`, which gives the same rows.
    pub(super) fn new(cluster: Arc<Cluster>, replaced: &Plan, plan: Plan) -> Result<Self> {
        let properties = match replaced.output_partitioning().partition_count() {
            1 => Arc::clone(replaced.properties()),
            _ => Arc::clone(CoalescePartitionsExec::new(Arc::clone(replaced)).properties()),
        };
        Ok(Self { cluster, plan: without_string_views(plan)?, properties })
    }

    /// What the scheduler receives.
    pub(super) fn plan(&self) -> &Plan {
        &self.plan
    }
}

/// An executor cuts a large batch into slices that fit its messages, but a slice of string views keeps all the text.
fn without_string_views(plan: Plan) -> Result<Plan> {
    let schema = plan.schema();
    let columns = schema.fields().iter().enumerate().map(|(at, field)| {
        let column: Arc<dyn PhysicalExpr> = Arc::new(Column::new(field.name(), at));
        let column = match field.data_type() {
            DataType::Utf8View => expressions::cast(column, &schema, DataType::LargeUtf8)?,
            _ => column,
        };
        Ok((column, field.name().clone()))
    });
    Ok(Arc::new(ProjectionExec::try_new(columns.collect::<Result<Vec<_>>>()?, plan)?))
}

fn with_schema(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let columns = batch.columns().iter().zip(schema.fields()).map(|(column, field)| cast(column, field.data_type()));
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(Arc::clone(schema), columns.collect::<Result<_, _>>()?, &options)?)
}

impl DisplayAs for JobExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        if format == DisplayFormatType::TreeRender {
            return write!(f, "scheduler={}", self.cluster.scheduler);
        }
        write!(f, "{}: scheduler={}", self.name(), self.cluster.scheduler)?;
        let plan = displayable(self.plan.as_ref()).indent(false).to_string();
        plan.lines().try_for_each(|line| write!(f, "\n| {line}"))
    }
}

impl ExecutionPlan for JobExec {
    fn execute(&self, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (cluster, plan, schema) = (Arc::clone(&self.cluster), Arc::clone(&self.plan), self.schema());
        let job = run(format!("http://{}", cluster.scheduler), plan, context);
        let batches = stream::once(job).try_flatten().map(move |batch| match batch {
            Ok(batch) => with_schema(&batch, &schema),
            Err(error) => Err(job_error(&error.message(), &cluster)),
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }

    fn name(&self) -> &str {
        "ClusterJobExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Plan>) -> Result<Plan> {
        Ok(self)
    }
}

/// Waits until the job is done, and gives its rows. No row is read before that, so a job can start again.
async fn run(url: String, plan: Plan, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
    let (config, codec) = (context.session_config(), BallistaPhysicalExtensionCodec::default());
    let ballista = config.ballista_config();
    let attempt = || {
        let (url, plan, session) = (url.clone(), Arc::clone(&plan), context.session_id());
        execute_physical_plan::<PhysicalPlanNode>(url, &ballista, plan, &codec, session, config.clone())
    };
    for _ in 1..ATTEMPTS {
        match attempt().await {
            Err(error) if lost_an_executor(&error.message()) => tracing::warn!("an executor was lost: starting again"),
            done => return done,
        }
    }
    attempt().await
}

/// `ballista-node` cancels the jobs of a lost executor, and fails a stage as soon as a task cannot fetch its input.
fn lost_an_executor(error: &str) -> bool {
    error.ends_with(" failed: Cancelled") || error.contains(" has failed 1 times, most recent failure reason: ")
}

/// Ballista reports a task's error as text, in Rust's debug form.
fn job_error(text: &str, cluster: &Cluster) -> DataFusionError {
    tracing::debug!(error = text, "a job failed");
    if let Some(cause) = query_fault(text) {
        DataFusionError::Execution(cause)
    } else if lost_an_executor(text) {
        exec_datafusion_err!(
            "the cluster failed: it lost an executor in each of {ATTEMPTS} attempts: {text}\n\
             hint: see the executors' logs; they must have enough memory, and reach each other"
        )
    } else if text.contains("the cluster has no executor") {
        exec_datafusion_err!("the cluster failed: it has no executor\nhint: start `ballista-node executor`")
    } else if ["No such file", "NotFound"].iter().any(|sign| text.contains(sign)) {
        let folder = cluster.version.folder().display();
        exec_datafusion_err!(
            "the cluster cannot read all of the lake's files\nhint: every executor must see them under the same path: {folder}"
        )
    } else if text.contains("rejected by executor") {
        exec_datafusion_err!(
            "an executor refused the query\nhint: its log says why; every node must be this release's ballista-node"
        )
    } else {
        exec_datafusion_err!("the cluster failed: {text}\nhint: see the scheduler's log, or run it without --cluster")
    }
}

/// The message of an error that the query would also raise without a cluster, such as a failed cast.
fn query_fault(text: &str) -> Option<String> {
    let (_, error) = text.split_once("runtime execution error: ")?;
    if error.contains("ArrowError(DivideByZero") {
        return Some("Divide by zero".to_owned());
    }
    let kinds = ["Execution(", "Plan(", "CastError(", "ParseError(", "ComputeError(", "ArithmeticOverflow("];
    let (kind, _) = error.split_once('"').filter(|(kind, _)| kinds.iter().any(|known| kind.ends_with(known)))?;
    serde_json::Deserializer::from_str(&error[kind.len()..]).into_iter().next()?.ok()
}
