//! Drops the `ORDER BY` from a call such as `count(x ORDER BY y)`, whose result does not depend on it.
//!
//! DataFusion passes the sort keys to such a function as more arguments, and the function then fails or panics.

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{Expr, LogicalPlan};

use super::plan_node::map_expressions;

/// The aggregate functions whose result follows an `ORDER BY` in their call.
pub const TAKE_ORDER: [&str; 5] = ["array_agg", "string_agg", "first_value", "last_value", "nth_value"];

pub(super) fn rewrite(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    if !matches!(node, LogicalPlan::Aggregate(_)) {
        return Ok(Transformed::no(node));
    }
    map_expressions(node, |expr, _| expr.transform_up(|part| Ok(unordered(part))))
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
