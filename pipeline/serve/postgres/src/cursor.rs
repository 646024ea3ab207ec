//! Reads a query's result one row at a time, encoded for the wire.

use bytes::{BufMut, BytesMut};
use datafusion::arrow::array::{Array, ArrayRef, RecordBatch};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::compute::{CastOptions, cast_with_options};
use datafusion::arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef};
use datafusion::common::DataFusionError;
use pagelake_functions::ColumnValues;
use pagelake_session::{Rows, postgres_type};
use pgwire::api::Type;
use pgwire::messages::PgWireBackendMessage;
use pgwire::messages::data::{DataRow, FieldDescription, RowDescription};

use crate::encode;
use crate::error::{ClientError, Result};

/// The protocol's format codes: none for all text, one for all values, or one for each.
#[derive(Clone, Debug, Default)]
pub(crate) struct FormatCodes(pub(crate) Vec<i16>);

impl FormatCodes {
    pub(crate) fn is_binary(&self, at: usize) -> bool {
        self.0.get(if self.0.len() == 1 { 0 } else { at }) == Some(&1)
    }
}

pub(crate) fn describe(columns: &Schema, formats: &FormatCodes) -> PgWireBackendMessage {
    let fields = columns.fields().iter().enumerate().map(|(at, field)| {
        // A zero byte would end the name early.
        let (name, oid) = (field.name().replace('\0', " "), postgres_type(field.data_type()).oid());
        // No source table or column (0), and no fixed size or type modifier (-1).
        FieldDescription::new(name, 0, 0, oid, -1, -1, formats.is_binary(at).into())
    });
    PgWireBackendMessage::RowDescription(RowDescription::new(fields.collect()))
}

/// Whether a client would be told the same names and types for both.
pub(crate) fn have_same_description(one: &Schema, other: &Schema) -> bool {
    let is_same = |(one, other): (&FieldRef, &FieldRef)| {
        one.name() == other.name() && postgres_type(one.data_type()) == postgres_type(other.data_type())
    };
    one.fields().len() == other.fields().len() && one.fields().iter().zip(other.fields()).all(is_same)
}

pub(crate) struct Cursor {
    /// `None` after the end.
    rows: Option<Rows>,
    pub(crate) columns: SchemaRef,
    formats: FormatCodes,
    batch: Vec<BatchColumn>,
    /// The rows of the batch that are still to be sent.
    unsent: std::ops::Range<usize>,
}

struct BatchColumn {
    values: ColumnValues,
    nulls: Option<NullBuffer>,
    data_type: Type,
}

/// Each value in the format that the client asked for, or `None` for NULL.
pub(crate) struct EncodedRow(pub(crate) Vec<Option<Vec<u8>>>);

impl Cursor {
    /// `promised` are the columns that were described before the parameters had values.
    pub(crate) fn new(rows: Rows, promised: Option<SchemaRef>, formats: FormatCodes) -> Result<Self> {
        let columns = promised.unwrap_or_else(|| rows.schema());
        if columns.fields().len() != rows.schema().fields().len() {
            return Err(ClientError::ColumnsChanged);
        }
        if i16::try_from(columns.fields().len()).is_err() {
            let message = "the result has more columns than the protocol allows";
            return Err(ClientError::with_hint("54011", message, "select fewer"));
        }
        Ok(Self { rows: Some(rows), columns, formats, batch: Vec::new(), unsent: 0..0 })
    }

    pub(crate) fn description(&self) -> PgWireBackendMessage {
        describe(&self.columns, &self.formats)
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.rows.is_none()
    }

    pub(crate) async fn next(&mut self) -> Result<Option<EncodedRow>> {
        while let Some(rows) = &mut self.rows {
            if let Some(at) = self.unsent.next() {
                return self.row(at).map(Some);
            }
            match rows.next().await? {
                Some(batch) => (self.batch, self.unsent) = (self.convert(&batch)?, 0..batch.num_rows()),
                None => self.rows = None,
            }
        }
        Ok(None)
    }

    fn convert(&self, batch: &RecordBatch) -> Result<Vec<BatchColumn>, DataFusionError> {
        let column = |array: &ArrayRef, promised: &DataType| {
            let (data_type, exact) = (postgres_type(promised), CastOptions { safe: false, ..CastOptions::default() });
            let is_as_promised = data_type == postgres_type(array.data_type());
            let values = if is_as_promised {
                ColumnValues::new(array)
            } else {
                ColumnValues::new(&cast_with_options(array, promised, &exact)?)
            };
            Ok(BatchColumn { values: values?, nulls: array.logical_nulls(), data_type })
        };
        let columns = batch.columns().iter().zip(self.columns.fields());
        columns.map(|(array, field)| column(array, field.data_type())).collect()
    }

    fn row(&self, at: usize) -> Result<EncodedRow> {
        let value = |(index, column): (usize, &BatchColumn)| match column {
            BatchColumn { nulls: Some(nulls), .. } if nulls.is_null(at) => Ok(None),
            _ if self.formats.is_binary(index) => encode::binary(&column.values, at, &column.data_type).map(Some),
            _ => Ok(Some(column.values.text(at)?.into_bytes())),
        };
        self.batch.iter().enumerate().map(value).collect::<Result<_>>().map(EncodedRow)
    }
}

impl EncodedRow {
    pub(crate) fn message(&self) -> DataRow {
        let mut data = BytesMut::new();
        self.0.iter().for_each(|value| encode::put_sized(&mut data, value.as_deref()));
        DataRow::new(data, self.0.len() as i16)
    }

    /// The row in the format of binary `COPY`.
    pub(crate) fn tuple(&self) -> Vec<u8> {
        let mut data = Vec::new();
        data.put_i16(self.0.len() as i16);
        self.0.iter().for_each(|value| encode::put_sized(&mut data, value.as_deref()));
        data
    }
}
