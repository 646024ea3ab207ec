//! Gives a search the limit of a sort by score above it. A search with a limit gives its best rows.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, Result};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{Expr, LogicalPlan, Sort, SortExpr, TableScan};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

use super::table::SearchTable;

/// The order of a search's rows: each column, and whether it ascends.
const ORDER: [(&str, bool); 2] = [("score", false), ("page_id", true)];

#[derive(Debug)]
pub(super) struct PushDownBestFirst;

impl OptimizerRule for PushDownBestFirst {
    fn name(&self) -> &str {
        "push_down_best_first"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::TopDown)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        match &plan {
            LogicalPlan::Sort(Sort { expr, input, fetch: Some(limit) }) if is_order_of_search(expr, input) => {
                let limit = *limit;
                plan.transform_down(|node| match node {
                    LogicalPlan::TableScan(scan) if scan.fetch.is_none_or(|fetch| fetch > limit) => {
                        Ok(Transformed::yes(LogicalPlan::TableScan(TableScan { fetch: Some(limit), ..scan })))
                    }
                    other => Ok(Transformed::no(other)),
                })
            }
            _ => Ok(Transformed::no(plan)),
        }
    }
}

/// Page ids are distinct, so any keys after these two change nothing.
fn is_order_of_search(keys: &[SortExpr], input: &Arc<LogicalPlan>) -> bool {
    let agrees = |(key, (name, ascends)): (&SortExpr, (&str, bool))| {
        key.asc == ascends && key.expr.try_as_col().and_then(|column| origin(column, input)) == Some(name)
    };
    !keys.is_empty() && keys.iter().zip(ORDER).all(agrees)
}

/// The column of a search that a column is a copy of, if the plan only projects that search's rows.
fn origin<'p>(column: &Column, plan: &'p LogicalPlan) -> Option<&'p str> {
    let place = plan.schema().maybe_index_of_column(column)?;
    match plan {
        LogicalPlan::TableScan(scan) if source_as_provider(&scan.source).ok()?.is::<SearchTable>() => {
            Some(scan.projected_schema.field(place).name())
        }
        LogicalPlan::SubqueryAlias(alias) => origin(&alias.input.schema().qualified_field(place).into(), &alias.input),
        LogicalPlan::Projection(projection) => match projection.expr[place].clone().unalias() {
            Expr::Column(column) => origin(&column, &projection.input),
            _ => None,
        },
        _ => None,
    }
}
