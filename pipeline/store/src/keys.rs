//! Sets of keys, and finding the segments that hold them.

use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use arrow::array::{AsArray, BooleanArray, RecordBatch};
use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use crate::{Family, Result, Segment};

/// Values of a family's key column: page ids, or paths.
#[derive(Clone, Debug, Default)]
pub struct Keys(HashSet<String>);

impl<K: ToString> FromIterator<K> for Keys {
    fn from_iter<I: IntoIterator<Item = K>>(keys: I) -> Self {
        Self(keys.into_iter().map(|key| key.to_string()).collect())
    }
}

impl Keys {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The rows whose key is, or is not, one of these.
    pub(crate) fn select(&self, batch: &RecordBatch, family: Family, is_member: bool) -> RecordBatch {
        let mut last = None;
        let mask = BooleanArray::from_unary(batch[family.key_column()].as_string::<i32>(), |key| match last {
            Some((last_key, is_kept)) if last_key == key => is_kept,
            _ => last.insert((key, self.0.contains(key) == is_member)).1,
        });
        arrow::compute::filter_record_batch(batch, &mask).expect("the mask is as long as the batch")
    }
}

/// The sorted hashes of each segment's keys, read when first needed.
/// A false match costs a needless rewrite, and nothing else.
#[derive(Debug, Default)]
pub(crate) struct KeyIndex(Mutex<HashMap<Family, HashMap<String, Vec<u64>>>>);

impl KeyIndex {
    /// The indexes of those of a family's segments that hold any of the keys.
    pub(crate) fn holders(&self, family: Family, segments: &[Segment], keys: &Keys) -> Result<Vec<usize>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let wanted: Vec<u64> = keys.0.iter().map(|key| hash(key)).collect();
        let mut families = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = families.entry(family).or_default();
        // Taking the old entries over one by one drops those of segments that are gone.
        let mut old = std::mem::take(known);
        let mut holders = Vec::new();
        for (at, segment) in segments.iter().enumerate() {
            let hashes = old.remove(segment.content_id()).map_or_else(|| read_hashes(segment), Ok)?;
            if wanted.iter().any(|key| hashes.binary_search(key).is_ok()) {
                holders.push(at);
            }
            known.insert(segment.content_id().to_owned(), hashes);
        }
        Ok(holders)
    }
}

fn hash(key: &str) -> u64 {
    FixedState::default().hash_one(key)
}

fn read_hashes(segment: &Segment) -> Result<Vec<u64>> {
    let mut hashes = Vec::new();
    segment.scan(segment.family.tables()[0], Some(&[segment.family.key_column()]), |batch| {
        hashes.extend(batch.column(0).as_string::<i32>().iter().flatten().map(hash));
        Ok(())
    })?;
    hashes.sort_unstable();
    Ok(hashes)
}
