//! What a table is.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use serde::{Deserialize, Serialize};

use crate::ColumnType;

/// One column of a table.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Column {
    /// The name in SQL and in Parquet.
    pub name: String,
    /// What it holds.
    #[serde(rename = "type")]
    pub column_type: ColumnType,
    /// Whether it may be NULL.
    pub nullable: bool,
    /// What it means.
    pub description: String,
}

/// One table of a lake.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Table {
    /// The name in SQL, and of its folder: lower-case ASCII letters, digits and `_`.
    pub name: String,
    /// What one row stands for.
    pub description: String,
    /// The columns that together tell one row from every other. The result of a query or a data file has none.
    pub key: Vec<String>,
    /// The columns, in file order. New ones are only ever appended.
    pub columns: Vec<Column>,
}

/// Whether a table is the ingester's own. It commits with every version, but is not offered to readers.
pub fn is_internal(table: &str) -> bool {
    table.starts_with('_')
}

/// Whether a name needs no quoting or escaping in SQL and in a path.
pub fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

impl Table {
    /// The Arrow schema of every file of the table.
    pub fn schema(&self) -> SchemaRef {
        let field = |column: &Column| Field::new(&column.name, column.column_type.arrow(), column.nullable);
        Arc::new(Schema::new(self.columns.iter().map(field).collect::<Vec<_>>()))
    }

    /// The schema of its rows in memory. Texts are string views, so a value that many rows share is there once.
    pub fn batch_schema(&self) -> SchemaRef {
        let field = |column: &Column| match &column.column_type {
            ColumnType::Text => Field::new(&column.name, DataType::Utf8View, column.nullable),
            other => Field::new(&column.name, other.arrow(), column.nullable),
        };
        Arc::new(Schema::new(self.columns.iter().map(field).collect::<Vec<_>>()))
    }

    /// The column of a name.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    /// Whether the table has the columns of `other`, in their order, before any more of its own.
    pub fn extends(&self, other: &Self) -> bool {
        let is_same = |(own, other): (&Column, &Column)| {
            own.name == other.name && own.column_type == other.column_type && (own.nullable || !other.nullable)
        };
        self.columns.len() >= other.columns.len() && self.columns.iter().zip(&other.columns).all(is_same)
    }

    /// Whether a file of either table would do for the other.
    pub fn has_columns_of(&self, other: &Self) -> bool {
        self.extends(other) && other.extends(self)
    }
}
