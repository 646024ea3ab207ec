//! Makes `min` and `max` of floats right for NaN and the infinities. Those of a window are right as they are.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan};
use pagelake_functions::float_extreme;

use super::plan_node::map_expressions;

pub(super) fn rewrite(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    if !matches!(node, LogicalPlan::Aggregate(_)) {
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
    Ok(Transformed::no(expr))
}
