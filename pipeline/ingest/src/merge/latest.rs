//! Leaves only each address's latest page, across all parts, in the tables that keep it.
//!
//! A page's rows are right as they are if its placement among all fetches is the one that it has among its part's.

use pagelake_parse::PageId;
use pagelake_store::Result;
use serde::{Deserialize, Serialize};

use super::best::PartCapture;
use super::edits::Edits;
use super::groups::Groups;
use super::parts::{PartNumber, Parts};
use crate::fetches::{FetchEvent, LatestPages, Placement, Rows};

/// The fetches of one part, or with `None` those of the output.
type Scope = Option<PartNumber>;

#[derive(Deserialize, Serialize)]
enum Fact {
    /// A fetch gave the page. It is included if the page is the latest of that fetch's address.
    Fetched(Scope, Option<FetchEvent>),
    Capture(PartCapture),
}

pub(super) struct Latest<'a> {
    parts: &'a Parts,
    edits: &'a Edits<'a>,
    is_needed: bool,
    by_url: Groups<(Scope, String), FetchEvent>,
    by_page: Groups<PageId, Fact>,
}

impl<'a> Latest<'a> {
    pub(super) fn new(parts: &'a Parts, edits: &'a Edits<'a>) -> Self {
        let is_needed = parts.extractors.all.iter().any(|extractor| extractor.best.follows_fetches());
        Self { parts, edits, is_needed, by_url: Groups::new(), by_page: Groups::new() }
    }

    pub(super) fn add_fetch(&self, scope: Scope, fetch: &FetchEvent) -> Result<()> {
        if self.is_needed { self.by_url.add(&(scope, fetch.url.clone()), fetch) } else { Ok(()) }
    }

    /// Takes a capture of a page's copy that the output keeps.
    pub(super) fn add_capture(&self, capture: PartCapture) -> Result<()> {
        self.by_page.add(&capture.capture.rank.page.clone(), &Fact::Capture(capture))
    }

    pub(super) fn decide(self) -> Result<()> {
        self.by_url.for_each(|(scope, url), fetches| {
            let mut history = LatestPages::default();
            fetches.iter().for_each(|fetch| history.add(fetch));
            let latest = history.at(&url);
            fetches.into_iter().try_for_each(|fetch| {
                let Some(page) = fetch.page else { return Ok(()) };
                self.by_page.add(&page, &Fact::Fetched(scope, (Some(page) == latest).then_some(fetch)))
            })
        })?;
        self.by_page.for_each(|page, facts| {
            for fact in &facts {
                let Fact::Capture(PartCapture { part, extractor, capture }) = fact else { continue };
                let is_read = |url: &str| self.parts.extractors.all[*extractor].reads_address(url);
                let [before, after] = [Some(*part), None].map(|scope| placement(page, &facts, scope, is_read));
                if before == after {
                    continue;
                }
                if before.has_rows() {
                    self.edits.demote(*extractor, *part, page)?;
                }
                match after.rows(&capture.entity) {
                    Rows::None => {}
                    Rows::Own => self.edits.promote(*extractor, *part, page, None)?,
                    Rows::As(url) => self.edits.promote(*extractor, *part, page, Some(url))?,
                }
            }
            Ok(())
        })
    }
}

fn placement(page: PageId, facts: &[Fact], scope: Scope, is_read: impl Fn(&str) -> bool) -> Placement {
    let (mut latest, mut is_fetched) = (LatestPages::default(), false);
    for fact in facts {
        if let Fact::Fetched(of, fetch) = fact
            && *of == scope
        {
            is_fetched = true;
            fetch.iter().for_each(|fetch| latest.add(fetch));
        }
    }
    match latest.placements(is_read)(page) {
        Placement::NoAddress if is_fetched => Placement::Superseded,
        placement => placement,
    }
}
