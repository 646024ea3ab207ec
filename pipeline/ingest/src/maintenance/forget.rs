//! `forget`: removing pages from a lake and blocking their return, and undoing the block.

use std::collections::{HashMap, HashSet};

use pagelake_extractor::without_secrets;
use pagelake_parse::{PageId, normal_spelling, without_fragment};
use pagelake_schemas::{FORGOTTEN, INPUTS, RAW, Table, forgotten, page_urls, pages};
use pagelake_store::{Error, Result, Segment, Version, Writer, map_in_parallel};

use super::upgrade::begin_upgraded;
use crate::derive::parse_id;
use crate::ledger::{Change, load_inputs};
use crate::{IngestSettings, commit};

/// Selects pages.
#[derive(Clone, Debug, Default)]
pub struct Selector {
    /// Those with any of these ids,
    pub ids: HashSet<PageId>,
    /// and every capture of any of these addresses, however it is spelled, and with or without a fragment, a final
    /// `/` or a secret.
    pub urls: Vec<String>,
}

/// A page that is, or is to be, forgotten.
#[derive(Clone, Debug)]
pub struct ForgottenPage {
    /// Its id.
    pub id: PageId,
    /// Its address.
    pub url: Option<String>,
}

impl Selector {
    fn within(&self, segment: &Segment, table: &Table) -> Result<Vec<ForgottenPage>> {
        let wanted: HashSet<String> = self.urls.iter().map(|url| comparable(url)).collect();
        let mut found = Vec::new();
        segment.for_each::<page_urls::Reader>(table, |row| {
            let id = parse_id(segment, row.page_id)?;
            let has_url = !wanted.is_empty() && row.url.is_some_and(|url| wanted.contains(&comparable(url)));
            if has_url || self.ids.contains(&id) {
                found.push(ForgottenPage { id, url: row.url.map(str::to_owned) });
            }
            Ok(())
        })?;
        Ok(found)
    }

    fn among(&self, segments: &[Segment], table: &Table) -> Result<Vec<ForgottenPage>> {
        Ok(segments.iter().map(|segment| self.within(segment, table)).collect::<Result<Vec<_>>>()?.concat())
    }
}

/// One form for all spellings of an address. A page of an older release has its address as the input wrote it.
fn comparable(url: &str) -> String {
    without_fragment(&normal_spelling(&without_secrets(url))).trim_end_matches('/').to_owned()
}

/// The selected pages that a version or a snapshot holds.
pub fn find_pages(version: &Version, selector: &Selector) -> Result<Vec<ForgottenPage>> {
    selector.among(&version.segments(&RAW), &pages::TABLE)
}

/// The selected pages that a version blocks.
pub fn forgotten_pages(version: &Version, selector: &Selector) -> Result<Vec<ForgottenPage>> {
    selector.among(&version.segments(&FORGOTTEN), &forgotten::TABLE)
}

/// Removes the selected pages from every table and blocks their return, in one commit. The
/// next-best capture of each entity takes over.
pub fn forget(writer: &Writer, settings: &IngestSettings, selector: &Selector) -> Result<Vec<ForgottenPage>> {
    // Everything whose cost grows with the lake is read before the commit lock is taken, so a daemon does not wait for it.
    let start = writer.lake().pin()?;
    let search = |raw: &Segment| Ok((raw.content_id(), selector.within(raw, &pages::TABLE)?));
    let early = map_in_parallel(&start.segments(&RAW), settings.workers(), search);
    let mut early = early.into_iter().collect::<Result<HashMap<_, _>>>()?;
    let extractors = settings.extractors.for_lake(start.groups());
    commit::index_captures(writer, &start, &extractors);
    for group in start.groups().iter().filter(|group| group.extractor().is_some() || group.name == RAW.name) {
        writer.index(&start.segments(group), &group.key_column)?;
    }

    let (mut transaction, extractors) = begin_upgraded(writer, settings, &extractors)?;
    let mut found = Vec::new();
    for raw in transaction.base().segments(&RAW) {
        found.extend(early.remove(&raw.content_id()).map_or_else(|| selector.within(&raw, &pages::TABLE), Ok)?);
    }
    let change = Change { removed: found.iter().map(|page| page.id).collect(), ..Change::default() };
    if let Some(page) = commit::write_pages(&mut transaction, &extractors, &change, &[], |_, _| true)?.first() {
        return Err(Error::CannotTakeOver(page.to_string()));
    }
    let ids: Vec<String> = found.iter().map(|page| page.id.to_string()).collect();
    let rows = found.iter().zip(&ids).map(|(page, page_id)| forgotten::Row { page_id, url: page.url.as_deref() });
    transaction.add_rows(&FORGOTTEN, &rows.collect::<Vec<_>>())?;
    transaction.commit()?;
    Ok(found)
}

/// Lifts the block on the selected pages. They return when their inputs are next scanned.
pub fn undo_forget(writer: &Writer, settings: &IngestSettings, selector: &Selector) -> Result<Vec<ForgottenPage>> {
    let (mut transaction, _) = begin_upgraded(writer, settings, &settings.extractors)?;
    let found = forgotten_pages(transaction.base(), selector)?;
    if !found.is_empty() {
        let mut inputs = load_inputs(&transaction.segments(&INPUTS))?;
        let pages: HashSet<PageId> = found.iter().map(|page| page.id).collect();
        // Any container may hold one of them.
        inputs.reset_where(|input| input.page.is_none_or(|page| pages.contains(&page)));
        let change = Change { inputs: inputs.take_changes(), ..Change::default() };
        commit::write_inputs(&mut transaction, &inputs, &change)?;
        transaction.remove(&FORGOTTEN, &found.iter().map(|page| page.id).collect())?;
        transaction.commit()?;
    }
    Ok(found)
}
