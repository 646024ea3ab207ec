//! The files and the manifest of a snapshot or an export, before they are written.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use pagelake_schemas::{CHANGED_PAGES, FORGOTTEN, FORGOTTEN_URLS, INPUTS, is_internal, merge_keys};

use crate::file::{SegmentFile, read_whole};
use crate::location::Location;
use crate::manifest::{FORMAT, FileEntry, Manifest, NO_SEGMENT, checksum};
use crate::next_version::NextVersion;
use crate::staging::StagedFile;
use crate::{Bucket, Error, MergeKeyWriter, Result, Scratch, TableFile, Transaction, Version};

pub(crate) struct Contents {
    pub(crate) manifest: Manifest,
    pub(crate) files: Vec<FileCopy>,
}

/// One file, and where it comes from.
pub(crate) struct FileCopy {
    /// `TABLE/NAME.parquet`.
    pub(crate) name: String,
    /// Whether that has a hash of the content, so that any file of this name will do.
    pub(crate) is_named_by_content: bool,
    pub(crate) entry: FileEntry,
    pub(crate) source: PathBuf,
    /// Where `source` is, unless it is local.
    pub(crate) bucket: Option<Bucket>,
    /// Keeps `source` in place, if that is a new file.
    pub(crate) staged: Option<Arc<StagedFile>>,
}

impl FileCopy {
    /// The source's bytes, verified.
    pub(crate) fn read(&self) -> Result<Vec<u8>> {
        read_whole(&self.entry, &self.source, self.bucket.as_ref())
    }
}

impl Version {
    pub(crate) fn copy_of(&self, file: &TableFile) -> FileCopy {
        FileCopy {
            name: file.relative_path.clone(),
            is_named_by_content: false,
            entry: file.entry.clone(),
            source: self.folder().join(&file.relative_path),
            bucket: self.bucket().cloned(),
            staged: None,
        }
    }

    /// The version with `_merge_keys` in place of its checkpoints and its lists of what is forgotten.
    ///
    /// A version of an earlier format stays as that release would have written it, without internal tables.
    pub(crate) fn contents(&self, scratch: &Scratch) -> Result<Contents> {
        if let Some(table) = self.groups().iter().find(|it| self.predates_purge(it)).and_then(|it| it.result_table()) {
            return Err(Error::NotPurged(table.name.clone()));
        }
        let is_private = |table: &str| match self.format() {
            FORMAT => {
                [&INPUTS, &FORGOTTEN, &FORGOTTEN_URLS, &CHANGED_PAGES].iter().any(|group| group.table(table).is_some())
            }
            _ => is_internal(table),
        };
        let mut manifest = Manifest::clone(&self.manifest);
        manifest.tables.retain(|name, _| !is_private(name));
        for group in &mut manifest.groups {
            Arc::make_mut(group).tables.retain(|table| !is_private(&table.name));
        }
        manifest.groups.retain(|group| !group.tables.is_empty());
        let files = manifest.tables.keys().flat_map(|table| self.files(table)).map(|file| self.copy_of(&file));
        let mut contents = Contents { files: files.collect(), manifest };
        if self.format() == FORMAT && self.files(&merge_keys::TABLE.name).is_empty() {
            let mut transaction = scratch.writer().begin()?;
            let mut keys = MergeKeyWriter::new(&mut transaction);
            self.for_each_merge_key(|key| keys.push(key))?;
            keys.flush()?;
            let keys = Contents::of(&mut transaction)?;
            contents.manifest.groups.extend(keys.manifest.groups);
            contents.manifest.tables.extend(keys.manifest.tables);
            contents.files.extend(keys.files);
        }
        Ok(contents)
    }
}

impl Transaction<'_> {
    /// The output of a merge as it stands, for queries to read before it is written.
    pub fn preview(&mut self) -> Result<Version> {
        let Contents { manifest, files } = Contents::of(self)?;
        let mut version = Version::unpinned(manifest, Location::folder(PathBuf::new()));
        let located = |FileCopy { name, source, bucket, .. }| (name, (source, bucket));
        version.elsewhere = files.into_iter().filter(|file| file.entry.rows > 0).map(located).collect();
        Ok(version)
    }
}

impl Contents {
    /// The table groups that a transaction has touched, in place of committing them. Each segment is named by its
    /// content, so a second run gives the same names.
    pub(crate) fn of(transaction: &mut Transaction<'_>) -> Result<Self> {
        let hash = |text: &str| checksum(blake3::Hasher::new().update(text.as_bytes()));
        for draft in &mut transaction.drafts {
            let mut taken = HashSet::new();
            for (number, segment) in draft.segments.iter_mut().enumerate() {
                // A query's result can have two equal segments. One without a key keeps their order.
                segment.id = hash(&segment.content_id());
                if !draft.group.has_key() || !taken.insert(segment.id.clone()) {
                    segment.id = format!("{number:08x}{}", segment.id);
                }
                segment.files.iter_mut().for_each(|file| file.entry.segment.clone_from(&segment.id));
            }
        }
        let nothing = Version::unpinned(Manifest::default(), Location::folder(PathBuf::new()));
        let (number, staging) = (transaction.next_number(), &transaction.writer().staging);
        let NextVersion { manifest, changed } = NextVersion::new(&nothing, &transaction.drafts, number, staging)?;
        let (committed_at, states) = (transaction.time(), transaction.states.clone());
        let manifest = Manifest { content_version: number, committed_at, states, ..manifest };
        let copy = |SegmentFile { table, entry, path, bucket, staged, .. }| FileCopy {
            name: format!("{}/{}", table.name, manifest.table(&table.name).name_of(&entry)),
            is_named_by_content: entry.segment != NO_SEGMENT,
            entry,
            source: path,
            bucket,
            staged,
        };
        Ok(Self { files: changed.into_values().flatten().map(copy).collect(), manifest })
    }
}
