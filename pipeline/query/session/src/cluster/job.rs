//! An operator that runs a subplan as a job of the cluster, and gives its rows as one partition.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::expressions::{self, Column};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PhysicalExpr, PlanProperties, displayable,
};
use futures::{StreamExt, TryStreamExt, stream};

use super::submit;
use super::target::Cluster;

type Plan = Arc<dyn ExecutionPlan>;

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
        let rows = async move {
            let batches = submit::run(&cluster, plan, &context).await?;
            Ok::<_, DataFusionError>(batches.map(move |batch| with_schema(&batch?, &schema)))
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), stream::once(rows).try_flatten())))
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
