//! `JOIN ... USING (key)`.
//!
//! The join has one column for its key, which comes first in `*` and has a value whichever side
//! matched. DataFusion keeps both sides' columns and picks one, even the side that an outer join
//! fills with NULL. So each bare use of the key is replaced by the column that has the value.

use datafusion::sql::sqlparser::ast::{
    Expr, Ident, JoinConstraint, JoinOperator, OrderBy, OrderByKind, Select, SelectItem, TableFactor, TableWithJoins,
    VisitMut,
};

use crate::syntax::{build, expression, folded, item_name, last_name, quoted};
use crate::walk::each_own_expression;
use crate::{Result, SqlError};

/// What the joins of one `FROM` item merge.
#[derive(Default)]
struct UsingColumns {
    /// Each key and its value, in the order of `*`.
    keys: Vec<(String, Expr)>,
    /// Each table and its keys, unless it is not known which table holds one.
    tables: Option<Vec<(Ident, Vec<String>)>>,
    /// For each join with `USING`: its place, and the same as a condition, if the table of each key is known.
    conditions: Vec<(usize, Option<Expr>)>,
}

fn table_name(factor: &TableFactor) -> Option<Ident> {
    match factor {
        TableFactor::Table { alias: None, name, args: None, .. } => Some(quoted(last_name(name))),
        TableFactor::Table { alias, .. } | TableFactor::Derived { alias, .. } | TableFactor::UNNEST { alias, .. } => {
            Some(alias.as_ref()?.name.clone())
        }
        _ => None,
    }
}

fn merged(from: &TableWithJoins) -> Result<UsingColumns> {
    let refused = || {
        SqlError::unsupported(
            "this outer join with USING or NATURAL",
            "write ON a.key = b.key, and select coalesce(a.key, b.key)",
        )
    };
    let first = table_name(&from.relation);
    let mut merged =
        UsingColumns { tables: first.clone().map(|table| vec![(table, Vec::new())]), ..UsingColumns::default() };
    let mut has_unmatched_right = false;
    for (at, join) in from.joins.iter().enumerate() {
        let (constraint, keeps_left, keeps_right) = match &join.join_operator {
            JoinOperator::Join(constraint) | JoinOperator::Inner(constraint) | JoinOperator::CrossJoin(constraint) => {
                (constraint, false, false)
            }
            JoinOperator::Left(constraint) | JoinOperator::LeftOuter(constraint) => (constraint, true, false),
            JoinOperator::Right(constraint) | JoinOperator::RightOuter(constraint) => (constraint, false, true),
            JoinOperator::FullOuter(constraint) => (constraint, true, true),
            _ => return Ok(UsingColumns::default()),
        };
        let keys: Vec<String> = match constraint {
            JoinConstraint::Using(_) | JoinConstraint::Natural if has_unmatched_right => return Err(refused()),
            JoinConstraint::Natural if keeps_right => return Err(refused()),
            JoinConstraint::Natural => return Ok(UsingColumns::default()),
            JoinConstraint::Using(keys) => keys.iter().map(last_name).collect(),
            JoinConstraint::On(_) | JoinConstraint::None => Vec::new(),
        };
        has_unmatched_right |= keeps_right && !keys.is_empty();
        let right_table = table_name(&join.relation);
        let column =
            |table: &Option<Ident>, key: &str| Some(Expr::CompoundIdentifier(vec![table.clone()?, quoted(key)]));
        let mut equalities = Vec::new();
        for key in keys.iter().rev() {
            let earlier =
                merged.keys.iter().position(|(known, _)| known == key).map(|place| merged.keys.remove(place).1);
            let (left, right) =
                (earlier.or_else(|| column(&first, key).filter(|_| at == 0)), column(&right_table, key));
            match merged.tables.as_mut().filter(|_| left.is_some()) {
                Some(tables) if at == 0 => tables[0].1.push(key.clone()),
                Some(_) => {}
                None => merged.tables = None,
            }
            equalities
                .push(left.as_ref().zip(right.as_ref()).map(|(left, right)| expression("$1 = $2", &[left, right])));
            let value = match (keeps_left, keeps_right) {
                (false, false) => left.or(right),
                (true, false) => left,
                (false, true) => Some(right.ok_or_else(refused)?),
                (true, true) => {
                    Some(expression("coalesce($1, $2)", &[&left.ok_or_else(refused)?, &right.ok_or_else(refused)?]))
                }
            };
            merged.keys.splice(0..0, value.map(|value| (key.clone(), value)));
        }
        let both = |one: Option<Expr>, other: Option<Expr>| Some(expression("$1 AND $2", &[&one?, &other?]));
        merged.conditions.extend(equalities.into_iter().reduce(both).map(|condition| (at, condition)));
        merged.tables = merged.tables.zip(right_table).map(|(tables, right)| [tables, vec![(right, keys)]].concat());
    }
    Ok(merged)
}

