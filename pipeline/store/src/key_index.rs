//! Finding the segments that hold some keys, without reading them each time.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::AsArray;
use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use pagelake_schemas::ColumnType;

use crate::parallel::cores;
use crate::{Keys, Result, Segment, map_in_parallel};

/// The sorted hashes of a column's values in one part, or in a segment that is no pack.
#[derive(Debug)]
struct PartHashes {
    content_id: String,
    hashes: Vec<u64>,
}

/// The hashes of each segment's parts, by the segment's content id.
type Hashes = HashMap<String, Vec<Arc<PartHashes>>>;

/// A table group's name and a column's.
type Column = (String, String);

/// [`Hashes`] for each column, read when first needed. A false match costs a needless read or rewrite, and nothing
/// else. Each column has its own lock, so that reading one holds up no search of another.
#[derive(Debug, Default)]
pub(crate) struct KeyIndex(Mutex<HashMap<Column, Arc<Mutex<Hashes>>>>);

impl KeyIndex {
    /// Reads the column of those of a table group's parts that are new, forgets those that are gone, and hands each
    /// part's hashes to `ask`. The answers are by segment, and then in the order of its parts.
    pub(crate) fn update<T>(
        &self,
        segments: &[Segment],
        column: &str,
        ask: impl Fn(&[u64]) -> T,
    ) -> Result<Vec<Vec<T>>> {
        let Some(first) = segments.first() else { return Ok(Vec::new()) };
        let name = (first.group.name.clone(), column.to_owned());
        let known = Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(name).or_default());
        let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
        let ids: Vec<String> = segments.iter().map(Segment::content_id).collect();
        let live: HashSet<&String> = ids.iter().collect();
        // Packing and splitting move parts to other segments, where they need not be read again.
        let gone = known.extract_if(|id, _| !live.contains(id)).flat_map(|(_, parts)| parts);
        let moved: HashMap<String, Arc<PartHashes>> = gone.map(|part| (part.content_id.clone(), part)).collect();
        let read = |part: &Segment| {
            let content_id = part.content_id();
            match moved.get(&content_id) {
                Some(hashes) => Ok(Arc::clone(hashes)),
                None => Ok(Arc::new(PartHashes { content_id, hashes: hashes_of(part, column)? })),
            }
        };
        let unknown: Vec<_> = ids.iter().zip(segments).filter(|(id, _)| !known.contains_key(*id)).collect();
        let read_parts = |segment: &Segment| segment.parts()?.iter().map(read).collect::<Result<Vec<_>>>();
        let mut failure = None;
        for read in map_in_parallel(&unknown, cores(), |&(id, segment)| Ok((id.clone(), read_parts(segment)?))) {
            match read {
                Ok((id, parts)) => _ = known.insert(id, parts),
                Err(error) => failure = Some(error),
            }
        }
        let answers = ids.iter().map(|id| known[id].iter().map(|part| ask(&part.hashes)).collect());
        failure.map_or_else(|| Ok(answers.collect()), Err)
    }

    /// For each part of each of a table group's segments, whether it may have one of the keys in a column.
    pub(crate) fn search(&self, segments: &[Segment], column: &str, keys: &Keys) -> Result<Vec<Vec<bool>>> {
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
