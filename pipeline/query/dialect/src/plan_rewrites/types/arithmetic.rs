//! Emulates Postgres's exact `numeric` arithmetic, without changing the Arrow types that store the values.
//!
//! A fractional `numeric` is stored as the nearest float. Float arithmetic adds rounding error, but the scale of the
//! exact result is known, so rounding to that scale restores it. This works up to 15 significant digits.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::expr::WindowFunctionParams;
use datafusion::logical_expr::type_coercion::other::get_coerce_type_for_case_expression;
use datafusion::logical_expr::{
    BinaryExpr, Expr, ExprSchemable, Operator, WindowFrameBound, WindowFrameUnits, cast, lit,
};
use pagelake_functions::call;

use super::number::Number;
use crate::SqlError;
use crate::plan_rewrites::operators::{PLAIN_NUMERIC, has_few_places};

/// What is known about a column or an expression, in addition to its Arrow type.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq, PartialOrd)]
pub(super) struct TypeInfo {
    pub(super) number: Option<Number>,
    /// Whether it is a float that may differ from the exact decimal by rounding error.
    pub(super) has_rounding_error: bool,
}

impl From<Option<Number>> for TypeInfo {
    fn from(number: Option<Number>) -> Self {
        Self { number, has_rounding_error: false }
    }
}

/// Whether rounding error in the operands can be left for a single correction of the result.
pub(super) fn passes_error_on(expr: &Expr) -> bool {
    matches!(expr, Expr::BinaryExpr(BinaryExpr { op: Operator::Plus | Operator::Minus | Operator::Multiply, .. }))
}

/// The float that is nearest to the exact result.
pub(super) fn corrected(expr: Expr, value: TypeInfo) -> Transformed<Expr> {
    match value.number.and_then(Number::places) {
        _ if !value.has_rounding_error => Transformed::no(expr),
        Some(places) => Transformed::yes(decimal(expr, places.into())),
        None => Transformed::yes(call("pg_short_decimal", [expr])),
    }
}

fn decimal(float: Expr, places: i64) -> Expr {
    call("pg_decimal", [float, lit(places)])
}

/// Whether computing it in floats adds rounding error where Postgres is exact.
pub(super) fn adds_error(expr: &Expr, number: Option<Number>, operands: &[Option<Number>]) -> bool {
    let has_places = |number: Option<Number>| matches!(number, Some(Number::Numeric(Some(1..))));
    let name = match expr {
        Expr::AggregateFunction(call) => call.func.name(),
        Expr::WindowFunction(call) => call.fun.name(),
        _ => return passes_error_on(expr) && has_places(number),
    };
    matches!(name, "sum" | "avg") && has_places(operands.first().copied().flatten())
}

/// Rewrites one operation, whose operands have these types in Postgres.
pub(super) fn rewrite(mut expr: Expr, operands: &[Option<Number>], schema: &DFSchema) -> Result<Transformed<Expr>> {
    let Some(common) = Number::common(operands.iter().copied()) else { return Ok(Transformed::no(expr)) };
    let type_of = |expr: &Expr| expr.get_type(schema).unwrap_or(DataType::Null);
    let is_float = |expr: &Expr| type_of(expr) == DataType::Float64;
    let places = common.places().filter(|&places| places > 0);
    let replacement = match &expr {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Divide, right })
            if !common.is_integer() && type_of(&expr).is_integer() =>
        {
            cast((**left).clone(), DataType::Float64) / (**right).clone()
        }
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Divide, right })
            if let Some(places) = places
                && is_float(&expr) =>
        {
            call("pg_divide", [(**left).clone(), (**right).clone(), lit(i64::from(places))])
        }
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Modulo, right })
            if let Some(places) = places
                && is_float(&expr) =>
        {
            remainder(left, right, places)
        }
        Expr::ScalarFunction(function)
            if let ("mod", [left, right], Some(places)) = (function.name(), &function.args[..], places)
                && is_float(&expr) =>
        {
            remainder(left, right, places)
        }
        // Postgres takes digits only for a `numeric`, and its cast of a float to one drops rounding error.
        Expr::ScalarFunction(function)
            if let ("trunc", [number, digits], Number::Float) = (function.name(), &function.args[..], common)
                && is_float(number) =>
        {
            function.func.call(vec![call("pg_short_decimal", [number.clone()]), digits.clone()])
        }
        // The result's type has the digits only if they are a literal, which type coercion would wrap in a cast.
        Expr::ScalarFunction(function)
            if let ("round", [number, Expr::Literal(ScalarValue::Int64(Some(digits)), _)]) =
                (function.name(), &function.args[..])
                && let Ok(digits) = i32::try_from(*digits)
                && matches!(type_of(number), DataType::Decimal128(..)) =>
        {
            function.func.call(vec![number.clone(), lit(digits)])
        }
        Expr::WindowFunction(window) if has_fractional_range(&window.params, operands) => {
            let hint = "order by a whole number instead, as in ORDER BY (x * 100)::bigint RANGE 5 PRECEDING";
            return Err(SqlError::unsupported("RANGE with an offset over decimal fractions", hint).into());
        }
        // Postgres rounds a float half to even, and a `numeric` half away from zero.
        Expr::Cast(to)
            if common == Number::Float && to.field.data_type().is_integer() && type_of(&to.expr).is_floating() =>
        {
            cast(call("pg_round_even", [(*to.expr).clone()]), to.field.data_type().clone())
        }
        _ if operands.iter().any(|operand| matches!(operand, Some(Number::Numeric(Some(_)))))
            && makes_text(&expr)
            && type_of(&expr).is_string() =>
        {
            // Ten places stand for a plain `numeric`, whose values differ in their places.
            let has_fixed_scale = |expr: &Expr| matches!(type_of(expr), DataType::Decimal128(_, scale) if scale != 10);
            let mut operands = operands.iter();
            return expr.map_children(|operand| {
                Ok(match operands.next() {
                    Some(&Some(Number::Numeric(Some(places)))) if is_float(&operand) || has_fixed_scale(&operand) => {
                        let exact = cast(operand, DataType::Decimal128(38, places.cast_signed()));
                        Transformed::yes(cast(exact, DataType::Utf8View))
                    }
                    _ => Transformed::no(operand),
                })
            });
        }
        _ => {
            let is_changed = widen_first_result(&mut expr, &type_of) || widen_average(&mut expr, &type_of);
            return Ok(Transformed::new_transformed(expr, is_changed));
        }
    };
    Ok(Transformed::yes(replacement))
}

