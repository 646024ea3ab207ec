//! Applying today's redaction to the pages that a lake already has, without their inputs.

use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;
use pagelake_extractor::{Provenance, RawRows, Redaction, RemovedSecrets, without_secrets};
use pagelake_parse::PageId;
use pagelake_schemas::{FORGOTTEN, RAW, forgotten, pages};
use pagelake_store::{Progress, Result, Segment, Transaction, Writer, map_in_parallel};

use super::backfill::{Backfill, Backfilled};
use super::upgrade::{begin_upgraded, upgrade};
use crate::IngestSettings;
use crate::commit::{add_fetches, fetch_group_of};
use crate::derive::{for_each_stored, parse_id, write_raw};
use crate::fetches::fetches_in;
use crate::page_log::{self, PageChange};

/// Redacts the secrets in the raw tables and derives the other tables again, in one commit. Other commits wait for it.
/// Also returns the number of pages that had secrets.
pub fn redact_and_rebuild(
    writer: &Writer,
    settings: &IngestSettings,
    progress: Progress<'_>,
) -> Result<(Backfilled, usize)> {
    upgrade(writer, settings, progress)?;
    let (mut transaction, extractors) = begin_upgraded(writer, settings, &settings.extractors)?;
    let (redaction, segments) = (Redaction::new(&settings.redact), transaction.parts(&RAW)?);
    let (done, pages) = (AtomicU64::new(0), transaction.base().rows(&pages::TABLE.name));
    transaction.clear(&RAW);
    let (group, mut changes) = (fetch_group_of(&transaction), Vec::new());
    // A few segments at a time, since the secrets of their pages stay in memory until their fetches are done.
    for segments in segments.chunks(4 * settings.workers()) {
        let mut secrets = HashMap::default();
        for redacted in map_in_parallel(segments, settings.workers(), |raw| {
            let redacted = redact_segment(writer, &redaction, raw);
            progress(done.fetch_add(raw.keys(), Ordering::Relaxed) + raw.keys(), pages);
            redacted
        }) {
            let (segment, removed) = redacted?;
            transaction.add(segment);
            secrets.extend(removed);
        }
        changes.extend(secrets.keys().map(|&page| (page, PageChange::Replaced)));
        let of_pages = transaction.search(group, "page_id", &secrets.keys().collect())?;
        redact_fetches(&mut transaction, of_pages, &redaction, &secrets)?;
    }
    let (changed_pages, all) = (changes.len(), transaction.parts(group)?);
    page_log::write(&mut transaction, changes)?;
    redact_fetches(&mut transaction, all, &redaction, &HashMap::default())?;
    redact_forgotten_urls(&mut transaction)?;
    let without_html =
        Backfill::new(writer, settings, extractors.all.clone()).run_within(&mut transaction, progress)?;
    transaction.mark_as_purge();
    transaction.commit()?;
    Ok((Backfilled { pages, without_html }, changed_pages))
}

/// The secrets of the pages that had some.
type PageSecrets = HashMap<PageId, RemovedSecrets>;

/// Returns the segment without secrets.
fn redact_segment(writer: &Writer, redaction: &Redaction, raw: &Segment) -> Result<(Segment, PageSecrets)> {
    let (mut segment, mut changed) = (writer.segment(&RAW), PageSecrets::default());
    for_each_stored(raw, true, None, |row, page| {
        let removed = redaction.apply(page);
        if removed.is_changed {
            changed.insert(parse_id(raw, row.page_id)?, removed);
        }
        let rows = RawRows::of(row.page_id, page);
        let provenance = Provenance { source: row.source, modified_at: row.modified_at, ingested_at: row.ingested_at };
        write_raw(
            &mut segment,
            pages::Row { parser_version: row.parser_version, ..rows.page(&provenance) },
            &rows,
            true,
        )
    })?;
    Ok((if changed.is_empty() { raw.clone() } else { segment.finish()? }, changed))
}

fn redact_forgotten_urls(transaction: &mut Transaction<'_>) -> Result<()> {
    let segments = transaction.parts(&FORGOTTEN)?;
    transaction.clear(&FORGOTTEN);
    for segment in segments {
        let mut redacted = transaction.writer().segment(&FORGOTTEN);
        segment.for_each::<forgotten::Reader>(&forgotten::TABLE, |row| {
            let url = row.url.map(without_secrets);
            redacted.write_slice(&[forgotten::Row { url: url.as_deref(), ..row }])
        })?;
        transaction.add(redacted.finish()?);
    }
    Ok(())
}

fn redact_fetches(
    transaction: &mut Transaction<'_>,
    segments: Vec<Segment>,
    redaction: &Redaction,
    secrets: &PageSecrets,
) -> Result<()> {
    let (group, none) = (fetch_group_of(transaction), RemovedSecrets::default());
    for segment in segments {
        let stored = fetches_in(group, &segment, |_| true)?;
        let mut redacted = stored.clone();
        for fetch in &mut redacted {
            fetch.redact(redaction, fetch.event.page.and_then(|page| secrets.get(&page)).unwrap_or(&none));
        }
        if redacted != stored {
            transaction.drop_segments(group, &[segment])?;
            add_fetches(transaction, &redacted)?;
        }
    }
    Ok(())
}
