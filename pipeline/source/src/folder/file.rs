//! A file as an [`Input`].

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pagelake_parse::Micros;

use super::metadata::FileMetadata;
#[cfg(target_os = "linux")]
use super::page_cache;
use super::paths::{path_of, source_name};
use super::reader::FileReader;
use super::shared::Folders;
use crate::{Description, Input, InputState, ListEntry, OpenInput, OpenOptions};

pub(super) struct FileInput {
    name: Box<str>,
    /// Only if the path is not UTF-8, and so differs from the name.
    raw_path: Option<Box<Path>>,
    folders: Arc<Folders>,
}

impl FileInput {
    /// `path` must be absolute.
    pub(super) fn new(path: PathBuf, folders: &Arc<Folders>) -> Arc<Self> {
        let (name, raw_path) = match path.into_os_string().into_string() {
            Ok(name) => (name.into(), None),
            Err(raw) => (source_name(raw.as_ref()).into(), Some(PathBuf::from(raw).into())),
        };
        Arc::new(Self { name, raw_path, folders: Arc::clone(folders) })
    }

    /// `None` if no load would read it.
    pub(super) fn describe(&self) -> Option<Description> {
        let (selection, metadata) = (&self.folders.selection, FileMetadata::at(self.path()));
        let below = selection.folder_around(self.path()).and_then(|folder| self.path().strip_prefix(folder).ok());
        let depth = below.map_or(1, |below| below.components().count());
        Some(Description {
            input: ListEntry::line(&self.name, depth, &selection.role_of(self.path()))?,
            bytes: metadata.map(|metadata| metadata.size),
            version: metadata.and_then(|metadata| Some(format!("{}-{}", metadata.modified_at?, metadata.size))),
            checkpoint: (self.name().to_owned(), metadata.map_or(0, |metadata| metadata.fingerprint)),
        })
    }

    fn path(&self) -> &Path {
        self.raw_path.as_deref().unwrap_or(Path::new(&*self.name))
    }
}

impl Input for FileInput {
    fn name(&self) -> &str {
        &self.name
    }

    fn fingerprint(&self) -> Option<i64> {
        FileMetadata::at(self.path()).map(|metadata| metadata.fingerprint)
    }

    fn is_unchanged(&self, committed: &InputState) -> bool {
        self.fingerprint().is_some_and(|fingerprint| self.folders.is_unchanged(committed, fingerprint))
    }

    fn open(&self, options: &OpenOptions<'_>) -> io::Result<OpenInput> {
        FileReader::open(self.path(), &self.folders, options)
            .map_err(|error| if self.folders.must_exist { io::Error::other(error) } else { error })
    }

    #[cfg(target_os = "linux")]
    fn wants_prefetch(&self) -> bool {
        page_cache::is_uncached(self.path())
    }

    #[cfg(target_os = "linux")]
    fn prefetch(&self) {
        page_cache::prefetch(self.path());
    }
}

/// If the file with this input name exists: what `pages.modified_at` would be for its pages now.
pub fn modified_at(name: &str) -> Option<Option<Micros>> {
    let path = Some(path_of(name)).filter(|path| path.is_absolute() && path.is_file())?;
    Some(FileMetadata::at(&path)?.modified_at)
}
