//! HTTrack saves a server's error pages like any others. Only its list of fetches tells them apart.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use percent_encoding::percent_decode_str;

/// The list's path in the folder that holds the hosts' folders.
pub(crate) const LIST: &str = "hts-cache/new.txt";

/// Remembers the list that was read last.
#[derive(Debug, Default)]
pub(crate) struct ErrorPages(Mutex<List>);

#[derive(Debug, Default)]
struct List {
    /// Its path and its size.
    read_from: (PathBuf, u64),
    failed: HashSet<String>,
}

impl ErrorPages {
    /// Whether `file`, whose path ends in `mirror_path`, is an error page.
    pub(crate) fn has(&self, file: &Path, mirror_path: &str) -> bool {
        let project = file.ancestors().nth(mirror_path.split('/').count());
        let Some(project) = project.filter(|_| mirror_path.ends_with(".html")) else { return false };
        let path = project.join(LIST);
        let Ok(metadata) = path.metadata() else { return false };
        let mut list = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let read_from = (path, metadata.len());
        if list.read_from != read_from {
            let failed = failed_fetches(&fs::read(&read_from.0).unwrap_or_default());
            *list = List { read_from, failed };
        }
        list.failed.contains(mirror_path)
    }
}

/// The files of a list's failed fetches, as `HOST/path`.
pub(crate) fn failed_fetches(list: &[u8]) -> HashSet<String> {
    let (mut failed, mut fetched) = (HashSet::new(), HashSet::new());
    for (status, file) in String::from_utf8_lossy(list).lines().filter_map(fetch) {
        match status {
            200..300 => fetched.insert(file),
            400.. => failed.insert(file),
            _ => false,
        };
    }
    &failed - &fetched
}

/// The status and the file of a line. Until HTTrack knows a file's type, its name ends in `.N.delayed`.
fn fetch(line: &str) -> Option<(u16, String)> {
    let fields: Vec<&str> = line.split('\t').collect();
    let (status, url, file) = (fields.get(3)?.parse().ok()?, fields.get(7)?, fields.get(8)?);
    let host_folder = url.split('/').nth(2)?.replace(':', "_");
    let file = &file[file.rfind(&format!("{host_folder}/"))?..];
    let stem = file.strip_suffix(".delayed").unwrap_or(file).rsplit_once('.')?.0;
    Some((status, format!("{}.html", percent_decode_str(stem).decode_utf8_lossy())))
}
