//! Subqueries in any place, and with any use of the outer query's columns.
//!
//! DataFusion runs `IN` and `EXISTS` only as conditions of `WHERE`, and any other correlated subquery only if it is
//! a scalar aggregate (one without `GROUP BY`) whose conditions are `inner = outer`. Every other subquery is
//! rewritten into that form: its rows are aggregated into a list, and a function computes the answer from the list.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, ExprSchema, Result, ScalarValue, plan_err};
use datafusion::functions::expr_fn::coalesce;
use datafusion::functions_aggregate::expr_fn::{array_agg, count};
use datafusion::functions_nested::expr_fn::{array_slice, make_array};
use datafusion::logical_expr::expr::{Exists, InSubquery, SetComparison, SetQuantifier};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{
    Aggregate, BinaryExpr, Expr, ExprFunctionExt, FetchType, Filter, JoinType, LogicalPlan, LogicalPlanBuilder,
    Operator, SkipType, Subquery, cast, lit, scalar_subquery,
};
use pagelake_functions::{call, list_of};

use super::lateral::{OuterRows, can_be_outer, is_repeatable, outer_columns};
use super::plan_node::all_columns;
use crate::ast_rewrites::{ARRAY, opposite};
use crate::error_messages::unsupported_correlation;

/// Rewrites the subqueries in one node's expressions.
pub(super) fn rewrite(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let [input] = node.inputs()[..] else { return Ok(Transformed::no(node)) };
    if !node.expressions().iter().any(has_subquery) {
        return Ok(Transformed::no(node));
    }
    let (outer, names) = (Arc::new(input.clone()), NamePreserver::new(&node));
    let is_filter = matches!(node, LogicalPlan::Filter(_));
    let rewritten = node.map_expressions(|expr| {
        let name = names.save(&expr);
        Ok(if is_filter { condition(expr, &outer, true)? } else { value(expr, &outer)? }
            .update_data(|expr| name.restore(expr)))
    })?;
    rewritten.transform_data(|node| match node {
        LogicalPlan::Aggregate(_) | LogicalPlan::Sort(_) | LogicalPlan::Window(_) => computed_below(node, &outer),
        other => Ok(Transformed::no(other)),
    })
}

fn has_subquery(expr: &Expr) -> bool {
    let is_subquery = |part: &Expr| {
        Ok(matches!(part, Expr::ScalarSubquery(_) | Expr::Exists(_) | Expr::InSubquery(_) | Expr::SetComparison(_)))
    };
    expr.exists(is_subquery).unwrap_or(false)
}

/// Rewrites a condition of `WHERE` or `HAVING`. NULL acts as false there, so DataFusion's semi-joins are often
/// correct. `is_required` is false under an `OR`.
fn condition(expr: Expr, outer: &Arc<LogicalPlan>, is_required: bool) -> Result<Transformed<Expr>> {
    match &expr {
        Expr::BinaryExpr(BinaryExpr { op: op @ (Operator::And | Operator::Or), .. }) => {
            let is_required = is_required && *op == Operator::And;
            expr.map_children(|operand| condition(operand, outer, is_required))
        }
        Expr::Exists(Exists { subquery, .. }) if is_filtered_by(&subquery.subquery, &|_| true) => {
            Ok(Transformed::no(expr))
        }
        Expr::InSubquery(InSubquery { subquery, negated: false, expr: tested })
            if !has_subquery(tested) && is_filtered_by(&subquery.subquery, &|_| true) =>
        {
            Ok(Transformed::no(expr))
        }
        Expr::InSubquery(InSubquery { subquery, expr: tested, .. })
            if is_required && !has_subquery(tested) && subquery.outer_ref_columns.is_empty() =>
        {
            Ok(Transformed::no(expr))
        }
        _ => value(expr, outer),
    }
}

