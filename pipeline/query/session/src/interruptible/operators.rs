//! Checks for cancellation after each batch that an operator gives.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::metrics::MetricsSet;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties};
use futures::StreamExt;

use super::string_views::compacted;
use crate::task::stop_if_cancelled;

type Plan = Arc<dyn ExecutionPlan>;

pub(super) fn with_checks(plan: Plan) -> Result<Plan> {
    let for_sort = |input| Ok(Transformed::yes(Arc::new(CheckedExec(input, compacted)) as Plan));
    let wrap = |operator: Plan| {
        let keeps_all_rows = operator.is::<SortExec>() && operator.fetch().is_none();
        let operator = if keeps_all_rows { operator.map_children(for_sort)?.data } else { operator };
        Ok(Transformed::yes(Arc::new(CheckedExec(operator, Ok)) as Plan))
    };
    Ok(plan.transform_up(wrap)?.data)
}

/// Wraps an operator transparently, so that `EXPLAIN ANALYZE` shows no extra node. Each batch passes through the function.
#[derive(Debug)]
struct CheckedExec(Plan, fn(RecordBatch) -> Result<RecordBatch>);

impl CheckedExec {
    fn around(&self, operator: Plan) -> Plan {
        Arc::new(Self(operator, self.1))
    }
}

impl DisplayAs for CheckedExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt_as(format, f)
    }
}

impl ExecutionPlan for CheckedExec {
    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let batches = self.0.execute(partition, context)?;
        let (schema, pass_on) = (batches.schema(), self.1);
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            schema,
            batches.map(move |batch| stop_if_cancelled().and(batch).and_then(pass_on)),
        )))
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn downcast_delegate(&self) -> Option<&dyn ExecutionPlan> {
        Some(&*self.0)
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.0.properties()
    }

    fn metrics(&self) -> Option<MetricsSet> {
        self.0.metrics()
    }

    fn children(&self) -> Vec<&Plan> {
        self.0.children()
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.0.apply_expressions(visit)
    }

    // A recursive query calls these three for each of its iterations.
    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        replace_children_if_necessary(Arc::clone(&self.0), children).map(|operator| self.around(operator))
    }

    fn reset_state(self: Arc<Self>) -> Result<Plan> {
        Arc::clone(&self.0).reset_state().map(|operator| self.around(operator))
    }

    fn with_new_state(&self, state: Arc<dyn Any + Send + Sync>) -> Option<Plan> {
        self.0.with_new_state(state).map(|operator| self.around(operator))
    }
}
