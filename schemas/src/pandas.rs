//! The footer metadata that makes pandas keep our types.

use arrow::datatypes::DataType;
use serde_json::{Value, json};

use crate::{Column, ColumnType, Table};

impl Table {
    /// The value of the `pandas` key in a file's footer. Without it, pandas turns nullable
    /// integers into floats, and dates and nullable booleans into objects. Others ignore it.
    pub fn pandas_metadata(&self) -> String {
        let columns: Vec<Value> = self.columns.iter().map(describe).collect();
        json!({"index_columns": [], "column_indexes": [], "columns": columns, "pandas_version": "2.0.0"}).to_string()
    }
}

fn describe(column: &Column) -> Value {
    let (pandas_type, numpy_type, metadata) = match &column.column_type {
        ColumnType::Text => ("unicode", "object", Value::Null),
        ColumnType::Int32 => ("int32", "Int32", Value::Null),
        ColumnType::Int64 => ("int64", "Int64", Value::Null),
        ColumnType::Float64 => ("float64", "float64", Value::Null),
        ColumnType::Bool => ("bool", "boolean", Value::Null),
        ColumnType::Date => ("date", "date32[day][pyarrow]", Value::Null),
        ColumnType::Timestamp => ("datetimetz", "datetime64[us]", json!({"timezone": "UTC"})),
        ColumnType::TextList => ("list[unicode]", "object", Value::Null),
        ColumnType::Other(DataType::Timestamp(..)) => ("datetime", "datetime64[us]", Value::Null),
        ColumnType::Other(DataType::Float32) => ("float32", "float32", Value::Null),
        ColumnType::Other(_) => ("object", "object", Value::Null),
    };
    json!({
        "name": column.name,
        "field_name": column.name,
        "pandas_type": pandas_type,
        "numpy_type": numpy_type,
        "metadata": metadata,
    })
}
