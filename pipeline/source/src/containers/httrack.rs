//! HTTrack's list of its fetches. Only that tells a server's error pages from the others, and which
//! address a link had before HTTrack pointed it at a file.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use pagelake_parse::MirrorAddresses;
use percent_encoding::percent_decode_str;

/// The list's path in the folder that holds the hosts' folders.
pub(crate) const LIST: &str = "hts-cache/new.txt";

/// What a list says of each file, by its `HOST/path`.
#[derive(Debug, Default)]
pub(crate) struct Fetches {
    pub(crate) addresses: Arc<MirrorAddresses>,
    pub(crate) failed: HashSet<String>,
}

impl Fetches {
    pub(crate) fn read(list: &[u8]) -> Self {
        let list = String::from_utf8_lossy(list);
        let mut fetches: Vec<_> = list.lines().filter_map(fetch).collect();
        // A redirect or an error may seem to have the file of a page, and must not take its place.
        fetches.sort_by_key(|&(status, ..)| (200..300).contains(&status));
        let (mut addresses, mut failed) = (MirrorAddresses::new(), HashSet::new());
        for (status, file, url) in fetches {
            match status {
                400.. => failed.insert(file.clone()),
                _ => failed.remove(&file),
            };
            addresses.insert(file, url.to_owned());
        }
        Self { addresses: addresses.into(), failed }
    }
}

/// The status, the file and the address in a line. Until HTTrack knows a file's type, its name ends in `.N.delayed`.
fn fetch(line: &str) -> Option<(u16, String, &str)> {
    let fields: Vec<&str> = line.split('\t').collect();
    let (status, url, file) = (fields.get(3)?.parse().ok()?, *fields.get(7)?, fields.get(8)?);
    let host_folder = url.split('/').nth(2)?.replace(':', "_");
    let file = percent_decode_str(&file[file.rfind(&format!("{host_folder}/"))?..]).decode_utf8_lossy();
    match file.strip_suffix(".delayed") {
        Some(numbered) => Some((status, format!("{}.html", numbered.rsplit_once('.')?.0), url)),
        None => Some((status, file.into_owned(), url)),
    }
}

/// Finds the list of a mirror on disk, and remembers the one that was read last with its path and size.
#[derive(Debug, Default)]
pub(crate) struct Lists(Mutex<(PathBuf, u64, Arc<Fetches>)>);

impl Lists {
    /// The list for `file`, whose path ends in `mirror_path`.
    pub(crate) fn around(&self, file: &Path, mirror_path: &str) -> Option<Arc<Fetches>> {
        let project = file.ancestors().nth(mirror_path.split('/').count()).filter(|_| mirror_path.ends_with("html"))?;
        let path = project.join(LIST);
        let size = path.metadata().ok()?.len();
        let (last_path, last_size, fetches) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if (&*last_path, *last_size) != (&path, size) {
            *fetches = Fetches::read(&fs::read(&path).ok()?).into();
            (*last_path, *last_size) = (path, size);
        }
        Some(Arc::clone(fetches))
    }
}
