//! Applying today's redaction to the pages that a lake already has, without their inputs.

use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;
use pagelake_extractor::{Provenance, RawRows, Redaction, stored_address, without_secrets};
use pagelake_parse::PageId;
use pagelake_schemas::{FORGOTTEN, RAW, forgotten, pages};
use pagelake_store::{Progress, Result, Segment, Transaction, Writer, map_in_parallel};

use super::backfill::{Backfill, Backfilled};
use super::upgrade::{begin_upgraded, upgrade};
use crate::IngestSettings;
use crate::commit::{add_fetches, group_of};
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
    let (redaction, segments) = (Redaction::new(&settings.redact), transaction.segments(&RAW));
    let (done, pages) = (AtomicU64::new(0), transaction.base().rows(&pages::TABLE.name));
    let redacted = map_in_parallel(&segments, settings.workers(), |raw| {
        let redacted = redact_segment(writer, &redaction, raw);
        progress(done.fetch_add(raw.keys(), Ordering::Relaxed) + raw.keys(), pages);
        redacted
    });
    transaction.clear(&RAW);
    let (mut changes, mut new_urls) = (Vec::new(), NewUrls::default());
    for redacted in redacted {
        let (segment, changed, urls) = redacted?;
        new_urls.extend(urls);
        transaction.add(segment);
        changes.extend(changed.into_iter().map(|page| (page, PageChange::Replaced)));
    }
    let changed_pages = changes.len();
    page_log::write(&mut transaction, changes)?;
    redact_fetches(&mut transaction, &redaction, &new_urls)?;
    redact_forgotten_urls(&mut transaction)?;
    let without_html =
        Backfill::new(writer, settings, extractors.all.clone()).run_within(&mut transaction, progress)?;
    transaction.commit()?;
    Ok((Backfilled { pages, without_html }, changed_pages))
}

/// The pages whose addresses had secrets, each with the old address and the new.
type NewUrls = HashMap<PageId, (String, String)>;

/// Returns the segment without secrets, and the pages that had some.
fn redact_segment(writer: &Writer, redaction: &Redaction, raw: &Segment) -> Result<(Segment, Vec<PageId>, NewUrls)> {
    let (mut segment, mut changed, mut urls) = (writer.segment(&RAW), Vec::new(), NewUrls::default());
    for_each_stored(raw, true, None, |row, page| {
        if redaction.apply(page) {
            let id = parse_id(raw, row.page_id)?;
            changed.push(id);
            let old_and_new = row.url.zip(page.url.as_deref()).filter(|(old, new)| old != new);
            urls.extend(old_and_new.map(|(old, new)| (id, (stored_address(old), new.to_owned()))));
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
    Ok((if changed.is_empty() { raw.clone() } else { segment.finish()? }, changed, urls))
}

fn redact_forgotten_urls(transaction: &mut Transaction<'_>) -> Result<()> {
    let segments = transaction.segments(&FORGOTTEN);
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

fn redact_fetches(transaction: &mut Transaction<'_>, redaction: &Redaction, new_urls: &NewUrls) -> Result<()> {
    let group = group_of(transaction);
    for segment in transaction.segments(group) {
        let stored = fetches_in(group, &segment, |_| true)?;
        let mut redacted = stored.clone();
        for fetch in &mut redacted {
            let urls = fetch.event.page.and_then(|page| new_urls.get(&page));
            if let Some((_, new)) = urls.filter(|(old, _)| *old == fetch.event.url) {
                fetch.event.url.clone_from(new);
            }
            fetch.redact(redaction);
        }
        if redacted != stored {
            transaction.drop_segments(group, &[segment]);
            add_fetches(transaction, &redacted)?;
        }
    }
    Ok(())
}
