//! Reading the ledger from a version, whole or as far as that differs from the one before.

use std::sync::Arc;

use pagelake_extractor::Extractors;
use pagelake_schemas::{
    FORGOTTEN, INPUTS, PAGE_LOG, RAW, TableGroup, entities, forgotten, inputs, page_ends, page_ids, pages,
};
use pagelake_store::{Result, Segment, Version, map_in_parallel};

use super::Ledger;
use super::input_file::{Holds, InputFile};
use super::state::{Mirrored, entity_hash};
use crate::page_log;
use crate::stored::parse_id;

/// Two extractors may have segments with the same rows.
fn segment_key(group: &TableGroup, segment: &Segment) -> String {
    segment.content_id() + &group.name
}

impl Ledger {
    /// Reads the pages, the entities and the files at the same time.
    pub(crate) fn load(version: &Version, extractors: &Extractors) -> Result<Self> {
        type Part<'a> = &'a (dyn Fn() -> Result<Ledger> + Sync);
        let parts: [Part<'_>; 3] = [&|| Self::of_pages(version), &|| Self::of_entities(version, extractors), &|| {
            Self::of_files(&version.segments(&INPUTS))
        }];
        let mut parts = map_in_parallel(&parts, parts.len(), |load| load());
        let (of_files, of_entities, of_pages) = (parts.remove(2)?, parts.remove(1)?, parts.remove(0)?);
        let mut ledger = Self { pages: of_pages.pages, cut: of_pages.cut, entities: of_entities.entities, ..of_files };
        ledger.take_in_forgotten(version)?;
        ledger.mirror(version, extractors);
        Ok(ledger)
    }

    fn of_pages(version: &Version) -> Result<Self> {
        let mut ledger = Self::default();
        ledger.pages.reserve(version.rows(&pages::TABLE.name) as usize);
        for segment in version.segments(&RAW) {
            segment.for_each::<page_ends::Reader>(&pages::TABLE, |row| {
                let id = parse_id(&segment, row.page_id)?;
                ledger.pages.insert(id);
                ledger.cut.extend((row.is_complete == Some(false)).then_some(id));
                Ok(())
            })?;
        }
        Ok(ledger)
    }

    fn of_entities(version: &Version, extractors: &Extractors) -> Result<Self> {
        let mut ledger = Self::default();
        ledger.take_in_entities(extractors, |group| version.segments(group))?;
        Ok(ledger)
    }

    /// A ledger that knows only the input files.
    pub(crate) fn of_files(segments: &[Segment]) -> Result<Self> {
        let (mut ledger, count) = (Self::default(), segments.iter().map(Segment::keys).sum::<u64>() as usize);
        ledger.files.reserve(count);
        ledger.by_identity.reserve(count);
        ledger.provisional.reserve(count);
        ledger.take_in_files(segments)?;
        Ok(ledger)
    }

    /// Whether the ledger has the rows of this version.
    pub(crate) fn mirrors(&self, version: &Version) -> bool {
        self.mirrored.as_ref().is_some_and(|mirrored| mirrored.content_number == version.content_number())
    }

    /// Notes that the ledger has the rows of a version, and which segments hold them.
    pub(crate) fn mirror(&mut self, version: &Version, extractors: &Extractors) {
        let groups = extractors.all.iter().map(|extractor| &extractor.every).chain([&*INPUTS, &*PAGE_LOG]);
        let segments = groups.flat_map(|group| version.segments(group).into_iter().map(|it| segment_key(group, &it)));
        self.mirrored = Some(Mirrored {
            content_number: version.content_number(),
            repaired_number: version.repaired_number(),
            segments: segments.collect(),
        });
    }

    /// Notes that the ledger may have rows which no version has.
    pub(crate) fn invalidate(&mut self) {
        self.mirrored = None;
    }

    /// Takes in what other processes have committed, reading only the segments that are new.
    /// Returns whether the files may have changed.
    pub(crate) fn catch_up(&mut self, version: &Version, extractors: &Extractors) -> Result<bool> {
        let mirrored = self.mirrored.take().filter(|mirrored| mirrored.repaired_number == version.repaired_number());
        if let Some(Mirrored { content_number, segments: known, .. }) = mirrored {
            let unread = |group: &Arc<TableGroup>| {
                let mut segments = version.segments(group);
                segments.retain(|segment| !known.contains(&segment_key(group, segment)));
                segments
            };
            for (page, is_present) in page_log::read_after(&unread(&PAGE_LOG), content_number)? {
                if is_present {
                    self.pages.insert(page)
                } else {
                    self.pages.remove(&page)
                };
            }
            self.take_in_entities(extractors, unread)?;
            self.take_in_forgotten(version)?;
            let have_files_changed = self.take_in_files(&unread(&INPUTS))?;
            // New segments do not show rows that were deleted from `_inputs`, but the count does.
            let counts = [(self.pages.len(), &pages::TABLE), (self.files.len(), &inputs::TABLE)];
            if counts.iter().all(|(count, table)| *count as u64 == version.rows(&table.name)) {
                self.mirror(version, extractors);
                return Ok(have_files_changed);
            }
        }
        // The old content goes first, so that memory never holds two ledgers.
        *self = Self::default();
        *self = Self::load(version, extractors)?;
        Ok(true)
    }

    fn take_in_entities(
        &mut self,
        extractors: &Extractors,
        segments: impl Fn(&Arc<TableGroup>) -> Vec<Segment>,
    ) -> Result<()> {
        for extractor in &extractors.all {
            let Some(table) = &extractor.captures else { continue };
            for segment in segments(&extractor.every) {
                segment.for_each::<entities::Reader>(table, |row| {
                    self.entities.insert(entity_hash(extractor.name(), row.entity));
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    fn take_in_forgotten(&mut self, version: &Version) -> Result<()> {
        self.forgotten.clear();
        for segment in version.segments(&FORGOTTEN) {
            segment.for_each::<page_ids::Reader>(&forgotten::TABLE, |row| {
                self.forgotten.insert(parse_id(&segment, row.page_id)?);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Returns whether any file was not known in that state.
    fn take_in_files(&mut self, segments: &[Segment]) -> Result<bool> {
        let mut has_changed = false;
        for segment in segments {
            segment.for_each::<inputs::Reader>(&inputs::TABLE, |row| {
                // An older release's bookmark has no hash of what was read, so its file is due to be read from its start.
                let bookmark = row.bookmark.and_then(|json| serde_json::from_str(json).ok());
                let recheck_at = if bookmark.is_none() && row.bookmark.is_some() { Some(0) } else { row.recheck_at };
                let file = InputFile {
                    fingerprint: row.fingerprint,
                    identity: row.identity,
                    size: row.size.cast_unsigned(),
                    page: row.page_id.map(|id| parse_id(segment, id)).transpose()?,
                    is_provisional: row.is_provisional,
                    rejected: row.rejected.into_iter().map(str::to_owned).collect(),
                    rejects_digest: row.rejects_digest,
                    holds: row.holds.and_then(Holds::named),
                    bookmark,
                    recheck_at,
                };
                if self.file(row.path) != Some(&file) {
                    self.insert_file(row.path.into(), file);
                    has_changed = true;
                }
                Ok(())
            })?;
        }
        Ok(has_changed)
    }
}

#[cfg(test)]
mod tests {
    use pagelake_parse::PageId;
    use pagelake_store::Writer;

    use super::*;
    use crate::ledger::{Change, FileOutcome};
    use crate::page_log::PageChange;

    /// Commits a page and its file, as another process would.
    fn add_page(writer: &Writer, id: PageId, fingerprint: i64) {
        let (mut transaction, page_id) = (writer.begin().unwrap(), id.to_string());
        transaction.add_rows(&RAW, &[pages::Row { page_id: &page_id, ..Default::default() }]).unwrap();
        page_log::write(&mut transaction, vec![(id, PageChange::Added)]).unwrap();
        let (mut ledger, mut change) = (Ledger::of_files(&transaction.segments(&INPUTS)).unwrap(), Change::default());
        ledger.record_file("/a".into(), FileOutcome { fingerprint, ..FileOutcome::default() }, Vec::new(), &mut change);
        crate::commit::apply_files(&mut transaction, &ledger, &change).unwrap();
        transaction.commit().unwrap();
    }

    #[test]
    fn it_takes_in_other_commits_without_loading_itself_again() {
        let (folder, settings) = (tempfile::tempdir().unwrap(), crate::Settings::default());
        let (extractors, [one, two]) = (&settings.extractors, [1, 2].map(|id| format!("{id:032x}").parse().unwrap()));
        let writer = Writer::create(folder.path(), &extractors.definitions.groups).unwrap();
        let current = || writer.lake().pin().unwrap();
        add_page(&writer, one, 1);
        let mut ledger = Ledger::load(&current(), extractors).unwrap();
        // No table has this, so loading would lose it.
        ledger.add_entity("marker", "marker");

        add_page(&writer, two, 3);
        assert!(ledger.catch_up(&current(), extractors).unwrap());
        assert!(ledger.has_page(two) && ledger.file("/a").unwrap().fingerprint == 3);

        let selector = crate::Selector { ids: [one].into(), urls: Vec::new() };
        crate::forget(&writer, &settings, &selector).unwrap();
        writer.compact(pagelake_store::Compaction::Full, &|_, _| {}).unwrap();
        assert!(!ledger.catch_up(&current(), extractors).unwrap());
        assert!(ledger.is_forgotten(one) && !ledger.has_page(one) && ledger.mirrors(&current()));

        crate::undo_forget(&writer, &settings, &selector).unwrap();
        assert!(ledger.catch_up(&current(), extractors).unwrap());
        assert!(!ledger.is_forgotten(one) && ledger.file("/a").unwrap().fingerprint == 0);
        assert!(ledger.may_have_entity("marker", "marker"));

        ledger.invalidate();
        ledger.catch_up(&current(), extractors).unwrap();
        assert!(ledger.has_page(two) && !ledger.may_have_entity("marker", "marker"));
    }
}
