//! Looking for damage a little at a time, without reading a whole lake as `verify` does.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;
use std::{fmt, io};

use crate::manifest::FileEntry;
use crate::{Segment, Version};

/// One thing that is wrong with a lake's files.
#[derive(Clone, Debug, PartialEq)]
pub struct Damage {
    /// The file or link.
    pub path: PathBuf,
    /// What is wrong with it.
    pub problem: String,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.path.display(), self.problem)
    }
}

/// What a failure to read a file says of it.
pub(crate) fn problem_of(error: &io::Error) -> String {
    if error.kind() == io::ErrorKind::NotFound { "is missing".to_owned() } else { format!("cannot be read: {error}") }
}

/// The files whose checksums have been checked, by table and entry.
#[derive(Debug, Default)]
pub struct Checkup(Mutex<Verdicts>);

type Verdicts = HashMap<(String, FileEntry), Verdict>;

#[derive(Debug)]
struct Verdict {
    /// When the file was last written. Once that changes, the verdict no longer holds.
    modified: Option<SystemTime>,
    problem: Option<String>,
}

impl Verdict {
    fn of(path: &Path, entry: &FileEntry) -> Self {
        let modified = path.metadata().and_then(|metadata| metadata.modified()).ok();
        match entry.problem_at(path) {
            Ok(problem) => Self { modified, problem },
            // Such a failure may pass, as a lack of descriptors does. Without a time, the file is checked again.
            Err(error) => Self { modified: None, problem: Some(problem_of(&error)) },
        }
    }
}

impl Checkup {
    fn verdicts(&self) -> MutexGuard<'_, Verdicts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The damage that is known in a version. It checks every file's size and, while `budget` has
    /// bytes left, the checksums of files that it has not checked as they are, last written first.
    pub fn run(&self, version: &Version, budget: &mut i64) -> Vec<Damage> {
        if version.bucket().is_some() {
            return Vec::new();
        }
        let mut files = Vec::new();
        for (table, entry) in &version.manifest.tables {
            for file in &entry.files {
                let path = version.path_of(table, file);
                let state = path.metadata().map(|metadata| (metadata.len(), metadata.modified().ok()));
                files.push(((table.clone(), file.clone()), path, state));
            }
        }
        files.sort_by_key(|(_, _, state)| Reverse(state.as_ref().ok().map(|&(_, modified)| modified)));
        let mut verdicts = self.verdicts();
        let (mut earlier, mut damage) = (std::mem::take(&mut *verdicts), Vec::new());
        for (key, path, state) in files {
            let verdict = match state {
                Err(error) => Verdict { modified: None, problem: Some(problem_of(&error)) },
                Ok((size, modified)) if size != key.1.bytes => Verdict { modified, problem: key.1.size_problem(size) },
                Ok((size, modified)) => match earlier.remove(&key).filter(|verdict| verdict.modified == modified) {
                    Some(verdict) => verdict,
                    None if *budget <= 0 => continue,
                    None => {
                        *budget -= size.cast_signed();
                        Verdict::of(&path, &key.1)
                    }
                },
            };
            damage.extend(verdict.problem.clone().map(|problem| Damage { path, problem }));
            verdicts.insert(key, verdict);
        }
        damage.sort_by(|a, b| a.path.cmp(&b.path));
        damage
    }

    /// Checks every file of some segments.
    pub(crate) fn examine(&self, segments: &[Segment]) {
        for file in segments.iter().flat_map(|segment| &segment.files) {
            let verdict = Verdict::of(&file.path, &file.entry);
            self.verdicts().insert((file.table.name.clone(), file.entry.clone()), verdict);
        }
    }

    pub(crate) fn has_found_damage_in(&self, segment: &Segment) -> bool {
        let verdicts = self.verdicts();
        let mut keys = segment.files.iter().map(|file| (file.table.name.clone(), file.entry.clone()));
        keys.any(|key| verdicts.get(&key).is_some_and(|verdict| verdict.problem.is_some()))
    }
}
