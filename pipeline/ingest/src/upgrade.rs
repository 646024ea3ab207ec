//! Bringing a lake's tables to this program's definitions, in one commit.
//!
//! That covers an older lake format, a new table or column, a new extractor and a newer version of
//! one. `rebuild` is the same step, with every extractor taken for new.

use std::sync::Arc;

use pagelake_extractor::Extractors;
use pagelake_store::{Error, Lake, Progress, Result, Transaction, Version, Writer};

use crate::Settings;
use crate::outdated::Outdated;
use crate::refill::{Refill, Refilled};

/// Upgrades a lake, if it needs that. It fails, with nothing changed, if a newer pagelake has written
/// a table, or if an older one is loading.
pub fn upgrade(writer: &Writer, settings: &Settings, progress: Progress<'_>) -> Result<()> {
    refuse_beside_older_ingester(writer.lake(), &writer.lake().pin()?, settings)?;
    upgrade_regardless(writer, settings, progress)
}

/// An ingester upgrades a lake as it starts, so one that runs on an outdated lake is an older pagelake.
pub(crate) fn refuse_beside_older_ingester(lake: &Lake, version: &Version, settings: &Settings) -> Result<()> {
    let is_outdated = !Outdated::of(version, &settings.extractors)?.is_empty();
    match lake.ingester() {
        Some(ingester) if is_outdated => Err(Error::UpgradeBlocked(ingester.to_string())),
        _ => Ok(()),
    }
}

/// As [`upgrade`], whoever is loading.
pub(crate) fn upgrade_regardless(writer: &Writer, settings: &Settings, progress: Progress<'_>) -> Result<()> {
    let version = writer.lake().pin()?;
    let outdated = Outdated::of(&version, &settings.extractors)?;
    if outdated.is_empty() {
        return Ok(());
    }
    let names: Vec<&str> = outdated.extractors.iter().map(|extractor| extractor.name()).collect();
    tracing::info!(format = version.format(), extractors = names.join(", "), "upgrading the lake");
    let pages = Refill::new(writer, settings, outdated.extractors).run(version, progress)?.without_html;
    if pages > 0 {
        tracing::warn!(
            pages,
            "some pages have no stored HTML for the new tables; `ingest --reparse` reads their files again"
        );
    }
    Ok(())
}

/// Replaces the tables of every extractor in one commit. It reads no input, and of those tables only the rows
/// of pages without stored HTML, so it also mends them if there are none.
pub fn rebuild(writer: &Writer, settings: &Settings, progress: Progress<'_>) -> Result<Refilled> {
    let version = writer.lake().pin()?;
    refuse_beside_older_ingester(writer.lake(), &version, settings)?;
    let extractors = settings.extractors.for_lake(version.groups()).all.clone();
    Refill::new(writer, settings, extractors).run(version, progress)
}

/// Takes the commit lock on a lake that has exactly this program's definitions. Returns the extractors of the
/// program and the lake too, for which those `at_hand` are used again.
pub(crate) fn begin_upgraded<'w>(
    writer: &'w Writer,
    settings: &Settings,
    at_hand: &Arc<Extractors>,
) -> Result<(Transaction<'w>, Arc<Extractors>)> {
    loop {
        let transaction = writer.begin()?;
        let extractors = at_hand.for_lake(transaction.base().groups());
        if Outdated::of(transaction.base(), &extractors)?.is_empty() {
            return Ok((transaction, extractors));
        }
        drop(transaction);
        upgrade_regardless(writer, settings, &|_, _| {})?;
    }
}
