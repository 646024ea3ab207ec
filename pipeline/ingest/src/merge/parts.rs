//! The parts of a merge, brought to one set of table definitions.

use std::sync::Arc;

use foldhash::HashMap;
use pagelake_extractor::Extractors;
use pagelake_schemas::{Origin, PAGE_LOG, RAW, REJECTS, TableGroup, fetch_group};
use pagelake_store::{Error, Part, Result, Scratch, Segment, Sources, cores, map_in_parallel};

use super::upgrade::upgraded_copy;
use crate::IngestSettings;

/// An index into the parts. Where copies are equally good, the first part's is kept.
pub(super) type PartNumber = u32;

pub(super) struct Parts {
    parts: Vec<Part>,
    /// Holds the files of the parts that were upgraded.
    _copies: Vec<Scratch>,
    /// Whether the first part is the export that the output replaces.
    pub(super) is_update: bool,
    pub(super) extractors: Arc<Extractors>,
    pub(super) fetches: Arc<TableGroup>,
    /// The table groups whose rows the output takes from the parts.
    pub(super) groups: Vec<Arc<TableGroup>>,
}

impl Parts {
    /// A part that lacks a table, or that an earlier release wrote, is upgraded in a temporary copy.
    pub(super) fn prepare(sources: &Sources, settings: &IngestSettings) -> Result<Self> {
        let extractors = extractors_of(sources.parts(), settings)?;
        let fetches = Arc::clone(fetch_group(&extractors.definitions.groups));
        let derived = extractors.all.iter().flat_map(|extractor| extractor.groups());
        let groups: Vec<_> = [&*RAW, &fetches, &*REJECTS].into_iter().chain(derived).cloned().collect();
        let (mut parts, mut copies) = (Vec::new(), Vec::new());
        for part in sources.parts() {
            let is_current = |group: &Arc<TableGroup>| {
                part.version.groups().contains(group) && !part.version.has_legacy_files(&group.tables[0].name)
            };
            if groups.iter().chain([&*PAGE_LOG]).all(is_current) {
                parts.push(part.clone());
            } else {
                let copy = upgraded_copy(part, &extractors, settings)?;
                parts.push(Part { name: part.name.clone(), version: copy.writer().lake().pin()?.into() });
                copies.push(copy);
            }
        }
        // One part may keep a built-in table under its reserved name, and another under its usual one.
        for table in extractors.all.iter().flat_map(|extractor| &extractor.every.tables) {
            let (having, lacking): (Vec<_>, Vec<_>) =
                parts.iter().partition(|it| it.version.group_of(&table.name).is_some());
            if let Some((first, other)) = having.first().zip(lacking.first()) {
                let (table, parts) = (table.name.clone(), [first.name.clone(), other.name.clone()]);
                return Err(Error::DifferentDefinitions { table, parts });
            }
        }
        Ok(Self { parts, _copies: copies, is_update: sources.is_update(), extractors, fetches, groups })
    }

    pub(super) fn numbers(&self) -> impl Iterator<Item = PartNumber> + use<> {
        0..self.parts.len() as PartNumber
    }

    pub(super) fn segments(&self, part: PartNumber, group: &Arc<TableGroup>) -> Vec<Segment> {
        self.parts[part as usize].version.segments(group)
    }

    /// Hands over each segment that the parts have of a table group, on several threads. A pack is handed over
    /// piece by piece.
    pub(super) fn scan(
        &self,
        group: &Arc<TableGroup>,
        read: impl Fn(PartNumber, &Segment) -> Result<()> + Sync,
    ) -> Result<()> {
        let of_part = |part| self.segments(part, group).into_iter().map(move |segment| (part, segment));
        self.in_parallel(&self.numbers().flat_map(of_part).collect::<Vec<_>>(), |(part, segment)| {
            segment.parts()?.iter().try_for_each(|segment| read(*part, segment))
        })
    }

    /// Reads from a bucket mostly wait, so more of them run at once.
    pub(super) fn in_parallel<T: Sync>(&self, items: &[T], read: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
        let is_remote = self.parts.iter().any(|part| part.version.bucket().is_some());
        let threads = if is_remote { cores().max(16) } else { cores() };
        // After a failure, each further read could wait through all its retries too.
        items.chunks(16 * threads).try_for_each(|items| map_in_parallel(items, threads, &read).into_iter().collect())
    }
}

/// Whether the same extractor, the same query or the same data fills two parts' table groups.
fn is_same_definition(
    (first_part, first): (&Part, &Arc<TableGroup>),
    (part, group): (&Part, &Arc<TableGroup>),
) -> bool {
    let content = |part: &Part| part.version.segments(group).iter().map(Segment::content_id).collect::<Vec<_>>();
    match (&first.origin, &group.origin) {
        (Origin::Sql(first), Origin::Sql(other)) => (&first.query, &first.views) == (&other.query, &other.views),
        (Origin::Data, Origin::Data) => first == group && content(first_part) == content(part),
        (Origin::Sql(_) | Origin::Data, _) | (_, Origin::Sql(_) | Origin::Data) => false,
        _ => first.definition() == group.definition(),
    }
}

/// The program's extractors, and those of the own tables of any part.
pub(super) fn extractors_of(parts: &[Part], settings: &IngestSettings) -> Result<Arc<Extractors>> {
    let mut tables = HashMap::<&str, (&Part, &Arc<TableGroup>)>::default();
    let mut groups: Vec<Arc<TableGroup>> = Vec::new();
    for part in parts {
        for group in part.version.groups() {
            for table in group.tables.iter().rev() {
                let (first, defined) = *tables.entry(&table.name).or_insert((part, group));
                if !is_same_definition((first, defined), (part, group)) {
                    let (table, parts) = (table.name.clone(), [first.name.clone(), part.name.clone()]);
                    return Err(Error::DifferentDefinitions { table, parts });
                }
            }
            if groups.iter().all(|known| known.name != group.name) {
                groups.push(Arc::clone(group));
            }
        }
    }
    let extractors = settings.extractors.for_lake(&groups);
    let is_known = |group: &TableGroup| extractors.definitions.groups.iter().any(|known| known.name == group.name);
    match groups.iter().find(|group| group.extractor().is_some() && !is_known(group)) {
        Some(unknown) => Err(Error::UnknownExtractor(unknown.tables[0].name.clone())),
        None => Ok(extractors),
    }
}
