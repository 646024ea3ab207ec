//! Which of Postgres's number types an expression has.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Cast, Expr, Operator, TryCast};

use crate::ast_rewrites::decimal_places;

/// The number of decimal digits that a float represents exactly.
const MOST_PLACES: u8 = 15;

/// The type that Postgres gives a number, or the elements of a list of numbers.
///
/// Arrow's type does not show it: a sum of counts is a `numeric` that is held in an `Int64`, and
/// `0.07` is one that is held in the nearest `Float64`.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq, PartialOrd)]
pub(super) enum Number {
    /// `smallint` or `integer`.
    Integer,
    Bigint,
    /// With its scale, unless that depends on the values, as a quotient's does.
    Numeric(Option<u8>),
    Float,
}

use Number::{Bigint, Float, Integer, Numeric};

impl Number {
    /// The type of a stored column, or of a value of which nothing more is known.
    pub(super) fn of_type(data_type: &DataType) -> Option<Self> {
        match data_type {
            DataType::Int64 | DataType::UInt64 => Some(Bigint),
            DataType::Decimal128(_, places) | DataType::Decimal256(_, places) => Some(numeric(i64::from(*places))),
            DataType::List(element) | DataType::LargeList(element) => Self::of_type(element.data_type()),
            _ if data_type.is_integer() => Some(Integer),
            _ => data_type.is_floating().then_some(Float),
        }
    }

    /// The type of an expression that is not a column, from its Arrow type and the types of its operands.
    pub(super) fn of(expr: &Expr, data_type: &DataType, operands: &[Option<Self>]) -> Option<Self> {
        let stored = Self::of_type(data_type)?;
        let first = operands.first().copied().flatten();
        let derived = match expr {
            Expr::Literal(value, _) => of_literal(value),
            Expr::Alias(_) | Expr::Negative(_) => first,
            Expr::Cast(Cast { expr, .. }) | Expr::TryCast(TryCast { expr, .. }) => match (stored, &**expr) {
                (Numeric(Some(10)), Expr::Literal(ScalarValue::Utf8(Some(digits)), _)) => Some(written(digits)),
                // Ten places stand for a plain `numeric`, which keeps those of its operand.
                (Numeric(Some(10)), _) => first.and_then(Self::places).map(|places| Numeric(Some(places.min(10)))),
                _ => None,
            },
            Expr::BinaryExpr(binary) => match (first, binary.op, operands.get(1).copied().flatten()) {
                (Some(left), op, Some(right)) => Some(left.combined(op, right)),
                // The days between two dates.
                (None, Operator::Minus, None) => Some(Integer),
                (left, _, right) => left.or(right),
            },
            Expr::Case(case) => {
                let branches = operands.get(usize::from(case.expr.is_some())..).unwrap_or_default();
                Self::common(branches.chunks(2).map(|branch| branch[branch.len() - 1]))
            }
            Expr::ScalarFunction(call) => of_call(call.name(), &call.args, operands),
            Expr::AggregateFunction(call) => of_call(call.func.name(), &call.params.args, operands),
            Expr::WindowFunction(call) => of_call(call.fun.name(), &call.params.args, operands),
            _ => None,
        };
        Some(match derived {
            Some(Integer | Bigint) if !stored.is_integer() => stored,
            other => other.unwrap_or(stored),
        })
    }

    /// The common type of several values, as in a `UNION`. NULL and quoted literals are ignored.
    pub(super) fn common(numbers: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        numbers.into_iter().flatten().reduce(|left, right| left.combined(Operator::Plus, right))
    }

    pub(super) fn is_integer(self) -> bool {
        matches!(self, Integer | Bigint)
    }

    /// Its decimal places, if it is exact.
    pub(super) fn places(self) -> Option<u8> {
        match self {
            Integer | Bigint => Some(0),
            Numeric(places) => places,
            Float => None,
        }
    }

    fn combined(self, op: Operator, other: Self) -> Self {
        match (self, other, self.places().zip(other.places())) {
            (Float, ..) | (_, Float, _) => Float,
            (Integer, Integer, _) => Integer,
            (Integer | Bigint, Integer | Bigint, _) => Bigint,
            (.., Some((left, right))) if op == Operator::Multiply => numeric(i64::from(left + right)),
            (.., Some((left, right))) if op != Operator::Divide => Numeric(Some(left.max(right))),
            _ => Numeric(None),
        }
    }
}

