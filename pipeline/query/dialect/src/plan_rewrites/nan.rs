//! Passes each float that may be a new NaN through `pg_one_nan`, so that comparisons, sorts and keys meet only one NaN.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::datasource::listing::ListingTable;
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{BinaryExpr, Cast, Expr, ExprSchemable, LogicalPlan, TryCast};
use pagelake_functions::{call, has_floats};

use super::plan_node::{map_expressions, replace_columns};

const ONE_NAN: &str = "pg_one_nan";
/// These return one of their arguments. DataFusion copies some of those, so a needless call is slow to plan.
const CHOOSERS: [&str; 6] = ["coalesce", "nvl", "nvl2", "nullif", "greatest", "least"];

/// Rewrites one node, whose types have been coerced.
pub(super) fn rewrite(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    map_expressions(node, |expr, schema| expr.transform_up(|part| computed(part, schema)))?.transform_data(new_columns)
}

fn computed(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    let is_float = |expr: &Expr| expr.get_type(schema).is_ok_and(|it| has_floats(&it));
    let may_make_nan = match &expr {
        Expr::BinaryExpr(BinaryExpr { op, right, .. }) => op.is_numerical_operators() && is_float(right),
        Expr::Cast(Cast { expr: operand, field }) | Expr::TryCast(TryCast { expr: operand, field }) => {
            has_floats(field.data_type()) && operand.get_type(schema).is_ok_and(|it| !it.is_numeric() && !it.is_null())
        }
        Expr::Literal(ScalarValue::Float64(Some(number)), _) => number.is_nan(),
        Expr::Literal(ScalarValue::Float32(Some(number)), _) => number.is_nan(),
        Expr::ScalarFunction(function) if CHOOSERS.contains(&function.name()) => false,
        Expr::Negative(_) | Expr::ScalarFunction(_) | Expr::Placeholder(_) => is_float(&expr),
        _ => false,
    };
    if !may_make_nan {
        return Ok(Transformed::no(expr));
    }
    // Nested calls are slow to plan, and one is enough for a formula that compares nothing.
    let formula = match &expr {
        Expr::ScalarFunction(function) if !matches!(function.name(), "pg_divide" | ONE_NAN) => expr,
        _ => expr.map_children(|operand| Ok(Transformed::yes(unwrapped(operand))))?.data,
    };
    Ok(Transformed::yes(call(ONE_NAN, [unwrapped(formula)])))
}

fn unwrapped(expr: Expr) -> Expr {
    match expr {
        Expr::ScalarFunction(mut function) if function.name() == ONE_NAN => function.args.remove(0),
        other => other,
    }
}

/// The results of aggregates, such as the sum of both infinities, and the columns of an external table.
fn new_columns(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let count = match &node {
        LogicalPlan::Aggregate(it) if takes_floats(&it.aggr_expr, it.input.schema())? => it.aggr_expr.len(),
        LogicalPlan::Window(it) if takes_floats(&it.window_expr, it.input.schema())? => it.window_expr.len(),
        LogicalPlan::TableScan(it) if source_as_provider(&it.source).is_ok_and(|table| table.is::<ListingTable>()) => {
            it.projected_schema.fields().len()
        }
        _ => 0,
    };
    let fields = node.schema().fields().clone();
    let is_new_float = |at: usize| at >= fields.len() - count && has_floats(fields[at].data_type());
    if !(0..fields.len()).any(is_new_float) {
        return Ok(Transformed::no(node));
    }
    replace_columns(node, |at, column| is_new_float(at).then(|| call(ONE_NAN, [column.clone()])))
}

/// Whether the calls read a float that was one before any cast. Only those can be infinite.
fn takes_floats(calls: &[Expr], input: &DFSchema) -> Result<bool> {
    let is_float = |argument: &Expr| {
        let uncast = if let Expr::Cast(cast) = argument { &cast.expr } else { argument };
        uncast.get_type(input).is_ok_and(|it| it.is_floating())
    };
    let takes_float = |part: &Expr| match part {
        Expr::AggregateFunction(function) => Ok(function.params.args.iter().any(is_float)),
        Expr::WindowFunction(function) => Ok(function.params.args.iter().any(is_float)),
        _ => Ok(false),
    };
    calls.iter().try_fold(false, |found, call| Ok(found || call.exists(takes_float)?))
}
