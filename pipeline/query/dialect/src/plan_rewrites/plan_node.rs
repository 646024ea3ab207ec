//! Rewrites the expressions of one node of a plan, without changing the names of its columns.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};

/// Returns an error if the statement has been cancelled.
pub(super) type CancelCheck = fn() -> Result<()>;

/// Rewrites each expression of a node, given the columns of the node's inputs. Each keeps its name.
pub(super) fn map_expressions(
    node: LogicalPlan,
    rewrite: impl Fn(Expr, &DFSchema) -> Result<Transformed<Expr>>,
) -> Result<Transformed<LogicalPlan>> {
    let (schema, names) = (merge_schema(&node.inputs()), NamePreserver::new(&node));
    node.map_expressions(|expr| keeping_name(expr, &names, &mut |expr| rewrite(expr, &schema)))
}

/// Rewrites one of a node's expressions. In `ROLLUP` and its like, each key is a column with a name.
pub(super) fn keeping_name(
    expr: Expr,
    names: &NamePreserver,
    rewrite: &mut dyn FnMut(Expr) -> Result<Transformed<Expr>>,
) -> Result<Transformed<Expr>> {
    if matches!(expr, Expr::GroupingSet(_)) {
        return expr.map_children(|key| keeping_name(key, names, rewrite));
    }
    let name = names.save(&expr);
    Ok(rewrite(expr)?.update_data(|expr| name.restore(expr)))
}

/// Projects the node's columns, with each one replaced for which `replacement` gives an expression, given its index.
pub(super) fn replace_columns(
    node: LogicalPlan,
    replacement: impl Fn(usize, &Expr) -> Option<Expr>,
) -> Result<Transformed<LogicalPlan>> {
    let columns = node.schema().iter().enumerate().map(|(at, (table, field))| {
        let column = Expr::from((table, field));
        replacement(at, &column).map_or(column, |expr| expr.alias_qualified(table.cloned(), field.name()))
    });
    let columns: Vec<Expr> = columns.collect();
    LogicalPlanBuilder::from(node).project(columns)?.build().map(Transformed::yes)
}

pub(super) fn all_columns(plan: &LogicalPlan) -> impl Iterator<Item = Expr> + use<> {
    plan.schema().columns().into_iter().map(Expr::Column)
}
