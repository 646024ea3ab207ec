//! One Parquet file of a segment, and reading all its rows.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use arrow::array::{RecordBatch, new_null_array};
use arrow::datatypes::{Field, Schema, SchemaRef};
use bytes::Bytes;
use pagelake_schemas::Table;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::ParquetMetaDataReader;

use crate::error::MustExist;
use crate::manifest::FileEntry;
use crate::staging::StagedFile;
use crate::{Bucket, Error, Result, disk};

const BATCH_ROWS: usize = 4096;

/// The first bytes of every Parquet file.
pub(crate) const MAGIC: &[u8] = b"PAR1";

#[derive(Clone, Debug)]
pub(crate) struct SegmentFile {
    pub(crate) table: Arc<Table>,
    pub(crate) entry: FileEntry,
    pub(crate) path: PathBuf,
    /// Where `path` is, unless it is local.
    pub(crate) bucket: Option<Bucket>,
    /// If it is a part of the pack at `path`: where it starts there.
    pub(crate) offset: Option<u64>,
    pub(crate) staged: Option<Arc<StagedFile>>,
}

impl SegmentFile {
    /// Its rows, with all columns or those named. It gives none from bytes that fail their checksum, so
    /// that damaged bytes never reach a new file, which would have a checksum of its own.
    pub(crate) fn rows(&self, columns: Option<&[&str]>) -> Result<RowStream> {
        let columns = columns.map(|names| names.iter().map(|&name| name.to_owned()).collect());
        let mut rows = RowStream { parts: self.parts()?.into_iter(), columns, ..RowStream::default() };
        rows.open_next_part().map(|()| rows)
    }

    /// All its bytes, if they match its checksum.
    pub(crate) fn read(&self) -> Result<Bytes> {
        let Some(offset) = self.offset else {
            return read_whole(&self.entry, &self.path, self.bucket.as_ref()).map(Bytes::from);
        };
        let bytes = self.read_at(offset, self.entry.bytes)?;
        match self.entry.problem(&bytes) {
            Some(problem) => Err(Error::damaged(&self.path, format!("it {problem}"))),
            None => Ok(bytes),
        }
    }

    /// Bytes that are not verified.
    pub(crate) fn read_at(&self, offset: u64, length: u64) -> Result<Bytes> {
        if let Some(bucket) = &self.bucket {
            return bucket.get_range(&Bucket::table_file(&self.path), offset..offset + length).must_exist(&self.path);
        }
        let mut bytes = vec![0; length as usize];
        match File::open(&self.path).and_then(|file| file.read_exact_at(&mut bytes, offset)) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Err(Error::damaged(&self.path, "it is cut short"))
            }
            read => read.must_exist(&self.path).map(|()| bytes.into()),
        }
    }

    /// The files that are packed in it, or else itself. The `segment` of a part is the pack's and its label.
    pub(crate) fn parts(&self) -> Result<Vec<Self>> {
        let Some((list, tail)) = self.entry.parts.zip(self.entry.tail) else { return Ok(vec![self.clone()]) };
        let read_list = |offset| -> Result<Vec<FileEntry>> {
            let json = self.read_at(offset, list.bytes)?;
            if crc32fast::hash(&json) != list.crc32 {
                return Err(Error::damaged(&self.path, "it does not match its checksum"));
            }
            serde_json::from_slice(&json).map_err(|error| Error::damaged(&self.path, error))
        };
        let start = MAGIC.len() as u64;
        let entries = read_list(start).or_else(|_| read_list(tail.offset.saturating_sub(list.bytes)))?;
        let mut end = start + list.bytes;
        let part = |mut entry: FileEntry| {
            entry.segment.insert_str(0, &self.entry.segment);
            let offset = Some(end);
            end += entry.bytes;
            Self { entry, offset, ..self.clone() }
        };
        Ok(entries.into_iter().map(part).collect())
    }

    /// Whether it was written before its table gained a column, or one of them became nullable.
    pub(crate) fn has_older_schema(&self) -> Result<bool> {
        Ok(self.rows(None)?.file.is_some_and(|file| file.metadata.schema().fields() != file.schema.fields()))
    }
}

/// The bytes of a table's file, verified.
pub(crate) fn read_whole(entry: &FileEntry, path: &Path, bucket: Option<&Bucket>) -> Result<Vec<u8>> {
    let bytes = match bucket {
        Some(bucket) => bucket.get(&Bucket::table_file(path)).map(Vec::from),
        None => std::fs::read(path),
    };
    let bytes = bytes.must_exist(path)?;
    entry.problem(&bytes).map_or(Ok(bytes), |problem| Err(Error::damaged(path, format!("it {problem}"))))
}

/// Syncs those of `files` that need it, and `paths`, all at once.
pub(crate) fn sync_with<'a>(files: impl Iterator<Item = &'a SegmentFile>, mut paths: Vec<PathBuf>) -> Result<()> {
    let unsynced: Vec<&StagedFile> = files
        .filter_map(|file| file.staged.as_deref())
        .filter(|staged| !staged.is_synced.load(Ordering::Relaxed))
        .collect();
    paths.extend(unsynced.iter().map(|staged| &staged.path).collect::<HashSet<_>>().into_iter().cloned());
    disk::sync_all(&paths)?;
    unsynced.iter().for_each(|staged| staged.is_synced.store(true, Ordering::Relaxed));
    Ok(())
}

