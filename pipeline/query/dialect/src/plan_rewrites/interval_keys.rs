//! Intervals as keys of `DISTINCT`, `GROUP BY`, `PARTITION BY`, `IN` and set operations.
//!
//! Arrow treats `1 day` and `24 hours` as different values. In Postgres they are equal, so each key is replaced by
//! its duration.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result};
use datafusion::functions_aggregate::expr_fn::first_value;
use datafusion::logical_expr::{Aggregate, Distinct, Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder};
use pagelake_functions::call;

use super::plan_node::map_expressions;
use crate::SqlError;

pub(super) fn rewrite(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let node = match node {
        LogicalPlan::Distinct(Distinct::All(input))
            if input.schema().fields().iter().any(|field| matches!(field.data_type(), DataType::Interval(_))) =>
        {
            let columns = input.schema().columns().into_iter().map(Expr::Column).collect();
            return grouped(&Aggregate::try_new(input, columns, Vec::new())?).map(Transformed::yes);
        }
        LogicalPlan::Distinct(Distinct::On(mut distinct)) => {
            let sorts = distinct.sort_expr.iter_mut().flatten().map(|key| &mut key.expr);
            let is_changed = by_length(distinct.on_expr.iter_mut().chain(sorts), distinct.input.schema());
            Transformed::new_transformed(LogicalPlan::Distinct(Distinct::On(distinct)), is_changed)
        }
        LogicalPlan::Join(mut join) => {
            let mut is_changed = false;
            for (left, right) in &mut join.on {
                if is_interval(left, join.left.schema()) || is_interval(right, join.right.schema()) {
                    (*left, *right, is_changed) = (length(left), length(right), true);
                }
            }
            Transformed::new_transformed(LogicalPlan::Join(join), is_changed)
        }
        other => Transformed::no(other),
    };
    let node = node.transform_data(|node| {
        map_expressions(node, |expr, schema| expr.transform_up(|part| in_expression(part, schema)))
    })?;
    node.transform_data(|node| match &node {
        LogicalPlan::Aggregate(groups) if has_interval_key(groups)? => grouped(groups).map(Transformed::yes),
        _ => Ok(Transformed::no(node)),
    })
}

fn is_interval(expr: &Expr, schema: &DFSchema) -> bool {
    matches!(expr.get_type(schema), Ok(DataType::Interval(_)))
}

fn length(interval: &Expr) -> Expr {
    call("pg_duration", [interval.clone().unalias()])
}

/// Returns whether any key was an interval.
fn by_length<'a>(keys: impl IntoIterator<Item = &'a mut Expr>, schema: &DFSchema) -> bool {
    keys.into_iter().filter(|key| is_interval(key, schema)).map(|key| *key = length(key)).count() > 0
}

fn in_expression(mut expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    let is_changed = match &mut expr {
        Expr::AggregateFunction(call) if call.params.distinct && call.func.name() == "count" => {
            by_length(&mut call.params.args, schema)
        }
        Expr::AggregateFunction(call)
            if call.params.distinct && call.params.args.iter().any(|argument| is_interval(argument, schema)) =>
        {
            return Err(
                SqlError::unsupported("DISTINCT intervals in this aggregate", "SELECT DISTINCT in a subquery").into()
            );
        }
        Expr::WindowFunction(window) => by_length(&mut window.params.partition_by, schema),
        Expr::InSubquery(within)
            if let [column] = &within.subquery.subquery.schema().columns()[..]
                && let column = Expr::Column(column.clone())
                && (is_interval(&within.expr, schema) || is_interval(&column, within.subquery.subquery.schema())) =>
        {
            let lengths = LogicalPlanBuilder::from(Arc::clone(&within.subquery.subquery)).project([length(&column)])?;
            (*within.expr, within.subquery.subquery) = (length(&within.expr), Arc::new(lengths.build()?));
            true
        }
        _ => false,
    };
    Ok(Transformed::new_transformed(expr, is_changed))
}

fn has_interval_key(groups: &Aggregate) -> Result<bool> {
    let mut keys = groups.schema.fields().iter().take(groups.group_expr_len()?);
    Ok(keys.any(|key| matches!(key.data_type(), DataType::Interval(_))))
}

/// Groups by the lengths of the intervals, and shows one interval of each group.
fn grouped(groups: &Aggregate) -> Result<LogicalPlan> {
    if groups.group_expr.iter().any(|key| matches!(key, Expr::GroupingSet(_))) {
        return Err(SqlError::unsupported("an interval in grouping sets", "group by extract(epoch FROM x)").into());
    }
    let (mut keys, mut aggregates, columns) =
        (groups.group_expr.clone(), groups.aggr_expr.clone(), groups.schema.columns());
    for (at, (key, column)) in keys.iter_mut().zip(&columns).enumerate() {
        if is_interval(key, groups.input.schema()) {
            let shown = first_value(key.clone().unalias(), Vec::new());
            aggregates.push(shown.alias_qualified(column.relation.clone(), &column.name));
            *key = length(key).alias(format!("pg_length_{at}"));
        }
    }
    let groups = LogicalPlan::Aggregate(Aggregate::try_new(Arc::clone(&groups.input), keys, aggregates)?);
    LogicalPlanBuilder::from(groups).project(columns.into_iter().map(Expr::Column))?.build()
}
