//! Backfilling extractors' tables from the stored pages, while a daemon goes on loading.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::{HashMap, HashSet};
use pagelake_extractor::Registered;
use pagelake_parse::PageId;
use pagelake_schemas::{FETCHES, RAW, TableGroup, is_internal, page_ids, pages};
use pagelake_store::{Error, Keys, Progress, Result, Segment, Transaction, Version, Writer, map_in_parallel};

use super::outdated::Outdated;
use super::winners::{BYTES_PER_CAPTURE, Rivals, Winners};
use crate::IngestSettings;
use crate::commit::{captures_in, fetch_group_of, infer_fetches, promote, warn_of_missing_rows};
use crate::derive::{Capture, Derived, FromStored, from_stored, parse_id};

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
        self.derive(&start.parts(&RAW)?, progress)?;
        self.writer.failpoint("upgrade.derived")?;
        for _ in 0..MOST_CATCH_UPS {
            let newest = self.writer.lake().pin()?;
            if self.derive(&newest.parts(&RAW)?, &|_, _| {})? <= FEW_PAGES {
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
        let raw = transaction.parts(&RAW)?;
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
        let made: Vec<&FromStored> = raw.iter().filter_map(|raw| self.made.get(&raw.content_id())).collect();
        let without_html: HashSet<PageId> = made.iter().flat_map(|made| &made.without_html).copied().collect();
        for extractor in &self.extractors {
            if self.redefines {
                refuse_to_lose_rows(transaction, extractor, &without_html)?;
            }
            let kept = KeptRows::of(transaction, extractor, &without_html)?;
            let derived = made.iter().flat_map(|made| &made.derived).filter(|derived| derived.is_of(extractor));
            replace_tables(transaction, extractor, &derived.collect::<Vec<_>>(), kept, self.settings.memory_bytes)?;
        }
        Ok(without_html.len() as u64)
    }

    /// Reads those of the segments that it has not read yet, and returns how many pages they have.
    fn derive(&mut self, raw: &[Segment], progress: Progress<'_>) -> Result<u64> {
        let is_due = |raw: &&Segment| !self.extractors.is_empty() && !self.made.contains_key(&raw.content_id());
        let due: Vec<&Segment> = raw.iter().filter(is_due).collect();
        let (done, total) = (AtomicU64::new(0), due.iter().map(|raw| raw.keys()).sum());
        let made = map_in_parallel(&due, self.settings.workers(), |raw| -> Result<_> {
            let mut made = from_stored(self.writer, &self.extractors, &self.settings.skip_tables, raw, None)?;
            // Those of a whole lake would not fit in memory. They are read back from their table.
            made.derived.iter_mut().for_each(|derived| derived.captures = Vec::new());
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
    memory_bytes: usize,
) -> Result<()> {
    // A table group without tables is cleared too. That drops it if an earlier version of the extractor had it.
    transaction.clear(&extractor.best);
    transaction.clear(&extractor.every);
    let fetch_group = fetch_group_of(transaction);
    let rivals = Rivals {
        extractor,
        segments: derived.iter().map(|derived| &derived.every).collect(),
        replaced: &kept.pages,
        replacements: &kept.captures,
        fetch_group,
        fetches: if extractor.best.follows_fetches() { transaction.parts(fetch_group)? } else { Vec::new() },
    };
    let kept_winners = rivals.winners_among(&kept.captures.iter().collect::<Vec<_>>())?;
    transaction.add_without(kept.segments)?;
    let beaten = kept.best.iter().filter(|page| !kept_winners.contains_key(page));
    transaction.remove(&extractor.best, &beaten.collect())?;
    let rowless = kept_winners.into_keys().filter(|page| !kept.best.contains(page));
    let mut promoted: Winners = rowless.map(|page| (page, None)).collect();

    let (mut batch, mut count) = (Vec::new(), 0);
    for (at, &next) in derived.iter().enumerate() {
        let captures = rivals.read(&next.every, |_| true)?;
        count += captures.len();
        batch.push((next, captures));
        if count * BYTES_PER_CAPTURE >= memory_bytes || at + 1 == derived.len() {
            promoted.extend(add_derived(transaction, &rivals, &std::mem::take(&mut batch))?);
            count = 0;
        }
    }
    warn_of_missing_rows(&promote(transaction, extractor, promoted)?);
    Ok(())
}

/// Adds derived segments, each given with its captures, without the rows that must be left out. Returns the pages whose
/// rows are still to be derived for another address.
fn add_derived(
    transaction: &mut Transaction<'_>,
    rivals: &Rivals<'_>,
    derived: &[(&Derived, Vec<Capture>)],
) -> Result<Winners> {
    let fresh = derived.iter().flat_map(|(_, captures)| captures).filter(|it| !rivals.replaced.contains(&it.rank.page));
    let mut winners = rivals.winners_among(&fresh.collect::<Vec<_>>())?;
    let mut segments = Vec::new();
    for (derived, captures) in derived {
        let incomplete = derived.pages_without_html.iter().filter(|page| rivals.replaced.contains(page));
        let beaten = captures.iter().map(|it| it.rank.page).filter(|page| winners.get(page) != Some(&None));
        segments.extend([(derived.every.clone(), incomplete.collect()), (derived.best.clone(), beaten.collect())]);
    }
    transaction.add_without(segments)?;
    winners.retain(|_, address| address.is_some());
    Ok(winners)
}