fn value(expr: Expr, outer: &Arc<LogicalPlan>) -> Result<Transformed<Expr>> {
    let any = |tested: &Expr, comparison: &str, subquery: &Subquery| -> Result<Expr> {
        Ok(call(
            "pg_any",
            [value(tested.clone(), outer)?.data, lit(comparison), rows_as_list(&subquery.subquery, outer)?],
        ))
    };
    let replacement = match &expr {
        Expr::ScalarFunction(function)
            if function.name() == ARRAY
                && let [Expr::ScalarSubquery(subquery)] = &function.args[..] =>
        {
            rows_as_list(&subquery.subquery, outer)?
        }
        Expr::ScalarSubquery(subquery) if subquery.outer_ref_columns.is_empty() => return Ok(Transformed::no(expr)),
        Expr::ScalarSubquery(subquery) if is_scalar_aggregate(&subquery.subquery) => {
            aggregate_subquery(&subquery.subquery, outer)?
        }
        Expr::ScalarSubquery(subquery) => call("pg_only", [rows_as_list(&subquery.subquery, outer)?]),
        Expr::Exists(Exists { subquery, negated }) => {
            let mut rows = &subquery.subquery;
            while let LogicalPlan::Limit(limit) = &**rows
                && matches!(
                    (limit.get_skip_type()?, limit.get_fetch_type()?),
                    (SkipType::Literal(0), FetchType::Literal(None | Some(1..)))
                )
            {
                rows = &limit.input;
            }
            let found = has_rows(Arc::clone(rows).into(), outer)?;
            if *negated { !found } else { found }
        }
        Expr::InSubquery(InSubquery { expr, subquery, negated })
            if let Some(is_in) = counted_membership(expr, &subquery.subquery, outer)? =>
        {
            if *negated {
                !is_in
            } else {
                is_in
            }
        }
        Expr::InSubquery(InSubquery { expr, subquery, negated: false }) => any(expr, "=", subquery)?,
        Expr::InSubquery(InSubquery { expr, subquery, negated: true }) => !any(expr, "=", subquery)?,
        Expr::SetComparison(SetComparison { expr, subquery, op, quantifier }) => {
            match (quantifier, opposite(&op.to_string())) {
                (SetQuantifier::Any, _) => any(expr, &op.to_string().replace("!=", "<>"), subquery)?,
                (SetQuantifier::All, Some(opposite)) => !any(expr, opposite, subquery)?,
                (SetQuantifier::All, None) => return plan_err!("{op} is not a comparison"),
            }
        }
        _ => return expr.map_children(|operand| value(operand, outer)),
    };
    Ok(Transformed::yes(replacement))
}

fn has_rows(rows: LogicalPlanBuilder, outer: &Arc<LogicalPlan>) -> Result<Expr> {
    Ok(aggregate_subquery(&rows.aggregate(Vec::<Expr>::new(), [count(lit(1))])?.build()?, outer)?.gt(lit(0_i64)))
}

/// A correlated `IN`, from counts of the subquery's rows. Giving each outer row a list of them takes quadratic memory.
fn counted_membership(tested: &Expr, rows: &Arc<LogicalPlan>, outer: &Arc<LogicalPlan>) -> Result<Option<Expr>> {
    let is_correlated = !rows.all_out_ref_exprs().is_empty() && is_filtered_by(rows, &|_| true);
    let [column] = &rows.schema().columns()[..] else { return Ok(None) };
    if !is_correlated || has_subquery(tested) || tested.is_volatile() || !is_repeatable(rows)? {
        return Ok(None);
    }
    let from_inside = tested.clone().transform_up(|part| {
        let Expr::Column(column) = part else { return Ok(Transformed::no(part)) };
        Ok(Transformed::yes(Expr::OuterReferenceColumn(Arc::clone(outer.schema().field_from_column(&column)?), column)))
    })?;
    let (element, from_inside) = (Expr::Column(column.clone()), from_inside.data);
    let has =
        |condition: Expr| has_rows(LogicalPlan::Filter(Filter::try_new(condition, Arc::clone(rows))?).into(), outer);
    // Without a key to count by, each outer row is joined with every inner one, so only those that need it are.
    let is_null_among_rows = if is_filtered_by(rows, &is_inner_equals_outer) {
        tested.clone().is_null().and(has_rows(Arc::clone(rows).into(), outer)?)
    } else {
        has(from_inside.clone().is_null())?
    };
    let is_unknown = has(element.clone().is_null())?.or(is_null_among_rows);
    Ok(Some(has(element.eq(from_inside))?.or(is_unknown.and(lit(ScalarValue::Boolean(None))))))
}

