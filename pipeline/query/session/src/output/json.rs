//! JSON, with NULLs present and ISO 8601 dates.

use std::io::Write;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::json::writer::{LineDelimited, WriterBuilder};

use super::json_floats::NonFiniteAsText;
use super::sink::Sink;
use crate::Result;

pub(super) struct JsonSink<'a> {
    out: &'a mut (dyn Write + Send),
    is_array: bool,
    has_rows: bool,
}

impl<'a> JsonSink<'a> {
    pub(super) fn new(out: &'a mut (dyn Write + Send), is_array: bool) -> Self {
        Self { out, is_array, has_rows: false }
    }
}

impl Sink for JsonSink<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let mut lines = WriterBuilder::new()
            .with_explicit_nulls(true)
            .with_encoder_factory(Arc::new(NonFiniteAsText))
            .build::<_, LineDelimited>(Vec::new());
        lines.write(batch)?;
        for object in String::from_utf8_lossy(&lines.into_inner()).lines() {
            if self.is_array {
                self.out.write_all(if self.has_rows { b",\n" } else { b"[" })?;
            }
            self.has_rows = true;
            self.out.write_all(crate::printable_json(object).as_bytes())?;
            if !self.is_array {
                self.out.write_all(b"\n")?;
            }
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        if self.is_array {
            self.out.write_all(if self.has_rows { b"]\n" } else { b"[]\n" })?;
        }
        Ok(())
    }
}
