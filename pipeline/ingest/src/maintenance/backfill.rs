//! Backfilling extractors' tables from the stored pages, while a daemon goes on loading.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::{HashMap, HashSet};
use pagelake_extractor::Registered;
use pagelake_parse::PageId;
use pagelake_schemas::{FETCHES, RAW, TableGroup, is_internal, page_ids, pages};
use pagelake_store::{Error, Keys, Progress, Result, Segment, Transaction, Version, Writer, map_in_parallel};

use super::outdated::Outdated;
use crate::IngestSettings;
use crate::commit::{captures_in, infer_fetches, latest_pages, promote, warn_of_missing_rows};
use crate::derive::{BestChange, Capture, Derived, FromStored, from_stored, parse_id};
use crate::fetches::{LatestPages, Rows};

/// Pages that arrive during a backfill are derived in further passes without the commit lock, until a pass finds this few,
const FEW_PAGES: u64 = 64;
/// or this many passes are done.
const MOST_CATCH_UPS: usize = 16;

/// What a backfill covered.
#[derive(Clone, Copy, Debug)]
pub struct Backfilled {
    /// The lake's pages.
    pub pages: u64,
    /// How many of them are HTML that the lake has not kept, if the tables need that. They keep the rows they had.
    pub without_html: u64,
}

pub(crate) struct Backfill<'a> {
    writer: &'a Writer,
    settings: &'a IngestSettings,
    extractors: Vec<Arc<Registered>>,
    /// Whether the extractors' definitions are to replace the lake's. If not, they must still be the lake's.
    redefines: bool,
    /// What has been derived so far, by the content id of the raw segment.
    made: HashMap<String, FromStored>,
}

impl<'a> Backfill<'a> {
    pub(crate) fn new(writer: &'a Writer, settings: &'a IngestSettings, extractors: Vec<Arc<Registered>>) -> Self {
        Self { writer, settings, extractors, redefines: false, made: HashMap::default() }
    }

    /// For a user's table that is new, or is defined anew.
    pub(crate) fn defining(writer: &'a Writer, settings: &'a IngestSettings, extractor: Arc<Registered>) -> Self {
        Self { redefines: true, ..Self::new(writer, settings, vec![extractor]) }
    }

    /// Runs the extractors over all stored pages, and commits their tables together with every other outdated
    /// definition. As a rule, only the last few pages to arrive are read under the commit lock.
    pub(crate) fn run(mut self, start: Version, progress: Progress<'_>) -> Result<Backfilled> {
        self.derive(&start.segments(&RAW), progress)?;
        self.writer.failpoint("upgrade.derived")?;
        for _ in 0..MOST_CATCH_UPS {
            let newest = self.writer.lake().pin()?;
            if self.derive(&newest.segments(&RAW), &|_, _| {})? <= FEW_PAGES {
                break;
            }
        }
        let mut transaction = self.writer.begin()?;
        let without_html = self.run_within(&mut transaction, &|_, _| {})?;
        transaction.migrate_page_log()?;
        let pages = transaction.base().rows(&pages::TABLE.name);
        transaction.commit()?;
        Ok(Backfilled { pages, without_html })
    }

    /// Derives the extractors' tables from a transaction's raw tables, and upgrades every other outdated definition.
    /// Returns the number of pages without stored HTML.
    pub(crate) fn run_within(mut self, transaction: &mut Transaction<'_>, progress: Progress<'_>) -> Result<u64> {
        // A table that was dropped or replaced meanwhile must not come back.
        let stored = transaction.base().groups().to_vec();
        let is_current = |extractor: &Arc<Registered>| {
            let own = extractor.definition().map(|text| (extractor.name(), text));
            own.is_none() || stored.iter().any(|group| group.definition() == own)
        };
        self.extractors.retain(|extractor| self.redefines || is_current(extractor));
        let raw = transaction.segments(&RAW);
        self.derive(&raw, progress)?;
        let is_backfilled =
            |group: &TableGroup| self.extractors.iter().any(|it| it.groups().any(|own| own.name == group.name));
        for group in Outdated::of(transaction.base(), &self.settings.extractors)?.groups {
            if !is_backfilled(&group) {
                transaction.define(&group)?;
            }
        }
        transaction.migrate_inputs()?;
        if !transaction.is_repair() && !stored.iter().any(|group| group.name == FETCHES.name) {
            infer_fetches(transaction, |_| true)?;
        }
        let follows_fetches = self.extractors.iter().any(|extractor| extractor.best.follows_fetches());
        let latest = follows_fetches.then(|| latest_pages(transaction)).transpose()?.unwrap_or_default();
        let made: Vec<&FromStored> = raw.iter().filter_map(|raw| self.made.get(&raw.content_id())).collect();
        let without_html: HashSet<PageId> = made.iter().flat_map(|made| &made.without_html).copied().collect();
        for extractor in &self.extractors {
            if self.redefines {
                refuse_to_lose_rows(transaction, extractor, &without_html)?;
            }
            let kept = KeptRows::of(transaction, extractor, &without_html)?;
            let derived = made.iter().flat_map(|made| &made.derived).filter(|derived| derived.is_of(extractor));
            replace_tables(transaction, extractor, &derived.collect::<Vec<_>>(), kept, &latest)?;
        }
        Ok(without_html.len() as u64)
    }

