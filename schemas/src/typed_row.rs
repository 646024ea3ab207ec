//! How typed rows reach an encoder: column by column, with no copy in between.

use std::borrow::Borrow;

/// A row of a table.
pub trait TypedRow {
    /// The name of the table.
    const TABLE_NAME: &'static str;

    /// Hands the values of some rows to `sink`, one call for each column, in the table's order.
    ///
    /// The rows are walked once for each column. An iterator that makes them from borrowed parts
    /// compiles to one tight loop each; rows that allocate are better collected first.
    fn by_column(rows: impl Iterator<Item: Borrow<Self>> + Clone, sink: &mut impl ColumnSink);
}

/// Values that can be walked more than once.
pub trait Values<T>: Iterator<Item = T> + Clone {}

impl<T, I: Iterator<Item = T> + Clone> Values<T> for I {}

/// Takes the columns of some rows in turn. `None` is NULL.
pub trait ColumnSink {
    /// The next column, of texts.
    fn texts<'a>(&mut self, values: impl Values<Option<&'a str>>);
    /// The next column, of 32-bit integers or dates.
    fn int32s(&mut self, values: impl Values<Option<i32>>);
    /// The next column, of 64-bit integers or timestamps.
    fn int64s(&mut self, values: impl Values<Option<i64>>);
    /// The next column, of floating-point numbers.
    fn floats(&mut self, values: impl Values<Option<f64>>);
    /// The next column, of booleans.
    fn bools(&mut self, values: impl Values<Option<bool>>);
    /// The next column, of lists of texts.
    fn lists<'a, L: IntoIterator<Item = &'a str>>(&mut self, values: impl Values<Option<L>>);
}
