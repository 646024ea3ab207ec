//! Arithmetic that fails where DataFusion's would wrap around or give infinity, and rounding.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, Datum, Float64Array, Int32Array, Scalar};
use datafusion::arrow::compute::cast;
use datafusion::arrow::compute::kernels::numeric;
use datafusion::arrow::datatypes::DataType::{self, Float64, Int64};
use datafusion::arrow::datatypes::{Float64Type, Int32Type, TimeUnit};
use datafusion::arrow::error::ArrowError;
use datafusion::common::{Result, exec_err};
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF};

use crate::function::{Call, Function};
use crate::wrapper::wrap;

pub(crate) fn functions() -> Vec<Function> {
    let chain = |given: &[DataType]| {
        let (first, steps) = given.split_first()?;
        let is_step = |step: &[DataType]| matches!(step, [DataType::Utf8, operand] if operand == first);
        (first.is_integer() && steps.chunks(2).all(is_step)).then(|| (given.to_vec(), first.clone()))
    };
    let widened = |given: &[DataType]| {
        let wide = match given.first()? {
            integer if integer.is_integer() => Int64,
            DataType::Date32 => DataType::Timestamp(TimeUnit::Nanosecond, None),
            other => other.clone(),
        };
        Some((vec![wide.clone()], wide))
    };
    vec![
        Function::typed("pg_checked(a, '+', b, '*', c, ...)", chain, checked),
        // A bound of a series: a `bigint` for any integer, and a timestamp for a date.
        Function::typed("pg_widened(value)", widened, |call| Ok(Arc::clone(&call.arrays[0]))),
        Function::new("pg_divide(a, b[, places])", [Float64, Float64, Int64], Float64, |call| {
            call.map::<Float64Array, _>(|row| {
                if row.float(1) == 0.0 {
                    Err(ArrowError::DivideByZero.into())
                } else if row.count() > 2 {
                    Ok(Some(decimal_quotient(row.float(0), row.float(1), row.integer(2) as i32)))
                } else {
                    Ok(Some(row.float(0) / row.float(1)))
                }
            })
        }),
        Function::new("pg_finite(result)", [Float64], Float64, |call| {
            if call.arrays[0].as_primitive::<Float64Type>().iter().flatten().all(f64::is_finite) {
                return Ok(Arc::clone(&call.arrays[0]));
            }
            exec_err!(
                "a root, logarithm or power has no finite result\nhint: leave such values out, as in ln(nullif(x, 0))"
            )
        }),
        Function::new("pg_round(number[, digits])", [Float64, Int64], Float64, |call| {
            call.map::<Float64Array, _>(|row| {
                Ok(Some(round(row.float(0), if row.count() > 1 { row.integer(1) } else { 0 })))
            })
        }),
        Function::new("pg_trunc(number, digits)", [Float64, Int64], Float64, |call| {
            call.map::<Float64Array, _>(|row| Ok(Some(with_digits(row.float(0), row.integer(1), f64::trunc))))
        }),
        Function::new("pg_round_even(number)", [Float64], Float64, |call| {
            call.map::<Float64Array, _>(|row| Ok(Some(row.float(0).round_ties_even())))
        }),
        // Removes rounding error from a float that stands for a decimal with a known scale.
        Function::new("pg_decimal(number, places)", [Float64, Int64], Float64, |call| {
            call.map::<Float64Array, _>(|row| Ok(Some(nearest_decimal(row.float(0), row.integer(1) as i32))))
        }),
        // The same for an unknown scale: rounds to 12 significant digits if the change is within rounding error.
        Function::new("pg_short_decimal(number)", [Float64], Float64, |call| {
            call.map::<Float64Array, _>(|row| Ok(Some(short_decimal(row.float(0)))))
        }),
    ]
}

fn short_decimal(number: f64) -> f64 {
    let short = nearest_decimal(number, (11.0 - number.abs().log10().floor()).clamp(0.0, 22.0) as i32);
    if (short - number).abs() <= number.abs() * 2e-15 { short } else { number }
}

/// Past 15 digits a float cannot tell neighbouring decimals apart, and stays as it is.
fn nearest_decimal(number: f64, places: i32) -> f64 {
    let unit = 10_f64.powi(places);
    if (number * unit).abs() < 1e15 { (number * unit).round() / unit + 0.0 } else { number }
}

/// `0.3 / 0.1` as `3 / 1` tenths. In floats it is a little less than 3.
fn decimal_quotient(dividend: f64, divisor: f64, places: i32) -> f64 {
    let unit = 10_f64.powi(places);
    let whole =
        |number: f64| Some((number * unit).round()).filter(|whole| whole.abs() < 1e15 && whole / unit == number);
    whole(dividend).zip(whole(divisor)).map_or(dividend / divisor, |(dividend, divisor)| dividend / divisor)
}