    /// Reads those of the segments that it has not read yet, and returns how many pages they have.
    fn derive(&mut self, raw: &[Segment], progress: Progress<'_>) -> Result<u64> {
        let is_due = |raw: &&Segment| !self.extractors.is_empty() && !self.made.contains_key(&raw.content_id());
        let due: Vec<&Segment> = raw.iter().filter(is_due).collect();
        let (done, total) = (AtomicU64::new(0), due.iter().map(|raw| raw.keys()).sum());
        let made = map_in_parallel(&due, self.settings.workers(), |raw| -> Result<_> {
            let made = from_stored(self.writer, &self.extractors, &self.settings.skip_tables, raw, None)?;
            Segment::sync(made.derived.iter().flat_map(|derived| [&derived.every, &derived.best]))?;
            progress(done.fetch_add(raw.keys(), Ordering::Relaxed) + raw.keys(), total);
            Ok((raw.content_id(), made))
        });
        self.made.extend(made.into_iter().collect::<Result<Vec<_>>>()?);
        Ok(total)
    }
}

/// The old rows of pages that cannot be derived again, since the lake has not stored their HTML.
#[derive(Default)]
struct KeptRows {
    /// Those pages. Rows that are derived without their HTML would be incomplete, and are not used.
    pages: HashSet<PageId>,
    /// Each old segment that has such rows, with its other pages, which are to be left out.
    segments: Vec<(Segment, Keys)>,
    captures: Vec<Capture>,
    /// The pages with rows in the tables that keep the best capture.
    best: HashSet<PageId>,
}

impl KeptRows {
    fn of(transaction: &mut Transaction<'_>, extractor: &Registered, pages: &HashSet<PageId>) -> Result<Self> {
        let mut kept = Self::default();
        for group in extractor.groups().filter(|_| extractor.reads_html() && !pages.is_empty()) {
            let means_the_same = |old: &Arc<TableGroup>| {
                old.name == group.name && old.definition() == group.definition() && group.extends(old)
            };
            if !transaction.base().groups().iter().any(means_the_same) {
                continue;
            }
            kept.pages.clone_from(pages);
            transaction.define(group)?;
            for segment in transaction.segments(group) {
                let ids = pages_in(&segment, group)?;
                let (staying, leaving): (Vec<PageId>, Vec<PageId>) = ids.into_iter().partition(|id| pages.contains(id));
                if staying.is_empty() {
                    continue;
                }
                if group.keeps_best() {
                    kept.best.extend(staying);
                } else if let Some(table) = &extractor.captures {
                    let captures = captures_in(&segment, table, |_| true)?.into_iter();
                    kept.captures.extend(captures.filter(|capture| pages.contains(&capture.rank.page)));
                }
                kept.segments.push((segment, leaving.iter().collect()));
            }
        }
        Ok(kept)
    }
}

/// Fails if an earlier definition of a user's table has rows of these pages.
fn refuse_to_lose_rows(transaction: &Transaction<'_>, extractor: &Registered, pages: &HashSet<PageId>) -> Result<()> {
    let is_replaced = |(name, text)| name == extractor.name() && Some(text) != extractor.definition();
    let version = transaction.base();
    for old in version.groups().iter().filter(|old| !pages.is_empty() && old.definition().is_some_and(is_replaced)) {
        let Some(table) = old.tables.iter().find(|table| !is_internal(&table.name)) else { continue };
        for segment in version.segments(old) {
            if !pages_in(&segment, old)?.is_disjoint(pages) {
                return Err(Error::WouldLoseRows(table.name.clone()));
            }
        }
    }
    Ok(())
}

fn pages_in(segment: &Segment, group: &TableGroup) -> Result<HashSet<PageId>> {
    let mut ids = HashSet::default();
    for table in &group.tables {
        segment.for_each::<page_ids::Reader>(table, |row| {
            ids.insert(parse_id(segment, row.page_id)?);
            Ok(())
        })?;
    }
    Ok(ids)
}

fn replace_tables(
    transaction: &mut Transaction<'_>,
    extractor: &Arc<Registered>,
    derived: &[&Derived],
    kept: KeptRows,
    latest: &LatestPages,
) -> Result<()> {
    // A table group without tables is cleared too. That drops it if an earlier version of the extractor had it.
    transaction.clear(&extractor.best);
    transaction.clear(&extractor.every);
    let fresh = derived.iter().flat_map(|derived| &derived.captures);
    let fresh = fresh.filter(|capture| !kept.pages.contains(&capture.rank.page));
    let (mut best, mut promoted) = (HashSet::default(), HashMap::default());
    if extractor.best.follows_fetches() {
        let placement_of = latest.placements(|url| extractor.reads_address(url));
        best.extend(
            kept.captures.iter().map(|capture| capture.rank.page).filter(|&page| placement_of(page).has_rows()),
        );
        for Capture { entity, rank } in fresh {
            match placement_of(rank.page).rows(entity) {
                Rows::None => {}
                Rows::Own => _ = best.insert(rank.page),
                Rows::As(url) => _ = promoted.insert(rank.page, Some(url)),
            }
        }
    } else {
        best = BestChange::of(&[], &HashSet::default(), fresh.chain(&kept.captures)).added;
    }
    transaction.add_without(kept.segments)?;
    transaction.remove(&extractor.best, &kept.best.difference(&best).collect())?;
    let is_fresh_best = |page: &PageId| best.contains(page) && !kept.pages.contains(page);
    let mut fresh = Vec::new();
    for derived in derived {
        let incomplete = derived.pages_without_html.iter().filter(|page| kept.pages.contains(page));
        fresh.push((derived.every.clone(), incomplete.collect()));
        fresh.push((derived.best.clone(), derived.beaten(is_fresh_best)));
    }
    transaction.add_without(fresh)?;
    let rowless = best.iter().filter(|page| kept.pages.contains(page) && !kept.best.contains(page));
    promoted.extend(rowless.map(|&page| (page, None)));
    warn_of_missing_rows(&promote(transaction, extractor, promoted)?);
    Ok(())
}
