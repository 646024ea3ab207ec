//! The names of a query's columns.

use std::collections::{HashMap, HashSet};

use datafusion::sql::sqlparser::ast::{
    Expr, GroupByExpr, OrderBy, Select, SelectItem, SelectItemQualifiedWildcardKind, SetExpr, Value, ValueWithSpan,
    WildcardAdditionalOptions,
};

use crate::syntax::{
    call, column_name, expression, folded, item_expression, item_name, last_name, null, position, quoted, resolved_key,
    text, unwrapped,
};
use crate::walk::each_own_expression;

/// `x::date` is named `x`. DataFusion would name it `t.x`, which a query around it cannot use.
pub(super) fn name_casts(body: &mut SetExpr) {
    let select = match body {
        SetExpr::Select(select) => select,
        SetExpr::SetOperation { left, .. } => return name_casts(left),
        _ => return,
    };
    let mut counts: HashMap<String, usize> = HashMap::new();
    for item in &select.projection {
        let name = match item {
            SelectItem::UnnamedExpr(expr) => column_name(uncast(expr)),
            SelectItem::ExprWithAlias { .. } => item_name(item),
            _ => return,
        };
        name.into_iter().for_each(|name| *counts.entry(name).or_default() += 1);
    }
    for item in &mut select.projection {
        let SelectItem::UnnamedExpr(cast) = item else { continue };
        let is_cast = matches!(unwrapped(cast), Expr::Cast { .. });
        if let Some(name) = column_name(uncast(cast)).filter(|name| is_cast && counts[name] == 1) {
            *item = SelectItem::ExprWithAlias { expr: cast.clone(), alias: quoted(name) };
        }
    }
}

pub(super) fn uncast(mut expr: &Expr) -> &Expr {
    while let Expr::Cast { expr: inner, .. } | Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

/// DataFusion refuses two columns of one name, so the later one becomes `NAME_2`.
pub(super) fn make_distinct(select: &mut Select) {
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
                let inner = uncast(expr);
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

/// A key that is equal for two expressions if DataFusion would give them the same name. Its names omit casts, and a
/// subquery is named after its column.
pub(super) fn without_casts(expr: &Expr) -> String {
    let mut expr = expr.clone();
    each_own_expression(&mut expr, |part| match part {
        Expr::Cast { expr, .. } | Expr::Nested(expr) => *part = (**expr).clone(),
        Expr::Subquery(query) => {
            *part = match query.body.as_select().and_then(|select| select.projection.first()) {
                Some(SelectItem::UnnamedExpr(column)) => Expr::Identifier(without_casts(column).as_str().into()),
                Some(SelectItem::ExprWithAlias { alias, .. }) => Expr::Identifier(alias.clone()),
                _ => null(),
            }
        }
        Expr::Exists { .. } => *part = null(),
        Expr::Value(ValueWithSpan { value: Value::Number(digits, _), .. }) if digits.contains('.') => {
            *digits = digits.trim_end_matches('0').to_owned()
        }
        Expr::InSubquery { expr, .. } => *part = expression("$1 IN (NULL)", &[expr]),
        _ => {}
    });
    expr.to_string().to_lowercase()
}

/// DataFusion also names each aggregate, window and key of `GROUP BY`, and refuses two that differ only in
/// a cast. Where there are such, each cast goes inside a function that shows the type in its name.
pub(super) fn show_casts_where_needed(body: &mut SetExpr, order: &mut Option<OrderBy>) {
    let select = match body {
        SetExpr::Select(select) => select,
        SetExpr::SetOperation { left, right, .. } => {
            return [left, right].into_iter().for_each(|side| show_casts_where_needed(side, &mut None));
        }
        _ => return,
    };
    let has_cast = |select: &mut Select| {
        let mut found = false;
        each_own_expression(select, |expr| found |= matches!(expr, Expr::Cast { .. }));
        found
    };
    if !has_cast(select) {
        return;
    }
    let keys = if let GroupByExpr::Expressions(keys, _) = &select.group_by { &keys[..] } else { &[] };
    let mut groups: Vec<Expr> = keys.iter().map(|key| resolved_key(key, &mut select.projection)).collect();
    // A position that is left follows a `*`, and may be that of any column.
    if groups.iter().any(|key| position(key).is_some()) {
        groups.extend(select.projection.iter_mut().filter_map(item_expression).map(|column| column.clone()));
    }
    let mut calls = Vec::new();
    let mut collect = |expr: &mut Expr| calls.extend(matches!(expr, Expr::Function(_)).then(|| expr.clone()));
    each_own_expression(&mut select.projection, &mut collect);
    each_own_expression(&mut select.having, &mut collect);
    each_own_expression(order, &mut collect);
    let are_apart = |exprs: &[Expr]| {
        let mut seen = HashMap::new();
        exprs.iter().all(|expr| *seen.entry(without_casts(expr)).or_insert(expr) == expr)
    };
    if are_apart(&groups) && are_apart(&calls) {
        return;
    }
    let show = |expr: &mut Expr| {
        if let Expr::Cast { expr: operand, data_type, .. } = expr
            && !matches!(**operand, Expr::Value(_))
        {
            let data_type = text(data_type.to_string());
            *expr = call("pg_cast", &[expr, &data_type]);
        }
    };
    for item in &mut select.projection {
        // A cast of a column is named after that column, and stays so.
        if let SelectItem::UnnamedExpr(cast @ Expr::Cast { .. }) = item {
            *item = SelectItem::ExprWithAlias { alias: quoted(without_casts(cast)), expr: cast.clone() };
        }
    }
    each_own_expression(&mut **select, show);
    each_own_expression(order, show);
}
