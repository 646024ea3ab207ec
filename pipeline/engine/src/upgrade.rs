//! Bringing a lake's tables to this program's definitions, in one commit.
//!
//! That covers an older lake format, a new table or column, a new extractor and a newer version of
//! one. `rebuild` is the same step, with every extractor taken for new.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::{HashMap, HashSet};
use pagelake_normalize::{Extractors, Registered};
use pagelake_schemas::{Family, RAW, page_ids, page_log as log_table, pages};
use pagelake_store::{
    Error, Lake, Progress, Result, Segment, Transaction, Version, Writer, failpoint, map_in_parallel,
};

use crate::Settings;
use crate::capture::BestChange;
use crate::derive::{Derived, from_stored, parse_id};
use crate::page_log::{self, PageChange};

/// Upgrades a lake, if it needs that. It fails, with nothing changed, if a newer pagelake has written
/// a table, or if an older one is loading.
pub fn upgrade(writer: &Writer, settings: &Settings, progress: Progress<'_>) -> Result<()> {
    refuse_beside_older_ingester(writer.lake(), &writer.lake().pin()?, settings)?;
    upgrade_regardless(writer, settings, progress)
}

/// An ingester upgrades a lake as it starts, so one that runs on an outdated lake is an older pagelake.
pub(crate) fn refuse_beside_older_ingester(lake: &Lake, version: &Version, settings: &Settings) -> Result<()> {
    let is_outdated = !Outdated::of(version, &settings.extractors)?.is_empty();
    match lake.ingester() {
        Some(ingester) if is_outdated => Err(Error::UpgradeBlocked(ingester.to_string())),
        _ => Ok(()),
    }
}

/// As [`upgrade`], whoever is loading.
pub(crate) fn upgrade_regardless(writer: &Writer, settings: &Settings, progress: Progress<'_>) -> Result<()> {
    let version = writer.lake().pin()?;
    let outdated = Outdated::of(&version, &settings.extractors)?;
    if outdated.is_empty() {
        return Ok(());
    }
    let names: Vec<&str> = outdated.extractors.iter().map(|extractor| extractor.name()).collect();
    tracing::info!(format = version.format(), extractors = names.join(", "), "upgrading the lake");
    derive_again(writer, settings, &version, &outdated.extractors, progress).map(drop)
}

/// Replaces the tables of every extractor in one commit, and returns the number of pages. It reads
/// neither the inputs nor those tables, so it also mends them.
pub fn rebuild(writer: &Writer, settings: &Settings, progress: Progress<'_>) -> Result<u64> {
    let version = writer.lake().pin()?;
    refuse_beside_older_ingester(writer.lake(), &version, settings)?;
    derive_again(writer, settings, &version, &settings.extractors.all.iter().collect::<Vec<_>>(), progress)
}

/// Takes the commit lock on a lake that has exactly this program's definitions.
pub(crate) fn begin_upgraded<'w>(writer: &'w Writer, settings: &Settings) -> Result<Transaction<'w>> {
    loop {
        let transaction = writer.begin()?;
        if Outdated::of(transaction.base(), &settings.extractors)?.is_empty() {
            return Ok(transaction);
        }
        drop(transaction);
        upgrade_regardless(writer, settings, &|_, _| {})?;
    }
}

/// How a version falls short of this program's definitions.
struct Outdated<'e> {
    /// The families whose rows stay, under a new definition.
    families: Vec<&'e Arc<Family>>,
    /// The extractors whose tables must be derived again.
    extractors: Vec<&'e Registered>,
}

impl<'e> Outdated<'e> {
    fn of(version: &Version, extractors: &'e Extractors) -> Result<Self> {
        let (mut families, mut to_derive) = (Vec::new(), HashSet::default());
        for own in &extractors.definitions.families {
            let stored = version.families().iter().find(|stored| stored.name == own.name);
            if stored == Some(own) {
                continue;
            }
            if stored.is_some_and(|stored| is_newer(stored, own)) {
                return Err(Error::NewerTable(own.tables[0].name.clone()));
            }
            let has_same_rows = stored.is_some_and(|stored| stored.origin == own.origin && stored.extends(own));
            match own.extractor() {
                Some((name, _)) if !has_same_rows => drop(to_derive.insert(name)),
                _ => families.push(own),
            }
        }
        let extractors = extractors.all.iter().filter(|extractor| to_derive.contains(extractor.name())).collect();
        Ok(Self { families, extractors })
    }

    fn is_empty(&self) -> bool {
        self.families.is_empty() && self.extractors.is_empty()
    }
}

/// Whether writing a family as `own` would undo the work of a newer program.
fn is_newer(stored: &Family, own: &Family) -> bool {
    match stored.extractor().zip(own.extractor()) {
        Some(((_, stored), (_, own))) if stored != 0 && stored != own => stored > own,
        _ => !own.extends(stored),
    }
}

