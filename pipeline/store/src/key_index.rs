//! Finding the segments that hold some keys, without reading them each time.

use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use arrow::array::AsArray;
use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use pagelake_schemas::ColumnType;

use crate::parallel::cores;
use crate::{Keys, Result, Segment, map_in_parallel};

/// The sorted hashes of a column's values in each segment, by the segment's content id.
type Hashes = HashMap<String, Vec<u64>>;

/// [`Hashes`] by table group and column, read when first needed. A false match costs a needless read or
/// rewrite, and nothing else.
#[derive(Debug, Default)]
pub(crate) struct KeyIndex(Mutex<HashMap<(String, String), Hashes>>);

impl KeyIndex {
    /// Reads the column of those of a table group's segments that are new, forgets the segments that are
    /// gone, and hands each segment's hashes to `ask`.
    pub(crate) fn update<T>(&self, segments: &[Segment], column: &str, ask: impl Fn(&[u64]) -> T) -> Result<Vec<T>> {
        let Some(first) = segments.first() else { return Ok(Vec::new()) };
        let mut index = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = index.entry((first.group.name.clone(), column.to_owned())).or_default();
        let ids: Vec<String> = segments.iter().map(Segment::content_id).collect();
        let live: HashSet<&String> = ids.iter().collect();
        known.retain(|id, _| live.contains(id));
        let unknown: Vec<_> = ids.iter().zip(segments).filter(|(id, _)| !known.contains_key(*id)).collect();
        let mut failure = None;
        for read in map_in_parallel(&unknown, cores(), |&(id, segment)| Ok((id.clone(), hashes_of(segment, column)?))) {
            match read {
                Ok((id, hashes)) => _ = known.insert(id, hashes),
                Err(error) => failure = Some(error),
            }
        }
        failure.map_or_else(|| Ok(ids.iter().map(|id| ask(&known[id])).collect()), Err)
    }

    /// For each of a table group's segments, whether it may have one of the keys in a column.
    pub(crate) fn search(&self, segments: &[Segment], column: &str, keys: &Keys) -> Result<Vec<bool>> {
        let mut wanted: Vec<u64> = keys.0.iter().map(|key| hash(key)).collect();
        wanted.sort_unstable();
        let has_any = |hashes: &[u64]| {
            let (few, many) = if wanted.len() < hashes.len() { (&*wanted, hashes) } else { (hashes, &*wanted) };
            few.iter().any(|key| many.binary_search(key).is_ok())
        };
        self.update(segments, column, has_any)
    }
}

fn hash(key: &str) -> u64 {
    FixedState::default().hash_one(key)
}

fn hashes_of(segment: &Segment, column: &str) -> Result<Vec<u64>> {
    let is_first_enough = segment.group.first_has_every_key && column == segment.group.key_column;
    let mut hashes = Vec::new();
    for file in segment.files.iter().take(if is_first_enough { 1 } else { usize::MAX }) {
        if file.table.column(column).is_some_and(|column| column.column_type == ColumnType::Text) {
            for batch in file.rows(Some(&[column]))? {
                hashes.extend(batch?.column(0).as_string_view().iter().flatten().map(hash));
            }
        }
    }
    hashes.dedup();
    hashes.sort_unstable();
    hashes.dedup();
    hashes.shrink_to_fit();
    Ok(hashes)
}
