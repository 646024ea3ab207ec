//! `INTERSECT ALL` and `EXCEPT ALL`.
//!
//! DataFusion keeps or drops all copies of a row together. Numbering the copies on both sides makes
//! each one a row of its own.

use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::common::{Column, NullEquality, Result};
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::{Distinct, Expr, ExprFunctionExt, Join, JoinType, LogicalPlan, LogicalPlanBuilder};

const COPY: &str = "pg_copy_";

pub(super) fn rewrite(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let join = match node {
        LogicalPlan::Join(join) if is_set_operation_with_all(&join) => join,
        other => return Ok(Transformed::no(other)),
    };
    let numbered = |side: &Arc<LogicalPlan>, name: &str| -> Result<(Arc<LogicalPlan>, Expr)> {
        let columns = side.schema().columns().into_iter().map(Expr::Column).collect();
        let name = format!("{COPY}{name}");
        let plan = LogicalPlanBuilder::from(Arc::clone(side))
            .window([row_number().partition_by(columns).build()?.alias(&name)])?;
        Ok((Arc::new(plan.build()?), Expr::Column(Column::from_name(name))))
    };
    let ((left, left_copy), (right, right_copy)) = (numbered(&join.left, "left")?, numbered(&join.right, "right")?);
    let on = [join.on, vec![(left_copy, right_copy)]].concat();
    let numbered =
        Join::try_new(left, right, on, None, join.join_type, join.join_constraint, join.null_equality, false)?;
    LogicalPlanBuilder::from(LogicalPlan::Join(numbered))
        .project(join.schema.columns().into_iter().map(Expr::Column))?
        .build()
        .map(Transformed::yes)
}

/// Recognises them by their join: only a set operation's join treats NULL as equal to NULL, and
/// without `ALL` its left side would be distinct.
fn is_set_operation_with_all(join: &Join) -> bool {
    let is_done = join.left.schema().fields().iter().any(|field| field.name().starts_with(COPY));
    matches!(join.join_type, JoinType::LeftSemi | JoinType::LeftAnti)
        && join.null_equality == NullEquality::NullEqualsNull
        && !matches!(*join.left, LogicalPlan::Distinct(Distinct::All(_)))
        && !is_done
}
