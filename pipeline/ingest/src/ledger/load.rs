//! Loading the ledger from a version: all of it, or only the segments that other processes have added.

use std::sync::Arc;

use foldhash::HashSet;
use pagelake_extractor::Extractors;
use pagelake_schemas::{
    FORGOTTEN, FORGOTTEN_URLS, INPUTS, PAGE_LOG, RAW, TableGroup, entities, fetch_group, fetch_ids, forgotten,
    forgotten_urls, inputs, page_ends, pages,
};
use pagelake_source::{Checkpoint, Coverage, InputState, InputTable};
use pagelake_store::{Result, Segment, Version, map_in_parallel};

use super::state::{CachedVersion, Ledger, entity_hash};
use crate::derive::parse_id;
use crate::fetches::FetchId;
use crate::page_log;

/// The group's name is part of it, because two extractors may have segments with the same rows.
fn segment_key(group: &TableGroup, segment: &Segment) -> String {
    segment.content_id() + &group.name
}

impl Ledger {
    /// Reads the pages, the fetches, the entities and the inputs in parallel.
    pub(crate) fn load(version: &Version, extractors: &Extractors) -> Result<Self> {
        type Step<'a> = &'a (dyn Fn(&mut Ledger) -> Result<()> + Sync);
        let steps: [Step<'_>; 4] = [
            &|part| part.read_pages(version),
            &|part| part.read_entities(extractors, |group| version.parts(group)),
            &|part| load_inputs(&version.segments(&INPUTS)).map(|inputs| part.inputs = inputs),
            &|part| part.read_fetches(version, |group| version.parts(group)),
        ];
        let mut parts = map_in_parallel(&steps, steps.len(), |step| {
            let mut part = Self::default();
            step(&mut part).map(|()| part)
        });
        let Self { fetches, has_revisits, .. } = parts.remove(3)?;
        let (inputs, entities) = (parts.remove(2)?.inputs, parts.remove(1)?.entities);
        let mut ledger = Self { inputs, entities, fetches, has_revisits, ..parts.remove(0)? };
        ledger.read_forgotten(version)?;
        ledger.mark_matching(version, extractors);
        Ok(ledger)
    }

    /// Whether the ledger has exactly the rows of this version.
    pub(crate) fn matches(&self, version: &Version) -> bool {
        self.version.as_ref().is_some_and(|cached| cached.content_number == version.content_number())
    }

    /// Notes that the ledger has exactly the rows of a version.
    pub(crate) fn mark_matching(&mut self, version: &Version, extractors: &Extractors) {
        let groups = extractors.all.iter().map(|extractor| &extractor.every).chain([
            &*INPUTS,
            &*PAGE_LOG,
            fetch_group(version.groups()),
        ]);
        let mut known = self.version.take().map(|cached| cached.segments).unwrap_or_default();
        let segments = groups.flat_map(|group| version.segments(group).into_iter().map(move |it| (group, it)));
        let segments = segments.map(|(group, segment)| {
            // Parts that cannot be listed count as unread, and the error comes if they are ever needed.
            let list_parts = || segment.parts().iter().flatten().map(|part| segment_key(group, part)).collect();
            let key = segment_key(group, &segment);
            known.remove_entry(&key).unwrap_or_else(|| (key, list_parts()))
        });
        self.version = Some(CachedVersion {
            content_number: version.content_number(),
            repaired_number: version.repaired_number(),
            segments: segments.collect(),
        });
    }

    /// Notes that the ledger may have changes that were not committed, so that it must be loaded again.
    pub(crate) fn invalidate(&mut self) {
        self.version = None;
    }

