//! A result column with the name of a table's column, as in `SELECT lower(repo) AS repo ... ORDER BY length(repo)`.
//!
//! Inside an expression of `ORDER BY`, the name means the table's column. DataFusion takes the result's.
//! So the result has another name until its rows are sorted, and a query around it restores the name.

use std::collections::HashSet;

use datafusion::sql::sqlparser::ast::{
    Distinct, Expr, Ident, OrderByKind, Query, SelectItem, SetExpr, TableFactor, VisitMut,
};

use crate::syntax::{build, column_name, folded, item_expression, item_name, quoted, unwrapped};
use crate::walk::each_own_expression;

pub(super) fn rewrite(query: &mut Query) {
    let Some(results) = rename_shadowing_results(query) else { return };
    let mut around: Box<Query> = build("SELECT 1 FROM (SELECT 1) AS pg_sorted", &[], |parser| parser.parse_query());
    if let SetExpr::Select(select) = &mut *around.body
        && let TableFactor::Derived { subquery, .. } = &mut select.from[0].relation
    {
        select.projection = results;
        std::mem::swap(&mut **subquery, query);
    }
    *query = *around;
}

/// Returns the select list that gives the results their names again, if any was renamed.
fn rename_shadowing_results(query: &mut Query) -> Option<Vec<SelectItem>> {
    let (SetExpr::Select(select), OrderByKind::Expressions(keys)) =
        (&mut *query.body, &mut query.order_by.as_mut()?.kind)
    else {
        return None;
    };
    // These clauses cannot see the results, so the names that they use are the tables'.
    let mut of_tables = &names_in(&mut select.projection) | &names_in(&mut select.selection);
    // So is any name that has its table's before it.
    each_own_expression(keys, |expr| {
        of_tables.extend(column_name(expr).filter(|_| matches!(expr, Expr::CompoundIdentifier(_))))
    });
    let mut shadowing = HashSet::new();
    for item in &select.projection {
        if let SelectItem::ExprWithAlias { expr, alias } = item
            && of_tables.contains(&folded(alias))
            && column_name(expr) != Some(folded(alias))
        {
            keys.iter_mut().filter(|key| key.expr == *expr).for_each(|key| key.expr = Expr::Identifier(alias.clone()));
            shadowing.insert(folded(alias));
        }
    }
    let computed = keys.iter_mut().filter(|key| bare_name(&key.expr).is_none());
    let shadowing = &shadowing & &computed.flat_map(names_in).collect();
    if shadowing.is_empty() || select.projection.iter_mut().any(|item| item_expression(item).is_none()) {
        return None;
    }
    let hidden = |name: &str| quoted(format!("pg_result_{name}"));
    let mut sorted: Vec<&mut Expr> = keys.iter_mut().map(|key| &mut key.expr).collect();
    if let Some(Distinct::On(distinct)) = &mut select.distinct {
        sorted.extend(distinct);
    }
    for key in sorted {
        if let Some(name) = bare_name(key).map(folded).filter(|name| shadowing.contains(name)) {
            *key = Expr::Identifier(hidden(&name));
        }
    }
    let mut seen = HashSet::new();
    let restore = |(at, item): (usize, &mut SelectItem)| {
        let own_name = item_name(item);
        let expr = item_expression(item)?.clone();
        let name = own_name.clone().unwrap_or_else(|| expr.to_string());
        let inner = match seen.insert(name.clone()) {
            false => quoted(format!("pg_repeat_{at}")),
            true if shadowing.contains(&name) => hidden(&name),
            true => quoted(&name),
        };
        if own_name.as_ref() != Some(&inner.value) {
            *item = SelectItem::ExprWithAlias { expr, alias: inner.clone() };
        }
        Some(SelectItem::ExprWithAlias { expr: Expr::Identifier(inner), alias: quoted(name) })
    };
    select.projection.iter_mut().enumerate().map(restore).collect()
}

fn bare_name(key: &Expr) -> Option<&Ident> {
    if let Expr::Identifier(name) = unwrapped(key) { Some(name) } else { None }
}

fn names_in(clause: &mut impl VisitMut) -> HashSet<String> {
    let mut names = HashSet::new();
    each_own_expression(clause, |expr| names.extend(column_name(expr)));
    names
}
