//! Clears the sign bit of NaNs.
//!
//! SQL has one NaN, which is greater than all numbers. Arrow compares floats by their bits, so that a NaN with that bit
//! set is less than all numbers, and differs from other NaNs. An x86 processor sets it, as in `inf - inf`.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, make_array};
use datafusion::arrow::datatypes::{DataType, Float32Type, Float64Type};
use datafusion::arrow::error::ArrowError;

use crate::function::Function;

pub(crate) fn functions() -> Vec<Function> {
    let same = |given: &[DataType]| if let [only] = given { Some((given.to_vec(), only.clone())) } else { None };
    vec![Function::typed("pg_one_nan(value)", same, |call| Ok(with_one_nan(&call.arrays[0])?))]
}

/// Whether values of the type are floats, or have some in a list or a struct.
pub fn has_floats(data_type: &DataType) -> bool {
    match data_type {
        DataType::List(element) => has_floats(element.data_type()),
        DataType::Struct(fields) => fields.iter().any(|field| has_floats(field.data_type())),
        other => matches!(other, DataType::Float32 | DataType::Float64),
    }
}

/// The same values, with the same bits for every NaN.
pub fn with_one_nan(array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    Ok(match array.data_type() {
        DataType::Float32 => Arc::new(
            array.as_primitive::<Float32Type>().unary::<_, Float32Type>(|x| if x.is_nan() { f32::NAN } else { x }),
        ),
        DataType::Float64 => Arc::new(
            array.as_primitive::<Float64Type>().unary::<_, Float64Type>(|x| if x.is_nan() { f64::NAN } else { x }),
        ),
        nested if has_floats(nested) => {
            let data = array.to_data();
            let children =
                data.child_data().iter().map(|child| Ok(with_one_nan(&make_array(child.clone()))?.to_data()));
            let children = children.collect::<Result<_, ArrowError>>()?;
            make_array(data.into_builder().child_data(children).build()?)
        }
        _ => Arc::clone(array),
    })
}
