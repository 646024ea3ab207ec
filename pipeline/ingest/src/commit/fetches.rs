//! Adding and removing rows of `fetches`.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use pagelake_parse::PageId;
use pagelake_schemas::{RAW, TableGroup, fetch_events, fetch_group, page_origins, pages};
use pagelake_store::{Keys, Result, Segment, Transaction, cores, map_in_parallel};

use crate::derive::parse_id;
use crate::fetches::{Fetch, FetchEvent, FetchId, encode, events_in, fetches_in};
use crate::ledger::Change;

/// A text column of `fetches` that can be searched: its name, and its value in a row.
pub(super) struct SearchColumn(&'static str, for<'r> fn(&fetch_events::Row<'r>) -> Option<&'r str>);

impl SearchColumn {
    pub(super) const FETCH_ID: Self = Self("fetch_id", |row| Some(row.fetch_id));
    pub(super) const URL: Self = Self("url", |row| Some(row.url));
    pub(super) const PAGE_ID: Self = Self("page_id", |row| row.page_id);
    pub(super) const RECORD_ID: Self = Self("record_id", |row| row.record_id);
    pub(super) const PAYLOAD_DIGEST: Self = Self("payload_digest", |row| row.payload_digest);
    pub(super) const REFERS_TO_ID: Self = Self("refers_to_id", |row| row.refers_to_id);
    pub(super) const REFERS_TO_URL: Self = Self("refers_to_url", |row| row.refers_to_url);

    /// The stored fetches that have one of the keys in this column and pass a filter, without their headers.
    pub(super) fn events(
        &self,
        transaction: &mut Transaction<'_>,
        keys: &Keys,
        filter: fn(&fetch_events::Row<'_>) -> bool,
    ) -> Result<Vec<FetchEvent>> {
        self.search(transaction, keys, |group, segment| {
            events_in(group, segment, |row| filter(row) && self.has(row, keys))
        })
    }

    /// All that have one of the keys, whole.
    pub(super) fn fetches(&self, transaction: &mut Transaction<'_>, keys: &Keys) -> Result<Vec<Fetch>> {
        self.search(transaction, keys, |group, segment| fetches_in(group, segment, |row| self.has(row, keys)))
    }

    fn has(&self, row: &fetch_events::Row<'_>, keys: &Keys) -> bool {
        (self.1)(row).is_some_and(|key| keys.contains(key))
    }

    fn search<T: Send>(
        &self,
        transaction: &mut Transaction<'_>,
        keys: &Keys,
        read: impl Fn(&TableGroup, &Segment) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        let group = fetch_group_of(transaction);
        let segments = transaction.search(group, self.0, keys)?;
        let found = map_in_parallel(&segments, cores(), |segment| read(group, segment));
        Ok(found.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }
}

/// The table group of the fetches in a transaction's lake.
pub(crate) fn fetch_group_of(transaction: &Transaction<'_>) -> &'static Arc<TableGroup> {
    fetch_group(transaction.base().groups())
}

/// What a commit does to `fetches`. A row that changes is in both lists.
#[derive(Default)]
pub(crate) struct FetchChange {
    pub(crate) removed: HashMap<FetchId, FetchEvent>,
    pub(crate) added: Vec<Fetch>,
}

impl FetchChange {
    /// Works out the rows that change with the pages and the fetches of `change`, and takes its new fetches.
    pub(super) fn of(transaction: &mut Transaction<'_>, change: &mut Change) -> Result<Self> {
        let mut this = Self { removed: HashMap::default(), added: std::mem::take(&mut change.added_fetches) };
        // A fetch may have been replaced in the commit that was to add it.
        this.added.retain(|fetch| !change.removed_fetches.contains(&fetch.event.id));
        this.remove(SearchColumn::FETCH_ID.events(transaction, &change.removed_fetches.iter().collect(), |_| true)?);
        this.remove_superseded(transaction, &change.inferred_fetches)?;
        for stored in SearchColumn::PAGE_ID.fetches(transaction, &change.removed.iter().collect())? {
            let Some(page) = stored.event.page.filter(|page| change.added.contains_key(page)) else {
                this.remove([stored.event]);
                continue;
            };
            // The page was read again. An undated fetch keeps its time, since its file may have grown since.
            let mut fresh = change.reread_fetches.remove(&stored.event.id).unwrap_or_else(|| stored.clone());
            (fresh.event.seen_at, fresh.event.is_cut) = (stored.event.seen_at, change.truncated.contains(&page));
            if fresh != stored && !this.removed.contains_key(&stored.event.id) {
                this.remove([stored.event]);
                this.added.push(fresh);
            }
        }
        Ok(this)
    }

    pub(super) fn added_events(&self) -> impl Iterator<Item = &FetchEvent> {
        self.added.iter().map(|fetch| &fetch.event)
    }

    pub(super) fn remove(&mut self, stored: impl IntoIterator<Item = FetchEvent>) {
        self.removed.extend(stored.into_iter().map(|event| (event.id, event)));
    }

    /// Removes those of some inferred fetches whose real ones are being added.
    fn remove_superseded(&mut self, transaction: &mut Transaction<'_>, inferred: &HashSet<FetchId>) -> Result<()> {
        let inferred = SearchColumn::FETCH_ID.fetches(transaction, &inferred.iter().collect())?;
        let inferred: HashMap<_, _> = inferred.iter().map(|fetch| (fetch.event.page, fetch)).collect();
        let superseded = |fetch: &Fetch| inferred.get(&fetch.event.page).filter(|old| fetch.supersedes(old)).copied();
        let superseded: Vec<_> = self.added.iter().filter_map(superseded).map(|old| old.event.clone()).collect();
        self.remove(superseded);
        Ok(())
    }

    pub(super) fn write(&self, transaction: &mut Transaction<'_>) -> Result<()> {
        transaction.remove(fetch_group_of(transaction), &self.removed.keys().collect())?;
        add_fetches(transaction, &self.added)
    }

    /// The fetches that leave the lake for good.
    pub(crate) fn dropped(&self) -> impl Iterator<Item = &FetchEvent> {
        let replacements = self.added.iter().map(|fetch| fetch.event.id).filter(|id| self.removed.contains_key(id));
        let replaced: HashSet<FetchId> = replacements.collect();
        self.removed.values().filter(move |event| !replaced.contains(&event.id))
    }
}

/// Encodes and adds rows, on all cores.
pub(crate) fn add_fetches(transaction: &mut Transaction<'_>, fetches: &[Fetch]) -> Result<()> {
    let (writer, group) = (transaction.writer(), fetch_group_of(transaction));
    let pieces: Vec<_> = fetches.chunks(group.segment_keys as usize).collect();
    for segments in map_in_parallel(&pieces, cores(), |piece| encode(writer, group, piece)) {
        segments?.into_iter().for_each(|segment| transaction.add(segment));
    }
    Ok(())
}

/// Adds a fetch for each of the selected pages that has an address, from what `pages` says of it.
pub(crate) fn infer_fetches(transaction: &mut Transaction<'_>, is_selected: impl Fn(PageId) -> bool) -> Result<()> {
    let (mut inferred, rows_per_segment) = (Vec::new(), fetch_group_of(transaction).segment_keys as usize);
    for raw in transaction.parts(&RAW)? {
        raw.for_each::<page_origins::Reader>(&pages::TABLE, |row| {
            let page = parse_id(&raw, row.page_id)?;
            inferred.extend(is_selected(page).then(|| Fetch::inferred_from(page, &row)).flatten());
            Ok(())
        })?;
        let full = inferred.len() - inferred.len() % rows_per_segment;
        add_fetches(transaction, &inferred.drain(..full).collect::<Vec<_>>())?;
    }
    add_fetches(transaction, &inferred)
}