/// Whether a plan ends in an aggregate without `GROUP BY`.
fn is_scalar_aggregate(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Aggregate(aggregate) => aggregate.group_expr.is_empty(),
        LogicalPlan::Projection(_) | LogicalPlan::Filter(_) => is_scalar_aggregate(plan.inputs()[0]),
        _ => false,
    }
}

/// Whether outer columns are used only in conditions that pass `is_simple` and that DataFusion can lift out.
fn is_filtered_by(plan: &LogicalPlan, is_simple: &dyn Fn(&Expr) -> bool) -> bool {
    let is_fine_here = match plan {
        _ if plan.all_out_ref_exprs().is_empty() => return true,
        LogicalPlan::Filter(filter) => {
            split_conjunction(&filter.predicate).into_iter().all(|part| !part.contains_outer() || is_simple(part))
        }
        LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_) => !plan.contains_outer_reference(),
        _ => false,
    };
    is_fine_here && is_filtered_by(plan.inputs()[0], is_simple)
}

fn is_inner_equals_outer(condition: &Expr) -> bool {
    let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = condition else { return false };
    matches!((&**left, &**right), (Expr::Column(_), outer) | (outer, Expr::Column(_)) if !outer.any_column_refs())
}

/// The value of a plan that [`is_scalar_aggregate`].
fn aggregate_subquery(plan: &LogicalPlan, outer: &Arc<LogicalPlan>) -> Result<Expr> {
    fn joinable(plan: &LogicalPlan, outer: &Arc<LogicalPlan>) -> Result<LogicalPlan> {
        match plan {
            LogicalPlan::Aggregate(aggregate)
                if plan.contains_outer_reference() || !is_filtered_by(&aggregate.input, &is_inner_equals_outer) =>
            {
                keyed(aggregate, outer)
            }
            LogicalPlan::Aggregate(_) => Ok(plan.clone()),
            _ => plan.with_new_exprs(plan.expressions(), vec![joinable(plan.inputs()[0], outer)?]),
        }
    }
    Ok(scalar_subquery(Arc::new(joinable(plan, outer)?)))
}

/// Decorrelates a scalar aggregate: computes its input once per distinct outer value, and selects by `inner = outer`
/// on a key of those values.
fn keyed(aggregate: &Aggregate, mut outer: &Arc<LogicalPlan>) -> Result<LogicalPlan> {
    let references = LogicalPlan::Aggregate(aggregate.clone()).all_out_ref_exprs();
    let columns = outer_columns(&references);
    // Extra outer values are harmless, and reading one side of a join is far cheaper than running the join.
    let has_all = |plan: &&Arc<LogicalPlan>| columns.iter().all(|column| plan.schema().has_column(column));
    while let LogicalPlan::Join(join) = &**outer
        && join.join_type == JoinType::Inner
        && let Some(side) = [&join.left, &join.right].into_iter().find(has_all)
    {
        outer = side;
    }
    // In Postgres, an aggregate of outer columns alone belongs to the outer query.
    let is_outer_aggregate = aggregate.aggr_expr.iter().any(|expr| expr.contains_outer() && !expr.any_column_refs());
    if is_outer_aggregate || !has_all(&outer) || !can_be_outer(outer)? {
        return unsupported_correlation();
    }
    let values = OuterRows::new(Arc::clone(outer), columns, true)?;
    // The arguments of the aggregates may use outer columns too, so they are computed first.
    let mut arguments = Vec::new();
    let mut by_name = |part: Expr| {
        if !matches!(part, Expr::OuterReferenceColumn(..)) {
            return Ok(Transformed::no(part));
        }
        let name = format!("pg_argument_{}", arguments.len());
        arguments.push(part.alias(&name));
        Ok(Transformed::yes(Expr::Column(Column::from_name(name))))
    };
    let aggregates = aggregate
        .aggr_expr
        .iter()
        .map(|expr| expr.clone().transform_up(&mut by_name)?.data.alias_if_changed(expr.schema_name().to_string()));
    let aggregates = aggregates.collect::<Result<Vec<_>>>()?;
    let rows = LogicalPlanBuilder::from(Arc::clone(&aggregate.input))
        .project(all_columns(&aggregate.input).chain(arguments))?
        .build()?;
    let Some(applied) = values.apply(&rows)? else { return unsupported_correlation() };
    let key = Expr::Column(Column::from_name("pg_key"));
    let applied = applied.project(all_columns(&rows).chain([call("pg_key", values.carried()).alias("pg_key")]))?;
    let picked = LogicalPlan::Filter(Filter::try_new(key.eq(call("pg_key", references)), Arc::new(applied.build()?))?);
    Ok(LogicalPlan::Aggregate(Aggregate::try_new(Arc::new(picked), Vec::new(), aggregates)?))
}

