//! Writing an export to a folder or a bucket, so that it can be stopped at any point and run again.
//!
//! A marker file goes first and the manifest last, so nothing takes an unfinished export for a lake.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use md5::{Digest, Md5};

use crate::contents::{Contents, FileCopy};
use crate::error::{Context, MustExist};
use crate::layout::{MANIFEST, UNFINISHED};
use crate::location::Location;
use crate::staging::unique_name;
use crate::{Bucket, Error, Progress, Result, failpoint, map_in_parallel};

/// Starts the name of each extra file, so that a later try knows them for an earlier one's.
pub const EXTRA_PREFIX: &str = "view-part-";
/// The folder in an export for other exports that are to be merged into it.
pub(crate) const PARTS: &str = "_parts";
/// The marker of a merge into one of its own sources. With [`UNFINISHED`], any export could overwrite that source.
const UPDATING: &str = "merge-unfinished.txt";
const COPIES_AT_ONCE: u64 = 16;
/// Each file that is being copied is in memory. Fewer are copied at once if they would take more than this.
const COPY_BYTES: u64 = 256 << 20;

/// What an export or a merge wrote.
#[derive(Debug)]
pub struct Exported {
    /// The files of the version, and the extra ones.
    pub files: usize,
    /// Those that the destination had already.
    pub resumed: usize,
    /// The size of them all.
    pub bytes: u64,
}

/// The files at a location, each with its tag if it is in a bucket.
type Listing = BTreeMap<String, Option<String>>;

pub(crate) struct Destination {
    location: Location,
    marker: &'static str,
    /// The manifest that is to be replaced. Its files stay until then.
    replaced: Option<Vec<u8>>,
}

impl Destination {
    /// Fails unless it is empty or an unfinished export. It writes nothing yet.
    pub(crate) fn new(location: Location) -> Result<Self> {
        Self { location, marker: UNFINISHED, replaced: None }.checked()
    }

    /// For a merge that has the destination, with this manifest or none, among its sources.
    pub(crate) fn updating(location: Location, manifest: Option<Vec<u8>>) -> Result<Self> {
        Self { location, marker: UPDATING, replaced: manifest }.checked()
    }

    /// Whether an earlier run began to write to it, and has not ended.
    pub(crate) fn is_unfinished(&self) -> Result<bool> {
        Ok(self.location.read_if_present(self.marker)?.is_some())
    }

    fn checked(self) -> Result<Self> {
        self.list_if_free().map(|_| self)
    }

    fn list_if_free(&self) -> Result<Listing> {
        let present = self.location.list()?;
        let is_part = |name: &str| self.marker == UPDATING && name.split('/').next() == Some(PARTS);
        let is_in_the_way = |name: &String| !Location::is_draft(name) && !is_part(name);
        if self.replaced.is_none() && !present.contains_key(self.marker) && present.keys().any(is_in_the_way) {
            return Err(Error::NotEmpty(self.location.path.clone()));
        }
        if self.marker == UPDATING && self.location.read_if_present(MANIFEST)? != self.replaced {
            return Err(Error::Overtaken(self.location.path.clone()));
        }
        Ok(present)
    }

    /// `extras` are local files that go along, each with its name there, `FOLDER/NAME.parquet`.
    pub(crate) fn write(
        &self,
        contents: &Contents,
        extras: &[(String, PathBuf)],
        progress: Progress<'_>,
    ) -> Result<Exported> {
        let location = &self.location;
        let _lock = location.lock()?;
        let (present, claim) = (self.list_if_free()?, self.claim()?);
        let wanted: HashSet<&str> = contents.files.iter().map(|file| file.name.as_str()).collect();
        if self.replaced.is_none() {
            // An earlier try may have been of another version, whose rows plain readers would add.
            present.get(MANIFEST).map_or(Ok(()), |_| location.delete(MANIFEST))?;
            self.delete_others(&present, &wanted)?;
        }
        let mut exported = self.copy_all(&contents.files, &present, progress)?;
        for (name, source) in extras {
            let content = std::fs::read(source).cannot("read", source)?;
            (exported.files, exported.bytes) = (exported.files + 1, exported.bytes + content.len() as u64);
            location.write(name, content)?;
        }
        let wanted: HashSet<&str> = wanted.into_iter().chain(extras.iter().map(|(name, _)| name.as_str())).collect();
        self.sync_folders_of(wanted.iter().copied())?;

        self.check_claim(&claim)?;
        let present = self.list_if_free()?;
        if !wanted.iter().all(|&name| present.contains_key(name)) {
            return Err(Error::Overtaken(location.path.clone()));
        }
        location.write(MANIFEST, contents.manifest.to_bytes())?;
        location.sync(&[""])?;
        failpoint("export.manifest").cannot("write", &location.path)?;
        // A merge deletes the parts that it finds unfinished, and this may be one.
        if self.marker == UNFINISHED && self.check_claim(&claim).is_err() {
            location.delete(MANIFEST)?;
            return Err(Error::Overtaken(location.path.clone()));
        }
        self.delete_others(&present, &wanted)?;
        location.delete(self.marker)?;
        Ok(exported)
    }

