//! A size limit for functions that can build a huge value from a small argument, such as `repeat`.
//!
//! The query memory limit does not track such a value, and a failed allocation aborts the process.

use std::sync::Arc;

use datafusion::arrow::array::{Array, AsArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::compute::kernels::length::length;
use datafusion::arrow::datatypes::{DataType, Float64Type};
use datafusion::common::{Result, exec_err};
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF};

use crate::wrapper::wrap;

const MAX_MEGABYTES: f64 = 512.0;

/// Estimates the bytes of one row's result from the arguments, where a text argument is given as its length.
fn estimate(name: &str) -> Option<fn(&[f64]) -> f64> {
    Some(match name {
        "repeat" => |arguments| arguments.iter().product(),
        "lpad" | "rpad" => |arguments| arguments.get(1).copied().unwrap_or(0.0),
        "array_repeat" | "array_resize" => |arguments| 8.0 * arguments.get(1).unwrap_or(&0.0),
        "range" | "generate_series" => |arguments| match *arguments {
            [end] => 8.0 * end,
            [start, end] => 8.0 * (end - start),
            [start, end, step] if step != 0.0 => 8.0 * (end - start) / step,
            _ => 0.0,
        },
        _ => return None,
    })
}

/// Wraps the function with the limit, if it needs one.
pub(crate) fn bounded(function: &Arc<ScalarUDF>) -> Option<Arc<ScalarUDF>> {
    estimate(function.name()).map(|_| wrap(function, call_within_bound))
}

fn call_within_bound(function: &ScalarUDF, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
    let name = function.name();
    if megabytes(name, &call)? > MAX_MEGABYTES {
        return exec_err!(
            "{name} would make more than {MAX_MEGABYTES} MB at once\nhint: ask for less; a series in FROM has no such limit"
        );
    }
    function.invoke_with_args(call)
}

fn megabytes(name: &str, call: &ScalarFunctionArgs) -> Result<f64> {
    let (mut columns, Some(estimate)) = (Vec::new(), estimate(name)) else { return Ok(0.0) };
    for argument in &call.args {
        let array =
            argument.to_array(if matches!(argument, ColumnarValue::Scalar(_)) { 1 } else { call.number_rows })?;
        let numbers = if array.data_type().is_string() { length(&array)? } else { array };
        let floats = numbers.data_type().is_numeric().then(|| cast(&numbers, &DataType::Float64)).transpose()?;
        columns.push(floats.map(|floats| floats.as_primitive::<Float64Type>().clone()));
    }
    let bytes = |row: usize| {
        let numbers = columns.iter().map(|column| {
            column
                .as_ref()
                .filter(|column| column.is_valid(row % column.len()))
                .map_or(0.0, |column| column.value(row % column.len()))
        });
        estimate(&numbers.collect::<Vec<f64>>()).max(0.0)
    };
    Ok((0..call.number_rows).map(bytes).sum::<f64>() / f64::from(1 << 20))
}
