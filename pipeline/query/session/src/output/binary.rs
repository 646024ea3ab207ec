//! Arrow and Parquet files.

use std::io::Write;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::arrow::ipc::writer::FileWriter;
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::basic::{Compression, ZstdLevel};
use datafusion::parquet::file::properties::WriterProperties;

use super::portable;
use super::sink::Sink;
use crate::Result;

/// The writer holds a row group in memory. Its default limit of a million rows can be gigabytes of text.
const ROW_GROUP_BYTES: usize = 64 << 20;

type Out<'a> = &'a mut (dyn Write + Send);

pub(super) struct BinarySink<'a> {
    schema: SchemaRef,
    file: BinaryWriter<'a>,
}

enum BinaryWriter<'a> {
    Arrow(Box<FileWriter<Out<'a>>>),
    Parquet(Box<ArrowWriter<Out<'a>>>),
}

impl<'a> BinarySink<'a> {
    pub(super) fn arrow(out: Out<'a>, schema: &Schema) -> Result<Self> {
        let schema = portable::schema(schema);
        Ok(Self { file: BinaryWriter::Arrow(Box::new(FileWriter::try_new(out, &schema)?)), schema })
    }

    pub(super) fn parquet(out: Out<'a>, schema: &Schema) -> Result<Self> {
        let schema = portable::schema(schema);
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_max_row_group_bytes(Some(ROW_GROUP_BYTES))
            .build();
        Ok(Self {
            file: BinaryWriter::Parquet(Box::new(ArrowWriter::try_new(out, Arc::clone(&schema), Some(properties))?)),
            schema,
        })
    }
}

impl Sink for BinarySink<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let columns = batch
            .columns()
            .iter()
            .zip(self.schema.fields())
            .map(|(column, field)| portable::convert(column, field.data_type()));
        let batch = RecordBatch::try_new(Arc::clone(&self.schema), columns.collect::<Result<_, _>>()?)?;
        match &mut self.file {
            BinaryWriter::Arrow(file) => Ok(file.write(&batch)?),
            BinaryWriter::Parquet(file) => Ok(file.write(&batch)?),
        }
    }

    fn finish(&mut self) -> Result<()> {
        match &mut self.file {
            BinaryWriter::Arrow(file) => Ok(file.finish()?),
            BinaryWriter::Parquet(file) => Ok(file.finish().map(drop)?),
        }
    }
}
