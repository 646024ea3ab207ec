//! The column types, and how a Rust value of each goes to an encoder and comes out of Arrow.

use std::marker::PhantomData;
use std::sync::Arc;

use arrow::array::{
    Array, AsArray, BooleanArray, Date32Array, Int32Array, Int64Array, ListArray, StringArray,
    TimestampMicrosecondArray,
};
use arrow::datatypes::{DataType, Field, TimeUnit};

use crate::{ColumnSink, Values};

const UTC: &str = "UTC";

/// The types that columns have: those that pandas, Polars, DuckDB and Spark all read alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnType {
    /// UTF-8 text.
    Text,
    /// A signed 32-bit integer.
    Int32,
    /// A signed 64-bit integer.
    Int64,
    /// True or false.
    Bool,
    /// Days since 1970-01-01.
    Date,
    /// Microseconds since 1970-01-01, in UTC. Spark rejects nanoseconds.
    Timestamp,
    /// A list of texts.
    TextList,
}

impl ColumnType {
    /// The type's name in the docs.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "string",
            Self::Int32 => "int32",
            Self::Int64 => "int64",
            Self::Bool => "boolean",
            Self::Date => "date",
            Self::Timestamp => "timestamp",
            Self::TextList => "list<string>",
        }
    }

    pub(crate) fn arrow(self) -> DataType {
        match self {
            Self::Text => DataType::Utf8,
            Self::Int32 => DataType::Int32,
            Self::Int64 => DataType::Int64,
            Self::Bool => DataType::Boolean,
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into())),
            Self::TextList => DataType::List(Arc::new(list_element())),
        }
    }
}

/// The Parquet specification names a list's field `element`; Arrow's default is `item`.
fn list_element() -> Field {
    Field::new("element", DataType::Utf8, true)
}

/// Ties a column type to its Rust value and its Arrow array.
pub trait Kind {
    const TYPE: ColumnType;
    const NULLABLE: bool = false;
    type Value<'a>: Clone;
    type Array: Array + Clone + 'static;

    fn write<'a>(values: impl Values<Option<Self::Value<'a>>>, sink: &mut impl ColumnSink);
    fn read(array: &Self::Array, row: usize) -> Self::Value<'_>;
}

macro_rules! scalar_kind {
    ($kind:ident, $value:ty, $array:ty, $write:ident) => {
        pub struct $kind;

        impl Kind for $kind {
            const TYPE: ColumnType = ColumnType::$kind;
            type Value<'a> = $value;
            type Array = $array;

            fn write<'a>(values: impl Values<Option<Self::Value<'a>>>, sink: &mut impl ColumnSink) {
                sink.$write(values);
            }
            #[inline(always)]
            fn read(array: &$array, row: usize) -> Self::Value<'_> {
                array.value(row)
            }
        }
    };
}

scalar_kind!(Text, &'a str, StringArray, texts);
scalar_kind!(Int32, i32, Int32Array, int32s);
scalar_kind!(Int64, i64, Int64Array, int64s);
scalar_kind!(Bool, bool, BooleanArray, bools);
scalar_kind!(Date, i32, Date32Array, int32s);
scalar_kind!(Timestamp, i64, TimestampMicrosecondArray, int64s);

pub struct TextList;

impl Kind for TextList {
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

impl<K: Kind> Kind for Nullable<K> {
    const TYPE: ColumnType = K::TYPE;
    const NULLABLE: bool = true;
    type Value<'a> = Option<K::Value<'a>>;
    type Array = K::Array;

    fn write<'a>(values: impl Values<Option<Self::Value<'a>>>, sink: &mut impl ColumnSink) {
        K::write(values.map(Option::flatten), sink);
    }
    #[inline(always)]
    fn read(array: &K::Array, row: usize) -> Self::Value<'_> {
        array.is_valid(row).then(|| K::read(array, row))
    }
}
