//! The index of one part, as one file that never changes.
//!
//! ```text
//! tantivy's files | header | the header's offset | a CRC-32 for each block of those | their offset | their CRC-32
//! ```

use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use pagelake_parse::PageId;
use serde::{Deserialize, Serialize};
use tantivy::directory::FileSlice;
use tantivy::schema::Field;
use tantivy::{HasLen, Index, InvertedIndexReader, SegmentReader};

use crate::checked_bytes::{CheckedBytes, Location, append_checksums};
use crate::directory::SlicedDirectory;
use crate::terms::Language;

/// The only field of the index.
pub(crate) const FIELD: Field = Field::from_field_id(0);

/// One row of `pages` or of `page_content`. Its number is the row's, and also tantivy's.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Document {
    pub(crate) page: PageId,
    pub(crate) language: Language,
    /// The sum of its words' weights.
    pub(crate) length: u32,
    /// In `pages`: a hash of its address, if it has one.
    pub(crate) address: Option<u32>,
    /// In `pages`: the rows of `links` that were indexed with it. In `page_content`: the bytes of its text from the
    /// first line of the main text to the last.
    pub(crate) span: Range<u32>,
}

impl Document {
    pub(crate) fn new(page: PageId) -> Self {
        Self { page, language: Language::default(), length: 0, address: None, span: 0..0 }
    }

    pub(crate) fn hash_of_address(url: &str) -> u32 {
        crc32fast::hash(url.as_bytes())
    }
}

#[derive(Deserialize, Serialize)]
struct Header {
    /// The part's, so that a file under another's name is not believed.
    key: String,
    files: Vec<(PathBuf, Range<usize>)>,
    documents: Vec<Document>,
}

pub(crate) fn encode(key: &str, files: Vec<(PathBuf, Vec<u8>)>, documents: Vec<Document>) -> Vec<u8> {
    let mut bytes = Vec::new();
    let append = |(name, content): (PathBuf, Vec<u8>)| {
        bytes.extend_from_slice(&content);
        (name, bytes.len() - content.len()..bytes.len())
    };
    let header = Header { key: key.to_owned(), files: files.into_iter().map(append).collect(), documents };
    let header_offset = bytes.len() as u64;
    let mut bytes =
        postcard::to_extend(&header, bytes).expect("a vector takes any bytes, and tantivy's names are ASCII");
    bytes.extend(header_offset.to_le_bytes());
    append_checksums(&mut bytes);
    bytes
}

/// An open index file. It holds no file descriptor of its own, and any read fails if the file is damaged or gone.
pub(crate) struct IndexFile {
    pub(crate) documents: Vec<Document>,
    /// Tells it from another file for the same part. No two builds give the same bytes.
    pub(crate) fingerprint: u32,
    directory: SlicedDirectory,
    terms: OnceLock<Arc<InvertedIndexReader>>,
}

impl IndexFile {
    pub(crate) fn open(location: Location, key: &str) -> io::Result<Self> {
        let checked = CheckedBytes::open(location)?;
        let (fingerprint, bytes) = (checked.fingerprint, FileSlice::new(Arc::new(checked)));
        let malformed = || io::Error::from(io::ErrorKind::InvalidData);
        let end = bytes.len().checked_sub(size_of::<u64>()).ok_or_else(malformed)?;
        let start = bytes.slice_from(end).read_bytes()?.read_u64() as usize;
        let header = postcard::from_bytes::<Header>(&bytes.slice(start.min(end)..end).read_bytes()?).ok();
        let Header { files, documents, .. } = header.filter(|header| header.key == key).ok_or_else(malformed)?;
        let files = files.into_iter().map(|(name, range)| (name, bytes.slice(range))).collect();
        Ok(Self { documents, fingerprint, directory: SlicedDirectory(Arc::new(files)), terms: OnceLock::new() })
    }

    /// Its term dictionary and posting lists.
    pub(crate) fn terms(&self) -> io::Result<&InvertedIndexReader> {
        if let Some(terms) = self.terms.get() {
            return Ok(terms);
        }
        let open = || {
            let segments = Index::open(self.directory.clone())?.searchable_segments()?;
            let segment = segments.first().ok_or_else(|| io::Error::from(io::ErrorKind::InvalidData))?;
            SegmentReader::open(segment)?.inverted_index(FIELD)
        };
        let terms = open().map_err(io::Error::other)?;
        Ok(self.terms.get_or_init(|| terms))
    }
}
