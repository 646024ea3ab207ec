//! Adding a user's own table to a lake, and dropping one. A daemon picks that up at its next commit.

use std::sync::Arc;

use pagelake_extractor::{Extractor, Registered};
use pagelake_schemas::is_internal;
use pagelake_store::{Progress, Result, Writer};

use super::backfill::{Backfill, Backfilled};
use crate::IngestSettings;

/// Keeps an extractor's definition in the lake and fills its table, in one commit. It replaces an earlier definition of the same name.
pub fn add_table(
    writer: &Writer,
    settings: &IngestSettings,
    extractor: Box<dyn Extractor>,
    progress: Progress<'_>,
) -> Result<Backfilled> {
    Backfill::defining(writer, settings, Arc::new(Registered::new(extractor))).run(writer.lake().pin()?, progress)
}

/// Removes a user's table of any kind, with its definition. Returns whether the lake had it.
pub fn drop_table(writer: &Writer, table: &str) -> Result<bool> {
    let mut transaction = writer.begin()?;
    let Some(own) = transaction.base().group_of(table).filter(|_| !is_internal(table)).cloned() else {
        return Ok(false);
    };
    for group in transaction.base().groups().to_vec() {
        let is_of_extractor = group.definition().is_some() && group.definition() == own.definition();
        if is_of_extractor || (group == own && group.result_table().is_some()) {
            transaction.drop_group(&group)?;
        }
    }
    Ok(transaction.commit()?.is_some())
}
