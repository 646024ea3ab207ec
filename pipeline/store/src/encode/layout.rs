//! What the files of both encoders have in common.

use pagelake_schemas::Table;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};

/// With no more rows than this, dictionary codes fit in 16 bits, and a look-up by page decodes
/// little that it does not need. With half as many, files are 3% larger and loading is no faster.
pub(super) const GROUP_ROWS: usize = 1 << 16;

/// The bytes of values at which a row group of long texts ends.
pub(super) fn group_bytes(table: &Table) -> usize {
    match table.name.as_str() {
        // Each snippet of a search decompresses one row group's texts.
        "page_content" => 2 << 20,
        // This bounds memory. With four times as much, a crawl needs a third more.
        _ => 8 << 20,
    }
}

/// What an encoder has been given, as a manifest states it.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub(super) rows: u64,
    pub(super) keys: u64,
    pub(super) uncompressed_bytes: u64,
}

pub(super) fn properties_of(table: &Table) -> WriterPropertiesBuilder {
    let pandas = KeyValue::new("pandas".to_owned(), table.pandas_metadata());
    WriterProperties::builder().set_key_value_metadata(Some(vec![pandas]))
}
