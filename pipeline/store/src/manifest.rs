//! `manifest.json`: what one version consists of.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use pagelake_schemas::{TableGroup, is_plain_name};
use serde::{Deserialize, Serialize};

use crate::blocks::Tail;
use crate::{Error, Result};

/// The lake format that this pagelake writes, and the newest that it reads.
pub(crate) const FORMAT: u64 = 3;

/// Stands for a segment in the name of the zero-row file of an empty table.
pub(crate) const NO_SEGMENT: &str = "empty";

/// A manifest ends with this, the checksum of all before it, and `"}`.
const CHECKSUM_FIELD: &str = ",\"checksum\":\"";
const CHECKSUM_DIGITS: usize = 32;

/// Unknown fields are refused, so that damage to the name `checksum` cannot turn the check off.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manifest {
    pub(crate) format: u64,
    pub(crate) version: u64,
    /// The last version that changed rows, and not only the files that hold them or the tables defined by SQL.
    pub(crate) content_version: u64,
    /// The last version that `repair` made, or 0. What was known of earlier ones may no longer hold.
    #[serde(default)]
    pub(crate) repaired_version: u64,
    /// The last version that removed data which no table may keep, as `forget` does, or 0.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(crate) purged_version: u64,
    /// Microseconds since 1970.
    pub(crate) committed_at: i64,
    /// The tables' schemas, and what fills them. Format 1 has none.
    #[serde(rename = "families", default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) groups: Vec<Arc<TableGroup>>,
    pub(crate) tables: BTreeMap<String, TableEntry>,
    /// The state of each table defined by SQL, and of each data table that has lost its rows.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) states: BTreeMap<String, TableState>,
    /// Whether it has a checksum, and in a lake a spare copy. Format 1 has neither.
    #[serde(skip)]
    pub(crate) is_checked: bool,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct TableEntry {
    /// The last version that took a file out of the table. It starts every file's name, so that
    /// a reader who listed the folder before then finds none of the files, rather than some.
    pub(crate) generation: u64,
    /// The last version that changed its rows, or 0 if that was before format 3.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(crate) content_version: u64,
    pub(crate) files: Vec<FileEntry>,
}

/// How far a table defined by SQL has followed the lake.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct TableState {
    /// The version on which its query gave its rows. `None` if it has been emptied.
    pub(crate) as_of: Option<u64>,
    /// Why its last refresh failed.
    pub(crate) error: Option<String>,
    /// For a per-page table that has not failed: `_changed_pages` has all its changes after this version.
    pub(crate) logged_since: Option<u64>,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub(crate) struct FileEntry {
    pub(crate) segment: String,
    pub(crate) rows: u64,
    pub(crate) bytes: u64,
    /// The first 128 bits of BLAKE3, in hex.
    pub(crate) checksum: String,
    /// The distinct values of the table group's key column. 0 for a file that format 1 wrote.
    #[serde(default)]
    pub(crate) keys: u64,
    /// The size of its values in memory, each counted as often as it occurs. 0 for a file that format 1 wrote.
    #[serde(default)]
    pub(crate) uncompressed_bytes: u64,
    /// What verifies a part of the file. `None` for a file that format 1 or 2 wrote.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tail: Option<Tail>,
    /// `None` unless the file is a pack.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) parts: Option<PartList>,
    /// When a removal took its rows out of a larger pack, in microseconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) split_at: Option<i64>,
}

/// Describes a pack's list of its parts, which is a JSON array of their [`FileEntry`]s.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub(crate) struct PartList {
    pub(crate) count: u64,
    pub(crate) bytes: u64,
    pub(crate) crc32: u32,
}

impl FileEntry {
    /// What is wrong, if this file does not have `size` bytes.
    pub(crate) fn size_problem(&self, size: u64) -> Option<String> {
        (size != self.bytes).then(|| format!("has {size} bytes, not {}", self.bytes))
    }

    /// What is wrong, if `bytes` are not this file's.
    pub(crate) fn problem(&self, bytes: &[u8]) -> Option<String> {
        self.problem_of_hashed(blake3::Hasher::new().update(bytes))
    }

