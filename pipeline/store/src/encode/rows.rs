//! The forms in which rows come: typed ones, an extractor's buffer, and batches read from a file.

use std::borrow::Borrow;
use std::marker::PhantomData;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::{DataType, Date32Type, Float64Type, Int32Type, Int64Type, TimestampMicrosecondType};
use pagelake_schemas::{ColumnSink, RowBuffer, TypedRow};

/// Rows of one table, which may have to be split between row groups.
pub(crate) trait RowsToEncode {
    /// How many are left.
    fn count(&self) -> usize;

    /// Hands over the next `count`, which is at least one.
    fn move_to(&mut self, sink: &mut impl ColumnSink, count: usize);
}

pub(crate) struct Records<R, I>(I, PhantomData<R>);

impl<R, I> Records<R, I> {
    pub(crate) fn new(rows: I) -> Self {
        Self(rows, PhantomData)
    }
}

impl<R: TypedRow, I: ExactSizeIterator<Item: Borrow<R>> + Clone> RowsToEncode for Records<R, I> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn move_to(&mut self, sink: &mut impl ColumnSink, count: usize) {
        R::by_column(self.0.clone().take(count), sink);
        self.0.nth(count - 1);
    }
}

pub(crate) struct Buffered<'b> {
    buffer: &'b RowBuffer,
    moved: usize,
}

impl<'b> Buffered<'b> {
    pub(crate) fn new(buffer: &'b RowBuffer) -> Self {
        Self { buffer, moved: 0 }
    }
}

impl RowsToEncode for Buffered<'_> {
    fn count(&self) -> usize {
        self.buffer.row_count() - self.moved
    }

    fn move_to(&mut self, sink: &mut impl ColumnSink, count: usize) {
        self.buffer.by_column(self.moved..self.moved + count, sink);
        self.moved += count;
    }
}

/// The batch must have the table's columns, as a `RowStream` gives them.
impl RowsToEncode for RecordBatch {
    fn count(&self) -> usize {
        self.num_rows()
    }

    fn move_to(&mut self, sink: &mut impl ColumnSink, count: usize) {
        for column in self.slice(0, count).columns() {
            match column.data_type() {
                DataType::Int32 => sink.int32s(column.as_primitive::<Int32Type>().iter()),
                DataType::Date32 => sink.int32s(column.as_primitive::<Date32Type>().iter()),
                DataType::Int64 => sink.int64s(column.as_primitive::<Int64Type>().iter()),
                DataType::Timestamp(..) => sink.int64s(column.as_primitive::<TimestampMicrosecondType>().iter()),
                DataType::Float64 => sink.floats(column.as_primitive::<Float64Type>().iter()),
                DataType::Boolean => sink.bools(column.as_boolean().iter()),
                DataType::List(_) => sink.lists(lists(column)),
                _ => sink.texts(column.as_string_view().iter()),
            }
        }
        *self = self.slice(count, self.num_rows() - count);
    }
}

fn lists(column: &dyn Array) -> impl Iterator<Item = Option<impl Iterator<Item = &str>>> + Clone {
    let lists = column.as_list::<i32>();
    let texts = lists.values().as_string::<i32>();
    let list = move |(row, ends): (usize, &[i32])| {
        lists.is_valid(row).then(|| (ends[0]..ends[1]).map(move |at| texts.value(at as usize)))
    };
    lists.value_offsets().windows(2).enumerate().map(list)
}
