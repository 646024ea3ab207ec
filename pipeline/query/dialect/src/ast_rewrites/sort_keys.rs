//! Keys of `ORDER BY` that DataFusion would not match with a computed column of the result, or with `DISTINCT ON`.

use std::ops::ControlFlow;

use datafusion::execution::SessionState;
use datafusion::sql::sqlparser::ast::{
    Distinct, Expr, GroupByExpr, OrderByExpr, OrderByKind, OrderByOptions, Query, Select, SelectItem, SetExpr,
    VisitorMut,
};

use super::names::{uncast, without_casts};
use crate::SqlError;
use crate::syntax::{
    column_at, column_name, expression, has_aggregate, is_aggregate, item_expression, position, quoted, resolved_key,
};
use crate::walk::Flow;

pub(super) struct SortKeyRewriter<'a>(pub(super) &'a SessionState);

impl VisitorMut for SortKeyRewriter<'_> {
    type Break = SqlError;

    fn pre_visit_query(&mut self, query: &mut Query) -> Flow {
        if let SetExpr::Select(select) = &mut *query.body
            && let Some(OrderByKind::Expressions(keys)) = query.order_by.as_mut().map(|order| &mut order.kind)
        {
            align_with_distinct_on(select, keys);
            for key in keys {
                position_in_distinct(select, &mut key.expr);
                position(&key.expr).into_iter().for_each(|place| self.name_if_computed_from_groups(select, place));
            }
        }
        ControlFlow::Continue(())
    }
}

/// `SELECT DISTINCT lower(x) ... ORDER BY lower(x)` becomes `ORDER BY 1`. A bare name may be an alias, and stays.
fn position_in_distinct(select: &mut Select, key: &mut Expr) {
    if select.distinct == Some(Distinct::Distinct)
        && !matches!(key, Expr::Identifier(_) | Expr::Value(_))
        && let Some(at) = select.projection.iter_mut().map_while(item_expression).position(|column| column == key)
    {
        *key = expression(&(at + 1).to_string(), &[]);
    }
}

/// DataFusion needs `ORDER BY` to begin with all keys of `DISTINCT ON`, in their order. Postgres takes them in any
/// order, and needs only some if it sorts by nothing else.
fn align_with_distinct_on(select: &mut Select, order: &mut Vec<OrderByExpr>) {
    let Some(Distinct::On(distinct)) = &mut select.distinct else { return };
    let mut resolved = |key: &Expr| resolved_key(key, &mut select.projection);
    let sorted: Vec<Expr> = order.iter().map(|key| resolved(&key.expr)).collect();
    let mut keys: Vec<(Expr, Expr)> = distinct.iter().map(|key| (resolved(key), key.clone())).collect();
    let leading = sorted.iter().take_while(|sort| keys.iter().any(|(key, _)| key == *sort)).count();
    if leading == keys.len() || leading == sorted.len() {
        keys.sort_by_key(|(key, _)| sorted.iter().position(|sort| sort == key).unwrap_or(usize::MAX));
        *distinct = keys.into_iter().map(|(_, written)| written).collect();
        let missing = distinct.iter().skip(order.len()).cloned();
        order.extend(missing.map(|expr| OrderByExpr { expr, options: OrderByOptions::default(), with_fill: None }));
    }
}

impl SortKeyRewriter<'_> {
    /// In `SELECT x, count(*) + 1 ... GROUP BY x ORDER BY 2`, the column needs an alias. Keys and aggregates need none.
    fn name_if_computed_from_groups(&self, select: &mut Select, place: usize) {
        let Some(mut column) = column_at(&mut select.projection, place).cloned() else { return };
        let is_aggregated = has_aggregate(&mut column, self.0);
        let is_computed = match &select.group_by {
            // DataFusion gives `count(*)` an alias, which a cast hides.
            _ if matches!(column, Expr::Cast { .. }) && without_casts(&column).starts_with("count(*)") => true,
            _ if is_aggregate(uncast(&column), self.0) || column_name(uncast(&column)).is_some() => false,
            GroupByExpr::Expressions(keys, _) if !keys.is_empty() => {
                let name = without_casts(&column);
                let is_column = |key| position(key).map_or_else(|| without_casts(key) == name, |other| other == place);
                !keys.iter().flat_map(keys_in).any(is_column)
            }
            _ => is_aggregated,
        };
        let item = &mut select.projection[place - 1];
        if is_computed && matches!(item, SelectItem::UnnamedExpr(_)) {
            *item = SelectItem::ExprWithAlias { alias: quoted(column.to_string()), expr: column };
        }
    }
}

fn keys_in(group: &Expr) -> Vec<&Expr> {
    match group {
        Expr::Tuple(keys) => keys.iter().collect(),
        Expr::Rollup(sets) | Expr::Cube(sets) | Expr::GroupingSets(sets) => sets.iter().flatten().collect(),
        key => vec![key],
    }
}
