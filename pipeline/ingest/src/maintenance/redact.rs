//! Applying today's redaction to the pages that a lake already has, without their inputs.

use std::sync::atomic::{AtomicU64, Ordering};

use pagelake_extractor::{Provenance, RawRows, Redaction, without_secrets};
use pagelake_parse::PageId;
use pagelake_schemas::{FORGOTTEN, RAW, forgotten, pages};
use pagelake_store::{Progress, Result, Segment, Transaction, Writer, map_in_parallel};

use super::backfill::{Backfill, Backfilled};
use super::upgrade::{begin_upgraded, upgrade};
use crate::IngestSettings;
use crate::derive::{for_each_stored, parse_id, write_raw};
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
    let (redaction, segments) = (Redaction::new(&settings.redact), transaction.segments(&RAW));
    let (done, pages) = (AtomicU64::new(0), transaction.base().rows(&pages::TABLE.name));
    let redacted = map_in_parallel(&segments, settings.workers(), |raw| {
        let redacted = redact_segment(writer, &redaction, raw);
        progress(done.fetch_add(raw.keys(), Ordering::Relaxed) + raw.keys(), pages);
        redacted
    });
    transaction.clear(&RAW);
    let mut changes = Vec::new();
    for redacted in redacted {
        let (segment, changed) = redacted?;
        transaction.add(segment);
        changes.extend(changed.into_iter().map(|page| (page, PageChange::Replaced)));
    }
    let changed_pages = changes.len();
    page_log::write(&mut transaction, changes)?;
    redact_forgotten_urls(&mut transaction)?;
    let without_html =
        Backfill::new(writer, settings, extractors.all.clone()).run_within(&mut transaction, progress)?;
    transaction.commit()?;
    Ok((Backfilled { pages, without_html }, changed_pages))
}

/// Returns the segment without secrets, and the pages that had some.
fn redact_segment(writer: &Writer, redaction: &Redaction, raw: &Segment) -> Result<(Segment, Vec<PageId>)> {
    let (mut segment, mut changed) = (writer.segment(&RAW), Vec::new());
    for_each_stored(raw, true, None, |row, page| {
        if redaction.apply(page) {
            changed.push(parse_id(raw, row.page_id)?);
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
    let mut pages = Vec::new();
    for segment in transaction.segments(&FORGOTTEN) {
        segment.for_each::<forgotten::Reader>(&forgotten::TABLE, |row| {
            pages.push((row.page_id.to_owned(), row.url.map(without_secrets)));
            Ok(())
        })?;
    }
    transaction.clear(&FORGOTTEN);
    let rows: Vec<_> = pages.iter().map(|(page_id, url)| forgotten::Row { page_id, url: url.as_deref() }).collect();
    transaction.add_rows(&FORGOTTEN, &rows)
}
