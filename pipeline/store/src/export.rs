//! Copying one version, as plain files, to a folder or a bucket.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use md5::{Digest, Md5};

use crate::error::{Context, MustExist};
use crate::layout::{MANIFEST, UNFINISHED};
use crate::location::Location;
use crate::{Error, Progress, Result, TableFile, Version, failpoint, map_in_parallel};

/// Starts the name of each extra file, so that a later try knows them for an earlier one's.
pub const EXTRA_PREFIX: &str = "view-part-";
const COPIES_AT_ONCE: usize = 8;

/// What an export did.
#[derive(Debug)]
pub struct Exported {
    /// The files of the version, and the extra ones.
    pub files: usize,
    /// Those that an earlier, unfinished export had copied.
    pub resumed: usize,
    /// The size of them all.
    pub bytes: u64,
}

impl Version {
    /// Copies the version to a new folder or an `s3://` prefix, or finishes an earlier try.
    /// The manifest goes last, so nothing takes an unfinished export for a lake.
    /// `extras` are local files that go along, each with its name there, `FOLDER/NAME.parquet`.
    pub fn export(&self, destination: &Path, extras: &[(String, PathBuf)], progress: Progress<'_>) -> Result<Exported> {
        let location = Location::at(destination)?;
        let present = location.list()?;
        if !present.contains_key(UNFINISHED) && present.keys().any(|name| !Location::is_draft(name)) {
            return Err(Error::NotEmpty(destination.to_owned()));
        }
        location.write(UNFINISHED, b"This export is not finished. Run the same `pagelake export` again.\n".to_vec())?;
        location.sync(&[""])?;

        // The earlier try may have been of another version, whose rows plain readers would add.
        let files: Vec<TableFile> = self.stored_tables().flat_map(|table| self.files(table)).collect();
        let wanted: HashSet<&str> = files.iter().map(|file| file.relative_path.as_str()).collect();
        let is_ours = |name: &str| {
            let is_in_table = name.split_once('/').is_some_and(|(_, file)| {
                (file.starts_with(|c: char| c.is_ascii_digit()) || file.starts_with(EXTRA_PREFIX))
                    && file.ends_with(".parquet")
            });
            is_in_table || name == MANIFEST || (Location::is_draft(name) && !name.ends_with(UNFINISHED))
        };
        present
            .keys()
            .filter(|name| is_ours(name) && !wanted.contains(name.as_str()))
            .try_for_each(|name| location.delete(name))?;

        let (done, bytes, has_failed) =
            (AtomicU64::new(0), files.iter().map(|file| file.bytes).sum(), AtomicBool::new(false));
        let copied = map_in_parallel(&files, COPIES_AT_ONCE, |file| {
            // Each further file would wait through all its retries too.
            if has_failed.load(Ordering::Relaxed) {
                return Ok(false);
            }
            let copied = self
                .copy(file, &location, present.get(&file.relative_path))
                .inspect_err(|_| has_failed.store(true, Ordering::Relaxed));
            progress(done.fetch_add(file.bytes, Ordering::Relaxed) + file.bytes, bytes);
            copied
        });
        let resumed =
            copied.into_iter().collect::<Result<Vec<bool>>>()?.into_iter().filter(|&is_copied| !is_copied).count();
        let mut extra_bytes = 0;
        for (name, source) in extras {
            let content = std::fs::read(source).cannot("read", source)?;
            extra_bytes += content.len() as u64;
            location.write(name, content)?;
        }
        let extra_folders = extras.iter().filter_map(|(name, _)| name.split('/').next());
        location.sync(&self.stored_tables().chain(extra_folders).chain([""]).collect::<Vec<_>>())?;
        location.write(MANIFEST, self.manifest.for_readers().to_bytes())?;
        location.sync(&[""])?;
        location.delete(UNFINISHED)?;
        Ok(Exported { files: files.len() + extras.len(), resumed, bytes: bytes + extra_bytes })
    }

    /// Returns false if the file was there already. `present` is its tag, if its name is taken.
    fn copy(&self, file: &TableFile, location: &Location, present: Option<&Option<String>>) -> Result<bool> {
        let (name, source) = (&file.relative_path, self.folder().join(&file.relative_path));
        let bytes = self.location.read(name).must_exist(&source)?;
        if let Some(problem) = file.entry.problem(&bytes) {
            return Err(Error::damaged(&source, format!("it {problem}")));
        }
        let is_there = match present {
            // The tag of an object that was put whole is its MD5, unless the bucket encrypts it.
            Some(Some(tag)) => tag.trim_matches('"') == format!("{:x}", Md5::digest(&bytes)),
            Some(None) => location.read(name).is_ok_and(|there| there == bytes),
            None => false,
        };
        if !is_there {
            location.write(name, bytes)?;
            failpoint("export.copied").cannot("write", &location.path)?;
        }
        Ok(!is_there)
    }
}
