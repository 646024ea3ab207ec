//! The one way that rows become a Parquet file, whether fresh, filtered or merged.

mod chunk;
mod dictionary;
mod general;
mod hashing_file;
mod hybrid;
mod layout;
mod pack;
mod pages;
mod rows;
mod typed;

use std::sync::Arc;

use arrow::array::RecordBatch;
use pagelake_schemas::{Table, TableGroup};

use crate::error::Context;
use crate::file::SegmentFile;
use crate::manifest::{FileEntry, checksum};
use crate::staging::{StagedFile, Staging};
use crate::{Result, failpoint};
use general::GeneralEncoder;
use layout::Counts;
pub(crate) use pack::{extract, pack_files};
pub(crate) use rows::{Buffered, Records, RowsToEncode};
use typed::TypedEncoder;

pub(crate) struct FileWriter {
    table: Arc<Table>,
    staged: StagedFile,
    encoder: Encoder,
}

enum Encoder {
    Typed(TypedEncoder),
    General(GeneralEncoder),
}

impl FileWriter {
    pub(crate) fn create(staging: &Staging, group: &TableGroup, table: &Arc<Table>) -> Result<Self> {
        let (staged, file) = StagedFile::create(staging)?;
        let encoder = match group.result_table() {
            None => TypedEncoder::new(table, &group.key_column, file).map(Encoder::Typed),
            Some(_) => GeneralEncoder::new(table, &group.key_column, file).map(Encoder::General),
        };
        let encoder = encoder.cannot("write", &staged.path)?;
        Ok(Self { table: Arc::clone(table), staged, encoder })
    }

    pub(crate) fn write(&mut self, rows: impl RowsToEncode) -> Result<()> {
        let Encoder::Typed(encoder) = &mut self.encoder else { unreachable!("a query's rows come in batches") };
        encoder.write(rows).cannot("write", &self.staged.path)
    }

    /// The batch must have the table's `batch_schema`.
    pub(crate) fn write_batch(&mut self, batch: RecordBatch) -> Result<()> {
        match &mut self.encoder {
            Encoder::Typed(encoder) => encoder.write(batch),
            Encoder::General(encoder) => encoder.write(&batch),
        }
        .cannot("write", &self.staged.path)
    }

    fn counts(&self) -> Counts {
        match &self.encoder {
            Encoder::Typed(encoder) => encoder.counts(),
            Encoder::General(encoder) => encoder.counts,
        }
    }

    /// The size of the values so far, each counted as often as it occurs.
    pub(crate) fn uncompressed_bytes(&self) -> u64 {
        self.counts().uncompressed_bytes
    }

    /// Ends the file, without syncing it.
    pub(crate) fn finish(self, segment: &str) -> Result<SegmentFile> {
        let Counts { rows, keys, uncompressed_bytes } = self.counts();
        let Self { table, staged, encoder } = self;
        let sink = match encoder {
            Encoder::Typed(encoder) => encoder.finish(),
            Encoder::General(encoder) => encoder.finish(),
        };
        let sink = sink.cannot("write", &staged.path)?;
        failpoint("stage.finish").cannot("write", &staged.path)?;
        let entry = FileEntry {
            segment: segment.to_owned(),
            rows,
            bytes: sink.hasher.count(),
            checksum: checksum(&sink.hasher),
            keys,
            uncompressed_bytes,
            tail: Some(sink.blocks.finish()),
            parts: None,
            split_at: None,
        };
        Ok(SegmentFile {
            table,
            entry,
            path: staged.path.clone(),
            bucket: None,
            offset: None,
            staged: Some(Arc::new(staged)),
        })
    }
}
