//! Bringing a lake's tables to this program's definitions, in one commit.
//!
//! That covers an older lake format, a new table or column, a new extractor and a newer version of
//! one. `rebuild` is the same step, with every extractor treated as new.

use std::sync::Arc;

use pagelake_extractor::Extractors;
use pagelake_store::{Progress, Result, Transaction, Writer};

use super::backfill::{Backfill, Backfilled};
use super::outdated::Outdated;
use crate::IngestSettings;

/// Upgrades a lake, if it needs that. It fails, with nothing changed, if a newer pagelake has written a table.
pub fn upgrade(writer: &Writer, settings: &IngestSettings, progress: Progress<'_>) -> Result<()> {
    let version = writer.lake().pin()?;
    let outdated = Outdated::of(&version, &settings.extractors)?;
    if outdated.is_empty() {
        return Ok(());
    }
    let names: Vec<&str> = outdated.extractors.iter().map(|extractor| extractor.name()).collect();
    tracing::info!(format = version.format(), extractors = names.join(", "), "upgrading the lake");
    let pages = Backfill::new(writer, settings, outdated.extractors).run(version, progress)?.without_html;
    if pages > 0 {
        tracing::warn!(
            pages,
            "some pages have no stored HTML for the new tables; `ingest --reparse` reads their files again"
        );
    }
    Ok(())
}

/// Replaces the tables of every extractor in one commit. From the old tables it reads only the rows of pages
/// without stored HTML. If there are no such pages, it therefore also repairs damage to those tables.
pub fn rebuild(writer: &Writer, settings: &IngestSettings, progress: Progress<'_>) -> Result<Backfilled> {
    let version = writer.lake().pin()?;
    let extractors = settings.extractors.for_lake(version.groups()).all.clone();
    Backfill::new(writer, settings, extractors).run(version, progress)
}

/// Takes the commit lock, after upgrading the lake if need be. Also returns the extractors of the program and of the
/// lake's own tables, reusing those in `known`.
pub(crate) fn begin_upgraded<'w>(
    writer: &'w Writer,
    settings: &IngestSettings,
    known: &Arc<Extractors>,
) -> Result<(Transaction<'w>, Arc<Extractors>)> {
    loop {
        let transaction = writer.begin()?;
        let extractors = known.for_lake(transaction.base().groups());
        if Outdated::of(transaction.base(), &extractors)?.is_empty() {
            return Ok((transaction, extractors));
        }
        drop(transaction);
        upgrade(writer, settings, &|_, _| {})?;
    }
}
