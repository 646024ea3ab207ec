//! The clauses of a query, and the names of its columns.

use std::collections::HashSet;

use datafusion::sql::sqlparser::ast::{
    Expr, LimitClause, Query, Select, SelectFlavor, SelectItem, SelectItemQualifiedWildcardKind, SetExpr,
    WildcardAdditionalOptions,
};

use super::syntax::{column_name, expression, folded, item_expression, item_name, last_name, quoted};
use super::{casts, using};
use crate::{Error, Result};

pub(super) fn rewrite_query(query: &mut Query) -> Result<()> {
    if let Some(fetch) = query.fetch.take() {
        if fetch.with_ties || fetch.percent {
            return Err(Error::unsupported(
                "FETCH with TIES or PERCENT",
                "write QUALIFY rank() OVER (ORDER BY x) <= 10",
            ));
        }
        let offset =
            if let Some(LimitClause::LimitOffset { offset, .. }) = query.limit_clause.take() { offset } else { None };
        let limit = Some(fetch.quantity.unwrap_or_else(|| expression("1", &[])));
        query.limit_clause = Some(LimitClause::LimitOffset { limit, offset, limit_by: Vec::new() });
    }
    if query.for_clause.is_some() {
        return Err(Error::unsupported("FOR XML or FOR JSON", "use `pagelake sql --format json`"));
    }
    if let (SetExpr::Select(select), Some(order)) = (&mut *query.body, &mut query.order_by) {
        using::rewrite_order(select, order)?;
    }
    Ok(())
}

pub(super) fn rewrite(select: &mut Select) -> Result<()> {
    if select.projection.is_empty() {
        // `FROM t` alone means all columns, as in DuckDB.
        select.projection.push(if select.flavor == SelectFlavor::FromFirstNoSelect {
            SelectItem::Wildcard(WildcardAdditionalOptions::default())
        } else {
            SelectItem::UnnamedExpr(expression("1", &[]))
        });
    }
    for expr in select.projection.iter_mut().filter_map(item_expression) {
        *expr = casts::shown_by_name(expr).unwrap_or_else(|| expr.clone());
        spread_series(expr);
    }
    using::rewrite(select)
}

/// In a select list, `generate_series` gives rows. As an argument it stays DataFusion's list.
fn spread_series(expr: &mut Expr) {
    match expr {
        Expr::Function(function) if last_name(&function.name) == "generate_series" => {
            *expr = expression("unnest($1)", &[expr])
        }
        Expr::Cast { expr, .. } | Expr::Nested(expr) | Expr::UnaryOp { expr, .. } => spread_series(expr),
        Expr::BinaryOp { left, right, .. } => [left, right].into_iter().for_each(|operand| spread_series(operand)),
        _ => {}
    }
}

/// DataFusion refuses two columns of one name, so the later one becomes `NAME_2`.
pub(super) fn name_columns_apart(select: &mut Select) {
    let is_plain = |options: &WildcardAdditionalOptions| options.opt_exclude.is_none() && options.opt_except.is_none();
    let is_one_table = matches!(&select.from[..], [one] if one.joins.is_empty());
    let is_in_wildcard = |column: &Expr| {
        select.projection.iter().any(|item| match (item, column) {
            (SelectItem::Wildcard(options), _) => is_plain(options),
            (SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), options), _) => {
                let is_its_own = matches!(column, Expr::CompoundIdentifier(names) if names.first().map(folded) == Some(last_name(table)));
                is_plain(options) && (is_one_table || is_its_own)
            }
            _ => false,
        })
    };
    let aliases: HashSet<String> = select
        .projection
        .iter()
        .filter(|item| matches!(item, SelectItem::ExprWithAlias { .. }))
        .filter_map(item_name)
        .collect();
    let mut taken: HashSet<String> = select.projection.iter().filter_map(item_name).collect();
    let (mut seen, mut renamed) = (HashSet::new(), Vec::new());
    for (at, item) in select.projection.iter().enumerate() {
        let (name, is_repeat) = match item {
            SelectItem::ExprWithAlias { alias, .. } => (folded(alias), !seen.insert(folded(alias))),
            SelectItem::UnnamedExpr(expr) => {
                // A cast has the name of its operand.
                let mut inner = expr;
                while let Expr::Cast { expr, .. } | Expr::Nested(expr) = inner {
                    inner = expr;
                }
                match column_name(inner) {
                    Some(name) => {
                        (name.clone(), !seen.insert(name.clone()) || aliases.contains(&name) || is_in_wildcard(inner))
                    }
                    None => (inner.to_string(), !seen.insert(without_casts(inner))),
                }
            }
            _ => continue,
        };
        if is_repeat {
            renamed.extend(
                (2..)
                    .map(|count| format!("{name}_{count}"))
                    .find(|name| taken.insert(name.clone()))
                    .map(|name| (at, name)),
            );
        }
    }
    for (at, name) in renamed {
        if let Some(expr) = item_expression(&mut select.projection[at]).cloned() {
            select.projection[at] = SelectItem::ExprWithAlias { expr, alias: quoted(name) };
        }
    }
}

/// What tells two computed columns apart for DataFusion, whose names leave out casts. A subquery
/// is named after its own column, which is not known yet, so all count as alike.
fn without_casts(expr: &Expr) -> String {
    let mut expr = expr.clone();
    super::syntax::each_own_expression(&mut expr, |part| match part {
        Expr::Cast { expr, .. } | Expr::Nested(expr) => *part = (**expr).clone(),
        Expr::Subquery(_) | Expr::Exists { .. } => *part = super::syntax::null(),
        Expr::InSubquery { expr, .. } => *part = expression("$1 IN (NULL)", &[expr]),
        _ => {}
    });
    expr.to_string().to_lowercase()
}