fn replace_keys(clause: &mut impl VisitMut, keys: &[(String, Expr)]) {
    each_own_expression(clause, |expr| {
        if let Expr::Identifier(name) = expr
            && let Some((_, value)) = keys.iter().find(|(key, _)| *key == folded(name))
        {
            *expr = value.clone();
        }
    });
}

fn keys_of(select: &Select) -> Result<Vec<(String, Expr)>> {
    Ok(select.from.iter().map(merged).collect::<Result<Vec<_>>>()?.into_iter().flat_map(|merged| merged.keys).collect())
}

/// In `ORDER BY`, a bare name is first that of a result column.
pub(super) fn rewrite_order(select: &Select, order: &mut OrderBy) -> Result<()> {
    let OrderByKind::Expressions(order) = &mut order.kind else { return Ok(()) };
    let keys = keys_of(select)?;
    let is_result = |name: &Ident| {
        select
            .projection
            .iter()
            .any(|item| matches!(item, SelectItem::Wildcard(_)) || item_name(item) == Some(folded(name)))
    };
    order
        .iter_mut()
        .filter(|by| !matches!(&by.expr, Expr::Identifier(name) if is_result(name)))
        .for_each(|by| replace_keys(by, &keys));
    Ok(())
}

pub(super) fn rewrite(select: &mut Select) -> Result<()> {
    let keys = keys_of(select)?;
    if keys.is_empty() {
        return Ok(());
    }
    let named = |(key, value): &(String, Expr)| match value {
        Expr::CompoundIdentifier(_) => SelectItem::UnnamedExpr(value.clone()),
        _ => SelectItem::ExprWithAlias { expr: value.clone(), alias: quoted(key) },
    };
    for mut item in std::mem::take(&mut select.projection) {
        match &item {
            SelectItem::UnnamedExpr(Expr::Identifier(name))
                if let Some(key) = keys.iter().find(|(key, _)| *key == folded(name)) =>
            {
                item = named(key)
            }
            SelectItem::Wildcard(_)
                if item.to_string() == "*"
                    && let [from] = &select.from[..]
                    && let Some(tables) = merged(from)?.tables =>
            {
                select.projection.extend(keys.iter().map(named).chain(tables.iter().map(all_but)));
                continue;
            }
            SelectItem::Wildcard(_)
                if select
                    .from
                    .iter()
                    .flat_map(|from| &from.joins)
                    .any(|join| !is_inner_or_left(&join.join_operator)) =>
            {
                return Err(SqlError::unsupported("* over this outer join with USING", "name the columns"));
            }
            _ => replace_keys(&mut item, &keys),
        }
        select.projection.push(item);
    }
    replace_keys(&mut select.selection, &keys);
    replace_keys(&mut select.group_by, &keys);
    replace_keys(&mut select.having, &keys);
    replace_keys(&mut select.distinct, &keys);
    replace_keys(&mut select.named_window, &keys);
    replace_keys(&mut select.qualify, &keys);
    if !select.projection.iter().any(|item| matches!(item, SelectItem::Wildcard(_))) {
        select.from.iter_mut().try_for_each(spell_out_late_joins)?;
    }
    Ok(())
}

/// DataFusion takes the key of a third `USING` for ambiguous, so from there on each becomes `ON`.
fn spell_out_late_joins(from: &mut TableWithJoins) -> Result<()> {
    for (at, condition) in merged(from)?.conditions.into_iter().skip(2) {
        if let Some(condition) = condition
            && let JoinOperator::Join(constraint)
            | JoinOperator::Inner(constraint)
            | JoinOperator::Left(constraint)
            | JoinOperator::LeftOuter(constraint) = &mut from.joins[at].join_operator
        {
            *constraint = JoinConstraint::On(condition);
        }
    }
    Ok(())
}

fn is_inner_or_left(operator: &JoinOperator) -> bool {
    !matches!(operator, JoinOperator::Right(_) | JoinOperator::RightOuter(_) | JoinOperator::FullOuter(_))
}

fn all_but((table, keys): &(Ident, Vec<String>)) -> SelectItem {
    let keys: Vec<String> = keys.iter().map(|key| quoted(key).to_string()).collect();
    let but = if keys.is_empty() { String::new() } else { format!("EXCLUDE ({})", keys.join(", ")) };
    build(&format!("{}.* {but}", quoted(folded(table))), &[], |parser| parser.parse_select_item())
}
