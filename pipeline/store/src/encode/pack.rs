//! Joining Parquet files into one without decoding them, and taking one out again.
//!
//! ```text
//! PAR1 | list of parts | part | part | ... | list of parts | block checksums | footer
//! ```
//!
//! Each part is a whole Parquet file, unchanged, so the store reads and verifies it alone. Any other reader follows the
//! pack's footer, which lists the row groups of all parts. The list is there twice, so that damage in one place loses
//! at most the parts in that place.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
    ParquetMetaDataWriter, RowGroupMetaData,
};

use super::hashing_file::HashingFile;
use crate::error::Context;
use crate::file::{MAGIC, SegmentFile};
use crate::manifest::{FileEntry, PartList, checksum};
use crate::staging::{StagedFile, Staging};
use crate::{Result, failpoint};

/// A pack is synced whenever it has grown by this much. A commit's fsync may have to wait for one that is under way.
const SYNC_BYTES: u64 = 4 << 20;

/// Packs one or more files of a table. Each comes with its label, which is the same in all tables of a segment.
pub(crate) fn pack_files(staging: &Staging, segment: &str, parts: &[(String, &SegmentFile)]) -> Result<SegmentFile> {
    let labelled = |(label, part): &(String, &SegmentFile)| FileEntry {
        segment: label.clone(),
        split_at: None,
        ..part.entry.clone()
    };
    let entries: Vec<FileEntry> = parts.iter().map(labelled).collect();
    let list = serde_json::to_vec(&entries).expect("an entry has only strings for keys");
    let (staged, file) = StagedFile::create(staging)?;
    let mut pack = PackWriter { sink: HashingFile::buffered(file), length: 0, footer: None, row_groups: Vec::new() };
    pack.write(&[MAGIC, &list].concat()).cannot("write", &staged.path)?;
    for (_, part) in parts {
        pack.append(&part.read()?).cannot("write", &staged.path)?;
    }
    pack.write(&list).cannot("write", &staged.path)?;
    let sink = pack.finish().cannot("write", &staged.path)?;
    failpoint("stage.finish").cannot("write", &staged.path)?;
    let total = |count: fn(&FileEntry) -> u64| entries.iter().map(count).sum();
    let entry = FileEntry {
        segment: segment.to_owned(),
        rows: total(|entry| entry.rows),
        bytes: sink.hasher.count(),
        checksum: checksum(&sink.hasher),
        keys: total(|entry| entry.keys),
        uncompressed_bytes: total(|entry| entry.uncompressed_bytes),
        tail: Some(sink.blocks.finish()),
        parts: Some(PartList { count: entries.len() as u64, bytes: list.len() as u64, crc32: crc32fast::hash(&list) }),
        split_at: None,
    };
    Ok(staged_as(staged, parts[0].1, entry))
}

/// Copies a part of a pack into a file of its own.
pub(crate) fn extract(staging: &Staging, part: &SegmentFile) -> Result<SegmentFile> {
    let (staged, mut file) = StagedFile::create(staging)?;
    file.write_all(&part.read()?).cannot("write", &staged.path)?;
    Ok(staged_as(staged, part, part.entry.clone()))
}

fn staged_as(staged: StagedFile, source: &SegmentFile, entry: FileEntry) -> SegmentFile {
    let (table, path) = (Arc::clone(&source.table), staged.path.clone());
    SegmentFile { table, entry, path, bucket: None, offset: None, staged: Some(Arc::new(staged)) }
}

struct PackWriter {
    sink: BufWriter<HashingFile>,
    length: u64,
    /// That of the first part.
    footer: Option<FileMetaData>,
    row_groups: Vec<RowGroupMetaData>,
}

impl PackWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        for piece in bytes.chunks(SYNC_BYTES as usize) {
            self.sink.write_all(piece)?;
            self.length += piece.len() as u64;
            if self.length % SYNC_BYTES < piece.len() as u64 {
                self.sink.get_ref().file.sync_data()?;
            }
        }
        Ok(())
    }

    fn append(&mut self, part: &Bytes) -> ParquetResult<()> {
        let options = ParquetMetaDataOptions::new().with_encoding_stats_as_mask(false);
        let metadata = ParquetMetaDataReader::new().with_metadata_options(Some(options)).parse_and_finish(part)?;
        let footer = self.footer.get_or_insert_with(|| metadata.file_metadata().clone());
        if footer.schema() != metadata.file_metadata().schema() {
            return Err(ParquetError::General("the files of one table have different columns".to_owned()));
        }
        let start = self.length.cast_signed();
        let moved = |column: &ColumnChunkMetaData| {
            let builder = column.clone().into_builder().set_data_page_offset(start + column.data_page_offset());
            builder
                .set_dictionary_page_offset(column.dictionary_page_offset().map(|offset| start + offset))
                .set_bloom_filter_offset(column.bloom_filter_offset().map(|offset| start + offset))
                .build()
        };
        for group in metadata.row_groups() {
            let builder = RowGroupMetaData::builder(footer.schema_descr_ptr())
                .set_column_metadata(group.columns().iter().map(moved).collect::<ParquetResult<_>>()?)
                .set_num_rows(group.num_rows())
                .set_total_byte_size(group.total_byte_size())
                .set_file_offset(start + group.column(0).byte_range().0.cast_signed())
                .set_ordinal(self.row_groups.len().try_into()?);
            self.row_groups.push(builder.build()?);
        }
        Ok(self.write(part)?)
    }

    fn finish(mut self) -> ParquetResult<HashingFile> {
        self.sink.flush()?;
        let mut tail = self.sink.get_mut().blocks.start_tail();
        let metadata = ParquetMetaData::new(self.footer.expect("a pack has a part"), self.row_groups);
        ParquetMetaDataWriter::new(&mut tail, &metadata).finish()?;
        self.sink.write_all(&tail)?;
        Ok(self.sink.into_inner().map_err(io::IntoInnerError::into_error)?)
    }
}
