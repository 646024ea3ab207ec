//! Drops the `ORDER BY` from a call such as `count(x ORDER BY y)`, whose result does not depend on it.
//!
//! DataFusion passes the sort keys to such a function as more arguments, and the function then fails or panics.

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

use super::ordered_aggregates::TAKE_ORDER;

#[derive(Debug)]
pub(super) struct DropUnusedOrder;

impl OptimizerRule for DropUnusedOrder {
    fn name(&self) -> &str {
        "drop_unused_order"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        if !matches!(plan, LogicalPlan::Aggregate(_)) {
            return Ok(Transformed::no(plan));
        }
        let names = NamePreserver::new(&plan);
        plan.map_expressions(|expr| {
            let name = names.save(&expr);
            Ok(expr.transform_up(|part| Ok(unordered(part)))?.update_data(|expr| name.restore(expr)))
        })
    }
}

fn unordered(mut expr: Expr) -> Transformed<Expr> {
    if let Expr::AggregateFunction(call) = &mut expr
        && !call.params.order_by.is_empty()
        && !TAKE_ORDER.contains(&call.func.name())
        && !call.func.supports_within_group_clause()
    {
        call.params.order_by.clear();
        return Transformed::yes(expr);
    }
    Transformed::no(expr)
}
