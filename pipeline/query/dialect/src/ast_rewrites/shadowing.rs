//! A result column with the name of a table's column, as in `SELECT lower(repo) AS repo ... ORDER BY length(repo)`.
//!
//! Inside an expression of `ORDER BY`, the name means the table's column if there is one. DataFusion takes the result's.
//! So the result has another name until its rows are sorted, and a query around it restores the name.

use std::collections::HashSet;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Distinct, Expr, Ident, OrderByKind, Query, SelectItem, SetExpr, TableFactor, VisitMut,
};

use crate::syntax::{build, column_name, expression, folded, item_expression, item_name, quoted, text, unwrapped};
use crate::walk::each_own_expression;

/// An operator that gives the tables' column whose name is on its left, or its right operand if they have none.
pub(crate) const COLUMN_OR: &str = "pg_column_or";
/// What a result's name starts with until its rows are sorted.
const HIDDEN: &str = "pg_result_";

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
    let results: HashSet<String> = select.projection.iter().filter_map(item_name).collect();
    let is_result = |key: &Expr| bare_name(key).is_some_and(|name| results.contains(&folded(name)));
    let mut shadowing = HashSet::new();
    let mut has_wildcard = false;
    for (item, position) in select.projection.iter_mut().zip(1..) {
        has_wildcard |= item_expression(item).is_none();
        if let SelectItem::ExprWithAlias { expr, alias } = item
            && column_name(expr) != Some(folded(alias))
            && !alias.value.starts_with(HIDDEN)
        {
            shadowing.insert(folded(alias));
            let same = keys.iter_mut().filter(|key| key.expr == *expr && !matches!(key.expr, Expr::Value(_)));
            for key in same.filter(|key| !is_result(&key.expr)) {
                key.expr =
                    if has_wildcard { Expr::Identifier(alias.clone()) } else { expression(&position.to_string(), &[]) };
            }
        }
    }
    let computed = keys.iter_mut().filter(|key| bare_name(&key.expr).is_none());
    let shadowing = &shadowing & &computed.flat_map(names_in).collect();
    if shadowing.is_empty() || has_wildcard {
        return None;
    }
    // These clauses cannot see the results, so the names that they use are the tables'.
    let of_tables = &names_in(&mut select.projection) | &names_in(&mut select.selection);
    let hidden = |name: &str| quoted(format!("{HIDDEN}{name}"));
    let shadowed = |expr: &Expr| bare_name(expr).map(folded).filter(|name| shadowing.contains(name));
    let column_or_result = |part: &mut Expr| {
        if let Some(name) = shadowed(part).filter(|name| !of_tables.contains(name)) {
            let (left, right) = (text(&name).into(), Expr::Identifier(hidden(&name)).into());
            *part = Expr::BinaryOp { left, op: BinaryOperator::Custom(COLUMN_OR.to_owned()), right };
        }
    };
    let mut sorted: Vec<&mut Expr> = keys.iter_mut().map(|key| &mut key.expr).collect();
    if let Some(Distinct::On(distinct)) = &mut select.distinct {
        sorted.extend(distinct);
    }
    for key in sorted {
        if let Some(name) = shadowed(key) {
            *key = Expr::Identifier(hidden(&name));
        }
        each_own_expression(key, column_or_result);
    }
    each_own_expression(&mut select.group_by, column_or_result);
    each_own_expression(&mut select.having, column_or_result);
    each_own_expression(&mut select.qualify, column_or_result);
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
