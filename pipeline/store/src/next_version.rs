//! What the next version consists of, worked out before anything of it is published.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use pagelake_schemas::{Table, TableGroup, usual_name};

use crate::changes::Changes;
use crate::encode::FileWriter;
use crate::file::SegmentFile;
use crate::manifest::{FORMAT, Manifest, NO_SEGMENT, TableEntry};
use crate::staging::Staging;
use crate::{Error, Result, Segment, Version};

/// A table group as the next version will have it.
pub(crate) struct Draft {
    pub(crate) group: Arc<TableGroup>,
    pub(crate) segments: Vec<Segment>,
    /// The tables of which no old file may be kept, not even one without rows.
    pub(crate) renewed: HashSet<String>,
    /// What has happened to its rows. Merging or packing segments is no change.
    pub(crate) changes: Changes,
}

impl Draft {
    /// The table group with none of its old files.
    pub(crate) fn empty(group: &Arc<TableGroup>) -> Self {
        let renewed = group.tables.iter().map(|table| table.name.clone()).collect();
        Self { group: Arc::clone(group), segments: Vec::new(), renewed, changes: Changes::all() }
    }

    /// A table's files in name order. An empty table has one with no rows, since most readers cannot
    /// open an empty folder.
    fn files_of(&self, table: &Arc<Table>, base: &Version, staging: &Staging) -> Result<Vec<SegmentFile>> {
        let all_files = self.segments.iter().flat_map(|segment| &segment.files);
        let mut files: Vec<SegmentFile> = all_files.filter(|file| file.table.name == table.name).cloned().collect();
        files.sort_by(|a, b| a.entry.segment.cmp(&b.entry.segment));
        if files.is_empty() {
            let may_keep = |file: &SegmentFile| file.entry.segment == NO_SEGMENT && !self.renewed.contains(&table.name);
            let write = || FileWriter::create(staging, &self.group, table)?.finish(NO_SEGMENT);
            files.push(base.segment_files(table).find(may_keep).map_or_else(write, Ok)?);
        }
        Ok(files)
    }
}

pub(crate) struct NextVersion {
    pub(crate) manifest: Manifest,
    /// The files of each table that differs from the base's, in the manifest's order.
    pub(crate) changed: BTreeMap<String, Vec<SegmentFile>>,
}

impl NextVersion {
    /// `base` with these table groups in place of its own. Every other table is carried along.
    pub(crate) fn new(base: &Version, drafts: &[Draft], version: u64, staging: &Staging) -> Result<Self> {
        let mut manifest = Manifest { format: FORMAT, version, is_checked: true, ..Manifest::clone(&base.manifest) };
        let mut changed = BTreeMap::new();
        for draft in drafts {
            match manifest.groups.iter_mut().find(|group| group.name == draft.group.name) {
                Some(group) => *group = Arc::clone(&draft.group),
                None => manifest.groups.push(Arc::clone(&draft.group)),
            }
            for table in &draft.group.tables {
                let (before, files) = (base.manifest.table(&table.name), draft.files_of(table, base, staging)?);
                let kept: HashSet<_> = files.iter().map(|file| &file.entry).collect();
                let only_grows = before.files.iter().all(|file| kept.contains(file));
                let mut entry = TableEntry {
                    generation: if only_grows { before.generation } else { version },
                    content_version: before.content_version,
                    files: files.iter().map(|file| file.entry.clone()).collect(),
                };
                if entry != *before || draft.renewed.contains(&table.name) {
                    changed.insert(table.name.clone(), files);
                    if !draft.changes.is_empty() {
                        entry.content_version = version;
                    }
                }
                manifest.tables.insert(table.name.clone(), entry);
            }
        }
        manifest.groups.retain(|group| !group.tables.is_empty());
        // A table that its table group no longer has leaves the lake.
        let has = |groups: &[Arc<TableGroup>], table: &str| groups.iter().any(|group| group.table(table).is_some());
        manifest.tables.retain(|table, _| has(&manifest.groups, table) || !has(base.groups(), table));
        let tables = || manifest.groups.iter().flat_map(|group| &group.tables);
        let is_twice = |name: &str| tables().filter(|table| table.name == name).count() > 1;
        if let Some(name) = tables().find_map(|table| usual_name(&table.name).filter(|_| is_twice(&table.name))) {
            return Err(Error::BothNamesTaken(name.to_owned()));
        }
        manifest.flaw().map_or(Ok(Self { manifest, changed }), |flaw| Err(Error::BadManifest(flaw)))
    }
}
