//! Gives `string_agg`, `array_agg` and their like the order of a subquery, as Postgres and DuckDB do.
//!
//! DataFusion drops the sort in `SELECT array_agg(x) FROM (SELECT ... ORDER BY y)`, and aggregates in parallel. This
//! rule numbers the sorted rows, and orders each such call by that number. Unlike the sort keys, a number has no
//! ties, so the elements of two calls stay aligned.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::Transformed;
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::{
    Aggregate, Expr, ExprFunctionExt, LogicalPlan, LogicalPlanBuilder, Projection, WindowFrame, col,
};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use pagelake_dialect::TAKE_ORDER;

#[derive(Debug)]
pub(super) struct OrderedAggregates;

impl OptimizerRule for OrderedAggregates {
    fn name(&self) -> &str {
        "ordered_aggregates"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Aggregate(aggregate) = &plan else { return Ok(Transformed::no(plan)) };
        if !aggregate.aggr_expr.iter().any(lacks_order) {
            return Ok(Transformed::no(plan));
        }
        let position = config.alias_generator().next("__position");
        let Some(input) = numbered(&aggregate.input, &position)? else { return Ok(Transformed::no(plan)) };
        let ordered = |call: &Expr| match call.clone().unalias_nested().data {
            Expr::AggregateFunction(mut function) if lacks_order(call) => {
                function.params.order_by = vec![col(&position).sort(true, false)];
                let (table, name) = call.qualified_name();
                Expr::AggregateFunction(function).alias_qualified(table, name)
            }
            _ => call.clone(),
        };
        let calls = aggregate.aggr_expr.iter().map(ordered).collect();
        let aggregate = Aggregate::try_new(Arc::new(input), aggregate.group_expr.clone(), calls)?;
        Ok(Transformed::yes(LogicalPlan::Aggregate(aggregate)))
    }
}

/// `DISTINCT ON` is a `first_value` by now.
fn lacks_order(call: &Expr) -> bool {
    match call {
        Expr::Alias(alias) => lacks_order(&alias.expr),
        Expr::AggregateFunction(call) => {
            TAKE_ORDER.contains(&call.func.name()) && call.params.order_by.is_empty() && !call.params.distinct
        }
        _ => false,
    }
}

/// The plan with one more column, which numbers its rows in their sorted order. `None` if they have none.
fn numbered(plan: &LogicalPlan, position: &str) -> Result<Option<LogicalPlan>> {
    let input = match plan {
        LogicalPlan::Sort(sort) => {
            let number = row_number().order_by(sort.expr.clone()).window_frame(WindowFrame::new(Some(true))).build()?;
            return LogicalPlanBuilder::from(plan.clone()).window([number.alias(position)])?.build().map(Some);
        }
        LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_) | LogicalPlan::Filter(_) | LogicalPlan::Limit(_) => {
            numbered(plan.inputs()[0], position)?
        }
        _ => None,
    };
    let with_input = |input| match plan {
        LogicalPlan::Projection(projection) => {
            let columns = projection.expr.iter().cloned().chain([col(position)]).collect();
            Projection::try_new(columns, Arc::new(input)).map(LogicalPlan::Projection)
        }
        _ => plan.with_new_exprs(plan.expressions(), vec![input]),
    };
    input.map(with_input).transpose()
}
