//! Converts every cell of a column, or none.

use datafusion::arrow::array::StringViewArray;

/// An array of the parsed values, with NULL for an empty cell. `None` as soon as one value does not parse.
pub(super) fn parse_all<T, A: FromIterator<Option<T>>>(
    column: &StringViewArray,
    mut parse: impl FnMut(&str) -> Option<T>,
) -> Option<A> {
    let values = column.iter().map(|cell| cell.map_or(Some(None), |text| parse(text).map(Some)));
    // Some of Arrow's arrays need an iterator of known length.
    Some(values.collect::<Option<Vec<_>>>()?.into_iter().collect())
}
