//! A bound on the functions that make a large value out of a small number.
//!
//! The memory limit of queries does not see such a value, and failing to allocate it ends the process.

use std::sync::Arc;

use datafusion::arrow::array::{Array, AsArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::compute::kernels::length::length;
use datafusion::arrow::datatypes::{DataType, FieldRef, Float64Type};
use datafusion::common::{Result, exec_err};
use datafusion::logical_expr::{
    ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
};

const MAX_MEGABYTES: f64 = 512.0;

/// About how many bytes one row's result takes. A text stands for its length in the arguments.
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

/// The function with the bound, if it needs one.
pub(crate) fn bounded(function: Arc<ScalarUDF>) -> Option<Arc<ScalarUDF>> {
    estimate(function.name()).map(|_| Arc::new(ScalarUDF::from(Bounded(function))))
}

#[derive(Debug, Eq, Hash, PartialEq)]
struct Bounded(Arc<ScalarUDF>);

impl Bounded {
    fn megabytes(&self, call: &ScalarFunctionArgs) -> Result<f64> {
        let (mut columns, Some(estimate)) = (Vec::new(), estimate(self.name())) else { return Ok(0.0) };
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
}

impl ScalarUDFImpl for Bounded {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn aliases(&self) -> &[String] {
        self.0.aliases()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        self.0.coerce_types(given)
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        self.0.return_type(given)
    }

    fn return_field_from_args(&self, arguments: ReturnFieldArgs) -> Result<FieldRef> {
        self.0.return_field_from_args(arguments)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        if self.megabytes(&call)? > MAX_MEGABYTES {
            return exec_err!(
                "{} would make more than {MAX_MEGABYTES} MB at once\nhint: ask for less; a series in FROM has no such limit",
                self.name()
            );
        }
        self.0.invoke_with_args(call)
    }
}
