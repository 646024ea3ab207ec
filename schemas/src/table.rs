//! What a table is, and the macro that declares one.

use std::sync::{Arc, OnceLock};

use arrow::datatypes::{Field, Schema, SchemaRef};

use crate::kind::ColumnType;

/// One column of a table.
#[derive(Debug)]
pub struct Column {
    /// The name in SQL and in Parquet.
    pub name: &'static str,
    /// What it holds.
    pub column_type: ColumnType,
    /// Whether it may be NULL.
    pub nullable: bool,
    pub(crate) doc: &'static str,
}

impl Column {
    /// What the column means.
    pub fn description(&self) -> &'static str {
        self.doc.trim()
    }
}

/// One table of a lake.
#[derive(Debug)]
pub struct Table {
    /// The name in SQL, and of its folder.
    pub name: &'static str,
    /// The columns that together tell one row from every other.
    pub key: &'static [&'static str],
    /// The columns, in file order. New ones are only ever appended.
    pub columns: &'static [Column],
    pub(crate) doc: &'static str,
    pub(crate) schema: OnceLock<SchemaRef>,
}

impl Table {
    /// What one row stands for.
    pub fn description(&self) -> &'static str {
        self.doc.trim()
    }

    /// The Arrow schema of every file of the table.
    pub fn schema(&self) -> SchemaRef {
        let field = |c: &Column| Field::new(c.name, c.column_type.arrow(), c.nullable);
        let build = || Arc::new(Schema::new(self.columns.iter().map(field).collect::<Vec<_>>()));
        Arc::clone(self.schema.get_or_init(build))
    }
}

/// Declares a module with a table's `TABLE`, `Row` and `Reader`.
/// The doc comments are the descriptions that users see.
macro_rules! table {
    (
        $(#[doc = $doc:literal])+
        $module:ident $name:literal, key($($key:ident),+) {
            $($(#[doc = $column_doc:literal])+ $column:ident: $kind:ty,)+
        }
    ) => {
        $(#[doc = $doc])+
        pub mod $module {
            use std::borrow::Borrow;

            use $crate::{Column, ColumnSink, Record, Table};

            rows! { $($(#[doc = $column_doc])+ $column: $kind,)+ }

            pub(crate) const COLUMNS: &[Column] = &[$(Column {
                name: stringify!($column),
                column_type: <$kind>::TYPE,
                nullable: <$kind>::NULLABLE,
                doc: concat!($($column_doc),+),
            }),+];

            /// The table's name, key and columns.
            pub static TABLE: Table = Table {
                name: $name,
                key: &[$(stringify!($key)),+],
                columns: COLUMNS,
                doc: concat!($($doc),+),
                schema: std::sync::OnceLock::new(),
            };

            impl Record for Row<'_> {
                fn table() -> &'static Table {
                    &TABLE
                }

                fn by_column(rows: impl Iterator<Item: Borrow<Self>> + Clone, sink: &mut impl ColumnSink) {
                    $(<$kind>::write(rows.clone().map(|row| Some(row.borrow().$column.clone())), sink);)+
                }
            }
        }
    };
}
