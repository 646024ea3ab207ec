//! One version of a lake, held for reading.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use pagelake_schemas::{Definitions, Table, TableGroup, is_internal};

use crate::error::{Context, MustExist};
use crate::file::SegmentFile;
use crate::layout::MANIFEST;
use crate::location::Location;
use crate::manifest::{FileEntry, Manifest, NO_SEGMENT};
use crate::{Bucket, Error, Result, Segment};

/// The content of a lake after one commit. Its files stay in place for as long as this lives.
#[derive(Debug)]
pub struct Version {
    pub(crate) manifest: Arc<Manifest>,
    pub(crate) location: Location,
    /// The manifest, under a shared lock that expiry respects.
    pub(crate) _pin: Option<File>,
    /// During a repair: sound copies elsewhere in the lake, by the path of the damaged file.
    pub(crate) copies: HashMap<PathBuf, PathBuf>,
    /// In the preview of a merge: where each file is, by its relative path.
    pub(crate) elsewhere: HashMap<String, (PathBuf, Option<Bucket>)>,
}

/// The manifest that was read or written last. A daemon pins each version several times, and the
/// manifest of a large lake has megabytes.
#[derive(Clone, Debug, Default)]
pub(crate) struct LastRead(Arc<Mutex<Option<ManifestInFile>>>);

type ManifestInFile = (FileState, Arc<Manifest>);

/// A file's path, inode, size and time of change.
type FileState = (PathBuf, u64, u64, i64, i64);

impl LastRead {
    fn state(path: &Path, file: &Metadata) -> FileState {
        (path.to_owned(), file.ino(), file.len(), file.ctime(), file.ctime_nsec())
    }

    fn get(&self, path: &Path, file: &Metadata) -> Option<Arc<Manifest>> {
        let last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        last.as_ref().filter(|(state, _)| *state == Self::state(path, file)).map(|(_, manifest)| Arc::clone(manifest))
    }

    pub(crate) fn set(&self, path: &Path, file: &Metadata, manifest: Arc<Manifest>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some((Self::state(path, file), manifest));
    }
}

/// One Parquet file of a table.
#[derive(Clone, Debug)]
pub struct TableFile {
    /// `TABLE/NAME.parquet`, within the version's folder.
    pub relative_path: String,
    /// Its rows.
    pub rows: u64,
    /// Its size.
    pub bytes: u64,
    pub(crate) entry: FileEntry,
}

impl Version {
    /// A version that nothing keeps from expiring.
    pub(crate) fn unpinned(manifest: impl Into<Arc<Manifest>>, location: Location) -> Self {
        Self { manifest: manifest.into(), location, _pin: None, copies: HashMap::new(), elsewhere: HashMap::new() }
    }

    /// Pins the version in a folder. Needs no write access.
    pub(crate) fn pin(folder: PathBuf, last_read: &LastRead) -> Result<Self> {
        let path = folder.join(MANIFEST);
        let mut pin = File::open(&path).must_exist(&path)?;
        // A file system without locks can only hold a copy, which nothing expires.
        let _ = pin.lock_shared();
        // Expiry may have renamed the folder away between the open and the lock.
        let metadata = std::fs::metadata(&path).must_exist(&path)?;
        let manifest = match last_read.get(&path, &metadata) {
            Some(manifest) => manifest,
            None => {
                let mut bytes = Vec::new();
                pin.read_to_end(&mut bytes).cannot("read", &path)?;
                let manifest = Arc::new(Manifest::parse(&bytes, &path)?);
                last_read.set(&path, &metadata, Arc::clone(&manifest));
                manifest
            }
        };
        Ok(Self { _pin: Some(pin), ..Self::unpinned(manifest, Location::folder(folder)) })
    }

    /// The version's number, which each commit raises by one.
    pub fn number(&self) -> u64 {
        self.manifest.version
    }

    /// The number of the last version that changed rows. Compaction leaves it as it is, and so does a refresh of the
    /// tables defined by SQL.
    pub fn content_number(&self) -> u64 {
        self.manifest.content_version
    }

    /// The number of the last version that changed the rows of one table.
    pub fn content_number_of(&self, table: &str) -> u64 {
        self.manifest.table(table).content_version
    }

