//! Keys of `ORDER BY` that stand for a computed column of the result, where DataFusion would not find that column.

use std::ops::ControlFlow;

use datafusion::execution::SessionState;
use datafusion::sql::sqlparser::ast::{
    Distinct, Expr, GroupByExpr, OrderByKind, Query, Select, SelectItem, SetExpr, VisitorMut,
};

use super::names::{uncast, without_casts};
use crate::SqlError;
use crate::syntax::{column_name, expression, item_expression, last_name, quoted};
use crate::walk::{Flow, each_own_expression};

pub(super) struct SortKeyRewriter<'a>(pub(super) &'a SessionState);

impl VisitorMut for SortKeyRewriter<'_> {
    type Break = SqlError;

    fn pre_visit_query(&mut self, query: &mut Query) -> Flow {
        if let SetExpr::Select(select) = &mut *query.body
            && let Some(OrderByKind::Expressions(keys)) = query.order_by.as_mut().map(|order| &mut order.kind)
        {
            for key in keys {
                position_in_distinct(select, &mut key.expr);
                position(&key.expr).into_iter().for_each(|at| self.name_if_computed_from_groups(select, at));
            }
        }
        ControlFlow::Continue(())
    }
}

/// The index in the select list that a number in `ORDER BY` or `GROUP BY` stands for.
fn position(key: &Expr) -> Option<usize> {
    if let Expr::Value(number) = key { number.to_string().parse::<usize>().ok()?.checked_sub(1) } else { None }
}

/// The expressions of the select list up to the first `*`, after which positions are not known yet.
fn columns(select: &mut Select) -> impl Iterator<Item = &mut Expr> {
    select.projection.iter_mut().map_while(item_expression)
}

/// `SELECT DISTINCT lower(x) ... ORDER BY lower(x)` becomes `ORDER BY 1`. A bare name may be an alias, and stays.
fn position_in_distinct(select: &mut Select, key: &mut Expr) {
    if select.distinct == Some(Distinct::Distinct)
        && !matches!(key, Expr::Identifier(_) | Expr::Value(_))
        && let Some(at) = columns(select).position(|column| column == key)
    {
        *key = expression(&(at + 1).to_string(), &[]);
    }
}

impl SortKeyRewriter<'_> {
    /// In `SELECT x, count(*) + 1 ... GROUP BY x ORDER BY 2`, the column needs an alias. Keys and aggregates need none.
    fn name_if_computed_from_groups(&self, select: &mut Select, at: usize) {
        let Some(mut column) = columns(select).nth(at).cloned() else { return };
        let is_aggregated = self.has_aggregate(&mut column);
        let is_computed = match &select.group_by {
            // DataFusion gives `count(*)` an alias, which a cast hides.
            _ if matches!(column, Expr::Cast { .. }) && without_casts(&column).starts_with("count(*)") => true,
            _ if self.is_aggregate(uncast(&column)) || column_name(uncast(&column)).is_some() => false,
            GroupByExpr::Expressions(keys, _) if !keys.is_empty() => {
                let name = without_casts(&column);
                let is_column = |key| position(key).map_or_else(|| without_casts(key) == name, |place| place == at);
                !keys.iter().flat_map(keys_in).any(is_column)
            }
            _ => is_aggregated,
        };
        if is_computed && matches!(select.projection[at], SelectItem::UnnamedExpr(_)) {
            select.projection[at] = SelectItem::ExprWithAlias { alias: quoted(column.to_string()), expr: column };
        }
    }

    fn is_aggregate(&self, expr: &Expr) -> bool {
        let Expr::Function(call) = expr else { return false };
        call.over.is_none() && self.0.aggregate_functions().contains_key(&last_name(&call.name))
    }

    fn has_aggregate(&self, expr: &mut Expr) -> bool {
        let mut found = false;
        each_own_expression(expr, |part| found |= self.is_aggregate(part));
        found
    }
}

fn keys_in(group: &Expr) -> Vec<&Expr> {
    match group {
        Expr::Rollup(sets) | Expr::Cube(sets) | Expr::GroupingSets(sets) => sets.iter().flatten().collect(),
        key => vec![key],
    }
}
