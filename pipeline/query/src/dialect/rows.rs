//! Comparisons of rows, such as `(a, b) < (1, 2)`. DataFusion compares two structs, in which NULL is a value.

use datafusion::sql::sqlparser::ast::{BinaryOperator as Op, Expr};

use super::syntax::{arguments_of, binary, expression, joined, last_name, unwrapped};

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
