//! Decorrelation: runs a plan that has outer references for all outer rows at once.
//!
//! The outer rows are joined in at the bottom of the plan and carried up through it, so that each
//! outer reference becomes a plain column. That serves `FROM t, unnest(t.list)`, and the subqueries
//! that DataFusion cannot turn into joins.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, NullHandling, Result};
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::{
    Distinct, Expr, ExprFunctionExt, FetchType, Join, JoinType, Limit, LogicalPlan, LogicalPlanBuilder, Projection,
    SkipType, lit,
};
use pagelake_functions::call;

use super::plan_node::all_columns;
use crate::error_messages::unsupported_correlation;

/// The outer query's rows, with columns renamed so that they cannot clash with inner ones.
pub(super) struct OuterRows {
    rows: LogicalPlan,
    /// Each outer column, and its name in `rows`.
    names: Vec<(Column, Column)>,
    /// Whether an empty list gives a row of NULL, as in a `LEFT JOIN`.
    keeps_unmatched: bool,
    /// Whether `rows` has no duplicates. Grouping would merge duplicates, so it is supported only then.
    is_distinct: bool,
}

impl OuterRows {
    pub(super) fn new(plan: Arc<LogicalPlan>, columns: Vec<Column>, is_distinct: bool) -> Result<Self> {
        let names: Vec<_> = columns
            .into_iter()
            .zip(0..)
            .map(|(column, at)| (column, Column::from_name(format!("pg_outer_{at}"))))
            .collect();
        let rows = LogicalPlanBuilder::from(plan)
            .project(names.iter().map(|(column, name)| Expr::Column(column.clone()).alias(&name.name)))?;
        Ok(Self {
            rows: if is_distinct { rows.distinct()? } else { rows }.build()?,
            names,
            keeps_unmatched: false,
            is_distinct,
        })
    }

    pub(super) fn carried(&self) -> impl Iterator<Item = Expr> {
        self.names.iter().map(|(_, name)| Expr::Column(name.clone()))
    }

    fn resolve(&self, expr: &Expr) -> Result<Expr> {
        let resolve = |part: Expr| {
            let name = self
                .names
                .iter()
                .find(|(column, _)| matches!(&part, Expr::OuterReferenceColumn(_, used) if used == column));
            Ok(name.map_or_else(|| Transformed::no(part), |(_, name)| Transformed::yes(Expr::Column(name.clone()))))
        };
        Ok(expr.clone().transform_up(resolve)?.data)
    }

    /// The expressions, resolved, under the names that `schema` gives them.
    fn named(&self, exprs: impl IntoIterator<Item = Expr>, schema: &DFSchema) -> Result<Vec<Expr>> {
        let name = |(expr, column): (Expr, Column)| match self.resolve(&expr.unalias())? {
            Expr::Column(same) if same == column => Ok(Expr::Column(same)),
            other => Ok(other.alias_qualified(column.relation, column.name)),
        };
        exprs.into_iter().zip(schema.columns()).map(name).collect()
    }

