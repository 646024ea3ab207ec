//! How a Rust value of each column type goes to an encoder and comes out of Arrow.
//! Only the code that [`table!`] writes uses this.

#![allow(missing_docs, reason = "each item is named after the column type that it stands for")]

use std::marker::PhantomData;

pub use arrow::array::RecordBatch;
use arrow::array::{
    Array, AsArray, BooleanArray, Date32Array, Float64Array, Int32Array, Int64Array, ListArray, StringViewArray,
    TimestampMicrosecondArray,
};
pub use arrow::error::ArrowError;

use crate::{ColumnSink, ColumnType, Values};

/// Ties a column type to its Rust value and its Arrow array.
pub trait Typed {
    const TYPE: ColumnType;
    const NULLABLE: bool = false;
    type Value<'a>: Clone;
    type Array: Array + Clone + 'static;

    fn write<'a>(values: impl Values<Option<Self::Value<'a>>>, sink: &mut impl ColumnSink);
    fn read(array: &Self::Array, row: usize) -> Self::Value<'_>;
}

macro_rules! scalar {
    ($kind:ident, $value:ty, $array:ty, $write:ident) => {
        pub struct $kind;

        impl Typed for $kind {
            const TYPE: ColumnType = ColumnType::$kind;
            type Value<'a> = $value;
            type Array = $array;

            fn write<'a>(values: impl Values<Option<Self::Value<'a>>>, sink: &mut impl ColumnSink) {
                sink.$write(values);
            }
            #[inline]
            fn read(array: &$array, row: usize) -> Self::Value<'_> {
                array.value(row)
            }
        }
    };
}

scalar!(Text, &'a str, StringViewArray, texts);
scalar!(Int32, i32, Int32Array, int32s);
scalar!(Int64, i64, Int64Array, int64s);
scalar!(Float64, f64, Float64Array, floats);
scalar!(Bool, bool, BooleanArray, bools);
scalar!(Date, i32, Date32Array, int32s);
scalar!(Timestamp, i64, TimestampMicrosecondArray, int64s);

pub struct TextList;

impl Typed for TextList {
    const TYPE: ColumnType = ColumnType::TextList;
    type Value<'a> = Vec<&'a str>;
    type Array = ListArray;

    fn write<'a>(values: impl Values<Option<Self::Value<'a>>>, sink: &mut impl ColumnSink) {
        sink.lists(values);
    }
    fn read(array: &ListArray, row: usize) -> Vec<&str> {
        let texts = array.values().as_string::<i32>();
        let offsets = array.value_offsets();
        (offsets[row]..offsets[row + 1]).map(|at| texts.value(at as usize)).collect()
    }
}

pub struct Nullable<K>(PhantomData<K>);

impl<K: Typed> Typed for Nullable<K> {
    const TYPE: ColumnType = K::TYPE;
    const NULLABLE: bool = true;
    type Value<'a> = Option<K::Value<'a>>;
    type Array = K::Array;

    fn write<'a>(values: impl Values<Option<Self::Value<'a>>>, sink: &mut impl ColumnSink) {
        K::write(values.map(Option::flatten), sink);
    }
    #[inline]
    fn read(array: &K::Array, row: usize) -> Self::Value<'_> {
        array.is_valid(row).then(|| K::read(array, row))
    }
}

pub fn column<K: Typed>(batch: &RecordBatch, name: &str) -> Result<K::Array, ArrowError> {
    batch
        .column_by_name(name)
        .and_then(|column| column.as_any().downcast_ref::<K::Array>().cloned())
        .ok_or_else(|| ArrowError::SchemaError(format!("no {} column `{name}`", K::TYPE.name())))
}

/// The name of the column that a field stands for. A column `type` is the field `r#type`.
pub const fn column_name(field: &'static str) -> &'static str {
    match field.as_bytes() {
        [b'r', b'#', ..] => field.split_at(2).1,
        _ => field,
    }
}
