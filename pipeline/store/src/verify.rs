//! Checking a version's files against its manifest.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::checkup::problem_of;
use crate::lake::Storage;
use crate::layout::{CURRENT, SPARE_MANIFEST, VERSIONS};
use crate::manifest::Manifest;
use crate::parallel::cores;
use crate::{Damage, Lake, Progress, Result, TableFile, Version, map_in_parallel};

impl Lake {
    /// Whether a version is one of a lake that can be changed, and no snapshot, export or copy.
    pub fn can_repair(&self, version: &Version) -> bool {
        matches!(self.storage, Storage::Live) && version.folder().starts_with(self.root.join(VERSIONS))
    }

    /// Reads every file of a version, and lists those that are missing, changed or stray.
    pub fn verify(&self, version: &Version, progress: Progress<'_>) -> Result<Vec<Damage>> {
        let files: Vec<TableFile> = version.manifest.tables.keys().flat_map(|table| version.files(table)).collect();
        let mut damage = strays(version, &files)?;
        damage.extend(version.damage_in(&files, progress));
        if self.can_repair(version) {
            damage.extend(version.stored_tables().filter_map(|table| broken_link(&self.root, table)));
            damage.extend(broken_spare(version));
        }
        Ok(damage)
    }
}

impl Version {
    /// Reads some of the version's files whole, and lists those that are missing or changed.
    pub fn damage_in(&self, files: &[TableFile], progress: Progress<'_>) -> Vec<Damage> {
        let (done, total) = (AtomicU64::new(0), files.iter().map(|file| file.bytes).sum());
        let checked = map_in_parallel(files, cores(), |file| {
            let path = self.folder().join(&file.relative_path);
            let problem = match self.bucket() {
                Some(_) => self.location.read(&file.relative_path).map(|bytes| file.entry.problem(&bytes)),
                None => file.entry.problem_at(&path),
            };
            let problem = problem.unwrap_or_else(|error| Some(problem_of(&error)));
            progress(done.fetch_add(file.bytes, Ordering::Relaxed) + file.bytes, total);
            problem.map(|problem| Damage { path, problem })
        });
        checked.into_iter().flatten().collect()
    }
}

/// The files in tables' folders that the manifest does not list.
fn strays(version: &Version, files: &[TableFile]) -> Result<Vec<Damage>> {
    let listed: HashSet<&str> = files.iter().map(|file| file.relative_path.as_str()).collect();
    let is_in_table =
        |name: &str| name.split_once('/').is_some_and(|(folder, _)| version.manifest.tables.contains_key(folder));
    let stray = |name: String| Damage {
        path: version.folder().join(name),
        problem: "is not part of the table, but plain readers would read it; move it out of the lake to keep it"
            .to_owned(),
    };
    let names = version.location.list()?.into_keys();
    Ok(names.filter(|name| is_in_table(name) && !listed.contains(name.as_str())).map(stray).collect())
}

pub(crate) fn broken_link(root: &Path, table: &str) -> Option<Damage> {
    let (path, target) = (root.join(table), Path::new(CURRENT).join(table));
    let is_right = fs::read_link(&path).is_ok_and(|found| found == target);
    (!is_right).then(|| Damage { path, problem: format!("is not a link to {}", target.display()) })
}

/// The text of the spare manifest in a version's folder.
pub(crate) fn read_spare(folder: &Path) -> std::io::Result<Vec<u8>> {
    zstd::decode_all(fs::File::open(folder.join(SPARE_MANIFEST))?)
}

fn broken_spare(version: &Version) -> Option<Damage> {
    let path = version.folder().join(SPARE_MANIFEST);
    let problem = match read_spare(version.folder()) {
        _ if !version.manifest.is_checked => return None,
        Ok(bytes) if Manifest::parse(&bytes, &path).is_ok_and(|spare| spare == *version.manifest) => return None,
        Ok(_) => "is not a copy of the manifest".to_owned(),
        Err(error) => problem_of(&error),
    };
    Some(Damage { path, problem })
}
