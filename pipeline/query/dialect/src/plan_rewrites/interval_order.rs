//! Sorts intervals by their duration.
//!
//! Arrow orders them by their months, then their days, and so puts 48 hours before one day. Nor can
//! it order a window by one. `values` corrects comparisons; this corrects sorts, `min` and `max`.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result, plan_err};
use datafusion::functions_aggregate::first_last::first_value_udaf;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, SortExpr, WindowFrameBound, WindowFrameUnits, cast};
use pagelake_functions::call;

use super::plan_node::map_expressions;

pub(super) fn rewrite(mut node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    match &mut node {
        LogicalPlan::Sort(sort) => {
            let is_changed = by_length(&mut sort.expr, sort.input.schema());
            Ok(Transformed::new_transformed(node, is_changed))
        }
        LogicalPlan::Aggregate(_) | LogicalPlan::Window(_) => {
            map_expressions(node, |expr, schema| expr.transform_up(|part| ordered(part, schema)))
        }
        _ => Ok(Transformed::no(node)),
    }
}

/// Returns whether any key was an interval.
fn by_length(keys: &mut [SortExpr], schema: &DFSchema) -> bool {
    let mut is_changed = false;
    for key in keys {
        if matches!(key.expr.get_type(schema), Ok(DataType::Interval(_) | DataType::Duration(_))) {
            key.expr = cast(call("pg_duration", [key.expr.clone()]), DataType::Int64);
            is_changed = true;
        }
    }
    is_changed
}

fn ordered(mut expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    let is_extreme = |name: &str, arguments: &[Expr]| {
        matches!(name, "min" | "max")
            && arguments.iter().any(|argument| matches!(argument.get_type(schema), Ok(DataType::Interval(_))))
    };
    let is_changed = match &mut expr {
        Expr::AggregateFunction(aggregate) if is_extreme(aggregate.func.name(), &aggregate.params.args) => {
            aggregate.params.order_by =
                vec![aggregate.params.args[0].clone().sort(aggregate.func.name() == "min", false)];
            (aggregate.func, aggregate.params.distinct) = (first_value_udaf(), false);
            by_length(&mut aggregate.params.order_by, schema)
        }
        Expr::AggregateFunction(aggregate)
            if !aggregate.params.distinct && !aggregate.func.supports_within_group_clause() =>
        {
            by_length(&mut aggregate.params.order_by, schema)
        }
        Expr::WindowFunction(window) if is_extreme(window.fun.name(), &window.params.args) => {
            return plan_err!(
                "a window cannot take the min or max of intervals\nhint: take that of extract(epoch FROM x)"
            );
        }
        Expr::WindowFunction(window) => {
            let frame = &window.params.window_frame;
            let is_open = |bound: &WindowFrameBound| bound.is_unbounded() || *bound == WindowFrameBound::CurrentRow;
            let counts_rows =
                frame.units != WindowFrameUnits::Range || (is_open(&frame.start_bound) && is_open(&frame.end_bound));
            counts_rows && by_length(&mut window.params.order_by, schema)
        }
        _ => false,
    };
    Ok(Transformed::new_transformed(expr, is_changed))
}
