//! What a commit does to the tables that keep each address's latest page.

use foldhash::{HashMap, HashSet};
use pagelake_parse::PageId;
use pagelake_store::{Result, Transaction};

use super::fetches::{FetchChange, SearchColumn, group_of};
use crate::fetches::{FetchEvent, LatestPages, Placement, events_in};
use crate::ledger::Change;

#[derive(Default)]
pub(super) struct LatestChange {
    /// The pages whose rows leave those tables.
    pub(super) leaving: HashSet<PageId>,
    /// The pages whose rows enter them. One that was read again, or that moves to another address, is in both.
    pub(super) entering: HashMap<PageId, Placement>,
}

impl LatestChange {
    /// `fetches` must not have been written to the transaction yet.
    pub(super) fn of(transaction: &mut Transaction<'_>, change: &Change, fetches: &FetchChange) -> Result<Self> {
        let changed =
            || fetches.added_events().chain(fetches.removed.values()).filter(|it| it.page.is_some() || it.ends_page());
        let (mut before, mut after) = (LatestPages::default(), LatestPages::default());
        fetches.added_events().for_each(|fetch| after.add(fetch));
        let add_stored = |stored: Vec<FetchEvent>, before: &mut LatestPages, after: &mut LatestPages| {
            stored.iter().for_each(|fetch| before.add(fetch));
            stored.iter().filter(|fetch| !fetches.removed.contains_key(&fetch.id)).for_each(|fetch| after.add(fetch));
        };
        let urls: HashSet<&str> = changed().map(|fetch| &*fetch.url).collect();
        add_stored(SearchColumn::URL.events(transaction, &urls.iter().collect())?, &mut before, &mut after);

        // The pages whose placements may differ. Those depend on their other addresses too.
        let winners = urls.iter().map(|url| [before.at(url), after.at(url)]).filter(|[old, new]| old != new);
        let mut pages: HashSet<PageId> = winners.flatten().chain(changed().map(|fetch| fetch.page)).flatten().collect();
        pages.extend(change.added.keys());
        let is_new = |page: &&PageId| change.added.contains_key(page) && !change.removed.contains(page);
        let stored = SearchColumn::PAGE_ID.events(transaction, &pages.iter().filter(|page| !is_new(page)).collect())?;
        let others = stored.iter().map(|fetch| &*fetch.url).filter(|url| !urls.contains(url));
        add_stored(SearchColumn::URL.events(transaction, &others.collect())?, &mut before, &mut after);

        let (before, after) = (before.placements(), after.placements());
        let mut this = Self { leaving: change.removed.clone(), entering: HashMap::default() };
        for page in pages.iter().filter(|page| change.added.contains_key(page) || !change.removed.contains(page)) {
            let (old, new) = (before(*page), after(*page));
            if old != new || change.added.contains_key(page) {
                this.leaving.extend((old.has_rows() && !is_new(&page)).then_some(page));
                this.entering.extend(new.has_rows().then_some((*page, new)));
            }
        }
        Ok(this)
    }
}

/// Reads all of a transaction's fetches.
pub(crate) fn latest_pages(transaction: &mut Transaction<'_>) -> Result<LatestPages> {
    let (group, mut latest) = (group_of(transaction), LatestPages::default());
    for segment in transaction.segments(group) {
        events_in(group, &segment, |_| true)?.iter().for_each(|fetch| latest.add(fetch));
    }
    Ok(latest)
}
