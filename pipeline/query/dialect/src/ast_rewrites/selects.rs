//! The clauses of a query.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Distinct, Expr, GroupByExpr, LimitClause, NamedWindowDefinition, NamedWindowExpr, Query, Select, SelectFlavor,
    SelectItem, SetExpr, VisitMut, WildcardAdditionalOptions, WindowSpec, WindowType, visit_relations,
};

use super::{casts, from, rows, using};
use crate::syntax::{column_at, expression, folded, is_volatile, item_expression, last_name, position};
use crate::walk::each_own_expression;
use crate::{Result, SqlError};

pub(super) fn rewrite_query(query: &mut Query) -> Result<()> {
    if let Some(fetch) = query.fetch.take() {
        if fetch.with_ties || fetch.percent {
            return Err(SqlError::unsupported(
                "FETCH with TIES or PERCENT",
                "write QUALIFY rank() OVER (ORDER BY x) <= 10",
            ));
        }
        let offset =
            if let Some(LimitClause::LimitOffset { offset, .. }) = query.limit_clause.take() { offset } else { None };
        let limit = Some(fetch.quantity.unwrap_or_else(|| expression("1", &[])));
        query.limit_clause = Some(LimitClause::LimitOffset { limit, offset, limit_by: Vec::new() });
    }
    refuse_repeated_samples(query)?;
    if query.for_clause.is_some() {
        return Err(SqlError::unsupported("FOR XML or FOR JSON", "use `pagelake sql --format json`"));
    }
    if let (SetExpr::Select(select), Some(order)) = (&mut *query.body, &mut query.order_by) {
        using::rewrite_order(select, order)?;
        complete_windows(order, &select.named_window);
    }
    Ok(())
}

/// Refuses a volatile `WITH` query that is used twice. In a plan, its two uses, which must give the same rows, look
/// the same as two separate subqueries, which need not.
fn refuse_repeated_samples(query: &Query) -> Result<()> {
    let uses = |user: &Query, name: &str| {
        let mut count = 0;
        let _ = visit_relations(user, |table| {
            count += usize::from(last_name(table) == name);
            ControlFlow::<()>::Continue(())
        });
        count
    };
    let mut samples: Vec<String> = Vec::new();
    for named in query.with.iter().flat_map(|with| &with.cte_tables) {
        if is_volatile(&named.query) || samples.iter().any(|sample| uses(&named.query, sample) > 0) {
            let name = folded(&named.alias.name);
            if uses(query, &name) > 1 {
                return Err(SqlError::unsupported(
                    "using a WITH query twice that calls random()",
                    "sample by a hash instead, as in ORDER BY md5(page_id)",
                ));
            }
            samples.push(name);
        }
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
        unnest_series(expr);
    }
    let mut keys: Vec<&mut Expr> = Vec::new();
    if let Some(Distinct::On(distinct)) = &mut select.distinct {
        keys.extend(distinct);
    }
    if let GroupByExpr::Expressions(groups, _) = &mut select.group_by {
        // `GROUP BY (a, b)` has two keys, which DataFusion takes for one struct.
        let unpacked = |group| match group {
            Expr::Tuple(keys) if !keys.is_empty() => keys,
            key => vec![key],
        };
        *groups = groups.drain(..).flat_map(unpacked).collect();
        for group in groups {
            if let Expr::Rollup(sets) | Expr::Cube(sets) | Expr::GroupingSets(sets) = group {
                keys.extend(sets.iter_mut().flatten());
            }
        }
    }
    // Here a number is the position of a column, which DataFusion takes for a constant.
    for key in keys {
        if let Some(place) = position(key) {
            *key = column_at(&mut select.projection, place)
                .ok_or_else(|| SqlError::unsupported(format!("column number {place} here"), "name the column"))?
                .clone();
        }
    }
    complete_windows(&mut select.projection, &select.named_window);
    complete_windows(&mut select.qualify, &select.named_window);
    using::rewrite(select)?;
    select.selection.iter_mut().try_for_each(rows::in_condition)
}

/// In a select list, `generate_series` returns rows. As a function's argument it remains DataFusion's list function.
fn unnest_series(expr: &mut Expr) {
    match expr {
        Expr::Function(function) if last_name(&function.name) == "generate_series" => {
            *expr = crate::syntax::arguments_of(function)
                .map(|bounds| from::series("generate_series", &bounds))
                .unwrap_or_else(|| expr.clone());
        }
        Expr::Cast { expr, .. } | Expr::Nested(expr) | Expr::UnaryOp { expr, .. } => unnest_series(expr),
        Expr::BinaryOp { left, right, .. } => [left, right].into_iter().for_each(|operand| unnest_series(operand)),
        _ => {}
    }
}

/// `OVER (w ORDER BY x)` builds on the window `w`, which DataFusion would ignore.
fn complete_windows(clause: &mut impl VisitMut, named: &[NamedWindowDefinition]) {
    each_own_expression(clause, |expr| {
        let Expr::Function(function) = expr else { return };
        let mut window = match function.over.take() {
            None => return,
            Some(WindowType::WindowSpec(window)) => window,
            Some(WindowType::NamedWindow(name)) => WindowSpec {
                window_name: Some(name),
                partition_by: Vec::new(),
                order_by: Vec::new(),
                window_frame: None,
            },
        };
        // A window builds only on earlier ones.
        for NamedWindowDefinition(name, base) in named.iter().rev() {
            match base {
                _ if window.window_name.as_ref().map(folded) != Some(folded(name)) => {}
                NamedWindowExpr::NamedWindow(other) => window.window_name = Some(other.clone()),
                NamedWindowExpr::WindowSpec(base) => {
                    window.window_name.clone_from(&base.window_name);
                    window.partition_by.extend_from_slice(&base.partition_by);
                    window.order_by.extend_from_slice(&base.order_by);
                    window.window_frame = window.window_frame.or_else(|| base.window_frame.clone());
                }
            }
        }
        // An undefined name is left for DataFusion to report.
        function.over = Some(window.window_name.take().map_or(WindowType::WindowSpec(window), WindowType::NamedWindow));
    });
}