    /// The number of the last version that `repair` made, or 0.
    pub fn repaired_number(&self) -> u64 {
        self.manifest.repaired_version
    }

    /// The lake format that it is written in.
    pub fn format(&self) -> u64 {
        self.manifest.format
    }

    /// When it was committed, in microseconds since 1970.
    pub fn committed_at(&self) -> i64 {
        self.manifest.committed_at
    }

    /// The folder that holds one folder for each table.
    pub fn folder(&self) -> &Path {
        &self.location.path
    }

    /// The bucket, if the version is an export in one. [`folder`](Self::folder) is then its URL.
    pub fn bucket(&self) -> Option<&Bucket> {
        self.location.bucket.as_ref()
    }

    /// The table groups that the manifest defines. In format 1 it defines none.
    pub fn groups(&self) -> &[Arc<TableGroup>] {
        &self.manifest.groups
    }

    /// The table group that has a table.
    pub fn group_of(&self, table: &str) -> Option<&Arc<TableGroup>> {
        self.groups().iter().find(|group| group.table(table).is_some())
    }

    /// The tables to offer a reader: the version's, and those of `definitions` that it lacks.
    pub fn tables(&self, definitions: &Definitions) -> Vec<Arc<Table>> {
        definitions.tables_with(self.groups())
    }

    /// The names of the tables that have a folder, without the internal ones.
    pub fn stored_tables(&self) -> impl Iterator<Item = &str> {
        self.manifest.tables.keys().map(String::as_str).filter(|name| !is_internal(name))
    }

    /// The files of a table: at least one, unless the version lacks the table.
    pub fn files(&self, table: &str) -> Vec<TableFile> {
        let entry = self.manifest.table(table);
        let file = |file: &FileEntry| TableFile {
            relative_path: format!("{table}/{}", entry.name_of(file)),
            rows: file.rows,
            bytes: file.bytes,
            entry: file.clone(),
        };
        entry.files.iter().map(file).collect()
    }

    /// Whether it stores fetches. A version of format 1 or 2 does not.
    pub fn has_fetches(&self) -> bool {
        !self.files(&pagelake_schemas::fetch_group(self.groups()).tables[0].name).is_empty()
    }

    /// The number of rows in a table.
    pub fn rows(&self, table: &str) -> u64 {
        self.manifest.table(table).files.iter().map(|file| file.rows).sum()
    }

    /// The size of a table's files.
    pub fn bytes(&self, table: &str) -> u64 {
        self.manifest.table(table).files.iter().map(|file| file.bytes).sum()
    }

    /// The segments of a table group.
    pub fn segments(&self, group: &Arc<TableGroup>) -> Vec<Segment> {
        let mut segments: Vec<Segment> = Vec::new();
        let mut index = HashMap::new();
        for table in &group.tables {
            for file in self.segment_files(table).filter(|file| file.entry.segment != NO_SEGMENT) {
                let at = *index.entry(file.entry.segment.clone()).or_insert(segments.len());
                if at == segments.len() {
                    segments.push(Segment::new(group, file.entry.segment.clone(), Vec::new()));
                }
                segments[at].files.push(file);
            }
        }
        segments
    }

    /// The segments of a table group, with the [parts](Segment::parts) of each pack in its place.
    pub fn parts(&self, group: &Arc<TableGroup>) -> Result<Vec<Segment>> {
        Segment::parts_of(&self.segments(group))
    }

    /// The error for rows of this version that make no sense.
    pub fn damaged(&self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
        Error::damaged(self.folder(), cause)
    }

    /// Where to read one of a table's files.
    pub(crate) fn path_of(&self, table: &str, file: &FileEntry) -> PathBuf {
        let path = self.folder().join(table).join(self.manifest.table(table).name_of(file));
        self.copies.get(&path).cloned().unwrap_or(path)
    }

    pub(crate) fn segment_files(&self, table: &Arc<Table>) -> impl Iterator<Item = SegmentFile> {
        self.manifest.table(&table.name).files.iter().map(move |file| SegmentFile {
            table: Arc::clone(table),
            entry: file.clone(),
            path: self.path_of(&table.name, file),
            bucket: self.bucket().cloned(),
            offset: None,
            staged: None,
        })
    }
}
