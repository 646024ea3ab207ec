//! Replaces the aggregates that DataFusion gets wrong for floats: `min` and `max` of a group, and sums and
//! statistics over a sliding window.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan};
use pagelake_functions::{float_extreme, sliding_aggregate};

use super::plan_node::map_expressions;

pub(super) fn rewrite(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    if !matches!(node, LogicalPlan::Aggregate(_) | LogicalPlan::Window(_)) {
        return Ok(Transformed::no(node));
    }
    map_expressions(node, |expr, schema| expr.transform_up(|part| replaced(part, schema)))
}

fn replaced(mut expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    if let Expr::AggregateFunction(call) = &mut expr
        && let Some(function) = float_extreme(call.func.name())
        && let [argument] = &call.params.args[..]
        && argument.get_type(schema)?.is_floating()
    {
        call.func = function;
        return Ok(Transformed::yes(expr));
    }
    if let Expr::WindowFunction(call) = &mut expr
        && !call.params.window_frame.is_ever_expanding()
        && !call.params.distinct
        && let Some(function) = sliding_aggregate(call.fun.name())
        && call.params.args.iter().all(|argument| argument.get_type(schema).is_ok_and(|it| it == DataType::Float64))
    {
        call.fun = function.into();
        return Ok(Transformed::yes(expr));
    }
    Ok(Transformed::no(expr))
}
