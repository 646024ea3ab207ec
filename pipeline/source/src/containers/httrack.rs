//! HTTrack's list of its fetches. Only that tells a server's error pages from the others, and which
//! address a link had before HTTrack pointed it at a file.

use std::collections::HashSet;
use std::sync::Arc;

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
