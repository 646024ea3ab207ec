//! How a batch is read as typed rows.

use arrow::array::{Array, RecordBatch};
use arrow::error::ArrowError;

use crate::kind::Kind;

/// Reads some or all columns of a batch as rows.
pub trait RowReader: Sized {
    /// The columns that it needs.
    const COLUMNS: &[&str];
    /// One row.
    type Row<'a>
    where
        Self: 'a;

    /// Fails if the batch lacks one of the columns.
    fn new(batch: &RecordBatch) -> Result<Self, ArrowError>;

    /// Every row, in order.
    fn rows(&self) -> impl Iterator<Item = Self::Row<'_>>;
}

pub(crate) fn typed_column<K: Kind>(batch: &RecordBatch, name: &str) -> Result<K::Array, ArrowError> {
    batch
        .column_by_name(name)
        .filter(|column| *column.data_type() == K::TYPE.arrow())
        .and_then(|column| column.as_any().downcast_ref::<K::Array>().cloned())
        .ok_or_else(|| ArrowError::SchemaError(format!("no {} column `{name}`", K::TYPE.name())))
}

/// Declares a `Row` with some columns, and a `Reader` of such rows.
macro_rules! rows {
    ($($(#[doc = $doc:literal])+ $column:ident: $kind:ty,)+) => {
        use arrow::array::RecordBatch;
        use arrow::error::ArrowError;

        use $crate::kind::*;

        /// One row.
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Row<'a> {
            $($(#[doc = $doc])+ pub $column: <$kind as Kind>::Value<'a>,)+
        }

        /// Reads a batch as rows.
        pub struct Reader {
            row_count: usize,
            $($column: <$kind as Kind>::Array,)+
        }

        impl $crate::RowReader for Reader {
            const COLUMNS: &[&str] = &[$(stringify!($column)),+];
            type Row<'a> = Row<'a>;

            fn new(batch: &RecordBatch) -> Result<Self, ArrowError> {
                Ok(Self {
                    row_count: batch.num_rows(),
                    $($column: $crate::reader::typed_column::<$kind>(batch, stringify!($column))?,)+
                })
            }

            fn rows(&self) -> impl Iterator<Item = Row<'_>> {
                (0..self.row_count).map(|index| Row { $($column: <$kind>::read(&self.$column, index),)+ })
            }
        }
    };
}