    /// What is wrong, if the file at `path` is not this one. It is read a block at a time.
    pub(crate) fn problem_at(&self, path: &Path) -> io::Result<Option<String>> {
        Ok(self.problem_of_hashed(blake3::Hasher::new().update_reader(File::open(path)?)?))
    }

    fn problem_of_hashed(&self, hasher: &blake3::Hasher) -> Option<String> {
        self.size_problem(hasher.count())
            .or_else(|| (checksum(hasher) != self.checksum).then(|| "does not match its checksum".to_owned()))
    }
}

impl TableEntry {
    pub(crate) fn name_of(&self, file: &FileEntry) -> String {
        format!("{:06}-{}.parquet", self.generation, file.segment)
    }
}

pub(crate) fn checksum(hasher: &blake3::Hasher) -> String {
    hasher.finalize().to_hex()[..CHECKSUM_DIGITS].to_owned()
}

fn ending_of(body: &[u8]) -> String {
    format!("{CHECKSUM_FIELD}{}\"}}", checksum(blake3::Hasher::new().update(body)))
}

impl Manifest {
    /// `path` names the manifest in errors.
    pub(crate) fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Preamble {
            format: u64,
        }
        let body = bytes.len().checked_sub(CHECKSUM_FIELD.len() + CHECKSUM_DIGITS + 2).map(|end| bytes.split_at(end));
        let body = body.filter(|(_, ending)| ending.starts_with(CHECKSUM_FIELD.as_bytes()));
        let parsed = match body {
            Some((body, _)) => serde_json::from_slice::<Self>(&[body, b"}"].concat()),
            None => serde_json::from_slice(bytes),
        };
        // A newer format need not look like this one in anything else.
        let format = parsed
            .as_ref()
            .map(|manifest| manifest.format)
            .or_else(|_| serde_json::from_slice(bytes).map(|Preamble { format }| format));
        if let Some(found) = format.ok().filter(|&format| format > FORMAT) {
            return Err(Error::NewerFormat { path: path.display().to_string(), found, known: FORMAT });
        }
        if body.is_some_and(|(body, ending)| ending != ending_of(body).as_bytes()) {
            return Err(Error::damaged(path, "it does not match its checksum"));
        }
        let manifest = Self { is_checked: body.is_some(), ..parsed.map_err(|error| Error::damaged(path, error))? };
        manifest.flaw().map_or(Ok(manifest), |flaw| Err(Error::damaged(path, flaw)))
    }

    /// Why no reader would accept it, if none would.
    pub(crate) fn flaw(&self) -> Option<String> {
        let mut defined = HashSet::new();
        for table in self.groups.iter().flat_map(|group| &group.tables) {
            let is_first = defined.insert(&table.name);
            if !is_first {
                return Some(format!("it defines the table {:?} twice", table.name));
            }
            if !self.tables.contains_key(&table.name) {
                return Some(format!("it does not list the files of {:?}", table.name));
            }
        }
        // Names become paths, here and in an export.
        let segments = self.tables.values().flat_map(|table| &table.files).map(|file| &file.segment);
        let odd = self.tables.keys().chain(segments).find(|name| !is_plain_name(name))?;
        Some(format!("it names a file that pagelake would not write, {odd:?}"))
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = serde_json::to_vec(self).expect("a manifest has only strings for keys");
        // An export of format 1 stays as the pagelake of that format wrote it.
        if self.is_checked {
            bytes.pop();
            bytes.extend(ending_of(&bytes).bytes());
        }
        bytes
    }

    pub(crate) fn table(&self, name: &str) -> &TableEntry {
        static ABSENT: TableEntry = TableEntry { generation: 0, content_version: 0, files: Vec::new() };
        self.tables.get(name).unwrap_or(&ABSENT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_flipped_bit_and_no_cut_goes_unnoticed() {
        let manifest = Manifest { format: FORMAT, version: 7, is_checked: true, ..Manifest::default() };
        let (bytes, path) = (manifest.to_bytes(), Path::new("manifest.json"));
        assert_eq!(Manifest::parse(&bytes, path).unwrap(), manifest);
        for bit in 0..bytes.len() * 8 {
            let mut flipped = bytes.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert!(Manifest::parse(&flipped, path).is_err() && Manifest::parse(&bytes[..bit / 8], path).is_err());
        }
    }
}
