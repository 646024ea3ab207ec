//! A lake, opened for reading.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::error::Context;
use crate::layout::{self, CURRENT, MANIFEST, UNFINISHED};
use crate::location::Location;
use crate::manifest::Manifest;
use crate::version::LastRead;
use crate::{Error, IngestLock, LockHolder, Result, Version};

/// A lake or an export of one. Reading it needs no write access.
#[derive(Clone, Debug)]
pub struct Lake {
    pub(crate) root: PathBuf,
    pub(crate) storage: Storage,
    pub(crate) last_read: LastRead,
}

#[derive(Clone, Debug)]
pub(crate) enum Storage {
    /// Has versions, and a link to the current one.
    Live,
    /// One version, in this folder: an export, a snapshot, or a copy that followed the links.
    Frozen(PathBuf),
    /// An export in a bucket.
    Remote(Location, Arc<Manifest>),
}

/// The lake, snapshot or export that a path lies in once its links are followed. The path need not exist.
pub fn lake_around(path: &Path) -> Option<PathBuf> {
    let is_lake = |folder: &&Path| {
        let manifest = folder.join(MANIFEST);
        let is_frozen = std::fs::read(&manifest).is_ok_and(|bytes| Manifest::parse(&bytes, &manifest).is_ok());
        is_frozen || folder.join(layout::VERSIONS).is_dir() && folder.join(CURRENT).symlink_metadata().is_ok()
    };
    real_path(path).ok()?.ancestors().filter(is_lake).last().map(Path::to_owned)
}

/// The absolute path, with links followed, dangling ones too. What does not exist is taken as it would be made.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    Ok(resolve(&std::path::absolute(path)?, 40))
}

fn resolve(path: &Path, links_left: u8) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in path.components() {
        match resolved.join(part).read_link() {
            _ if part == Component::ParentDir => drop(resolved.pop()),
            Ok(target) if links_left > 0 => resolved = resolve(&resolved.join(target), links_left - 1),
            _ => resolved.push(part),
        }
    }
    resolved
}

impl Lake {
    /// Opens the lake in a folder, or the export at an `s3://` prefix.
    pub fn open(root: &Path) -> Result<Self> {
        let location = Location::at(root)?;
        if location.bucket.is_some() {
            return Self::open_remote(location);
        }
        let root = match root.canonicalize() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(Error::NoLake(root.display().to_string()));
            }
            root_found => root_found.cannot("open", root)?,
        };
        let frozen = [root.clone(), root.join(CURRENT)].into_iter().find(|folder| folder.join(MANIFEST).is_file());
        let storage = match frozen.filter(|_| !root.join(CURRENT).is_symlink()) {
            Some(folder) => Storage::Frozen(folder),
            None if root.join(UNFINISHED).exists() => return Err(Error::Unfinished(root)),
            None => layout::current_folder(&root).map(|_| Storage::Live)?,
        };
        Ok(Self::new(root, storage))
    }

    /// As [`open`](Self::open), even if the link to the current version is missing.
    pub fn open_damaged(root: &Path) -> Result<Self> {
        match Self::open(root) {
            Err(Error::Damaged { .. }) if root.join(layout::VERSIONS).is_dir() => {
                Ok(Self::new(root.canonicalize().cannot("open", root)?, Storage::Live))
            }
            lake => lake,
        }
    }

    fn new(root: PathBuf, storage: Storage) -> Self {
        Self { root, storage, last_read: LastRead::default() }
    }

    fn open_remote(location: Location) -> Result<Self> {
        let (root, path) = (location.path.clone(), location.path.join(MANIFEST));
        match location.read(MANIFEST) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(if location.read(UNFINISHED).is_ok() {
                Error::Unfinished(root)
            } else {
                Error::NoLake(root.display().to_string())
            }),
            bytes => {
                let manifest = Manifest::parse(&bytes.cannot("fetch", &path)?, &path)?;
                Ok(Self::new(root, Storage::Remote(location, manifest.into())))
            }
        }
    }

    /// The lake's folder, as an absolute path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The lake that this is a version or a snapshot of, if it was opened by that one's own folder.
    pub fn parent(&self) -> Option<Self> {
        let folder =
            self.root.parent().filter(|it| it.ends_with(layout::VERSIONS) || it.ends_with(layout::SNAPSHOTS))?;
        let lake =
            self.is_export().then(|| folder.parent()).flatten().filter(|root| root.join(CURRENT).is_symlink())?;
        Some(Self::new(lake.to_owned(), Storage::Live))
    }

    /// Where the search index is kept, if the lake has one. The store never reads it.
    pub fn search_folder(&self) -> PathBuf {
        self.root.join(layout::SEARCH)
    }

    /// Whether this process may write to it: it is not an export, and new files would belong to the lake's owner.
    pub fn is_own(&self) -> bool {
        matches!(self.storage, Storage::Live) && crate::owner::check(&self.root).is_ok()
    }

    /// Whether it is one version in the shape of an export, which a merge can update.
    pub fn is_export(&self) -> bool {
        match &self.storage {
            Storage::Live => false,
            Storage::Frozen(folder) => *folder == self.root,
            Storage::Remote(..) => true,
        }
    }

    /// The newest version, which then stays whole whatever is committed or expired.
    pub fn pin(&self) -> Result<Version> {
        match &self.storage {
            Storage::Frozen(folder) => return Version::pin(folder.clone(), &self.last_read),
            Storage::Remote(location, manifest) => {
                return Ok(Version::unpinned(Arc::clone(manifest), location.clone()));
            }
            Storage::Live => {}
        }
        let mut folder = layout::current_folder(&self.root)?;
        loop {
            let pinned = Version::pin(folder.clone(), &self.last_read);
            // It can only have expired under us if it is no longer the current one.
            let current = layout::current_folder(&self.root)?;
            if pinned.is_ok() || current == folder {
                return pinned;
            }
            folder = current;
        }
    }

    /// Pins a committed version by its number. `None` if it has expired, or is newer than the current one.
    pub fn pin_number(&self, number: u64) -> Result<Option<Version>> {
        let newest = self.pin()?;
        if number >= newest.number() || !matches!(self.storage, Storage::Live) {
            return Ok(Some(newest).filter(|newest| newest.number() == number));
        }
        let folder = self.root.join(layout::version_folder(number));
        // An old manifest must not evict the current one from the cache.
        match Version::pin(folder.clone(), &LastRead::default()) {
            Err(_) if !folder.exists() => Ok(None),
            pinned => pinned.map(Some),
        }
    }

    /// Whether a version is still the newest.
    pub fn is_current(&self, version: &Version) -> bool {
        !matches!(self.storage, Storage::Live)
            || layout::current_folder(&self.root).is_ok_and(|current| current == version.folder())
    }

    /// The process that is loading into the lake, if one is.
    pub fn ingester(&self) -> Option<LockHolder> {
        IngestLock::holder(&self.root)
    }

    /// What the running ingester last said of itself: see [`IngestLock::announce`].
    pub fn ingester_state(&self) -> Option<serde_json::Value> {
        IngestLock::announced(&self.root)
    }

    /// What an ingester last said of the files that it skipped: see [`IngestLock::note_skipped_files`].
    pub fn skipped_files(&self) -> Option<serde_json::Value> {
        IngestLock::skipped_files(&self.root)
    }

    /// How many versions are on disk.
    pub fn versions_kept(&self) -> Result<usize> {
        Ok(layout::versions(&self.root)?.len().max(1))
    }
}
