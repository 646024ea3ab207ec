//! Reads parts of a table's file for a query, from a folder or a bucket, and verifies every byte before it is used.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use crate::blocks::BlockChecksums;
use crate::error::MustExist;
use crate::{Bucket, Error, Result, TableFile, Version};

/// One file of a version, which it keeps pinned. Damage in the bytes that are asked for is an error.
#[derive(Debug)]
pub struct CheckedFile {
    version: Arc<Version>,
    file: TableFile,
    /// Known once the footer has been read.
    checksums: OnceLock<BlockChecksums>,
}

impl CheckedFile {
    /// It opens nothing yet.
    pub fn new(version: Arc<Version>, file: TableFile) -> Self {
        Self { version, file, checksums: OnceLock::new() }
    }

    /// The Parquet footer.
    pub async fn metadata(&self) -> Result<ParquetMetaData> {
        let (_, tail) = self.read_tail().await?;
        ParquetMetaDataReader::new().parse_and_finish(&tail).map_err(|error| Error::damaged(&self.path(), error))
    }

    /// The bytes of some ranges before the footer.
    pub async fn read(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let checksums = match self.checksums.get() {
            Some(checksums) => checksums,
            None => self.read_tail().await?.0,
        };
        let blocks: Option<Vec<_>> = ranges.iter().map(|range| checksums.blocks_around(range)).collect();
        let blocks = blocks.ok_or_else(|| Error::damaged(&self.path(), "it points past its own end"))?;
        let check = |(range, bytes): (&Range<u64>, Bytes)| {
            checksums.verify(range, &bytes).map(|wanted| bytes.slice(wanted)).ok_or_else(|| self.mismatch())
        };
        ranges.iter().zip(self.fetch(&blocks).await?).map(check).collect()
    }

    /// Returns the block checksums, and verified bytes that end with the footer.
    async fn read_tail(&self) -> Result<(&BlockChecksums, Bytes)> {
        let entry = &self.file.entry;
        let bytes = self.fetch(&[entry.tail_range()]).await?.pop().unwrap_or_default();
        let checksums = entry.block_checksums(&bytes).ok_or_else(|| self.mismatch())?;
        Ok((self.checksums.get_or_init(|| checksums), bytes))
    }

    /// Unverified bytes. A local file is opened for each call, since a scan may have thousands of files.
    async fn fetch(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let path = self.path();
        let elsewhere = self.version.elsewhere.get(&self.file.relative_path);
        if let Some(bucket) = elsewhere.map_or(self.version.bucket(), |(_, bucket)| bucket.as_ref()) {
            return bucket.get_ranges(&Bucket::table_file(&path), ranges).await.must_exist(&path);
        }
        let file = File::open(&path).must_exist(&path)?;
        let read = |range: &Range<u64>| {
            let mut bytes = vec![0; (range.end - range.start) as usize];
            match file.read_exact_at(&mut bytes, range.start) {
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    Err(Error::damaged(&path, "it is cut short"))
                }
                read => read.must_exist(&path).map(|()| bytes.into()),
            }
        };
        ranges.iter().map(read).collect()
    }

    fn path(&self) -> PathBuf {
        let elsewhere = self.version.elsewhere.get(&self.file.relative_path);
        elsewhere.map_or_else(|| self.version.folder().join(&self.file.relative_path), |(path, _)| path.clone())
    }

    fn mismatch(&self) -> Error {
        Error::damaged(&self.path(), "it does not match its checksum")
    }
}