    /// The rows of `plan` for each outer row, with that row's columns. `None` if `plan` has a step,
    /// such as a window, that would mix the rows of different outer ones.
    pub(super) fn apply(&self, plan: &LogicalPlan) -> Result<Option<LogicalPlanBuilder>> {
        if matches!(plan, LogicalPlan::EmptyRelation(empty) if empty.produce_one_row) {
            return Ok(Some(self.rows.clone().into()));
        }
        if plan.all_out_ref_exprs().is_empty() {
            return Ok((!self.keeps_unmatched)
                .then_some(LogicalPlanBuilder::from(self.rows.clone()).cross_join(plan.clone())?));
        }
        if let LogicalPlan::Limit(limit) = plan {
            return self.limited(limit);
        }
        let Some(input) = plan.inputs().first().map(|input| self.apply(input)).transpose()?.flatten() else {
            return Ok(None);
        };
        let with_carried = |exprs: Vec<Expr>| exprs.into_iter().chain(self.carried());
        Ok(Some(match plan {
            LogicalPlan::Projection(projection) => {
                // A value that is computed from an unnested column, or beside it, would not turn NULL with it.
                let is_above_unnest = plan.exists(|below| Ok(matches!(below, LogicalPlan::Unnest(_))))?;
                if self.keeps_unmatched
                    && is_above_unnest
                    && projection.expr.iter().any(|expr| !matches!(expr.clone().unalias_nested().data, Expr::Column(_)))
                {
                    return Ok(None);
                }
                input.project(with_carried(self.named(projection.expr.clone(), plan.schema())?))?
            }
            LogicalPlan::SubqueryAlias(alias) => {
                input.project(with_carried(self.named(all_columns(&alias.input), plan.schema())?))?
            }
            LogicalPlan::Unnest(unnest)
                if !self.keeps_unmatched || unnest.exec_columns.len() == plan.schema().fields().len() =>
            {
                let mut options = unnest.options.clone();
                if self.keeps_unmatched {
                    options.null_handling = NullHandling::PreserveAndExpandEmpty;
                }
                input.unnest_columns_with_options(unnest.exec_columns.clone(), options)?
            }
            _ if self.keeps_unmatched => return Ok(None),
            LogicalPlan::Filter(filter) => input.filter(self.resolve(&filter.predicate)?)?,
            LogicalPlan::Distinct(Distinct::All(_)) if self.is_distinct => input.distinct()?,
            LogicalPlan::Aggregate(groups)
                if self.is_distinct
                    && !groups.group_expr.is_empty()
                    && !matches!(groups.group_expr[0], Expr::GroupingSet(_)) =>
            {
                let mut keys = self.named(groups.group_expr.iter().chain(&groups.aggr_expr).cloned(), plan.schema())?;
                let aggregates = keys.split_off(groups.group_expr.len());
                input.aggregate(with_carried(keys), aggregates)?
            }
            LogicalPlan::Join(join)
                if matches!(join.join_type, JoinType::Inner | JoinType::Left)
                    && join.right.all_out_ref_exprs().is_empty() =>
            {
                let conditions: Vec<_> =
                    join_conditions(join).map(|part| self.resolve(&part)).collect::<Result<_>>()?;
                input.join_on((*join.right).clone(), join.join_type, conditions.into_iter().chain([lit(true)]))?
            }
            _ => return Ok(None),
        }))
    }

    /// `LIMIT`, by numbering the rows of each outer row.
    fn limited(&self, limit: &Limit) -> Result<Option<LogicalPlanBuilder>> {
        let (rows, order) = match &*limit.input {
            LogicalPlan::Projection(projection) if matches!(*projection.input, LogicalPlan::Sort(_)) => {
                let input =
                    Arc::new(LogicalPlan::Limit(Limit { input: Arc::clone(&projection.input), ..limit.clone() }));
                return self.apply(&LogicalPlan::Projection(Projection::try_new(projection.expr.clone(), input)?));
            }
            LogicalPlan::Sort(sort) => (&*sort.input, &sort.expr[..]),
            other => (other, &[][..]),
        };
        let (SkipType::Literal(skip), FetchType::Literal(fetch), true) =
            (limit.get_skip_type()?, limit.get_fetch_type()?, self.is_distinct)
        else {
            return Ok(None);
        };
        let Some(applied) = self.apply(rows)? else { return Ok(None) };
        let columns: Vec<Expr> = applied.schema().columns().into_iter().map(Expr::Column).collect();
        // DataFusion cannot plan a window that is ordered by some computed keys, so they become columns first.
        let (mut keys, mut sorts) = (Vec::new(), Vec::new());
        for (at, key) in order.iter().enumerate() {
            let name = format!("pg_order_{at}");
            keys.push(self.resolve(&key.expr.clone().unalias())?.alias(&name));
            sorts.push(key.with_expr(Expr::Column(Column::from_name(name))));
        }
        let applied = applied.project(columns.iter().cloned().chain(keys))?;
        let mut number = row_number().partition_by(self.carried().collect());
        if !sorts.is_empty() {
            number = number.order_by(sorts);
        }
        let place = Expr::Column(Column::from_name("pg_place"));
        let last = skip.saturating_add(fetch.unwrap_or(usize::MAX)) as u64;
        let kept = place.clone().gt(lit(skip as u64)).and(place.lt_eq(lit(last)));
        applied.window([number.build()?.alias("pg_place")])?.filter(kept)?.project(columns).map(Some)
    }
}