/// The rows of a file, in batches. Memory holds the compressed file, or one part of a pack, and one row group. Texts
/// are string views, so a value that many rows share is there once. A column that the file lacks is NULL.
#[derive(Default)]
pub struct RowStream {
    file: Option<OpenFile>,
    /// The parts that come after `file`, and the columns to read of them.
    parts: std::vec::IntoIter<SegmentFile>,
    columns: Option<Vec<String>>,
    /// What [`take_rows`](Self::take_rows) left of a batch.
    rest: Option<RecordBatch>,
}

impl RowStream {
    fn open_next_part(&mut self) -> Result<()> {
        self.file = None;
        let Some(part) = self.parts.next() else { return Ok(()) };
        let file = OpenFile::new(&part.path, part.read()?, &part.table, self.columns.as_deref());
        self.file = Some(file.map_err(|error| Error::damaged(&part.path, error))?);
        Ok(())
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        while let Some(file) = &mut self.file {
            let batch = file.next_batch().map_err(|error| Error::damaged(&file.path, error))?;
            if batch.is_some() {
                return Ok(batch);
            }
            self.open_next_part()?;
        }
        Ok(None)
    }

    /// The next `count` rows, or all that are left if they are fewer.
    pub fn take_rows(&mut self, mut count: usize) -> Result<Vec<RecordBatch>> {
        let mut taken = Vec::new();
        while count > 0 {
            let Some(batch) = self.next().transpose()? else { break };
            let used = count.min(batch.num_rows());
            self.rest = (used < batch.num_rows()).then(|| batch.slice(used, batch.num_rows() - used));
            taken.push(batch.slice(0, used));
            count -= used;
        }
        Ok(taken)
    }
}

impl Iterator for RowStream {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(rest) = self.rest.take() {
            return Some(Ok(rest));
        }
        self.next_batch().transpose()
    }
}

/// Parses the footer at the end of `bytes`, for reading the columns that the file has with the table's types.
pub(crate) fn reader_metadata(bytes: &Bytes, table: &Table) -> ParquetResult<ArrowReaderMetadata> {
    let (footer, schema) = (ParquetMetaDataReader::new().parse_and_finish(bytes)?, table.batch_schema());
    let stored = schema.fields().iter().zip(footer.file_metadata().schema().get_fields());
    let in_file = stored.map(|(field, stored)| Field::clone(field).with_nullable(stored.is_optional()));
    let in_file = Schema::new(in_file.collect::<Vec<_>>());
    ArrowReaderMetadata::try_new(footer.into(), ArrowReaderOptions::new().with_schema(in_file.into()))
}

struct OpenFile {
    path: PathBuf,
    bytes: Bytes,
    metadata: ArrowReaderMetadata,
    projection: ProjectionMask,
    /// The columns that were asked for. Those that the file lacks come last.
    schema: SchemaRef,
    group: Option<ParquetRecordBatchReader>,
    next_group: usize,
}

impl OpenFile {
    fn new(path: &Path, bytes: Bytes, table: &Table, columns: Option<&[String]>) -> ParquetResult<Self> {
        let metadata = reader_metadata(&bytes, table)?;
        let column_count = metadata.schema().fields().len();
        let fields: Vec<Field> = table.batch_schema().fields().iter().map(|field| Field::clone(field)).collect();
        let is_wanted = |field: &Field| columns.is_none_or(|names| names.contains(field.name()));
        let wanted_in_file = (0..column_count).filter(|&at| is_wanted(&fields[at]));
        Ok(Self {
            path: path.to_owned(),
            projection: ProjectionMask::roots(metadata.parquet_schema(), wanted_in_file),
            schema: Arc::new(Schema::new(fields.into_iter().filter(is_wanted).collect::<Vec<_>>())),
            bytes,
            metadata,
            group: None,
            next_group: 0,
        })
    }

    /// Each row group has a reader of its own: a batch that spanned many would keep them all in memory.
    fn next_batch(&mut self) -> ParquetResult<Option<RecordBatch>> {
        loop {
            if let Some(batch) = self.group.as_mut().and_then(Iterator::next).transpose()? {
                let lacking = self.schema.fields().iter().skip(batch.num_columns());
                let nulls = lacking.map(|field| new_null_array(field.data_type(), batch.num_rows()));
                let columns = batch.columns().iter().cloned().chain(nulls).collect();
                return Ok(Some(RecordBatch::try_new(Arc::clone(&self.schema), columns)?));
            }
            if self.next_group == self.metadata.metadata().num_row_groups() {
                return Ok(None);
            }
            let group = ParquetRecordBatchReaderBuilder::new_with_metadata(self.bytes.clone(), self.metadata.clone())
                .with_row_groups(vec![self.next_group])
                .with_projection(self.projection.clone())
                .with_batch_size(BATCH_ROWS);
            self.group = Some(group.build()?);
            self.next_group += 1;
        }
    }
}
