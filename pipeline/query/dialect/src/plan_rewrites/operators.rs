//! Operators whose operands or result have another type in Postgres than in DataFusion.

use datafusion::arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::{DFSchema, Result, ScalarValue, plan_err};
use datafusion::functions::expr_fn::{coalesce, power, starts_with};
use datafusion::functions_nested::expr_fn::array_has_any;
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::logical_expr::{Expr, ExprSchemable, cast, ident, lit};
use datafusion::sql::sqlparser::ast::BinaryOperator as Op;
use pagelake_functions::{INTERVAL, call, is_interval, parse_array};

use super::plan_node::CancelCheck;
use crate::ast_rewrites::COLUMN_OR;

#[derive(Debug)]
pub(super) struct OperatorPlanner(pub(super) CancelCheck);

impl ExprPlanner for OperatorPlanner {
    fn plan_binary_op(&self, raw: RawBinaryExpr, schema: &DFSchema) -> Result<PlannerResult<RawBinaryExpr>> {
        self.0()?;
        let RawBinaryExpr { op, left, right } = raw;
        if let (Op::Custom(operator), Expr::Literal(ScalarValue::Utf8(Some(name)), _)) = (&op, &left)
            && operator == COLUMN_OR
        {
            let column = schema.has_column_with_unqualified_name(name).then(|| ident(name));
            return Ok(PlannerResult::Planned(column.unwrap_or(right)));
        }
        let types = match op {
            // Skip these: in a long chain, computing the operand types at each operator takes quadratic time.
            Op::And | Op::Or | Op::StringConcat => None,
            _ => left.get_type(schema).ok().zip(right.get_type(schema).ok()),
        };
        let Some((left_type, right_type)) = types else {
            return Ok(PlannerResult::Original(RawBinaryExpr { op, left, right }));
        };
        let float = |number| cast(number, DataType::Float64);
        Ok(PlannerResult::Planned(match op {
            Op::PGExp => power(float(left), float(right)),
            Op::PGStartsWith => starts_with(left, right),
            Op::Arrow | Op::HashArrow => json_at("json_get_json", left, &op, right)?,
            Op::LongArrow | Op::HashLongArrow => json_at("json_as_text", left, &op, right)?,
            Op::Multiply if is_interval(&left_type) => call("pg_scale", [left, right]),
            Op::Multiply if is_interval(&right_type) => call("pg_scale", [right, left]),
            Op::Divide if is_interval(&left_type) && !is_interval(&right_type) => {
                call("pg_scale", [left, lit(1.0) / float(right)])
            }
            _ => {
                let (left, right) =
                    (operand(left, &left_type, &op, &right_type), operand(right, &right_type, &op, &left_type));
                let left = if op == Op::Divide { dividend(left, &left_type, &right_type) } else { left };
                match op {
                    Op::PGOverlap => array_has_any(left, right),
                    _ => return Ok(PlannerResult::Original(RawBinaryExpr { op, left, right })),
                }
            }
        }))
    }
}

/// Casts an operand to the type that Postgres would infer from the other operand.
fn operand(expr: Expr, own: &DataType, op: &Op, other: &DataType) -> Expr {
    let is_arithmetic = matches!(op, Op::Plus | Op::Minus | Op::Multiply | Op::Divide | Op::Modulo);
    let is_quoted = matches!(&expr, Expr::Literal(ScalarValue::Utf8(_), _));
    let wanted = match (own, other) {
        // A quoted literal has no type of its own.
        (_, DataType::Timestamp(..)) if is_quoted && *op == Op::Plus => INTERVAL,
        _ if is_quoted && is_interval(other) && !is_arithmetic => INTERVAL,
        (_, DataType::List(_) | DataType::Boolean) if is_quoted => other.clone(),
        _ if is_quoted && is_arithmetic && (other.is_numeric() || other.is_temporal()) => other.clone(),
        // DataFusion's counts, such as `row_number()`, are unsigned.
        _ if is_arithmetic && own.is_unsigned_integer() => DataType::Int64,
        // DataFusion would drop the interval's time part when adding it to a date.
        (DataType::Date32, _) if is_arithmetic && is_interval(other) => {
            DataType::Timestamp(TimeUnit::Microsecond, None)
        }
        _ => return expr,
    };
    cast(expr, wanted)
}

/// Widens the dividend, because Arrow gives a decimal quotient only four more decimal places than its dividend.
fn dividend(expr: Expr, own: &DataType, divisor: &DataType) -> Expr {
    let is_narrow = has_few_places(own) || (own.is_integer() && matches!(divisor, DataType::Decimal128(..)));
    if is_narrow { cast(expr, PLAIN_NUMERIC) } else { expr }
}

/// The type of a `numeric` without a precision.
pub(super) const PLAIN_NUMERIC: DataType = DataType::Decimal128(38, 10);

/// Whether it is a decimal with fewer places than [`PLAIN_NUMERIC`].
pub(super) fn has_few_places(number: &DataType) -> bool {
    matches!(number, DataType::Decimal128(_, ..10))
}

/// `json -> step`, or `json #> '{path}'`. `function` takes the last step.
fn json_at(function: &str, json: Expr, op: &Op, path: Expr) -> Result<Expr> {
    let from_the_end = || plan_err!("a JSON index cannot count from the end\nhint: write x -> (json_length(x) - 1)");
    match (op, path) {
        (_, Expr::Literal(ScalarValue::Int64(Some(..0)), _)) => from_the_end(),
        (Op::HashArrow | Op::HashLongArrow, Expr::Literal(ScalarValue::Utf8(Some(path)), _)) => {
            // A number in a path is an index in an array and a key in an object, so each reading is tried.
            let mut readings = vec![vec![json]];
            for step in parse_array(&path)?.into_iter().flatten() {
                let meanings = match step.parse::<i64>() {
                    Ok(..0) => return from_the_end(),
                    Ok(_) if readings.len() >= 64 => {
                        return plan_err!("the path has too many numbers\nhint: write x -> 0 -> 1");
                    }
                    Ok(index) => vec![lit(index), lit(step)],
                    Err(_) => vec![lit(step)],
                };
                readings = readings
                    .iter()
                    .flat_map(|start| meanings.iter().map(move |step| [start, std::slice::from_ref(step)].concat()))
                    .collect();
            }
            Ok(coalesce(readings.into_iter().map(|arguments| call(function, arguments)).collect()))
        }
        (_, step) => Ok(call(function, [json, step])),
    }
}
