//! What a commit does to the tables that keep each address's latest page.

use foldhash::{HashMap, HashSet};
use pagelake_extractor::Registered;
use pagelake_parse::PageId;
use pagelake_store::{Keys, Result, Transaction};

use super::fetches::{FetchChange, SearchColumn};
use crate::fetches::{FetchEvent, LatestPages, Placement};
use crate::ledger::Change;

/// The latest pages before and after a commit, at the addresses that matter to it.
#[derive(Default)]
pub(super) struct LatestChange {
    before: LatestPages,
    after: LatestPages,
    /// The pages whose placements may differ.
    pages: HashSet<PageId>,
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
        add_stored(SearchColumn::URL.events(transaction, &urls.iter().collect(), |_| true)?, &mut before, &mut after);

        // A page's placement depends on its other addresses too.
        let winners = urls.iter().map(|url| [before.at(url), after.at(url)]).filter(|[old, new]| old != new);
        let mut pages: HashSet<PageId> = winners.flatten().chain(changed().map(|fetch| fetch.page)).flatten().collect();
        pages.extend(change.added.keys());
        let is_new = |page: &&PageId| change.added.contains_key(page) && !change.removed.contains(page);
        let stored =
            SearchColumn::PAGE_ID
                .events(transaction, &pages.iter().filter(|page| !is_new(page)).collect(), |_| true)?;
        let others = stored.iter().map(|fetch| &*fetch.url).filter(|url| !urls.contains(url));
        add_stored(SearchColumn::URL.events(transaction, &others.collect(), |_| true)?, &mut before, &mut after);

        Ok(Self { before, after, pages })
    }

    /// The pages whose rows leave an extractor's tables, and those whose rows enter them. A page that was read again, or
    /// that moves to another address, is in both.
    pub(super) fn for_tables_of(&self, extractor: &Registered, change: &Change) -> (Keys, HashMap<PageId, Placement>) {
        let [before, after] = [&self.before, &self.after].map(|it| it.placements(|url| extractor.reads_address(url)));
        let (mut leaving, mut entering) = (Vec::new(), HashMap::default());
        for &page in &self.pages {
            let (is_added, old, new) = (change.added.contains_key(&page), before(page), after(page));
            if is_added || (old != new && !change.removed.contains(&page)) {
                leaving.extend((old.has_rows() && !is_added).then_some(page));
                entering.extend(new.has_rows().then_some((page, new)));
            }
        }
        (leaving.iter().chain(&change.removed).collect(), entering)
    }
}
