//! Sets of keys.

use arrow::array::{AsArray, BooleanArray, RecordBatch};
use foldhash::HashSet;

/// Values of a text column: page ids, paths or entities.
#[derive(Clone, Debug, Default)]
pub struct Keys(pub(crate) HashSet<String>);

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

    /// Whether this is one of them.
    pub fn contains(&self, key: &str) -> bool {
        self.0.contains(key)
    }

    /// The rows that have none of these in a column.
    pub(crate) fn remove_from(&self, batch: &RecordBatch, column: &str) -> RecordBatch {
        filtered(batch, &self.mask(batch, column, false))
    }

    /// For each row, whether its value in a column is one of these or, if not `is_wanted`, whether it is none.
    pub(crate) fn mask(&self, batch: &RecordBatch, column: &str, is_wanted: bool) -> BooleanArray {
        // A key's rows stand together, so the answer for the row before usually holds.
        let mut last = None;
        BooleanArray::from_unary(batch[column].as_string_view(), |key| match last {
            Some((last_key, is_kept)) if last_key == key => is_kept,
            _ => {
                let is_kept = self.contains(key) == is_wanted;
                last = Some((key, is_kept));
                is_kept
            }
        })
    }
}

pub(crate) fn filtered(batch: &RecordBatch, mask: &BooleanArray) -> RecordBatch {
    arrow::compute::filter_record_batch(batch, mask).expect("the mask is as long as the batch")
}
