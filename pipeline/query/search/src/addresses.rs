//! Finds the latest page of each address from a version's fetches, as the view `latest_pages` does.

use std::sync::Arc;

use arrow::array::RecordBatch;
use foldhash::{HashMap, HashMapExt};
use pagelake_parse::{PageId, is_get};
use pagelake_schemas::{AddressHistory, ENDING_STATUSES, RowReader};
use pagelake_store::{Version, cores, map_in_parallel};

use crate::Result;
use crate::columns::fetches;
use crate::parts::{Part, fetch_parts};

/// A fetch that gave a page, or that ended the pages before it. Later ones are greater.
#[derive(Eq, Ord, PartialEq, PartialOrd)]
struct Fetch {
    seen_at: i64,
    position: i64,
    /// A fetch's id has the form of a page's.
    id: PageId,
    page: Option<PageId>,
    is_cut: bool,
    url: Arc<str>,
}

impl Fetch {
    fn of(row: &fetches::Row<'_>) -> Option<Self> {
        let is_end = is_get(row.method) && row.status.is_some_and(|status| ENDING_STATUSES.contains(&status));
        let page = row.page_id.and_then(|id| id.parse().ok());
        let (id, &fetches::Row { seen_at, position, is_cut, .. }) = (row.fetch_id.parse().ok()?, row);
        (page.is_some() || is_end).then(|| Self { seen_at, position, id, page, is_cut, url: row.url.into() })
    }
}

/// The fetches of the version that was read last, by the keys of their parts.
#[derive(Default)]
pub(crate) struct Fetches(HashMap<String, Vec<Fetch>>);

impl Fetches {
    /// Reads only the parts that are new. `inferred` has the rows of a version that lacks the table.
    pub(crate) fn read(&mut self, version: &Version, inferred: &[RecordBatch]) -> Result<()> {
        let (table, parts) = fetch_parts(version)?;
        let new: Vec<&Part> = parts.iter().filter(|part| !self.0.contains_key(&part.key)).collect();
        let read = |part: &&Part| {
            let mut fetches = Vec::with_capacity(part.segment.keys() as usize);
            let add = |row: fetches::Row<'_>| {
                fetches.extend(Fetch::of(&row));
                Ok(())
            };
            part.segment.for_each::<fetches::Reader>(table, add).map(|()| (part.key.clone(), fetches))
        };
        let new = map_in_parallel(&new, cores(), read).into_iter().collect::<Result<Vec<_>, _>>()?;
        self.0 = parts.iter().filter_map(|part| self.0.remove_entry(&part.key)).chain(new).collect();
        for batch in inferred {
            let rows = fetches::Reader::new(batch).map_err(|error| version.damaged(error))?;
            self.0.entry(String::new()).or_default().extend(rows.rows().filter_map(|row| Fetch::of(&row)));
        }
        Ok(())
    }

    /// Each address that has a page now, with that page.
    pub(crate) fn latest_pages(&self) -> impl Iterator<Item = (&Arc<str>, PageId)> {
        let mut addresses = HashMap::<&str, AddressHistory<&Fetch>>::with_capacity(self.0.values().map(Vec::len).sum());
        for fetch in self.0.values().flatten() {
            let history = addresses.entry(&fetch.url).or_default();
            if fetch.page.is_some() { history.add_page(fetch, fetch.is_cut) } else { history.add_end(fetch) }
        }
        addresses.into_values().filter_map(|history| history.latest().and_then(|it| Some((&it.url, it.page?))))
    }
}