/// DataFusion computes the ends of such a frame in floats, and so misses the rows that lie on them.
fn has_fractional_range(window: &WindowFunctionParams, operands: &[Option<Number>]) -> bool {
    let frame = &window.window_frame;
    let has_offset = |bound: &WindowFrameBound| !bound.is_unbounded() && *bound != WindowFrameBound::CurrentRow;
    let key = operands.get(window.args.len() + window.partition_by.len());
    frame.units == WindowFrameUnits::Range
        && (has_offset(&frame.start_bound) || has_offset(&frame.end_bound))
        && matches!(key, Some(Some(Number::Numeric(Some(1..)))))
}

/// `0.3 % 0.1` as `3 % 1` tenths. In floats it is almost `0.1`.
fn remainder(left: &Expr, right: &Expr, places: u8) -> Expr {
    let unit = lit(10_f64.powi(places.into()));
    let whole = |number: &Expr| decimal(cast(number.clone(), DataType::Float64) * unit.clone(), 0);
    decimal((whole(left) % whole(right)) / unit.clone(), places.into())
}

/// The text of a `numeric` has all its decimal places, as in `75.0`.
fn makes_text(expr: &Expr) -> bool {
    match expr {
        Expr::Cast(_) | Expr::TryCast(_) | Expr::BinaryExpr(BinaryExpr { op: Operator::StringConcat, .. }) => true,
        Expr::ScalarFunction(function) => ["concat", "concat_ws", "format"].contains(&function.name()),
        _ => false,
    }
}

/// DataFusion takes the type of a `CASE` from its first result until types are coerced, and that of
/// `lag` from its first argument even then. Returns whether the expression was changed.
fn widen_first_result(expr: &mut Expr, type_of: &impl Fn(&Expr) -> DataType) -> bool {
    let results: Vec<&mut Expr> = match expr {
        Expr::Case(case) => {
            case.when_then_expr.iter_mut().map(|(_, then)| then).chain(&mut case.else_expr).map(Box::as_mut).collect()
        }
        Expr::WindowFunction(window) if matches!(window.fun.name(), "lag" | "lead") => {
            window.params.args.iter_mut().step_by(2).collect()
        }
        _ => return false,
    };
    let types: Vec<DataType> = results.iter().map(|result| type_of(result)).collect();
    let common = get_coerce_type_for_case_expression(&types, None);
    let first = results.into_iter().zip(types).find(|(_, own)| !own.is_null());
    match first.zip(common) {
        Some(((first, own), common)) if own != common && common.is_numeric() && !common.is_integer() => {
            *first = cast(first.clone(), common);
            true
        }
        _ => false,
    }
}

/// Arrow cuts an average of decimals off four places after their own. Returns whether the expression was changed.
fn widen_average(expr: &mut Expr, type_of: &impl Fn(&Expr) -> DataType) -> bool {
    let argument = match expr {
        Expr::AggregateFunction(call) if call.func.name() == "avg" => call.params.args.first_mut(),
        Expr::WindowFunction(call) if call.fun.name() == "avg" => call.params.args.first_mut(),
        _ => None,
    };
    let narrow = argument.filter(|argument| has_few_places(&type_of(argument)));
    narrow.map(|argument| *argument = cast(argument.clone(), PLAIN_NUMERIC)).is_some()
}
