//! Keeping a lake's files and versions few while an `ingest` runs.

use pagelake_store::{Compaction, Result};

use crate::Ingester;

/// Each of the two is done even if the other fails.
pub(crate) fn compact_and_expire(ingester: &Ingester) -> Result<()> {
    let Some(writer) = ingester.writer() else { return Ok(()) };
    let compacted = writer.compact(Compaction::WhenDue, &|_, _| {});
    compacted.and(writer.expire(ingester.settings.grace)).map(drop)
}
