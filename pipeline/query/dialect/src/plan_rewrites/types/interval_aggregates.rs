//! Gives aggregates of intervals Postgres's days and hours.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::Transformed;
use datafusion::logical_expr::{Expr, ExprSchemable, WindowFunctionDefinition};
use pagelake_functions::interval_aggregate;

/// Replaces the function of an aggregate or a window. The least and the greatest of durations are right as they are.
pub(super) fn rewrite(mut expr: Expr, schema: &DFSchema) -> Transformed<Expr> {
    let (function, arguments, is_distinct) = match &mut expr {
        Expr::AggregateFunction(call) => (&mut call.func, &call.params.args, call.params.distinct),
        Expr::WindowFunction(call) => match &mut call.fun {
            WindowFunctionDefinition::AggregateUDF(function) => (function, &call.params.args, call.params.distinct),
            WindowFunctionDefinition::WindowUDF(_) => return Transformed::no(expr),
        },
        _ => return Transformed::no(expr),
    };
    let adds_up = matches!(function.name(), "sum" | "avg");
    let applies = match arguments.first().map(|argument| argument.get_type(schema)) {
        _ if adds_up && is_distinct => false,
        Some(Ok(DataType::Duration(_))) => adds_up,
        Some(Ok(DataType::Interval(_))) => true,
        _ => false,
    };
    let replacement = applies.then(|| interval_aggregate(function.name())).flatten();
    let is_replaced = replacement.map(|replacement| *function = replacement).is_some();
    Transformed::new_transformed(expr, is_replaced)
}
