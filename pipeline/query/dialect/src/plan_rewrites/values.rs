//! Casts, operators and functions that give another value in Postgres than in DataFusion.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::functions::expr_fn::{date_trunc, round, to_local_time};
use datafusion::functions_nested::expr_fn::array_compact;
use datafusion::logical_expr::expr::{InList, ScalarFunction};
use datafusion::logical_expr::{
    Between, BinaryExpr, Cast, Expr, ExprSchemable, LogicalPlan, Operator, binary_expr, cast, lit,
};
use pagelake_functions::{call, list_of};

use super::plan_node::map_expressions;

/// Rewrites the expressions of one node, whose types have been coerced.
pub(super) fn rewrite(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    map_expressions(node, |expr, schema| {
        expr.transform_up(|part| Ok(replacement(&part, schema).map_or_else(|| Transformed::no(part), Transformed::yes)))
    })
}

fn always_has_row(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Projection(projection) => always_has_row(&projection.input),
        LogicalPlan::Aggregate(aggregate) => aggregate.group_expr.is_empty(),
        LogicalPlan::EmptyRelation(relation) => relation.produce_one_row,
        _ => false,
    }
}

/// `left op right`, which fails on overflow. A chain becomes one call: DataFusion names a call's arguments whenever it
/// needs its type, so planning nested calls takes minutes at a depth of 500.
fn checked(left: &Expr, op: Operator, right: &Expr) -> Expr {
    let start = match left {
        Expr::ScalarFunction(chain) if chain.name() == "pg_checked" => &chain.args[..],
        other => std::slice::from_ref(other),
    };
    call("pg_checked", [start, &[lit(op.to_string()), right.clone()]].concat())
}

/// An expression of the same type that gives Postgres's value, if this one does not.
fn replacement(expr: &Expr, schema: &DFSchema) -> Option<Expr> {
    let type_of = |expr: &Expr| expr.get_type(schema).ok();
    let length = |interval: &Expr| call("pg_duration", [interval.clone()]);
    match expr {
        Expr::Cast(Cast { expr: operand, field }) => {
            Some(cast(before_cast(operand, &type_of(operand)?, field.data_type())?, field.data_type().clone()))
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right })
            if !op.is_logic_operator() && *op != Operator::StringConcat =>
        {
            let (operands, right_type) = (|| [(**left).clone(), (**right).clone()], type_of(right)?);
            let is_small = |operand: &Expr| is_widened(operand, schema);
            let can_overflow = || {
                right_type.is_integer()
                    && type_of(left) == Some(right_type.clone())
                    && !(right_type == DataType::Int64 && is_small(left) && is_small(right))
            };
            match op {
                Operator::Plus | Operator::Minus | Operator::Multiply if can_overflow() => {
                    Some(checked(left, *op, right))
                }
                Operator::Divide if right_type == DataType::Float64 && !is_nonzero_constant(right) => {
                    Some(call("pg_divide", operands()))
                }
                Operator::RegexMatch | Operator::RegexIMatch | Operator::RegexNotMatch | Operator::RegexNotIMatch
                    if !matches!(&**right, Expr::ScalarFunction(call) if call.name() == "pg_regex") =>
                {
                    Some(binary_expr((**left).clone(), *op, call("pg_regex", [(**right).clone()])))
                }
                // Arrow compares the months first, then the days, and so finds 48 hours less than a day.
                _ if matches!(right_type, DataType::Interval(_)) && op.negate().is_some() => {
                    Some(binary_expr(length(left), *op, length(right)))
                }
                _ => None,
            }
        }
        // DataFusion takes a subquery to be never NULL if its column is, though it is NULL without a row.
        Expr::ScalarSubquery(it) if !it.subquery.schema().field(0).is_nullable() && !always_has_row(&it.subquery) => {
            Some(call("pg_nullable", [expr.clone()]))
        }
        Expr::Between(Between { expr, negated, low, high }) if matches!(type_of(low)?, DataType::Interval(_)) => {
            Some(Expr::Between(Between::new(length(expr).into(), *negated, length(low).into(), length(high).into())))
        }
        Expr::InList(InList { expr, list, negated }) if matches!(type_of(expr)?, DataType::Interval(_)) => {
            Some(length(expr).in_list(list.iter().map(length).collect(), *negated))
        }
        Expr::ScalarFunction(ScalarFunction { func, args }) => {
            let result = match (func.name(), &args[..]) {
                ("round", [number, ..]) if type_of(number)? == DataType::Float64 => call("pg_round", args.clone()),
                ("trunc", [number, _]) if type_of(number)? == DataType::Float64 => call("pg_trunc", args.clone()),
                ("date_part", [_, time]) if matches!(type_of(time)?, DataType::Duration(_) | DataType::Interval(_)) => {
                    call("pg_date_part", args.clone())
                }
                // DataFusion takes whole seconds for a clock time, and loses digits of the others.
                ("to_timestamp", [seconds]) if type_of(seconds)?.is_numeric() => {
                    let micros =
                        cast(call("pg_round", [cast(seconds.clone(), DataType::Float64) * lit(1e6)]), DataType::Int64);
                    cast(micros, DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())))
                }
                ("greatest" | "least", _) if matches!(type_of(expr)?, DataType::Interval(_)) => {
                    call("pg_interval", [func.call(args.iter().map(length).collect())])
                }
                // A NULL element matches nothing.
                ("array_has_all" | "array_has_any", [list, other]) if !matches!(list, Expr::ScalarFunction(call) if call.name() == "array_compact") => {
                    call(func.name(), [array_compact(list.clone()), other.clone()])
                }
                ("regexp_match", _) => call("pg_regexp_match", args.clone()),
                ("sqrt" | "ln" | "log" | "log2" | "log10" | "power" | "exp" | "asin" | "acos", _)
                    if type_of(expr)? == DataType::Float64 =>
                {
                    call("pg_finite", [expr.clone()])
                }
                _ => return None,
            };
            Some(cast(result, type_of(expr)?))
        }
        _ => None,
    }
}