/// Wraps `mod` and `div` to fail on division by zero, where they would return NULL.
pub(crate) fn with_checked_divisor(function: &Arc<ScalarUDF>) -> Option<Arc<ScalarUDF>> {
    matches!(function.name(), "mod" | "div").then(|| wrap(function, call_unless_by_zero))
}

fn call_unless_by_zero(function: &ScalarUDF, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
    if let [dividends, divisors] = &ColumnarValue::values_to_arrays(&call.args)?[..] {
        let (nulls, divisors) = (dividends.logical_nulls(), cast(divisors, &Float64)?);
        let fails = |(row, divisor)| divisor == Some(0.0) && nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        if divisors.as_primitive::<Float64Type>().iter().enumerate().any(fails) {
            return Err(ArrowError::DivideByZero.into());
        }
    }
    function.invoke_with_args(call)
}

/// Wraps `width_bucket` to put a value on a boundary into the upper bucket. It divides by a rounded width, and can
/// miss.
pub(crate) fn with_exact_buckets(function: &Arc<ScalarUDF>) -> Option<Arc<ScalarUDF>> {
    (function.name() == "width_bucket").then(|| wrap(function, call_with_exact_edges))
}

fn call_with_exact_edges(function: &ScalarUDF, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
    if call.args.len() != 4 {
        return function.invoke_with_args(call);
    }
    let (rows, mut arguments) = (call.number_rows, Vec::new());
    for argument in &call.args {
        arguments.push(cast(&argument.to_array(rows)?, &Float64)?.as_primitive::<Float64Type>().clone());
    }
    // The wrapped function validates the arguments, and handles NULLs and out-of-range values correctly.
    let buckets = function.invoke_with_args(call)?.into_array(rows)?;
    let exact = buckets.as_primitive::<Int32Type>().iter().enumerate().map(|(row, bucket)| {
        let [value, first, last, count] = std::array::from_fn(|at| arguments[at].value(row));
        let inside = || (short_decimal(count * (value - first) / (last - first)).floor() + 1.0).min(count) as i32;
        bucket.map(|bucket| if (1.0..=count).contains(&f64::from(bucket)) { inside() } else { bucket })
    });
    Ok(ColumnarValue::Array(Arc::new(exact.collect::<Int32Array>())))
}

/// Applies each operator in turn, from left to right.
fn checked(call: &Call) -> Result<ArrayRef> {
    let datum = |array: ArrayRef, is_constant: bool| -> Box<dyn Datum> {
        if is_constant { Box::new(Scalar::new(array)) } else { Box::new(array) }
    };
    let (mut result, mut is_constant) = (Arc::clone(&call.arrays[0]), call.is_constant[0]);
    for at in (2..call.arrays.len()).step_by(2) {
        let operator = call.is_constant[at - 1].then(|| call.arrays[at - 1].as_string::<i32>().value(0));
        let kernel = match operator {
            Some("+") => numeric::add,
            Some("-") => numeric::sub,
            Some("*") => numeric::mul,
            _ => return exec_err!("an operator must be '+', '-' or '*'"),
        };
        result = kernel(&*datum(result, is_constant), &*datum(Arc::clone(&call.arrays[at]), call.is_constant[at]))?;
        is_constant &= call.is_constant[at];
    }
    Ok(result)
}

/// Rounds the number's shortest decimal form, half away from zero. Postgres treats 2.675 as exact and gives 2.68,
/// although the nearest float is slightly less.
fn round(number: f64, digits: i64) -> f64 {
    with_digits(number, digits, f64::round)
}

/// Moves the point of the number's shortest decimal form by `digits`, applies `to_whole`, and moves it back.
fn with_digits(number: f64, digits: i64, to_whole: fn(f64) -> f64) -> f64 {
    if digits == 0 {
        return to_whole(number) + 0.0;
    }
    // No float has a digit that far from the point.
    let digits = digits.clamp(-400, 400);
    let shift = |number: f64, places: i64| -> Option<f64> {
        let written = format!("{number:e}");
        let (mantissa, exponent) = written.split_once('e')?;
        format!("{mantissa}e{}", exponent.parse::<i64>().ok()? + places).parse().ok()
    };
    // Adding zero turns -0 into 0.
    shift(number, digits).and_then(|shifted| shift(to_whole(shifted), -digits)).unwrap_or(number) + 0.0
}

#[cfg(test)]
mod tests {
    use super::round;

    #[test]
    fn halves_round_away_from_zero_as_written() {
        for (number, digits, rounded) in
            [(2.675, 2, 2.68), (-2.5, 0, -3.0), (1250.0, -2, 1300.0), (1e300, 99, 1e300), (0.1, i64::MIN, 0.0)]
        {
            assert_eq!(round(number, digits), rounded, "{number}");
        }
    }
}