    /// Applies what other processes have committed, reading only the new segments if it can.
    /// Returns whether a read that is under way may have skipped too much.
    pub(crate) fn catch_up(&mut self, version: &Version, extractors: &Extractors) -> Result<bool> {
        let cached = self.version.take().filter(|cached| cached.repaired_number == version.repaired_number());
        if let Some(cached) = cached {
            let known_parts: HashSet<&String> = cached.segments.values().flatten().collect();
            let unread = |group: &Arc<TableGroup>| {
                let mut segments = version.segments(group);
                segments.retain(|segment| !cached.segments.contains_key(&segment_key(group, segment)));
                let mut parts = Segment::parts_of(&segments)?;
                parts.retain(|part| !known_parts.contains(&segment_key(group, part)));
                Ok(parts)
            };
            for (page, is_present) in page_log::read_after(&unread(&PAGE_LOG)?, cached.content_number)? {
                if is_present {
                    self.pages.insert(page)
                } else {
                    self.pages.remove(&page)
                };
            }
            self.read_entities(extractors, unread)?;
            self.read_fetches(version, unread)?;
            let blocked_urls = std::mem::take(&mut self.forgotten_urls);
            let blocked_fetches = std::mem::take(&mut self.forgotten_fetches);
            self.read_forgotten(version)?;
            // Fetches that were forgotten and unblocked since the last time are on no list.
            if self.fetches.len() as u64 != version.rows(&fetch_group(version.groups()).tables[0].name) {
                self.fetches.clear();
                self.read_fetches(version, |group| version.parts(group))?;
            }
            let is_unblocked =
                !(blocked_urls.is_subset(&self.forgotten_urls) && blocked_fetches.is_subset(&self.forgotten_fetches));
            let have_inputs_changed = read_inputs(&mut self.inputs, &unread(&INPUTS)?)? || is_unblocked;
            // New segments do not show rows that were deleted from `_inputs`, but the count does.
            let counts = [(self.pages.len(), &pages::TABLE), (self.inputs.iter().len(), &inputs::TABLE)];
            if counts.iter().all(|(count, table)| *count as u64 == version.rows(&table.name)) {
                self.version = Some(cached);
                self.mark_matching(version, extractors);
                return Ok(have_inputs_changed);
            }
        }
        // The old content is freed first, so that memory never holds two ledgers.
        *self = Self::default();
        *self = Self::load(version, extractors)?;
        Ok(true)
    }

    // These three insert many ids together, after decoding them. An insert into a large table is mostly a wait for
    // memory, and in a tight loop those waits overlap.
    fn read_pages(&mut self, version: &Version) -> Result<()> {
        self.pages.reserve(version.rows(&pages::TABLE.name) as usize);
        let mut ids = Vec::new();
        for part in version.parts(&RAW)? {
            part.for_each::<page_ends::Reader>(&pages::TABLE, |row| {
                let id = parse_id(&part, row.page_id)?;
                ids.push(id);
                self.truncated.extend((row.is_complete == Some(false)).then_some(id));
                Ok(())
            })?;
            self.pages.extend(ids.drain(..));
        }
        Ok(())
    }

    fn read_entities(
        &mut self,
        extractors: &Extractors,
        parts: impl Fn(&Arc<TableGroup>) -> Result<Vec<Segment>>,
    ) -> Result<()> {
        let mut hashes = Vec::new();
        for extractor in &extractors.all {
            let Some(table) = &extractor.captures else { continue };
            for part in parts(&extractor.every)? {
                part.for_each::<entities::Reader>(table, |row| {
                    hashes
                        .extend(extractor.reads_address(row.entity).then(|| entity_hash(extractor.name(), row.entity)));
                    Ok(())
                })?;
            }
        }
        // How many there are is known only now, so the table grows once.
        self.entities.extend(hashes);
        Ok(())
    }

    fn read_fetches(
        &mut self,
        version: &Version,
        parts: impl Fn(&Arc<TableGroup>) -> Result<Vec<Segment>>,
    ) -> Result<()> {
        let (group, mut ids) = (fetch_group(version.groups()), Vec::new());
        self.fetches.reserve((version.rows(&group.tables[0].name) as usize).saturating_sub(self.fetches.len()));
        for part in parts(group)? {
            part.for_each::<fetch_ids::Reader>(&group.tables[0], |row| {
                ids.push(FetchId::parse(&part, row.fetch_id)?);
                self.has_revisits |= row.is_revisit;
                Ok(())
            })?;
            self.fetches.extend(ids.drain(..));
        }
        Ok(())
    }

    fn read_forgotten(&mut self, version: &Version) -> Result<()> {
        self.forgotten.clear();
        for segment in version.segments(&FORGOTTEN) {
            segment.for_each::<forgotten::Reader>(&forgotten::TABLE, |row| {
                self.forgotten.insert(parse_id(&segment, row.page_id)?);
                self.block_fetches(&segment, &row.fetches.unwrap_or_default())
            })?;
        }
        for segment in version.segments(&FORGOTTEN_URLS) {
            segment.for_each::<forgotten_urls::Reader>(&forgotten_urls::TABLE, |row| {
                self.forgotten_urls.insert(row.url.to_owned());
                self.block_fetches(&segment, &row.fetches)
            })?;
        }
        Ok(())
    }

    fn block_fetches(&mut self, segment: &Segment, ids: &[&str]) -> Result<()> {
        for id in ids {
            let id = FetchId::parse(segment, id)?;
            self.fetches.remove(&id);
            self.forgotten_fetches.insert(id);
        }
        Ok(())
    }
}