/// Whether a `bigint` is known to fit an `integer`, so that one sum or product of two cannot overflow.
pub(super) fn is_widened(expr: &Expr, schema: &DFSchema) -> bool {
    match expr {
        Expr::Literal(ScalarValue::Int64(number), _) => i32::try_from(number.unwrap_or(0)).is_ok(),
        Expr::Cast(cast) => {
            matches!(cast.expr.get_type(schema), Ok(DataType::Int32 | DataType::Int16 | DataType::Boolean))
        }
        Expr::Case(case) => case
            .when_then_expr
            .iter()
            .map(|(_, then)| then)
            .chain(&case.else_expr)
            .all(|result| is_widened(result, schema)),
        _ => false,
    }
}

fn is_nonzero_constant(expr: &Expr) -> bool {
    match expr {
        Expr::Cast(cast) => matches!(&*cast.expr, Expr::Literal(ScalarValue::Int64(Some(number)), _) if *number != 0),
        _ => matches!(expr, Expr::Literal(ScalarValue::Float64(Some(number)), _) if *number != 0.0),
    }
}

/// What to cast instead of `operand`, so that Arrow's cast ends with Postgres's value.
fn before_cast(operand: &Expr, from: &DataType, to: &DataType) -> Option<Expr> {
    use DataType::{Binary, Decimal128, Duration, Float32, Float64, Interval, List, Time64, Timestamp};
    let operand = || operand.clone();
    let is_rounded = |function: &str| matches!(&operand(), Expr::ScalarFunction(call) if call.name() == function && call.args.len() == 1);
    Some(match (from, to) {
        (Float32 | Float64, _) if to.is_integer() && !is_rounded("pg_round") => call("pg_round", [operand()]),
        (Decimal128(_, 1..), _) if to.is_integer() && !is_rounded("round") => round(vec![operand()]),
        (
            Float32 | Float64 | Decimal128(..) | Timestamp(..) | Time64(_) | Interval(_) | Duration(_) | List(_)
            | Binary,
            _,
        ) if to.is_string() => call("pg_text", [operand()]),
        (Float64, Decimal128(_, places)) if !matches!(operand(), Expr::ScalarFunction(call) if call.name() == "pg_round") => {
            call("pg_round", [operand(), lit(i64::from(*places))])
        }
        (List(from), List(to)) if from.data_type().is_floating() && to.data_type().is_integer() => {
            cast(operand(), list_of(Decimal128(38, 0)))
        }
        (_, DataType::Date32) if from.is_string() => parsed_timestamp(operand(), None),
        (_, Timestamp(_, zone)) if from.is_string() => parsed_timestamp(operand(), zone.clone()),
        (_, List(_)) if from.is_string() => call("pg_parse_array", [operand()]),
        (_, Interval(_)) if from.is_string() => call("pg_parse_interval", [operand()]),
        (Duration(_), Interval(_)) => call("pg_interval", [operand()]),
        // Postgres rounds to the precision, and Arrow cuts.
        (
            Timestamp(TimeUnit::Microsecond | TimeUnit::Nanosecond, zone),
            Timestamp(unit @ (TimeUnit::Second | TimeUnit::Millisecond), same),
        ) if zone == same && !matches!(operand(), Expr::ScalarFunction(call) if call.name() == "date_trunc") => {
            let (name, half) =
                if *unit == TimeUnit::Second { ("second", 500_000_000) } else { ("millisecond", 500_000) };
            date_trunc(lit(name), operand() + lit(ScalarValue::new_interval_mdn(0, 0, half)))
        }
        // Arrow would give the clock time in UTC.
        (Timestamp(_, Some(zone)), Timestamp(_, None)) if &**zone != "UTC" => to_local_time(vec![operand()]),
        // Arrow refuses a clock time that comes twice, or never, when the clocks change.
        (Timestamp(_, None) | DataType::Date32, Timestamp(_, Some(zone))) if zone.contains('/') => {
            let clock = cast(operand(), Timestamp(TimeUnit::Microsecond, None));
            call(
                "pg_timezone",
                [clock, lit(&**zone), lit(ScalarValue::TimestampMicrosecond(None, Some(Arc::clone(zone))))],
            )
        }
        _ => return None,
    })
}

fn parsed_timestamp(text: Expr, zone: Option<Arc<str>>) -> Expr {
    call("pg_parse_timestamp", [text, lit(ScalarValue::TimestampMicrosecond(None, zone))])
}