    /// Writes the marker, with a text that no other run has.
    fn claim(&self) -> Result<Vec<u8>> {
        let claim = format!("This export is not finished. Run the same command again.\nRun {}\n", unique_name());
        self.location.write(self.marker, claim.clone().into_bytes())?;
        if self.replaced.is_some() {
            // The run that made this export may have died just before it removed its own marker.
            self.location.delete(UNFINISHED)?;
        }
        self.location.sync(&[""])?;
        Ok(claim.into_bytes())
    }

    /// A bucket has no locks. Of two runs at once, the one that began first gives up here.
    fn check_claim(&self, claim: &[u8]) -> Result<()> {
        match self.location.read_if_present(self.marker)? {
            Some(found) if found == claim => return Ok(()),
            Some(_) => {}
            // The other has ended, and this one may have copied files since. Plain readers must not trust them.
            None => drop(self.claim()?),
        }
        Err(Error::Overtaken(self.location.path.clone()))
    }

    /// Deletes the files of tables that are not wanted.
    fn delete_others(&self, present: &Listing, wanted: &HashSet<&str>) -> Result<()> {
        let others: Vec<_> = present.keys().filter(|name| is_ours(name) && !wanted.contains(name.as_str())).collect();
        delete_all(&self.location, &others)?;
        self.sync_folders_of(others.iter().map(|name| name.as_str()))
    }

    fn sync_folders_of<'a>(&self, files: impl Iterator<Item = &'a str>) -> Result<()> {
        let folders: HashSet<&str> = files.filter_map(|name| Some(name.split_once('/')?.0)).chain([""]).collect();
        self.location.sync(&Vec::from_iter(folders))
    }

    fn copy_all(&self, files: &[FileCopy], present: &Listing, progress: Progress<'_>) -> Result<Exported> {
        let sizes = files.iter().map(|file| file.entry.bytes);
        let threads = (COPY_BYTES / sizes.clone().max().unwrap_or(0).max(1)).clamp(2, COPIES_AT_ONCE);
        let (done, bytes, has_failed) = (AtomicU64::new(0), sizes.sum(), AtomicBool::new(false));
        let copied = map_in_parallel(files, threads as usize, |file| {
            // Each further file would wait through all its retries too.
            if has_failed.load(Ordering::Relaxed) {
                return Ok(false);
            }
            let copied =
                self.copy(file, present.get(&file.name)).inspect_err(|_| has_failed.store(true, Ordering::Relaxed));
            progress(done.fetch_add(file.entry.bytes, Ordering::Relaxed) + file.entry.bytes, bytes);
            copied
        });
        let resumed = copied.into_iter().collect::<Result<Vec<bool>>>()?.iter().filter(|&is_copied| !is_copied).count();
        Ok(Exported { files: files.len(), resumed, bytes })
    }

    /// Returns false if the file was there already. `present` is its tag, if its name is taken.
    fn copy(&self, file: &FileCopy, present: Option<&Option<String>>) -> Result<bool> {
        let (location, name) = (&self.location, &file.name);
        match (&location.bucket, &file.bucket) {
            _ if file.is_named_by_content && present.is_some() => return Ok(false),
            // The copy keeps the file's checksum, so any damage stays visible.
            (Some(to), Some(from)) if file.is_named_by_content && to.url() == from.url() => {
                match to.copy_from(from, &Bucket::table_file(&file.source), name) {
                    Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error).cannot("write", &location.path),
                    copied => copied.must_exist(&file.source),
                }?
            }
            _ => {
                let bytes = file.read()?;
                let is_there = match present {
                    // The tag of an object that was put whole is its MD5, unless the bucket encrypts it.
                    Some(Some(tag)) => tag.trim_matches('"') == format!("{:x}", Md5::digest(&bytes)),
                    Some(None) => location.read(name).is_ok_and(|there| there == bytes),
                    None => false,
                };
                if is_there {
                    return Ok(false);
                }
                location.write(name, bytes)?;
            }
        }
        failpoint("export.copied").cannot("write", &location.path).map(|()| true)
    }
}

/// Whether an export may have written a file, other than its manifest and its marker.
fn is_ours(name: &str) -> bool {
    let is_in_table = name.split_once('/').is_some_and(|(_, file)| {
        (file.starts_with(|c: char| c.is_ascii_digit()) || file.starts_with(EXTRA_PREFIX))
            && file.ends_with(".parquet")
            && !file.contains('/')
    });
    is_in_table || (Location::is_draft(name) && ![UNFINISHED, UPDATING, MANIFEST].iter().any(|it| name.ends_with(it)))
}

fn delete_all(location: &Location, names: &[&String]) -> Result<()> {
    map_in_parallel(names, COPIES_AT_ONCE as usize, |name| location.delete(name)).into_iter().collect()
}

/// Deletes an export, finished or not. If that is interrupted, an unfinished one is left.
pub(crate) fn delete_export(location: &Location) -> Result<()> {
    location.write(UNFINISHED, b"This export is being deleted.\n".to_vec())?;
    let present = location.list()?;
    location.delete(MANIFEST)?;
    location.sync(&[""])?;
    failpoint("export.deleting").cannot("delete", &location.path)?;
    delete_all(location, &Vec::from_iter(present.keys().filter(|name| is_ours(name) || Location::is_draft(name))))?;
    location.delete(UNFINISHED)?;
    location.remove_empty_folders();
    Ok(())
}
