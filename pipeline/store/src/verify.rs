//! Checking a version's files against its manifest.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use pagelake_schemas::{Definitions, INPUTS};

use crate::lake::Storage;
use crate::layout::CURRENT;
use crate::parallel::cores;
use crate::{Lake, Progress, Result, TableFile, Version, map_in_parallel};

/// One thing that is wrong with a lake's files.
#[derive(Debug)]
pub struct Damage {
    /// The file or link.
    pub path: String,
    /// What is wrong with it.
    pub problem: String,
    /// How to recover.
    pub remedy: &'static str,
}

const REBUILD: &str = "run `pagelake rebuild`, which derives this table again from the raw ones";
const RESTORE: &str = "restore the file from a backup or an export (the part of its name after the `-` stays the same), \
                       or load the inputs into a new lake";
const COPY_AGAIN: &str = "restore the file from a backup, or make this snapshot or export again";

impl Lake {
    /// Reads every file of a version, and lists those that are missing, changed or stray.
    pub fn verify(&self, version: &Version, definitions: &Definitions, progress: Progress<'_>) -> Result<Vec<Damage>> {
        // A snapshot lacks the internal tables.
        let is_live = matches!(self.storage, Storage::Live) && !version.files(&INPUTS.tables[0].name).is_empty();
        let is_derived = |table: &str| {
            definitions.families.iter().any(|family| family.extractor().is_some() && family.table(table).is_some())
        };
        let mut damage = Vec::new();
        let mut files = Vec::new();
        for table in version.manifest.tables.keys() {
            let remedy = match (is_live, is_derived(table)) {
                (false, _) => COPY_AGAIN,
                (true, true) => REBUILD,
                (true, false) => RESTORE,
            };
            files.extend(version.files(table).into_iter().map(|file| (file, remedy)));
        }
        damage.extend(strays(version, &files)?);
        let (done, total) = (AtomicU64::new(0), files.iter().map(|(file, _)| file.bytes).sum());
        let checked = map_in_parallel(&files, cores(), |(file, remedy)| {
            let path = version.folder().join(&file.relative_path);
            let problem = match version.place.read(&file.relative_path) {
                Ok(bytes) => file.entry.problem(&bytes),
                Err(error) if error.kind() == io::ErrorKind::NotFound => Some("is missing".to_owned()),
                Err(error) => Some(format!("cannot be read: {error}")),
            };
            progress(done.fetch_add(file.bytes, Ordering::Relaxed) + file.bytes, total);
            problem.map(|problem| Damage { path: path.display().to_string(), problem, remedy })
        });
        damage.extend(checked.into_iter().flatten());
        if is_live {
            damage.extend(version.stored_tables().filter_map(|table| broken_link(&self.root, table)));
        }
        Ok(damage)
    }
}

/// The files in tables' folders that the manifest does not list.
fn strays(version: &Version, files: &[(TableFile, &str)]) -> Result<Vec<Damage>> {
    let listed: HashSet<&str> = files.iter().map(|(file, _)| file.relative_path.as_str()).collect();
    let is_in_table =
        |name: &str| name.split_once('/').is_some_and(|(folder, _)| version.manifest.tables.contains_key(folder));
    let stray = |name: String| Damage {
        path: version.folder().join(name).display().to_string(),
        problem: "is not part of the table, but plain readers would read it".to_owned(),
        remedy: "move it out of the lake",
    };
    Ok(version
        .place
        .list()?
        .into_keys()
        .filter(|name| is_in_table(name) && !listed.contains(name.as_str()))
        .map(stray)
        .collect())
}

fn broken_link(root: &Path, table: &str) -> Option<Damage> {
    let (link, target) = (root.join(table), Path::new(CURRENT).join(table));
    (!fs::read_link(&link).is_ok_and(|found| found == target)).then(|| Damage {
        path: link.display().to_string(),
        problem: format!("is not a link to {}", target.display()),
        remedy: "move away whatever is there, then run `pagelake compact`, which makes the link again",
    })
}
