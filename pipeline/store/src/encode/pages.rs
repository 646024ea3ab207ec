//! The compressed pages of one column chunk: its dictionary, if it has one, and one page of data.

use std::cell::RefCell;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding, PageType, ZstdLevel};
use parquet::column::page::{CompressedPage, Page, PageWriteSpec, PageWriter};
use parquet::errors::Result;
use parquet::file::metadata::{ColumnChunkMetaData, ColumnChunkMetaDataBuilder, PageEncodingStats};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use zstd::bulk::Compressor;
use zstd::zstd_safe::CParameter;

use super::dictionary::Dictionary;

const ZSTD_LEVEL: i32 = 1;
const ZSTD_SETTINGS: [CParameter; 4] = [
    CParameter::CompressionLevel(ZSTD_LEVEL),
    // Twice the level's own table of matches, and four times its reach, make real HTML 4% smaller in the same time.
    CParameter::HashLog(15),
    CParameter::WindowLog(21),
    // Other Parquet readers do not know our checksums, but their zstd verifies this one.
    CParameter::ChecksumFlag(true),
];

/// The chunk's bytes, and all of its metadata but the statistics. `values` counts NULLs too.
pub(super) fn write(
    leaf: &ColumnDescPtr,
    dictionary: &Dictionary,
    data: &[u8],
    values: usize,
) -> Result<(Bytes, ColumnChunkMetaDataBuilder)> {
    let mut sink = TrackedWrite::new(Vec::new());
    let mut metadata = ColumnChunkMetaData::builder(leaf.clone());
    let (mut uncompressed, mut pages) = (0, Vec::new());
    // Not every reader takes an empty dictionary, so a chunk of NULLs has none.
    let mut encoding = Encoding::PLAIN;
    if dictionary.len() > 0 {
        let page = |buf| Page::DictionaryPage { buf, num_values: dictionary.len() as u32, encoding, is_sorted: false };
        uncompressed += write_page(&mut sink, dictionary.page(), page)?.uncompressed_size;
        pages.push(PageEncodingStats { page_type: PageType::DICTIONARY_PAGE, encoding, count: 1 });
        metadata = metadata.set_dictionary_page_offset(Some(0));
        encoding = Encoding::RLE_DICTIONARY;
    }
    let written = write_page(&mut sink, data, |buf| Page::DataPage {
        buf,
        num_values: values as u32,
        encoding,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    })?;
    pages.push(PageEncodingStats { page_type: PageType::DATA_PAGE, encoding, count: 1 });
    let bytes = Bytes::from(sink.into_inner()?);
    let metadata = metadata
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(ZSTD_LEVEL)?))
        .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, encoding])
        .set_page_encoding_stats(pages)
        .set_num_values(values as i64)
        .set_data_page_offset(written.offset as i64)
        .set_total_compressed_size(bytes.len() as i64)
        .set_total_uncompressed_size((uncompressed + written.uncompressed_size) as i64);
    Ok((bytes, metadata))
}

fn write_page(
    sink: &mut TrackedWrite<Vec<u8>>,
    plain: &[u8],
    page: impl FnOnce(Bytes) -> Page,
) -> Result<PageWriteSpec> {
    thread_local! {
        /// A new one for each page would allocate its tables again.
        static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
    }
    let compressed = COMPRESSOR.with_borrow_mut(|compressor| {
        ZSTD_SETTINGS.into_iter().try_for_each(|setting| compressor.set_parameter(setting))?;
        compressor.compress(plain)
    })?;
    SerializedPageWriter::new(sink).write_page(CompressedPage::new(page(compressed.into()), plain.len()))
}