/// Reads segments of `_inputs`.
pub(crate) fn load_inputs(segments: &[Segment]) -> Result<InputTable> {
    let mut table = InputTable::with_capacity(segments.iter().map(Segment::keys).sum::<u64>() as usize);
    read_inputs(&mut table, segments).map(|_| table)
}

/// Returns whether any row differs from the one that the table had.
fn read_inputs(table: &mut InputTable, segments: &[Segment]) -> Result<bool> {
    let mut has_changed = false;
    for segment in segments {
        segment.for_each::<inputs::Reader>(&inputs::TABLE, |row| {
            let inputs::Row {
                fingerprint,
                identity,
                recheck_at,
                modified_at,
                is_provisional,
                rejects_digest,
                edition,
                ..
            } = row;
            let (size, [position, digest]) =
                (row.size.cast_unsigned(), [row.bookmark, row.digest].map(|it| it.map(Box::from)));
            let state = InputState {
                checkpoint: Checkpoint { fingerprint, identity, size, position, modified_at, digest, recheck_at },
                page: row.page_id.map(|id| parse_id(segment, id)).transpose()?,
                is_provisional,
                rejected: row.rejected.into_iter().map(str::to_owned).collect(),
                rejects_digest,
                coverage: Coverage::from_stored(row.holds),
                edition,
            };
            has_changed |= table.load_row(row.path, state);
            Ok(())
        })?;
    }
    Ok(has_changed)
}

#[cfg(test)]
mod tests {
    use pagelake_parse::PageId;
    use pagelake_source::ReadOutcome;
    use pagelake_store::Writer;

    use super::*;
    use crate::ledger::{Change, InputReport};
    use crate::page_log::PageChange;

    /// Commits a page and its input, as another process would.
    fn add_page(writer: &Writer, id: PageId, fingerprint: i64) {
        let (mut transaction, page_id) = (writer.begin().unwrap(), id.to_string());
        transaction.add_rows(&RAW, &[pages::Row { page_id: &page_id, ..Default::default() }]).unwrap();
        page_log::write(&mut transaction, vec![(id, PageChange::Added)]).unwrap();
        let inputs = load_inputs(&transaction.segments(&INPUTS)).unwrap();
        let (mut ledger, mut change) = (Ledger { inputs, ..Ledger::default() }, Change::default());
        let outcome =
            ReadOutcome { checkpoint: Checkpoint { fingerprint, ..Default::default() }, ..Default::default() };
        ledger.record_input("a".into(), InputReport { outcome: Some(outcome), ..Default::default() }, &mut change);
        ledger.finish_change(&mut change);
        crate::commit::write_inputs(&mut transaction, &ledger.inputs, &change).unwrap();
        transaction.commit().unwrap();
    }

    #[test]
    fn it_catches_up_with_other_commits_without_loading_itself_again() {
        let (folder, settings) = (tempfile::tempdir().unwrap(), crate::IngestSettings::default());
        let (extractors, [one, two]) = (&settings.extractors, [1, 2].map(|id| format!("{id:032x}").parse().unwrap()));
        let writer = Writer::create(folder.path(), &extractors.definitions.groups).unwrap();
        let current = || writer.lake().pin().unwrap();
        let fingerprint = |ledger: &Ledger| ledger.inputs.get("a").unwrap().checkpoint.fingerprint;
        add_page(&writer, one, 1);
        let mut ledger = Ledger::load(&current(), extractors).unwrap();
        // No table has this, so loading would lose it.
        ledger.add_entity("marker", "marker");

        add_page(&writer, two, 3);
        assert!(ledger.catch_up(&current(), extractors).unwrap());
        assert!(ledger.has_page(two) && fingerprint(&ledger) == 3);

        let selector = crate::Selector { ids: [one].into(), urls: Vec::new() };
        crate::forget(&writer, &settings, &selector).unwrap();
        writer.compact(pagelake_store::Compaction::Full, &|_, _| {}).unwrap();
        assert!(!ledger.catch_up(&current(), extractors).unwrap());
        assert!(ledger.is_forgotten(one) && !ledger.has_page(one) && ledger.matches(&current()));

        crate::undo_forget(&writer, &settings, &selector).unwrap();
        assert!(ledger.catch_up(&current(), extractors).unwrap());
        assert!(!ledger.is_forgotten(one) && fingerprint(&ledger) == 0);
        assert!(ledger.may_have_entity("marker", "marker"));

        ledger.invalidate();
        ledger.catch_up(&current(), extractors).unwrap();
        assert!(ledger.has_page(two) && !ledger.may_have_entity("marker", "marker"));
    }
}
