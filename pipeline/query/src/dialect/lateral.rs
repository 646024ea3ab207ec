//! Runs a plan that uses an outer query's columns for all outer rows at once.
//!
//! The outer rows are joined in at the bottom of the plan and carried up through it, so that each
//! outer reference becomes a plain column. That serves `FROM t, unnest(t.list)`, and the subqueries
//! that DataFusion cannot turn into joins.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, NullHandling, Result};
use datafusion::logical_expr::{Distinct, Expr, JoinType, LogicalPlan, LogicalPlanBuilder, lit};

/// Outer rows, under names that no inner column has.
pub(super) struct Outer {
    rows: LogicalPlan,
    /// Each outer column, and its name in `rows`.
    names: Vec<(Column, Column)>,
    /// Whether an empty list gives a row of NULL, as in a `LEFT JOIN`.
    keeps_unmatched: bool,
    /// Grouping merges equal outer rows, so it is right only if there are none.
    is_distinct: bool,
}

impl Outer {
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
    /// such as `LIMIT`, that would mix the rows of different outer ones.
    pub(super) fn apply(&self, plan: &LogicalPlan) -> Result<Option<LogicalPlanBuilder>> {
        if matches!(plan, LogicalPlan::EmptyRelation(empty) if empty.produce_one_row) {
            return Ok(Some(self.rows.clone().into()));
        }
        if plan.all_out_ref_exprs().is_empty() {
            return Ok((!self.keeps_unmatched)
                .then_some(LogicalPlanBuilder::from(self.rows.clone()).cross_join(plan.clone())?));
        }
        let Some(input) = plan.inputs().first().map(|input| self.apply(input)).transpose()?.flatten() else {
            return Ok(None);
        };
        let with_carried = |exprs: Vec<Expr>| exprs.into_iter().chain(self.carried());
        let columns = |plan: &LogicalPlan| plan.schema().columns().into_iter().map(Expr::Column);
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
                input.project(with_carried(self.named(columns(&alias.input), plan.schema())?))?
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
                let totals = keys.split_off(groups.group_expr.len());
                input.aggregate(with_carried(keys), totals)?
            }
            LogicalPlan::Join(join)
                if matches!(join.join_type, JoinType::Inner | JoinType::Left)
                    && join.right.all_out_ref_exprs().is_empty() =>
            {
                let equal = join.on.iter().map(|(left, right)| left.clone().eq(right.clone()));
                let conditions = equal
                    .chain(join.filter.clone())
                    .map(|condition| self.resolve(&condition))
                    .collect::<Result<Vec<_>>>()?;
                input.join_on((*join.right).clone(), join.join_type, conditions.into_iter().chain([lit(true)]))?
            }
            _ => return Ok(None),
        }))
    }
}

/// Rewrites a join with a `LATERAL` subquery that has no table, which DataFusion cannot run.
pub(super) fn rewrite(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Join(join) = &node else { return Ok(Transformed::no(node)) };
    let lateral = if let LogicalPlan::SubqueryAlias(alias) = &*join.right { &alias.input } else { &join.right };
    let LogicalPlan::Subquery(lateral) = &**lateral else { return Ok(Transformed::no(node)) };
    let is_unconditional = join.on.is_empty() && join.filter.as_ref().is_none_or(|filter| *filter == lit(true));
    let mut outer = Outer::new(Arc::clone(&join.left), join.left.schema().columns(), false)?;
    outer.keeps_unmatched = join.join_type == JoinType::Left;
    let is_supported = join.join_type == JoinType::Inner || (outer.keeps_unmatched && is_unconditional);
    let Some(rows) = outer.apply(&lateral.subquery)?.filter(|_| is_supported) else { return Ok(Transformed::no(node)) };
    let columns = outer.carried().chain(lateral.subquery.schema().columns().into_iter().map(Expr::Column));
    let mut rows = rows.project(outer.named(columns, &join.schema)?)?;
    for condition in join.on.iter().map(|(left, right)| left.clone().eq(right.clone())).chain(join.filter.clone()) {
        rows = rows.filter(condition)?;
    }
    rows.build().map(Transformed::yes)
}
