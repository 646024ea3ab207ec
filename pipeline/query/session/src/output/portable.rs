//! Converts a result to the Arrow types that Parquet can store and that pandas and Polars can read.
//!
//! String views break pandas's filters, and an Arrow file cannot replace a dictionary between batches. Neither
//! Parquet nor Polars supports Arrow's intervals, so they become durations.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, DurationMicrosecondArray, make_array};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{
    DataType, Field, FieldRef, IntervalMonthDayNano, IntervalMonthDayNanoType, IntervalUnit, Schema, SchemaRef,
    TimeUnit,
};
use datafusion::arrow::error::ArrowError;

pub(super) fn schema(schema: &Schema) -> SchemaRef {
    Arc::new(Schema::new(schema.fields().iter().map(portable_field).collect::<Vec<_>>()))
}

fn portable_field(field: &FieldRef) -> FieldRef {
    Arc::new(Field::new(field.name(), portable_type(field.data_type()), field.is_nullable()))
}

fn portable_type(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Utf8View => DataType::Utf8,
        DataType::BinaryView => DataType::Binary,
        DataType::Interval(_) => DataType::Duration(TimeUnit::Microsecond),
        DataType::Dictionary(_, values) => portable_type(values),
        DataType::List(element) => DataType::List(portable_field(element)),
        DataType::LargeList(element) => DataType::LargeList(portable_field(element)),
        DataType::FixedSizeList(element, size) => DataType::FixedSizeList(portable_field(element), *size),
        DataType::Map(entries, is_sorted) => DataType::Map(portable_field(entries), *is_sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(portable_field).collect()),
        other => other.clone(),
    }
}

/// `target` is the array's type in [`schema`].
pub(super) fn convert(array: &ArrayRef, target: &DataType) -> Result<ArrayRef, ArrowError> {
    let fields: &[FieldRef] = match (array.data_type(), target) {
        (source, _) if source == target => return Ok(Arc::clone(array)),
        (DataType::Dictionary(_, values), _) => return convert(&cast(array, values)?, target),
        (DataType::Interval(_), _) => return durations(array),
        (_, DataType::Struct(fields)) => fields,
        (
            _,
            DataType::List(inner)
            | DataType::LargeList(inner)
            | DataType::FixedSizeList(inner, _)
            | DataType::Map(inner, _),
        ) => std::slice::from_ref(inner),
        _ => return cast(array, target),
    };
    let data = array.to_data();
    let children = data.child_data().iter().zip(fields);
    let children = children.map(|(child, field)| Ok(convert(&make_array(child.clone()), field.data_type())?.to_data()));
    let children = children.collect::<Result<_, ArrowError>>()?;
    Ok(make_array(data.into_builder().data_type(target.clone()).child_data(children).build()?))
}

fn durations(intervals: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    let intervals = cast(intervals, &DataType::Interval(IntervalUnit::MonthDayNano))?;
    let too_long = || ArrowError::ComputeError("an interval is too long for a duration; cast it to text".to_owned());
    let durations: DurationMicrosecondArray = intervals
        .as_primitive::<IntervalMonthDayNanoType>()
        .try_unary(|interval| microseconds(interval).ok_or_else(too_long))?;
    Ok(Arc::new(durations))
}

/// A year is 365 days and a month 30, as in psycopg and asyncpg, so Python gets one value by every route.
fn microseconds(IntervalMonthDayNano { months, days, nanoseconds }: IntervalMonthDayNano) -> Option<i64> {
    let (years, months) = (i64::from(months / 12), i64::from(months % 12));
    let days = years * 365 + months * 30 + i64::from(days);
    days.checked_mul(86_400_000_000)?.checked_add(nanoseconds / 1000)
}