fn numeric(places: i64) -> Number {
    Numeric(u8::try_from(places.max(0)).ok().filter(|&places| places <= MOST_PLACES))
}

fn written(digits: &str) -> Number {
    numeric(decimal_places(digits.trim()).try_into().unwrap_or(i64::MAX))
}

fn of_literal(value: &ScalarValue) -> Option<Number> {
    match value {
        ScalarValue::Int64(number) if i32::try_from(number.unwrap_or(0)).is_ok() => Some(Integer),
        ScalarValue::UInt64(_) => Some(Numeric(Some(0))),
        // A whole number is read as a float only if it was written with a point, as in `100.0`.
        ScalarValue::Float64(Some(number)) if number.fract() == 0.0 => Some(Numeric(Some(1))),
        ScalarValue::Float64(Some(number)) => Some(written(&format!("{number:e}"))),
        _ => None,
    }
}

/// The constant second argument of `round` or `trunc`.
fn digits_kept(arguments: &[Expr]) -> Option<i64> {
    match arguments {
        [_] => Some(0),
        [_, Expr::Literal(ScalarValue::Int64(digits), _)] => *digits,
        _ => None,
    }
}

/// `None` where the result has the type that its Arrow type stands for.
fn of_call(name: &str, arguments: &[Expr], operands: &[Option<Number>]) -> Option<Number> {
    let operands = operands.get(..arguments.len())?;
    let (first, common) = (operands.first().copied().flatten(), Number::common(operands.iter().copied()));
    Some(match name {
        "sum" => match first? {
            Integer => Bigint,
            Bigint => Numeric(Some(0)),
            other => other,
        },
        "avg" | "median" | "stddev" | "stddev_pop" | "var" | "var_pop" if first? != Float => Numeric(None),
        "round" | "trunc" | "ceil" | "floor" | "signum" => match first? {
            Integer | Bigint | Float if arguments.len() == 1 => Float,
            _ => digits_kept(arguments).map_or(Numeric(None), numeric),
        },
        "sqrt" | "ln" | "log" | "log10" | "exp" | "power" => {
            if matches!(common?, Numeric(_)) {
                Numeric(None)
            } else {
                Float
            }
        }
        "date_part" | "pg_date_part" => match arguments.first()? {
            Expr::Literal(ScalarValue::Utf8(Some(part)), _) if !has_fraction(part) => Numeric(Some(0)),
            _ => Numeric(None),
        },
        "factorial" | "div" => Numeric(Some(0)),
        "abs" | "min" | "max" | "first_value" | "last_value" | "nth_value" | "any_value" | "percentile_disc"
        | "mode" | "nullif" | "array_agg" | "array_element" | "array_slice" | "pg_array" | "pg_cast" | "pg_widened" => {
            first?
        }
        "lag" | "lead" => Number::common([first, operands.get(2).copied().flatten()])?,
        "coalesce" | "greatest" | "least" | "mod" | "gcd" | "lcm" | "make_array" | "generate_series" | "range" => {
            common?
        }
        "ntile" | "cardinality" | "array_length" | "array_position" | "regexp_count" | "regexp_instr"
        | "json_length" | "width_bucket" => Integer,
        _ => return None,
    })
}

fn has_fraction(part_of_a_time: &str) -> bool {
    let part = part_of_a_time.to_ascii_lowercase();
    ["epoch", "second", "millisecond"].iter().any(|name| part.trim_matches('\'').starts_with(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_follow_the_operator() {
        let (cents, tenths) = (Numeric(Some(2)), Numeric(Some(1)));
        for (left, op, right, result) in [
            (Integer, Operator::Divide, Bigint, Bigint),
            (cents, Operator::Minus, tenths, cents),
            (cents, Operator::Multiply, tenths, Numeric(Some(3))),
            (Numeric(Some(15)), Operator::Multiply, tenths, Numeric(None)),
            (Numeric(Some(0)), Operator::Divide, Integer, Numeric(None)),
            (cents, Operator::Plus, Float, Float),
        ] {
            assert_eq!(left.combined(op, right), result, "{left:?} {op} {right:?}");
        }
    }
}
