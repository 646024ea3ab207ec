//! The Arrow types that stand for Postgres's, and the conversions that need no cast.

use std::ops::Range;

use datafusion::arrow::array::ListArray;
use datafusion::arrow::datatypes::{DataType, IntervalUnit};

/// The Arrow type of a Postgres `interval`.
pub const INTERVAL: DataType = DataType::Interval(IntervalUnit::MonthDayNano);

/// The type of a list whose elements may be NULL.
pub fn list_of(element: DataType) -> DataType {
    DataType::new_list(element, true)
}

/// The type of a list's elements. An untyped NULL is a list of them.
pub(crate) fn element_of(list: &DataType) -> Option<&DataType> {
    match list {
        DataType::List(element) | DataType::LargeList(element) | DataType::FixedSizeList(element, _) => {
            Some(element.data_type())
        }
        DataType::Null => Some(list),
        _ => None,
    }
}

/// The indexes in `lists.values()` of the elements of one list.
pub(crate) fn element_range(lists: &ListArray, at: usize) -> Range<usize> {
    lists.value_offsets()[at] as usize..lists.value_offsets()[at + 1] as usize
}

/// Whether Postgres would call the type `interval`. In Arrow, the difference of two timestamps is a duration.
pub fn is_interval(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Interval(_) | DataType::Duration(_))
}

/// Whether a type converts implicitly to a parameter's type. Text converts to any type, like a quoted literal in
/// Postgres.
pub(crate) fn converts(given: &DataType, wanted: &DataType) -> bool {
    match (given, wanted) {
        (DataType::Dictionary(_, values), _) => converts(values, wanted),
        (DataType::Date32 | DataType::Date64 | DataType::Timestamp(..), DataType::Timestamp(..)) => true,
        (_, DataType::Int64) if given.is_integer() => true,
        (_, DataType::Float64) if given.is_numeric() => true,
        _ => given.is_null() || given.is_string() || given == wanted,
    }
}
