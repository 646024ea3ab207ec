//! Adding a user's own table to a lake, and dropping one. A daemon picks that up at its next commit.

use std::sync::Arc;

use pagelake_extractor::{Extractor, Registered};
use pagelake_schemas::TableGroup;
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

/// Removes the definition and the table of the extractor of this name. Returns whether the lake had them.
pub fn drop_table(writer: &Writer, extractor: &str) -> Result<bool> {
    let mut transaction = writer.begin()?;
    for group in transaction.base().groups().to_vec() {
        if group.definition().is_some_and(|(name, _)| name == extractor) {
            transaction.clear(&Arc::new(TableGroup { tables: Vec::new(), ..TableGroup::clone(&group) }));
        }
    }
    Ok(transaction.commit()?.is_some())
}
