//! Tables that gain a column, and values that are long.

use std::sync::Arc;

use pagelake_schemas::{RAW, Table, TableGroup, table};
use pagelake_store::{Compaction, Keys, Writer};

table! {
    /// Notes.
    notes "notes", key(page_id) {
        /// The key.
        page_id: Text,
        /// A text.
        text: Text,
    }
}

table! {
    /// Notes, in a later release.
    dated_notes "notes", key(page_id) {
        /// The key.
        page_id: Text,
        /// A text.
        text: Text,
        /// The new column.
        written_on: Nullable<Date>,
    }
}

fn group(table: &Arc<Table>) -> Arc<TableGroup> {
    Arc::new(TableGroup { tables: vec![Arc::clone(table)], ..TableGroup::clone(&RAW) })
}

/// A lake with one segment for each commit, all of whose rows have one text.
fn lake(folder: &tempfile::TempDir, commits: usize, rows: usize, text: &str) -> Writer {
    let writer = Writer::create(folder.path(), &[group(&notes::TABLE)]).unwrap();
    for commit in 0..commits {
        let ids: Vec<String> = (0..rows).map(|row| format!("{commit}-{row}")).collect();
        let rows: Vec<_> = ids.iter().map(|page_id| notes::Row { page_id, text }).collect();
        let mut transaction = writer.begin().unwrap();
        transaction.add_rows(&group(&notes::TABLE), &rows).unwrap();
        transaction.commit().unwrap();
    }
    writer
}

#[test]
fn a_new_column_reads_as_null_and_then_is_in_every_file() {
    for commits in [0, 2] {
        let (folder, dated) = (tempfile::tempdir().unwrap(), group(&dated_notes::TABLE));
        let writer = lake(&folder, commits, 3, "hello");
        let read = || {
            let mut rows = Vec::new();
            for segment in writer.lake().pin().unwrap().segments(&dated) {
                let take = |row: dated_notes::Row<'_>| {
                    rows.push((row.text.to_owned(), row.written_on));
                    Ok(())
                };
                segment.for_each::<dated_notes::Reader>(&dated_notes::TABLE, take).unwrap();
            }
            assert_eq!(rows, vec![("hello".to_owned(), None); 3 * commits]);
        };
        read();
        let mut transaction = writer.begin().unwrap();
        transaction.define(&dated).unwrap();
        let version = transaction.commit().unwrap().unwrap();
        read();
        for file in version.files("notes") {
            let file = std::fs::File::open(version.folder().join(file.relative_path)).unwrap();
            let footer = parquet::file::metadata::ParquetMetaDataReader::new().parse_and_finish(&file).unwrap();
            assert_eq!(footer.file_metadata().schema_descr().num_columns(), 3);
        }
    }
}

#[test]
fn compaction_bounds_a_segment_by_its_uncompressed_bytes() {
    // The files are tiny, since all rows share one entry of a dictionary.
    let (folder, text) = (tempfile::tempdir().unwrap(), "x".repeat(2_300_000));
    let writer = lake(&folder, 6, 40, &text);
    assert_eq!(writer.compact(Compaction::Full, &|_, _| {}).unwrap(), 6);
    let rows: Vec<u64> = writer.lake().pin().unwrap().files("notes").iter().map(|file| file.rows).collect();
    assert_eq!(rows, [80, 80, 80]);
}

#[test]
fn a_segment_of_more_than_2_gb_of_text_can_be_rewritten() {
    // Format 1 could write one.
    let (folder, text) = (tempfile::tempdir().unwrap(), "x".repeat(2_300_000));
    let writer = lake(&folder, 1, 1000, &text);
    let mut transaction = writer.begin().unwrap();
    transaction.remove(&group(&notes::TABLE), &Keys::from_iter(["0-7"])).unwrap();
    assert_eq!(transaction.commit().unwrap().unwrap().rows("notes"), 999);
}
