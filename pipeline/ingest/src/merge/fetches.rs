//! Keeps one copy of each fetch.

use std::sync::atomic::{AtomicBool, Ordering};

use pagelake_store::{MergeKey, Result};

use super::edits::{Edits, PartFetch};
use super::groups::Groups;
use super::latest::Latest;
use super::pages::Pages;
use super::parts::Parts;
use super::revisits::Revisits;
use crate::fetches::{FetchEvent, FetchId, for_each_event};

pub(super) struct Fetches<'a> {
    parts: &'a Parts,
    edits: &'a Edits<'a>,
    /// By [`record_key`]: the copies, and `None` for each part that has forgotten the fetch.
    copies: Groups<FetchId, Option<PartFetch>>,
}

/// The id that a fetch has in a part that rejected its record, which then gave no page.
fn record_key(fetch: &FetchEvent) -> FetchId {
    let own_page = fetch.page.filter(|_| fetch.revisit.is_none() && !fetch.is_inferred());
    own_page.map_or(fetch.id, |page| fetch.id.toggle_page(page))
}

impl<'a> Fetches<'a> {
    pub(super) fn new(parts: &'a Parts, edits: &'a Edits<'a>) -> Self {
        Self { parts, edits, copies: Groups::new() }
    }

    pub(super) fn note_forgotten(&self, key: &MergeKey) -> Result<()> {
        let MergeKey::ForgottenFetch(id) = *key else { return Ok(()) };
        self.copies.add(&id.into(), &None)
    }

    /// Passes the fetches that stay on to `pages`, each revisit with the page of its original in any part.
    pub(super) fn decide(self, latest: &Latest<'_>, pages: &Pages<'_>) -> Result<()> {
        let (group, has_revisits) = (&self.parts.fetches, AtomicBool::new(false));
        self.parts.scan(group, |part, segment| {
            for_each_event(
                group,
                segment,
                |_| true,
                |event| {
                    has_revisits.fetch_or(event.borrows_page(), Ordering::Relaxed);
                    latest.add_fetch(Some(part), &event)?;
                    self.copies.add(&record_key(&event), &Some(PartFetch { part, event }))
                },
            )
        })?;
        let revisits = has_revisits.into_inner().then(Revisits::new);
        self.copies.for_each(|key, copies| {
            let is_forgotten = copies.iter().any(Option::is_none);
            let mut copies: Vec<PartFetch> = copies.into_iter().flatten().collect();
            copies.sort_unstable_by_key(|copy| (copy.event.id, copy.part));
            let (was_loaded, mut last) = (copies.iter().any(|copy| copy.event.id != key), None);
            for copy in copies {
                let is_repeat = last.replace(copy.event.id) == Some(copy.event.id);
                if is_repeat || (copy.event.id == key && (is_forgotten || was_loaded)) {
                    self.edits.remove_fetch(&copy)?;
                    continue;
                }
                revisits.iter().try_for_each(|revisits| revisits.add(&copy))?;
                if !copy.event.borrows_page() {
                    pages.add_fetch(copy)?;
                }
            }
            Ok(())
        })?;
        revisits.map_or(Ok(()), |revisits| revisits.resolve(self.edits, |fetch| pages.add_fetch(fetch)))
    }
}