fn join_conditions(join: &Join) -> impl Iterator<Item = Expr> {
    join.on.iter().map(|(left, right)| left.clone().eq(right.clone())).chain(join.filter.clone())
}

/// The columns that outer references name.
pub(super) fn outer_columns(references: &[Expr]) -> Vec<Column> {
    let column = |reference: &Expr| {
        if let Expr::OuterReferenceColumn(_, column) = reference { Some(column.clone()) } else { None }
    };
    references.iter().filter_map(column).collect()
}

/// Whether two copies of a plan give the same rows. The optimizer computes a step once if its result
/// depends on the order of rows, but not one with random values.
pub(super) fn is_repeatable(plan: &LogicalPlan) -> Result<bool> {
    Ok(!plan.exists(|node| Ok(node.expressions().iter().any(Expr::is_volatile)))?)
}

/// Whether a copy of a plan can supply the values of its columns to a subquery.
pub(super) fn can_be_outer(plan: &LogicalPlan) -> Result<bool> {
    Ok(plan.all_out_ref_exprs().is_empty() && is_repeatable(plan)?)
}

/// Computes a `LATERAL` subquery once for each distinct outer value that it uses, and joins the result on those.
fn joined_by_key(join: &Join, lateral: &LogicalPlan) -> Result<Option<LogicalPlan>> {
    let references = outer_columns(&lateral.all_out_ref_exprs());
    let has_all = references.iter().all(|column| join.left.schema().has_column(column));
    if !matches!(join.join_type, JoinType::Inner | JoinType::Left) || !has_all || !can_be_outer(&join.left)? {
        return Ok(None);
    }
    let outer = OuterRows::new(Arc::clone(&join.left), references.clone(), true)?;
    let Some(rows) = outer.apply(lateral)? else { return Ok(None) };
    let columns = outer.named(all_columns(lateral), join.right.schema())?;
    let rows = rows.project(columns.into_iter().chain([call("pg_key", outer.carried()).alias("pg_key")]))?;
    let same_key =
        call("pg_key", references.into_iter().map(Expr::Column)).eq(Expr::Column(Column::from_name("pg_key")));
    LogicalPlanBuilder::from(Arc::clone(&join.left))
        .join_on(rows.build()?, join.join_type, join_conditions(join).chain([same_key]))?
        .project(join.schema.columns().into_iter().map(Expr::Column))?
        .build()
        .map(Some)
}

/// Rewrites a join with a `LATERAL` subquery that has no table or has a `LIMIT`, which DataFusion cannot run.
pub(super) fn rewrite(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Join(join) = &node else { return Ok(Transformed::no(node)) };
    let lateral = if let LogicalPlan::SubqueryAlias(alias) = &*join.right { &alias.input } else { &join.right };
    let LogicalPlan::Subquery(lateral) = &**lateral else { return Ok(Transformed::no(node)) };
    let is_limit =
        |step: &LogicalPlan| Ok(matches!(step, LogicalPlan::Limit(_)) && !step.all_out_ref_exprs().is_empty());
    if lateral.subquery.exists(is_limit)? {
        let joined = joined_by_key(join, &lateral.subquery)?;
        return joined.map_or_else(unsupported_correlation, |plan| Ok(Transformed::yes(plan)));
    }
    let is_unconditional = join.on.is_empty() && join.filter.as_ref().is_none_or(|filter| *filter == lit(true));
    let mut outer = OuterRows::new(Arc::clone(&join.left), join.left.schema().columns(), false)?;
    outer.keeps_unmatched = join.join_type == JoinType::Left;
    let is_supported = join.join_type == JoinType::Inner || (outer.keeps_unmatched && is_unconditional);
    let Some(rows) = outer.apply(&lateral.subquery)?.filter(|_| is_supported) else { return Ok(Transformed::no(node)) };
    let columns = outer.carried().chain(all_columns(&lateral.subquery));
    let mut rows = rows.project(outer.named(columns, &join.schema)?)?;
    for condition in join_conditions(join) {
        rows = rows.filter(condition)?;
    }
    rows.build().map(Transformed::yes)
}
