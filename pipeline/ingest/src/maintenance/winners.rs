//! Finding which of some captures have rows in the tables that keep the best, when the lake has too many to hold.
//!
//! Memory holds only the captures in question. All their rivals, or all fetches, are read past them.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use pagelake_extractor::Registered;
use pagelake_parse::PageId;
use pagelake_schemas::{TableGroup, ranks};
use pagelake_store::{Result, Segment};

use crate::commit::captures_in;
use crate::derive::{Capture, Rank};
use crate::fetches::{LatestPages, Rows, events_in};

/// The most memory that it takes to judge one capture, with its address's history.
pub(super) const BYTES_PER_CAPTURE: usize = 512;

/// The pages that have rows, each with the address to derive them for, if that is not its own.
pub(super) type Winners = HashMap<PageId, Option<String>>;

/// All of an extractor's captures, and what decides between them.
pub(super) struct Rivals<'a> {
    pub(super) extractor: &'a Registered,
    /// Segments with its table of captures. Their rows of the `replaced` pages do not count,
    pub(super) segments: Vec<&'a Segment>,
    pub(super) replaced: &'a HashSet<PageId>,
    /// and these count instead.
    pub(super) replacements: &'a [Capture],
    pub(super) fetch_group: &'a Arc<TableGroup>,
    pub(super) fetches: Vec<Segment>,
}

impl Rivals<'_> {
    /// Those of a segment's captures that pass a filter.
    pub(super) fn read(&self, segment: &Segment, is_wanted: impl Fn(&ranks::Row<'_>) -> bool) -> Result<Vec<Capture>> {
        self.extractor.captures.as_ref().map_or(Ok(Vec::new()), |table| captures_in(segment, table, is_wanted))
    }

    pub(super) fn winners_among(&self, captures: &[&Capture]) -> Result<Winners> {
        match captures {
            [] => Ok(Winners::default()),
            _ if self.extractor.best.follows_fetches() => self.latest_among(captures),
            _ => self.best_among(captures),
        }
    }

    fn best_among(&self, captures: &[&Capture]) -> Result<Winners> {
        let mut best: HashMap<&str, Rank> = captures.iter().map(|it| (it.entity.as_str(), it.rank)).collect();
        let challenge = |best: &mut HashMap<&str, Rank>, rival: &Capture| {
            best.get_mut(rival.entity.as_str()).into_iter().for_each(|rank| *rank = rival.rank.max(*rank));
        };
        self.replacements.iter().for_each(|rival| challenge(&mut best, rival));
        for segment in &self.segments {
            let rivals = self.read(segment, |row| best.contains_key(row.entity))?;
            let rivals = rivals.iter().filter(|rival| !self.replaced.contains(&rival.rank.page));
            rivals.for_each(|rival| challenge(&mut best, rival));
        }
        Ok(captures.iter().filter(|it| best[it.entity.as_str()] == it.rank).map(|it| (it.rank.page, None)).collect())
    }

    fn latest_among(&self, captures: &[&Capture]) -> Result<Winners> {
        let pages: HashSet<PageId> = captures.iter().map(|capture| capture.rank.page).collect();
        let is_of_pages = |page: &str| page.parse().is_ok_and(|page| pages.contains(&page));
        let (mut urls, mut latest) = (HashSet::default(), LatestPages::default());
        for segment in &self.fetches {
            let fetches = events_in(self.fetch_group, segment, |row| row.page_id.is_some_and(is_of_pages))?;
            urls.extend(fetches.into_iter().map(|fetch| fetch.url));
        }
        for segment in &self.fetches {
            events_in(self.fetch_group, segment, |row| urls.contains(row.url))?.iter().for_each(|it| latest.add(it));
        }
        let placement_of = latest.placements(|url| self.extractor.reads_address(url));
        let winner = |Capture { entity, rank }: &Capture| match placement_of(rank.page).rows(entity) {
            Rows::None => None,
            Rows::Own => Some((rank.page, None)),
            Rows::As(url) => Some((rank.page, Some(url))),
        };
        Ok(captures.iter().copied().filter_map(winner).collect())
    }
}
