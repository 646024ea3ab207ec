//! Checks for cancellation after each batch that an operator gives.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::metrics::MetricsSet;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties};
use futures::StreamExt;

use crate::task::stop_if_cancelled;

type Plan = Arc<dyn ExecutionPlan>;

pub(super) fn with_checks(plan: Plan) -> Result<Plan> {
    Ok(plan.transform_up(|operator| Ok(Transformed::yes(checked(operator))))?.data)
}

fn checked(operator: Plan) -> Plan {
    Arc::new(CheckedExec(operator))
}

/// Wraps an operator transparently, so that `EXPLAIN ANALYZE` shows no extra node.
#[derive(Debug)]
struct CheckedExec(Plan);

impl DisplayAs for CheckedExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt_as(format, f)
    }
}

impl ExecutionPlan for CheckedExec {
    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let batches = self.0.execute(partition, context)?;
        let schema = batches.schema();
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema, batches.map(|batch| stop_if_cancelled().and(batch)))))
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
        replace_children_if_necessary(Arc::clone(&self.0), children).map(checked)
    }

    fn reset_state(self: Arc<Self>) -> Result<Plan> {
        Arc::clone(&self.0).reset_state().map(checked)
    }

    fn with_new_state(&self, state: Arc<dyn Any + Send + Sync>) -> Option<Plan> {
        self.0.with_new_state(state).map(checked)
    }
}
