//! A folder or a bucket that holds, or is to hold, one version as plain files.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::bucket::is_url;
use crate::error::Context;
use crate::{Bucket, Error, Result};

/// A file that is being written. It is outside every table's folder.
const DRAFT_PREFIX: &str = ".draft-";

#[derive(Clone, Debug)]
pub(crate) struct Location {
    /// The folder, or the URL.
    pub(crate) path: PathBuf,
    pub(crate) bucket: Option<Bucket>,
}

impl Location {
    pub(crate) fn folder(path: PathBuf) -> Self {
        Self { path, bucket: None }
    }

    pub(crate) fn at(path: &Path) -> Result<Self> {
        let bucket = is_url(path).then(|| Bucket::open(path)).transpose().cannot("open", path)?;
        Ok(Self { path: path.to_owned(), bucket })
    }

    /// A folder or a prefix inside this one.
    pub(crate) fn child(&self, name: &str) -> Self {
        Self { path: self.path.join(name), bucket: self.bucket.as_ref().map(|bucket| bucket.child(name)) }
    }

    pub(crate) fn read_if_present(&self, name: &str) -> Result<Option<Vec<u8>>> {
        match self.read(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some).cannot("read", &self.path.join(name)),
        }
    }

    pub(crate) fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        match &self.bucket {
            Some(bucket) => bucket.get(name).map(Vec::from),
            None => fs::read(self.path.join(name)),
        }
    }

    /// Writes a file whole or not at all. Its content survives a power cut.
    pub(crate) fn write(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        let path = self.path.join(name);
        let write_local = |bytes: &[u8]| {
            let draft = self.path.join(format!("{DRAFT_PREFIX}{}", name.replace('/', "-")));
            fs::create_dir_all(path.parent().unwrap_or(&self.path))?;
            File::create(&draft).and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_all()))?;
            fs::rename(draft, &path)
        };
        match &self.bucket {
            Some(bucket) => bucket.put(name, bytes),
            None => write_local(&bytes),
        }
        .cannot("write", &path)
    }

    /// Makes a folder, and keeps other writers out of it while the result lives. A bucket has no locks.
    pub(crate) fn lock(&self) -> Result<Option<File>> {
        if self.bucket.is_some() {
            return Ok(None);
        }
        let folder =
            fs::create_dir_all(&self.path).and_then(|()| File::open(&self.path)).cannot("write", &self.path)?;
        match folder.try_lock() {
            Err(TryLockError::WouldBlock) => Err(Error::Overtaken(self.path.clone())),
            // Some network file systems have none either.
            _ => Ok(Some(folder)),
        }
    }

    /// The file need not exist.
    pub(crate) fn delete(&self, name: &str) -> Result<()> {
        let path = self.path.join(name);
        match self.bucket.as_ref().map_or_else(|| fs::remove_file(&path), |bucket| bucket.delete(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            deleted => deleted.cannot("delete", &path),
        }
    }

    /// Removes the empty folders here, and then this one if that leaves it empty. A bucket has none.
    pub(crate) fn remove_empty_folders(&self) {
        if self.bucket.is_none() {
            for name in crate::layout::names_in(&self.path).unwrap_or_default() {
                let _ = fs::remove_dir(self.path.join(name));
            }
            let _ = fs::remove_dir(&self.path);
        }
    }

    /// Makes the names in these folders survive a power cut.
    pub(crate) fn sync(&self, folders: &[&str]) -> Result<()> {
        let paths: Vec<PathBuf> =
            folders.iter().filter(|_| self.bucket.is_none()).map(|name| self.path.join(name)).collect();
        crate::disk::sync_all(&paths)
    }

    /// The files here and one folder down, each with its tag if it is in a bucket.
    pub(crate) fn list(&self) -> Result<BTreeMap<String, Option<String>>> {
        if let Some(bucket) = &self.bucket {
            return Ok(bucket
                .list()
                .cannot("list", &self.path)?
                .into_iter()
                .map(|(name, object)| (name, object.e_tag))
                .collect());
        }
        let mut files = BTreeMap::new();
        for name in crate::layout::names_in(&self.path)? {
            if self.path.join(&name).is_dir() {
                files.extend(
                    crate::layout::names_in(&self.path.join(&name))?
                        .into_iter()
                        .map(|inner| (format!("{name}/{inner}"), None)),
                );
            } else {
                files.insert(name, None);
            }
        }
        Ok(files)
    }

    pub(crate) fn is_draft(name: &str) -> bool {
        name.starts_with(DRAFT_PREFIX)
    }
}
