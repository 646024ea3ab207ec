//! Keeps the sort of a subquery whose order an `OFFSET`, a `LIMIT` or a window relies on.
//!
//! None declares that it needs its input's order. DataFusion 55 may then remove the sort, or move an outer sort
//! below the `OFFSET`, and so skips or numbers the wrong rows. It does neither where there is a limit. So the sort and
//! the `OFFSET` have a limit that no result reaches while sorts are moved. They lose it afterwards, because a sort
//! with a limit cannot spill to disk.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use datafusion::physical_expr::expressions::lit;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::limit::GlobalLimitExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};

type Plan = Arc<dyn ExecutionPlan>;

const NO_LIMIT: usize = usize::MAX >> 2;

/// Moves an `OFFSET` below projections, as DataFusion moves a `LIMIT`. Above one that drops the sort key, its rows
/// would seem to have no order to keep.
#[derive(Debug)]
pub(super) struct PushDownOffset;

impl OptimizerRule for PushDownOffset {
    fn name(&self) -> &str {
        "push_down_offset"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::TopDown)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        match plan {
            LogicalPlan::Limit(mut offset)
                if offset.fetch.is_none()
                    && matches!(*offset.input, LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_)) =>
            {
                LogicalPlan::clone(&offset.input).map_children(|input| {
                    offset.input = Arc::new(input);
                    Ok(Transformed::yes(LogicalPlan::Limit(offset.clone())))
                })
            }
            other => Ok(Transformed::no(other)),
        }
    }
}

#[derive(Debug)]
pub(super) enum NeededSorts {
    /// Runs just before the rule that moves sorts.
    Protect,
    /// Runs just after it.
    Release,
}

impl PhysicalOptimizerRule for NeededSorts {
    fn name(&self) -> &str {
        match self {
            Self::Protect => "protect_needed_sorts",
            Self::Release => "release_needed_sorts",
        }
    }

    fn schema_check(&self) -> bool {
        true
    }

    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        Ok(plan.transform_up(if matches!(self, Self::Protect) { protect } else { release })?.data)
    }
}

fn protect(node: Plan) -> Result<Transformed<Plan>> {
    let is_window = node.is::<WindowAggExec>() || node.is::<BoundedWindowAggExec>();
    let requires_order = node.required_input_ordering().iter().any(Option::is_some);
    match node.downcast_ref::<GlobalLimitExec>() {
        Some(offset) if offset.fetch().is_none() => {
            let input = protect_sort(Arc::clone(offset.input()))?.data;
            Ok(Transformed::yes(Arc::new(GlobalLimitExec::new(input, offset.skip(), Some(NO_LIMIT)))))
        }
        None if is_window && !requires_order => node.map_children(protect_sort),
        // If a sort between the two went, the limit of this one could be lost, or moved below the `OFFSET`.
        None if node.is::<SortExec>()
            && node.fetch().is_some()
            && node.exists(|it| Ok(it.is::<GlobalLimitExec>()))? =>
        {
            node.map_children(|input| fence_limits(input)?.transform_data(protect_sort))
        }
        None if node.is::<SortExec>() || requires_order => node.map_children(fence_limits),
        _ => Ok(Transformed::no(node)),
    }
}

/// A sort does move below a limit whose order is unknown, as when the key is not selected. It never passes a filter.
fn fence_limits(plan: Plan) -> Result<Transformed<Plan>> {
    if plan.is::<GlobalLimitExec>()
        && plan.output_ordering().is_none()
        && plan.exists(|node| Ok(node.is::<SortExec>()))?
    {
        Ok(Transformed::yes(Arc::new(FilterExec::try_new(lit(true), plan)?)))
    } else if plan.is::<GlobalLimitExec>() || plan.is::<FilterExec>() || plan.is::<SortExec>() {
        Ok(Transformed::no(plan))
    } else {
        plan.map_children(fence_limits)
    }
}

/// Protects the sort that the order of `plan` comes from, if there is one.
fn protect_sort(plan: Plan) -> Result<Transformed<Plan>> {
    match plan.downcast_ref::<SortExec>() {
        Some(sort) if sort.fetch().is_none() => Ok(Transformed::yes(Arc::new(sort.with_fetch(Some(NO_LIMIT))))),
        None if plan.maintains_input_order() == [true] => plan.map_children(protect_sort),
        _ => Ok(Transformed::no(plan)),
    }
}

fn release(node: Plan) -> Result<Transformed<Plan>> {
    let released: Option<Plan> = if node.fetch() != Some(NO_LIMIT) {
        None
    } else if let Some(offset) = node.downcast_ref::<GlobalLimitExec>() {
        Some(Arc::new(GlobalLimitExec::new(Arc::clone(offset.input()), offset.skip(), None)))
    } else if let Some(sort) = node.downcast_ref::<SortExec>() {
        // `with_fetch` would keep the dynamic filter that came with the limit.
        let unlimited = SortExec::new(sort.expr().clone(), Arc::clone(sort.input()));
        Some(Arc::new(unlimited.with_preserve_partitioning(sort.preserve_partitioning())))
    } else {
        node.with_fetch(None)
    };
    Ok(released.map_or(Transformed::no(node), Transformed::yes))
}