/// Runs extractors over all stored pages, and commits their tables together with every other outdated
/// definition. The extractors run outside the commit lock, except on pages that have come since `start`.
fn derive_again(
    writer: &Writer,
    settings: &Settings,
    start: &Version,
    extractors: &[&Registered],
    progress: Progress<'_>,
) -> Result<u64> {
    let derive_all = |segments: &[Segment], progress| derive_segments(writer, settings, extractors, segments, progress);
    let to_read = |version: &Version| if extractors.is_empty() { Vec::new() } else { version.segments(&RAW) };
    let mut by_segment = derive_all(&to_read(start), progress)?;
    let path = writer.lake().root().to_owned();
    failpoint("upgrade.derived").map_err(|source| Error::Io { action: "upgrade", path, source })?;

    let mut transaction = writer.begin()?;
    let raw = to_read(transaction.base());
    let late: Vec<Segment> = raw.iter().filter(|raw| !by_segment.contains_key(&raw.content_id())).cloned().collect();
    by_segment.extend(derive_all(&late, &|_, _| {})?);
    install(&mut transaction, settings, extractors, &raw, &by_segment)?;
    if transaction.base().files(&log_table::TABLE.name).is_empty() {
        log_every_page(&mut transaction)?;
    }
    let pages = transaction.base().rows(&pages::TABLE.name);
    transaction.commit()?;
    Ok(pages)
}

/// Makes a transaction's derived tables those of its raw ones, and its definitions this program's.
pub(crate) fn derive_within(
    transaction: &mut Transaction<'_>,
    settings: &Settings,
    progress: Progress<'_>,
) -> Result<()> {
    let (extractors, raw) = (settings.extractors.all.iter().collect::<Vec<_>>(), transaction.segments(&RAW));
    let by_segment = derive_segments(transaction.writer(), settings, &extractors, &raw, progress)?;
    install(transaction, settings, &extractors, &raw, &by_segment)
}

/// What each extractor has derived, by the content id of the raw segment.
type BySegment = HashMap<String, Vec<Vec<Derived>>>;

fn derive_segments(
    writer: &Writer,
    settings: &Settings,
    extractors: &[&Registered],
    segments: &[Segment],
    progress: Progress<'_>,
) -> Result<BySegment> {
    let (done, total) = (AtomicU64::new(0), segments.iter().map(Segment::keys).sum());
    let derived = map_in_parallel(segments, settings.workers(), |raw| {
        let derived = from_stored(writer, extractors, raw, None)?;
        Segment::sync(derived.iter().flatten().flat_map(|derived| [&derived.every, &derived.best]))?;
        progress(done.fetch_add(raw.keys(), Ordering::Relaxed) + raw.keys(), total);
        Ok((raw.content_id(), derived))
    });
    derived.into_iter().collect()
}

/// Replaces the extractors' tables with what was derived from `raw`, and defines every other outdated family.
fn install(
    transaction: &mut Transaction<'_>,
    settings: &Settings,
    extractors: &[&Registered],
    raw: &[Segment],
    by_segment: &BySegment,
) -> Result<()> {
    let derived: Vec<_> = raw.iter().map(|raw| &by_segment[&raw.content_id()]).collect();
    let is_derived_here =
        |family: &Family| extractors.iter().any(|extractor| extractor.families().any(|own| **own == *family));
    for family in Outdated::of(transaction.base(), &settings.extractors)?.families {
        if !is_derived_here(family) {
            transaction.define(family)?;
        }
    }
    for (at, extractor) in extractors.iter().enumerate() {
        replace_tables(transaction, extractor, &derived.iter().flat_map(|all| &all[at]).collect::<Vec<_>>())?;
    }
    Ok(())
}

fn replace_tables(transaction: &mut Transaction<'_>, extractor: &Registered, derived: &[&Derived]) -> Result<()> {
    // One without tables is cleared too, which drops it if an earlier version had some.
    transaction.clear(&extractor.best);
    transaction.clear(&extractor.every);
    let best = BestChange::of(&[], &HashSet::default(), derived.iter().flat_map(|derived| &derived.captures)).added;
    derived.iter().for_each(|derived| transaction.add(derived.every.clone()));
    let without_beaten = |derived: &&Derived| (derived.best.clone(), derived.beaten(|page| best.contains(page)));
    transaction.add_without(derived.iter().map(without_beaten).collect())
}

/// A lake from before `page_log` starts it with all its pages, so that a reader from version 0 misses none.
fn log_every_page(transaction: &mut Transaction<'_>) -> Result<()> {
    let mut changes = Vec::new();
    for segment in transaction.base().segments(&RAW) {
        segment.for_each::<page_ids::Reader>(&pages::TABLE, |row| {
            changes.push((parse_id(&segment, row.page_id)?, PageChange::Added));
            Ok(())
        })?;
    }
    page_log::write(transaction, changes)
}
