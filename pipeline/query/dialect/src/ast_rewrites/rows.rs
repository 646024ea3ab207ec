//! Comparisons of rows, such as `(a, b) < (1, 2)`. DataFusion compares two structs, in which NULL is a value.

use datafusion::sql::sqlparser::ast::{BinaryOperator as Op, Expr, Query, SetExpr, TableFactor};

use crate::syntax::{arguments_of, binary, build, expression, is_volatile, joined, last_name, unwrapped};
use crate::{Result, SqlError};

/// The same condition on the rows' fields, if `expr` is one on rows.
pub(super) fn by_fields(expr: &Expr) -> Option<Expr> {
    let each = |row: &Expr, test: &str| {
        Some(joined(fields(row)?.into_iter().map(|field| expression(test, &[field])).collect(), &Op::And))
    };
    match expr {
        Expr::BinaryOp { left, op, right } => compare(left, op, right),
        Expr::InList { expr, list, negated } => {
            let any = joined(list.iter().map(|row| compare(expr, &Op::Eq, row)).collect::<Option<_>>()?, &Op::Or);
            Some(if *negated { expression("NOT $1", &[&any]) } else { any })
        }
        Expr::IsNull(row) => each(row, "$1 IS NULL"),
        Expr::IsNotNull(row) => each(row, "$1 IS NOT NULL"),
        _ => None,
    }
}

/// `(a, b) IN (SELECT ...)` as tests for rows that exist, since DataFusion's `IN` takes one column.
/// Where `null_is_false`, as in `WHERE`, the test for an equal row is enough.
pub(super) fn in_subquery(expr: &Expr, null_is_false: bool) -> Result<Option<Expr>> {
    let Expr::InSubquery { expr: row, subquery, negated } = expr else { return Ok(None) };
    let Some(fields) = fields(row) else { return Ok(None) };
    if is_volatile(expr) {
        return Err(SqlError::unsupported(
            "random() in IN with several columns",
            "sample by a hash, as in md5(page_id)",
        ));
    }
    let names: Vec<String> = (1..=fields.len()).map(|number| format!("pg_field_{number}")).collect();
    let columns: Vec<Expr> = names.iter().map(|name| expression(name, &[])).collect();
    let exists = |condition: &Expr| {
        let sql = format!("SELECT 1 FROM (SELECT 1) AS pg_rows({}) WHERE $1", names.join(", "));
        let mut query: Box<Query> = build(&sql, &[condition], |parser| parser.parse_query());
        if let SetExpr::Select(select) = &mut *query.body
            && let TableFactor::Derived { subquery: rows, .. } = &mut select.from[0].relation
        {
            rows.clone_from(subquery);
        }
        Expr::Exists { subquery: query, negated: false }
    };
    let pairs = columns.iter().zip(&fields).map(|(column, field)| expression("$1 = ($2)", &[column, field]));
    let equal = joined(pairs.collect(), &Op::And);
    if null_is_false && !negated {
        return Ok(Some(exists(&equal)));
    }
    // A comparison is unknown only if one side has a NULL. Such rows are few, which keeps these two joins small.
    let is_unknown = |side: Vec<&Expr>| {
        let has_null = joined(side.into_iter().map(|field| expression("($1) IS NULL", &[field])).collect(), &Op::Or);
        exists(&expression("($1) AND ($2) IS NULL", &[&has_null, &equal]))
    };
    let tests = [&exists(&equal), &is_unknown(columns.iter().collect()), &is_unknown(fields)];
    Ok(Some(expression(&format!("CASE WHEN $1 THEN {} WHEN $2 OR $3 THEN NULL ELSE {negated} END", !negated), &tests)))
}

/// Rewrites each `(a, b) IN (SELECT ...)` that decides a `WHERE` by `AND` and `OR` alone.
pub(super) fn in_condition(condition: &mut Expr) -> Result<()> {
    match condition {
        Expr::Nested(inner) => in_condition(inner)?,
        Expr::BinaryOp { left, op: Op::And | Op::Or, right } => {
            in_condition(left).and_then(|()| in_condition(right))?
        }
        _ => in_subquery(condition, true)?.into_iter().for_each(|exists| *condition = exists),
    }
    Ok(())
}

fn fields(row: &Expr) -> Option<Vec<&Expr>> {
    match unwrapped(row) {
        Expr::Tuple(fields) => Some(fields.iter().collect()),
        Expr::Function(function) if last_name(&function.name) == "row" => arguments_of(function),
        _ => None,
    }
}

fn compare(left: &Expr, op: &Op, right: &Expr) -> Option<Expr> {
    let (left, right) = (fields(left)?, fields(right)?);
    // The test for order nests once for each field.
    let mut pairs = left
        .iter()
        .copied()
        .zip(right.iter().copied())
        .filter(|_| left.len() == right.len() && left.len() <= 100)
        .rev();
    let test = |(left, right): (&Expr, &Expr), op: &Op| binary(left.clone(), op, right.clone());
    let last = test(pairs.next()?, op);
    let strictly = match op {
        Op::Eq => return Some(pairs.fold(last, |rest, pair| binary(test(pair, op), &Op::And, rest))),
        Op::NotEq => return Some(pairs.fold(last, |rest, pair| binary(test(pair, op), &Op::Or, rest))),
        Op::Lt | Op::LtEq => Op::Lt,
        Op::Gt | Op::GtEq => Op::Gt,
        _ => return None,
    };
    Some(
        pairs.fold(last, |rest, pair| {
            binary(test(pair, &strictly), &Op::Or, binary(test(pair, &Op::Eq), &Op::And, rest))
        }),
    )
}
