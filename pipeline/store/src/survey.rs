//! Finding out what of a damaged lake is sound. Nothing here writes.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pagelake_schemas::TableGroup;

use crate::lake::Storage;
use crate::layout::{self, MANIFEST, VERSIONS};
use crate::location::Location;
use crate::manifest::{FileEntry, Manifest};
use crate::verify::read_spare;
use crate::{Damage, Error, Lake, Progress, Result, Segment, Version};

/// The last sound state of a lake.
#[derive(Debug)]
pub struct Survey {
    /// The newest version whose manifest can be read. Its damaged files are replaced with sound copies,
    /// where another version or a snapshot has one.
    pub version: Version,
    /// Why the current version cannot be read, if it cannot, and what stands in for it.
    pub fallback: Option<(Error, Fallback)>,
    /// What is wrong with the files of `version`.
    pub damage: Vec<Damage>,
    /// The damaged files that have no sound copy.
    pub(crate) lost: HashSet<PathBuf>,
    /// The number for the version that a repair makes. No reader has seen it.
    pub(crate) next_number: u64,
}

/// What stands in for a manifest that cannot be read.
#[derive(Clone, Debug, PartialEq)]
pub enum Fallback {
    /// Its spare copy, or the version to which the link should point. Nothing is lost.
    SameVersion,
    /// An older version. What was committed after it is lost, and the newer versions move to this folder.
    OlderVersion(PathBuf),
    /// Nothing. The lake starts empty, and its old versions move to this folder.
    Nothing(PathBuf),
}

impl Survey {
    /// The segments of a table group that can be read whole, and the sound parts of its damaged packs.
    pub fn sound_segments(&self, group: &Arc<TableGroup>) -> Vec<Segment> {
        let (damaged, mut sound): (Vec<_>, Vec<_>) =
            self.version.segments(group).into_iter().partition(|segment| self.has_lost_file(segment));
        let parts = damaged.iter().filter(|segment| segment.is_pack()).flat_map(Segment::parts).flatten();
        sound.extend(parts.filter(|part| part.files.iter().all(|file| file.read().is_ok())));
        sound
    }

    fn has_lost_file(&self, segment: &Segment) -> bool {
        segment.files.iter().any(|file| self.lost.contains(&file.path))
    }

    /// Whether some rows of a table group cannot be read.
    pub fn has_lost_rows(&self, group: &Arc<TableGroup>) -> bool {
        let rows = |segments: Vec<Segment>| segments.iter().map(Segment::total_rows).sum::<u64>();
        rows(self.sound_segments(group)) < rows(self.version.segments(group))
    }

    /// How many damaged files have a sound copy.
    pub fn copies(&self) -> usize {
        self.version.copies.len()
    }
}

impl Lake {
    /// Reads every file of the newest version that can be read.
    pub fn survey(&self, progress: Progress<'_>) -> Result<Survey> {
        if !matches!(self.storage, Storage::Live) {
            return Err(Error::Frozen(self.root.clone()));
        }
        let numbers = layout::versions(&self.root)?;
        let (mut version, fallback, next_number) = match self.pin() {
            Ok(version) => {
                let next_number = version.number() + 1;
                (version, None, next_number)
            }
            Err(error) if self.is_damage(&error) => {
                let link = layout::current_folder(&self.root).ok();
                let linked: Option<u64> = link.and_then(|folder| folder.file_name()?.to_str()?.parse().ok());
                let next_number = numbers.iter().copied().chain(linked).max().unwrap_or(0).saturating_add(1);
                let (version, fallback) = self.fall_back(&numbers, linked, next_number);
                (version, Some((error, fallback)), next_number)
            }
            Err(error) => return Err(error),
        };
        let damage = self.verify(&version, progress)?;
        let mut others: Vec<PathBuf> = numbers.iter().rev().map(|&number| self.folder_of(number)).collect();
        others.extend(self.snapshots()?.iter().map(|name| self.snapshot_folder(name)));
        let (damaged, mut lost): (HashSet<&PathBuf>, _) = (damage.iter().map(|it| &it.path).collect(), HashSet::new());
        for (table, entry) in &Arc::clone(&version.manifest).tables {
            for file in &entry.files {
                let path = version.path_of(table, file);
                if !damaged.contains(&path) {
                    continue;
                }
                // A file that this process may not read, or cannot just now, is not known to be damaged.
                if let Err(source) = fs::File::open(&path)
                    && source.kind() != std::io::ErrorKind::NotFound
                {
                    return Err(Error::Io { action: "read", path, source });
                }
                match others.iter().find_map(|folder| sound_copy(&folder.join(table), file)) {
                    Some(copy) => drop(version.copies.insert(path, copy)),
                    None => drop(lost.insert(path)),
                }
            }
        }
        Ok(Survey { version, fallback, damage, lost, next_number })
    }

    fn folder_of(&self, version: u64) -> PathBuf {
        self.root.join(layout::version_folder(version))
    }

    /// A flipped bit in the number of the format looks like a newer format. The spare copy tells them apart.
    fn is_damage(&self, error: &Error) -> bool {
        let Error::NewerFormat { .. } = error else { return matches!(error, Error::Damaged { .. }) };
        let Ok(folder) = layout::current_folder(&self.root) else { return false };
        let (Ok(own), Ok(spare)) = (fs::read(folder.join(MANIFEST)), read_spare(&folder)) else { return false };
        own.len() == spare.len() && own.iter().zip(&spare).map(|(a, b)| (a ^ b).count_ones()).sum::<u32>() == 1
    }

    /// `linked` is the version that `current` names.
    fn fall_back(&self, numbers: &[u64], linked: Option<u64>, next_number: u64) -> (Version, Fallback) {
        let aside = self.root.join(format!("damaged-before-{next_number}"));
        // A version past the current one was never committed.
        let newest = linked.filter(|linked| numbers.first() <= Some(linked)).or(numbers.last().copied());
        for &number in numbers.iter().rev().filter(|&&number| Some(number) <= newest) {
            let folder = self.folder_of(number);
            let texts = [fs::read(folder.join(MANIFEST)), read_spare(&folder)];
            if let Some(manifest) = texts.iter().flatten().find_map(|bytes| Manifest::parse(bytes, &folder).ok()) {
                let fallback =
                    if Some(number) == newest { Fallback::SameVersion } else { Fallback::OlderVersion(aside) };
                return (Version::unpinned(manifest, Location::folder(folder)), fallback);
            }
        }
        let nothing = Version::unpinned(Manifest::default(), Location::folder(self.root.join(VERSIONS).join("none")));
        (nothing, Fallback::Nothing(aside))
    }
}

fn sound_copy(folder: &Path, file: &FileEntry) -> Option<PathBuf> {
    let ending = format!("-{}.parquet", file.segment);
    let name = layout::names_in(folder).ok()?.into_iter().find(|name| name.ends_with(&ending))?;
    Some(folder.join(name)).filter(|path| matches!(file.problem_at(path), Ok(None)))
}
