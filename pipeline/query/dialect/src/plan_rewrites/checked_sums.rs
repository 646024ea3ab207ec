//! A sum of large integers would silently wrap around. As a decimal it is exact, and the cast back checks for overflow.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, cast};

use super::plan_node::{map_expressions, replace_columns};
use super::values::is_widened;

pub(super) fn rewrite(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    if !matches!(node, LogicalPlan::Aggregate(_) | LogicalPlan::Window(_)) {
        return Ok(Transformed::no(node));
    }
    let before = Arc::clone(node.schema());
    let exact = |mut expr: Expr, schema: &DFSchema| {
        let addend = match &mut expr {
            Expr::AggregateFunction(sum) if sum.func.name() == "sum" => sum.params.args.first_mut(),
            Expr::WindowFunction(sum) if sum.fun.name() == "sum" && !sum.params.distinct => sum.params.args.first_mut(),
            _ => None,
        };
        let large = addend
            .filter(|addend| addend.get_type(schema).ok() == Some(DataType::Int64) && !is_widened(addend, schema));
        let is_changed = large.map(|addend| *addend = cast(addend.clone(), DataType::Decimal128(20, 0))).is_some();
        Ok(Transformed::new_transformed(expr, is_changed))
    };
    let node = map_expressions(node, |expr, schema| expr.transform_up(|part| exact(part, schema)))?;
    if !node.transformed {
        return Ok(node);
    }
    let node = node.data.recompute_schema()?;
    let after = Arc::clone(node.schema());
    replace_columns(node, |at, sum| {
        let declared = before.field(at).data_type();
        (declared != after.field(at).data_type()).then(|| cast(sum.clone(), declared.clone()))
    })
}
