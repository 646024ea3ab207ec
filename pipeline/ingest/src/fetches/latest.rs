//! Each address's latest page, and so each page's rows in the tables that keep only those.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use pagelake_parse::{Micros, PageId};
use pagelake_schemas::AddressHistory;

use super::id::FetchId;
use super::row::FetchEvent;

/// The order of fetches, and then the page.
type History = AddressHistory<(Micros, i64, FetchId, Option<PageId>)>;

/// Whether a page has rows in the tables that keep latest pages.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Placement {
    /// It has no fetch, since it has no address. It has rows.
    NoAddress,
    /// It is the latest page of this address, and perhaps of others. Its rows are derived as for this one.
    Latest(String),
    /// It is the latest page of no address that the table reads.
    Superseded,
}

/// Which rows a page has in a table that keeps latest pages.
pub(crate) enum Rows {
    None,
    /// Those that were derived for its own address.
    Own,
    /// Those that it gives as if it had this address.
    As(String),
}

impl Placement {
    pub(crate) fn has_rows(&self) -> bool {
        *self != Self::Superseded
    }

    /// `own_address` is the `entity` of the page's capture.
    pub(crate) fn rows(&self, own_address: &str) -> Rows {
        match self {
            Self::Superseded => Rows::None,
            Self::Latest(url) if url != own_address => Rows::As(url.clone()),
            _ => Rows::Own,
        }
    }
}

/// Takes in fetches, in any order.
#[derive(Default)]
pub(crate) struct LatestPages {
    addresses: HashMap<String, History>,
    fetched: HashSet<PageId>,
    /// A hash of each page with each address that served its body, as opposed to a revisit.
    served: HashSet<u64>,
}

fn pair(page: PageId, url: &str) -> u64 {
    FixedState::default().hash_one((page, url))
}

impl LatestPages {
    pub(crate) fn add(&mut self, fetch: &FetchEvent) {
        if fetch.page.is_none() && !fetch.ends_page() {
            return;
        }
        let entry = (fetch.seen_at, fetch.position, fetch.id, fetch.page);
        let history = self.addresses.entry(fetch.url.clone()).or_default();
        let Some(page) = fetch.page else { return history.add_end(entry) };
        history.add_page(entry, fetch.is_cut);
        self.fetched.insert(page);
        self.served.extend(fetch.revisit.is_none().then(|| pair(page, &fetch.url)));
    }

    pub(crate) fn at(&self, url: &str) -> Option<PageId> {
        self.addresses.get(url)?.latest()?.3
    }

    /// Finds each page's placement in a table that reads some addresses. That is right for a page if all fetches of all
    /// its addresses were added.
    pub(crate) fn placements(&self, is_read: impl Fn(&str) -> bool) -> impl Fn(PageId) -> Placement {
        let mut latest = HashMap::<PageId, (bool, &str)>::default();
        let read = self.addresses.iter().filter(|(url, _)| is_read(url));
        for (url, page) in read.filter_map(|(url, history)| Some((url, history.latest()?.3?))) {
            // Of several addresses, the choice must not depend on the order of loading.
            let rank = (!self.served.contains(&pair(page, url)), url.as_str());
            latest.entry(page).and_modify(|first| *first = rank.min(*first)).or_insert(rank);
        }
        move |page| match latest.get(&page) {
            Some(&(_, url)) => Placement::Latest(url.to_owned()),
            None if self.fetched.contains(&page) => Placement::Superseded,
            None => Placement::NoAddress,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(fetches: &[FetchEvent]) -> LatestPages {
        let mut latest = LatestPages::default();
        fetches.iter().rev().for_each(|fetch| latest.add(fetch));
        latest
    }

    /// Each step is a page's number, `cN` for a page that is cut short, or a status.
    fn latest_after(steps: &str) -> u128 {
        let fetch = |(time, step): (i64, &str)| match step.trim_start_matches('c').parse().unwrap() {
            page @ ..100 => FetchEvent { is_cut: step.starts_with('c'), ..FetchEvent::example("a", time, page) },
            status => FetchEvent { status: Some(status as i32), ..FetchEvent::example("a", time, 0) },
        };
        of(&(0..).zip(steps.split(' ')).map(fetch).collect::<Vec<_>>()).at("a").map_or(0, u128::from)
    }

    #[test]
    fn the_last_whole_page_since_the_address_was_gone_is_the_latest() {
        for (steps, expected) in [
            ("1 2 1", 1),
            ("1 c2", 1),
            ("c1 c2", 2),
            ("1 429 500 302 403", 1),
            ("1 404", 0),
            ("1 410", 0),
            ("1 301", 0),
            ("1 308", 0),
            ("1 404 2", 2),
            ("1 404 c2", 2),
        ] {
            assert_eq!(latest_after(steps), expected, "{steps}");
        }
    }

    #[test]
    fn a_page_is_placed_at_an_address_that_still_has_it() {
        let revisit = FetchEvent { revisit: Some(Box::default()), ..FetchEvent::example("a", 2, 1) };
        let mut fetches = vec![FetchEvent::example("b", 1, 1), FetchEvent::example("c", 1, 1), revisit];
        let page = fetches[0].page.unwrap();
        for url in ["b", "c", "a"] {
            assert_eq!(of(&fetches).placements(|_| true)(page), Placement::Latest(url.to_owned()));
            fetches.push(FetchEvent::example(url, 3, 2));
        }
        assert_eq!(of(&fetches).placements(|_| true)(page), Placement::Superseded);
        assert_eq!(of(&[]).placements(|_| true)(page), Placement::NoAddress);
    }
}
