//! Replaces how an operator of a finished plan executes, and nothing else about it.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties};

type Plan = Arc<dyn ExecutionPlan>;
type Execute = dyn Fn(Execution) -> Result<SendableRecordBatchStream> + Send + Sync;

/// A request to execute one partition of a wrapped operator.
pub(crate) struct Execution {
    pub(crate) operator: Plan,
    pub(crate) partition: usize,
    pub(crate) context: Arc<TaskContext>,
    /// Reported together with the operator's own.
    pub(crate) metrics: ExecutionPlanMetricsSet,
}

impl Execution {
    /// Executes the operator itself.
    pub(crate) fn unwrapped(self) -> Result<SendableRecordBatchStream> {
        self.operator.execute(self.partition, self.context)
    }
}

/// Wraps an operator transparently, so that `EXPLAIN ANALYZE` shows no extra node.
pub(crate) fn wrap(
    operator: Plan,
    execute: impl Fn(Execution) -> Result<SendableRecordBatchStream> + Send + Sync + 'static,
) -> Plan {
    Arc::new(WrapperExec { operator, execute: Arc::new(execute), metrics: ExecutionPlanMetricsSet::new() })
}

struct WrapperExec {
    operator: Plan,
    execute: Arc<Execute>,
    metrics: ExecutionPlanMetricsSet,
}

impl WrapperExec {
    fn around(&self, operator: Plan) -> Plan {
        Arc::new(Self { operator, execute: Arc::clone(&self.execute), metrics: ExecutionPlanMetricsSet::new() })
    }
}

impl fmt::Debug for WrapperExec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.operator.fmt(f)
    }
}

impl DisplayAs for WrapperExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        self.operator.fmt_as(format, f)
    }
}

impl ExecutionPlan for WrapperExec {
    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (operator, metrics) = (Arc::clone(&self.operator), self.metrics.clone());
        (self.execute)(Execution { operator, partition, context, metrics })
    }

    fn name(&self) -> &str {
        self.operator.name()
    }

    fn downcast_delegate(&self) -> Option<&dyn ExecutionPlan> {
        Some(&*self.operator)
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.operator.properties()
    }

    fn metrics(&self) -> Option<MetricsSet> {
        let mut all = self.operator.metrics()?;
        self.metrics.clone_inner().iter().for_each(|metric| all.push(Arc::clone(metric)));
        Some(all)
    }

    fn children(&self) -> Vec<&Plan> {
        self.operator.children()
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.operator.apply_expressions(visit)
    }

    // A recursive query calls these three for each of its iterations.
    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        replace_children_if_necessary(Arc::clone(&self.operator), children).map(|operator| self.around(operator))
    }

    fn reset_state(self: Arc<Self>) -> Result<Plan> {
        Arc::clone(&self.operator).reset_state().map(|operator| self.around(operator))
    }

    fn with_new_state(&self, state: Arc<dyn Any + Send + Sync>) -> Option<Plan> {
        self.operator.with_new_state(state).map(|operator| self.around(operator))
    }
}
