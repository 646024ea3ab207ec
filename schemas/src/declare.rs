//! The macros that declare a table whose columns are known when pagelake is compiled.

/// Declares a `Row` with some columns, and a `Reader` of such rows.
#[doc(hidden)]
#[macro_export]
macro_rules! rows {
    ($($(#[doc = $doc:literal])+ $column:ident: $kind:ty,)+) => {
        use $crate::typed::*;

        /// One row.
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Row<'a> {
            $($(#[doc = $doc])+ pub $column: <$kind as Typed>::Value<'a>,)+
        }

        /// Reads a batch as rows.
        pub struct Reader {
            row_count: usize,
            $($column: <$kind as Typed>::Array,)+
        }

        impl $crate::RowReader for Reader {
            const COLUMNS: &[&str] = &[$(column_name(stringify!($column))),+];
            type Row<'a> = Row<'a>;

            fn new(batch: &RecordBatch) -> Result<Self, ArrowError> {
                Ok(Self { row_count: batch.num_rows(), $($column: column::<$kind>(batch, column_name(stringify!($column)))?,)+ })
            }

            fn rows(&self) -> impl Iterator<Item = Row<'_>> {
                (0..self.row_count).map(|index| Row { $($column: <$kind>::read(&self.$column, index),)+ })
            }
        }
    };
}

/// Declares a module with a table's `TABLE`, `Row` and `Reader`. The doc comments are the
/// descriptions that users see. A column's type is a [`ColumnType`](crate::ColumnType), or
/// `Nullable<...>` of one.
#[macro_export]
macro_rules! table {
    (
        $(#[doc = $doc:literal])+
        $module:ident $name:literal, key($($key:ident),+) {
            $($(#[doc = $column_doc:literal])+ $column:ident: $kind:ty,)+
        }
    ) => {
        $(#[doc = $doc])+
        #[allow(dead_code, unreachable_pub, reason = "a crate may keep its tables to itself, and never read them")]
        pub mod $module {
            use std::borrow::Borrow;
            use std::sync::{Arc, LazyLock};

            use $crate::{Column, ColumnSink, TypedRow, Table};

            $crate::rows! { $($(#[doc = $column_doc])+ $column: $kind,)+ }

            /// The table's name, key and columns.
            pub static TABLE: LazyLock<Arc<Table>> = LazyLock::new(|| {
                Arc::new(Table {
                    name: $name.to_owned(),
                    description: concat!($($doc),+).trim().to_owned(),
                    key: vec![$(stringify!($key).to_owned()),+],
                    columns: vec![$(Column {
                        name: column_name(stringify!($column)).to_owned(),
                        column_type: <$kind>::TYPE,
                        nullable: <$kind>::NULLABLE,
                        description: concat!($($column_doc),+).trim().to_owned(),
                    }),+],
                })
            });

            impl TypedRow for Row<'_> {
                const TABLE_NAME: &'static str = $name;

                fn by_column(rows: impl Iterator<Item: Borrow<Self>> + Clone, sink: &mut impl ColumnSink) {
                    $(<$kind>::write(rows.clone().map(|row| Some(row.borrow().$column.clone())), sink);)+
                }
            }
        }
    };
}