/// The first column of a subquery's rows, in their order.
fn rows_as_list(plan: &LogicalPlan, outer: &Arc<LogicalPlan>) -> Result<Expr> {
    let [column] = &plan.schema().columns()[..] else { return plan_err!("the subquery must have one column") };
    let element = plan.schema().field(0).data_type().clone();
    let (mut rows, mut range) = (plan, None);
    if let LogicalPlan::Limit(limit) = rows
        && !plan.all_out_ref_exprs().is_empty()
    {
        let (SkipType::Literal(skip), FetchType::Literal(fetch)) = (limit.get_skip_type()?, limit.get_fetch_type()?)
        else {
            return unsupported_correlation();
        };
        (rows, range) = (
            &limit.input,
            Some((skip as i64 + 1, skip.saturating_add(fetch.unwrap_or(usize::MAX)).min(i32::MAX as usize) as i64)),
        );
    }
    let list = if matches!(rows, LogicalPlan::Projection(projection) if matches!(*projection.input, LogicalPlan::Aggregate(_)))
        && is_scalar_aggregate(rows)
    {
        make_array(vec![aggregate_subquery(rows, outer)?])
    } else {
        let (rows, gathered) = in_order(rows, Expr::Column(column.clone()))?;
        let list = aggregate_subquery(
            &LogicalPlanBuilder::from(rows.clone()).aggregate(Vec::<Expr>::new(), [gathered])?.build()?,
            outer,
        )?;
        coalesce(vec![list, cast(make_array(Vec::new()), list_of(element))])
    };
    Ok(match range {
        Some((first, last)) => array_slice(list, lit(first), lit(last), None),
        None => list,
    })
}

/// The rows below a plan's sort, and the aggregate that lists a column of them in that order.
fn in_order(plan: &LogicalPlan, column: Expr) -> Result<(&LogicalPlan, Expr)> {
    match plan {
        LogicalPlan::Sort(sort) if sort.fetch.is_none() => {
            Ok((&sort.input, array_agg(column).order_by(sort.expr.clone()).build()?))
        }
        LogicalPlan::Projection(projection) if matches!(*projection.input, LogicalPlan::Sort(_)) => {
            in_order(&projection.input, projection.expr[0].clone().unalias())
        }
        LogicalPlan::Limit(limit) if let LogicalPlan::Sort(sort) = &*limit.input => {
            Ok((plan, array_agg(column).order_by(sort.expr.clone()).build()?))
        }
        _ => Ok((plan, array_agg(column))),
    }
}

/// Moves correlated subqueries out of a node that cannot hold them, into a projection below it.
fn computed_below(node: LogicalPlan, input: &Arc<LogicalPlan>) -> Result<Transformed<LogicalPlan>> {
    let (columns, names, mut moved) = (all_columns(&node), NamePreserver::new(&node), Vec::new());
    let node = node.map_expressions(|expr| {
        let name = names.save(&expr);
        let replaced = expr.transform_down(|part| match &part {
            Expr::ScalarSubquery(subquery) if !subquery.outer_ref_columns.is_empty() => {
                let name = format!("pg_subquery_{}", moved.len());
                moved.push(part.alias(&name));
                Ok(Transformed::new(Expr::Column(Column::from_name(name)), true, TreeNodeRecursion::Jump))
            }
            _ => Ok(Transformed::no(part)),
        });
        Ok(replaced?.update_data(|expr| name.restore(expr)))
    })?;
    if moved.is_empty() {
        return Ok(node);
    }
    let below = LogicalPlanBuilder::from(Arc::clone(input)).project(all_columns(input).chain(moved))?.build()?;
    let node = node.data.map_children(|_| Ok(Transformed::yes(below.clone())))?.data.recompute_schema()?;
    LogicalPlanBuilder::from(node).project(columns)?.build().map(Transformed::yes)
}
