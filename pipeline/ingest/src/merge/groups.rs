//! `GROUP BY` over more records than memory holds, by an external merge sort.

use std::borrow::Cow;
use std::convert::Infallible;
use std::io;
use std::marker::PhantomData;
use std::sync::Mutex;

use grenad::{MergeFunction, SortAlgorithm, Sorter};
use pagelake_store::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::panics::unpoisoned;

/// The memory of one sort. Beyond it, sorted runs go to nameless files in the temporary folder.
const BUFFER_BYTES: usize = 32 << 20;
/// More runs than this are merged into one. Each is an open file, and a merge has up to eight sorts at a time.
const MOST_RUNS: usize = 100;

/// Takes records from any thread, and gives back each key with all its values, in no particular order.
pub(super) struct Groups<K, V> {
    /// With a buffer for encoding.
    sorter: Mutex<(Sorter<Concatenate>, Vec<u8>)>,
    records: PhantomData<fn(K, V)>,
}

struct Concatenate;

impl MergeFunction for Concatenate {
    type Error = Infallible;

    fn merge<'a>(&self, _key: &[u8], values: &[Cow<'a, [u8]>]) -> Result<Cow<'a, [u8]>, Infallible> {
        Ok(if let [only] = values { only.clone() } else { values.concat().into() })
    }
}

fn spill_error(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    let source = match error.into().downcast::<grenad::Error>().map(|error| *error) {
        Ok(grenad::Error::Io(source)) => source,
        Ok(other) => io::Error::other(other),
        Err(other) => io::Error::other(other),
    };
    Error::Io { action: "sort in the temporary folder", path: std::env::temp_dir(), source }
}

impl<K: Serialize + DeserializeOwned, V: Serialize + DeserializeOwned> Groups<K, V> {
    pub(super) fn new() -> Self {
        let mut builder = Sorter::builder(Concatenate);
        builder.dump_threshold(BUFFER_BYTES).max_nb_chunks(MOST_RUNS).sort_algorithm(SortAlgorithm::Unstable);
        Self { sorter: Mutex::new((builder.build(), Vec::new())), records: PhantomData }
    }

    pub(super) fn add(&self, key: &K, value: &V) -> Result<()> {
        let (sorter, buffer) = &mut *unpoisoned(self.sorter.lock());
        buffer.clear();
        let with_key = postcard::to_extend(key, std::mem::take(buffer)).map_err(spill_error)?;
        let key_length = with_key.len();
        *buffer = postcard::to_extend(value, with_key).map_err(spill_error)?;
        sorter.insert(&buffer[..key_length], &buffer[key_length..]).map_err(spill_error)
    }

    /// One key's values must fit in memory. Values that take no bytes, such as `()`, are not given back.
    pub(super) fn for_each(self, mut take: impl FnMut(K, Vec<V>) -> Result<()>) -> Result<()> {
        let (sorter, _) = unpoisoned(self.sorter.into_inner());
        let mut groups = sorter.into_stream_merger_iter().map_err(spill_error)?;
        while let Some((key, mut encoded)) = groups.next().map_err(spill_error)? {
            let mut values = Vec::new();
            while !encoded.is_empty() {
                let value;
                (value, encoded) = postcard::take_from_bytes(encoded).map_err(spill_error)?;
                values.push(value);
            }
            take(postcard::from_bytes(key).map_err(spill_error)?, values)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_gets_its_values_from_every_run() {
        let (groups, padding) = (Groups::<u32, (u32, String)>::new(), "x".repeat(100_000));
        let count = (3 * BUFFER_BYTES / padding.len()) as u32;
        (0..count).for_each(|number| groups.add(&(number % 7), &(number, padding.clone())).unwrap());
        let mut seen = Vec::new();
        let take = |key, values: Vec<(u32, String)>| {
            let mut numbers: Vec<u32> = values.iter().map(|&(number, _)| number).collect();
            numbers.sort_unstable();
            assert_eq!(numbers, Vec::from_iter((key..count).step_by(7)));
            seen.push(key);
            Ok(())
        };
        groups.for_each(take).unwrap();
        assert_eq!(seen, [0, 1, 2, 3, 4, 5, 6]);
    }
}
