//! The types that a column can have.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, TimeUnit};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const UTC: &str = "UTC";

/// The types that columns have: those that pandas, Polars, DuckDB and Spark all read alike.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnType {
    /// UTF-8 text.
    Text,
    /// A signed 32-bit integer.
    Int32,
    /// A signed 64-bit integer.
    Int64,
    /// A 64-bit floating-point number. In a built-in table it is never NaN.
    Float64,
    /// True or false.
    Bool,
    /// Days since 1970-01-01.
    Date,
    /// Microseconds since 1970-01-01, in UTC. Spark rejects nanoseconds.
    Timestamp,
    /// A list of texts.
    TextList,
    /// A further type, such as a decimal or a struct. Only the result of a query or a data file has one.
    #[serde(serialize_with = "write_arrow_type", deserialize_with = "read_arrow_type")]
    Other(DataType),
}

fn write_arrow_type<S: Serializer>(data_type: &DataType, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(data_type)
}

fn read_arrow_type<'de, D: Deserializer<'de>>(deserializer: D) -> Result<DataType, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
}

impl ColumnType {
    /// The type in which a table stores values of an Arrow type. `None` if some reader could not take them.
    pub fn storing(data_type: &DataType) -> Option<Self> {
        let element = |field: &Field| Some(Self::storing(field.data_type())?.arrow());
        Some(match data_type {
            DataType::Null | DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Self::Text,
            DataType::Int8 | DataType::Int16 | DataType::Int32 | DataType::UInt8 | DataType::UInt16 => Self::Int32,
            DataType::Int64 | DataType::UInt32 | DataType::UInt64 => Self::Int64,
            DataType::Float64 => Self::Float64,
            DataType::Boolean => Self::Bool,
            DataType::Date32 | DataType::Date64 => Self::Date,
            DataType::Timestamp(_, Some(_)) => Self::Timestamp,
            DataType::Dictionary(_, values) => Self::storing(values)?,
            DataType::Timestamp(_, None) => Self::Other(DataType::Timestamp(TimeUnit::Microsecond, None)),
            DataType::Float16 | DataType::Float32 => Self::Other(DataType::Float32),
            DataType::Binary | DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_) => {
                Self::Other(DataType::Binary)
            }
            &(DataType::Decimal32(digits @ ..=38, scale @ 0..)
            | DataType::Decimal64(digits @ ..=38, scale @ 0..)
            | DataType::Decimal128(digits @ ..=38, scale @ 0..)
            | DataType::Decimal256(digits @ ..=38, scale @ 0..)) => Self::Other(DataType::Decimal128(digits, scale)),
            DataType::List(field) | DataType::LargeList(field) | DataType::FixedSizeList(field, _) => {
                match element(field)? {
                    DataType::Utf8 => Self::TextList,
                    other => Self::Other(list_of(other)),
                }
            }
            DataType::Struct(fields) => {
                // DuckDB and Spark ignore the case of names.
                let names: HashSet<String> = fields.iter().map(|field| field.name().to_lowercase()).collect();
                (names.len() == fields.len().max(1)).then_some(())?;
                let fields = fields.iter().map(|field| Some(Field::new(field.name(), element(field)?, true)));
                let stored = DataType::Struct(fields.collect::<Option<_>>()?);
                // A manifest has the type as text, which cannot hold every name of a field.
                stored.to_string().parse().ok().filter(|read| *read == stored).map(Self::Other)?
            }
            _ => return None,
        })
    }

    /// The type's name in the docs.
    pub fn name(&self) -> String {
        type_name(&self.arrow())
    }

    pub(crate) fn arrow(&self) -> DataType {
        match self {
            Self::Text => DataType::Utf8,
            Self::Int32 => DataType::Int32,
            Self::Int64 => DataType::Int64,
            Self::Float64 => DataType::Float64,
            Self::Bool => DataType::Boolean,
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into())),
            Self::TextList => list_of(DataType::Utf8),
            Self::Other(data_type) => data_type.clone(),
        }
    }
}

/// The Parquet specification names a list's field `element`; Arrow's default is `item`.
fn list_of(element: DataType) -> DataType {
    DataType::List(Arc::new(Field::new("element", element, true)))
}

/// The name of a column's type, in the docs and in `pagelake schema`.
pub fn type_name(data_type: &DataType) -> String {
    match data_type {
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => "string".to_owned(),
        DataType::Date32 => "date".to_owned(),
        DataType::Timestamp(..) => "timestamp".to_owned(),
        DataType::Decimal128(digits, scale) => format!("decimal({digits}, {scale})"),
        DataType::List(element) => format!("list<{}>", type_name(element.data_type())),
        DataType::Struct(fields) => {
            let fields = fields.iter().map(|field| format!("{}: {}", field.name(), type_name(field.data_type())));
            format!("struct<{}>", fields.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string().to_lowercase(),
    }
}
