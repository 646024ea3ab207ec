//! Clears the sign bit of NaNs.
//!
//! SQL has one NaN, which is greater than all numbers. Arrow compares floats by their bits, so that a NaN with that bit
//! set is less than all numbers, and differs from other NaNs. An x86 processor sets it, as in `inf - inf`.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, make_array};
use datafusion::arrow::datatypes::{ArrowPrimitiveType, DataType, Float16Type, Float32Type, Float64Type};
use datafusion::arrow::error::ArrowError;

use crate::function::Function;

pub(crate) fn functions() -> Vec<Function> {
    let same = |given: &[DataType]| if let [only] = given { Some((given.to_vec(), only.clone())) } else { None };
    vec![Function::typed("pg_one_nan(value)", same, |call| Ok(with_one_nan(&call.arrays[0])?))]
}

/// Whether values of the type are floats, or hold some, as a list may.
pub fn has_floats(data_type: &DataType) -> bool {
    match data_type {
        DataType::List(it) | DataType::LargeList(it) | DataType::FixedSizeList(it, _) | DataType::Map(it, _) => {
            has_floats(it.data_type())
        }
        DataType::Dictionary(_, values) => has_floats(values),
        DataType::Struct(fields) => fields.iter().any(|field| has_floats(field.data_type())),
        other => other.is_floating(),
    }
}

/// The same values, with the same bits for every NaN.
pub fn with_one_nan(array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    Ok(match array.data_type() {
        DataType::Float16 => replaced::<Float16Type>(array, <Float16Type as ArrowPrimitiveType>::Native::NAN),
        DataType::Float32 => replaced::<Float32Type>(array, f32::NAN),
        DataType::Float64 => replaced::<Float64Type>(array, f64::NAN),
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

fn replaced<T: ArrowPrimitiveType>(floats: &ArrayRef, nan: T::Native) -> ArrayRef {
    let is_nan = |float: T::Native| float.partial_cmp(&float).is_none();
    Arc::new(floats.as_primitive::<T>().unary::<_, T>(|float| if is_nan(float) { nan } else { float }))
}
