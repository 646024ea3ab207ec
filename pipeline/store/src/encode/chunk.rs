//! One column of the open row group.
//!
//! Text has a dictionary, from which its statistics and bloom filter are made. Numbers and short
//! lists compress as well without one.

use std::slice;

use bytes::Bytes;
use pagelake_schemas::{Column, ColumnSink, ColumnType, Values};
use parquet::bloom_filter::Sbbf;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::schema::types::ColumnDescPtr;

use super::dictionary::Dictionary;
use super::{hybrid, pages};

/// The least and greatest of more texts than this, or of longer ones, would rule nothing out.
const BOUNDED_ENTRIES: usize = 4096;
const BOUND_BYTES: usize = 128;
const BLOOM_FALSE_POSITIVES: f64 = 0.001;
const NO_BOUNDS: (i64, i64) = (i64::MAX, i64::MIN);

pub(super) struct Chunk {
    column_type: ColumnType,
    nullable: bool,
    leaf: ColumnDescPtr,
    /// Parquet's definition levels: for a value, whether it is not NULL.
    definitions: Vec<u8>,
    /// Of a list: whether each element goes on with the list of the one before.
    repetitions: Vec<u8>,
    /// Of text: the distinct values, and each value's place among them.
    dictionary: Dictionary,
    codes: Vec<u16>,
    /// Of any other type: the values end to end. A boolean takes a byte here.
    plain: Vec<u8>,
    /// Of numbers and booleans: the least and the greatest.
    bounds: (i64, i64),
    /// The size of every value of the file that is not in `plain`.
    counted_bytes: usize,
}

impl Chunk {
    pub(super) fn new(column: &Column, leaf: &ColumnDescPtr) -> Self {
        Self {
            column_type: column.column_type.clone(),
            nullable: column.nullable,
            counted_bytes: 0,
            leaf: leaf.clone(),
            definitions: Vec::new(),
            repetitions: Vec::new(),
            dictionary: Dictionary::default(),
            codes: Vec::new(),
            plain: Vec::new(),
            bounds: NO_BOUNDS,
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.dictionary.page().len() + self.plain.len()
    }

    /// The size of the column's values in all row groups so far, each counted as often as it occurs.
    pub(super) fn uncompressed_bytes(&self) -> u64 {
        (self.counted_bytes + self.plain.len()) as u64
    }

    pub(super) fn distinct_texts(&self) -> usize {
        self.dictionary.len()
    }

    /// Notes which of the values are NULL, and returns how many are not.
    fn define<T>(&mut self, values: impl Values<Option<T>>) -> usize {
        if !self.nullable {
            return values.count();
        }
        let start = self.definitions.len();
        self.definitions.extend(values.map(|value| u8::from(value.is_some())));
        count_defined(&self.definitions[start..])
    }

    fn push_texts<'a>(&mut self, values: impl Values<Option<&'a str>>) {
        match self.define(values.clone()) {
            0 => {}
            count => self.counted_bytes += self.dictionary.encode(values.flatten(), count, &mut self.codes),
        }
    }

    fn push_numbers<T: Copy + Into<i64>, const N: usize>(
        &mut self,
        values: impl Values<Option<T>>,
        to_bytes: impl Fn(T) -> [u8; N],
    ) {
        let (start, count) = (self.plain.len(), self.define(values.clone()));
        if count == 0 {
            return;
        }
        self.plain.resize(start + count * N, 0);
        let fresh = self.plain[start..].as_chunks_mut().0;
        self.bounds = values.flatten().enumerate().fold(self.bounds, |(least, greatest), (at, value)| {
            fresh[at] = to_bytes(value);
            (least.min(value.into()), greatest.max(value.into()))
        });
    }

    fn push_lists<'a, L: IntoIterator<Item = &'a str>>(&mut self, values: impl Values<Option<L>>) {
        // The levels count up: no list, if it may be NULL; an empty list; a NULL element; an element.
        let empty = u8::from(self.nullable);
        for list in values {
            let start = self.definitions.len();
            let without_elements = if list.is_some() { empty } else { 0 };
            for text in list.into_iter().flatten() {
                self.repetitions.push(u8::from(self.definitions.len() > start));
                self.definitions.push(empty + 2);
                self.plain.extend_from_slice(&(text.len() as u32).to_le_bytes());
                self.plain.extend_from_slice(text.as_bytes());
            }
            if self.definitions.len() == start {
                self.repetitions.push(0);
                self.definitions.push(without_elements);
            }
        }
    }

    /// Encodes the chunk, which has `rows` rows, and starts over.
    pub(super) fn take(&mut self, rows: usize) -> Result<(Bytes, ColumnCloseResult)> {
        let mut data = Vec::with_capacity(self.plain.len() + 2 * self.codes.len() + 64);
        if self.column_type == ColumnType::TextList {
            hybrid::push_levels::<1>(&mut data, &self.repetitions);
            hybrid::push_levels::<2>(&mut data, &self.definitions);
        } else if self.nullable {
            hybrid::push_levels::<1>(&mut data, &self.definitions);
        }
        match self.column_type {
            ColumnType::Text => hybrid::push_codes(&mut data, &self.codes, self.dictionary.len()),
            ColumnType::Bool => hybrid::push_bits::<1, _>(&mut data, &self.plain),
            _ => data.extend_from_slice(&self.plain),
        }
        let (bytes, mut metadata) =
            pages::write(&self.leaf, &self.dictionary, &data, rows.max(self.definitions.len()))?;
        if let Some(statistics) = self.statistics() {
            metadata = metadata.set_statistics(statistics);
        }
        let closed = ColumnCloseResult {
            bytes_written: bytes.len() as u64,
            rows_written: rows as u64,
            metadata: metadata.build()?,
            bloom_filter: (self.leaf.name() == "page_id").then(|| self.bloom_filter()).transpose()?,
            column_index: None,
            offset_index: None,
        };
        self.definitions.clear();
        self.repetitions.clear();
        self.dictionary.clear();
        self.codes.clear();
        self.counted_bytes += self.plain.len();
        self.plain.clear();
        self.bounds = NO_BOUNDS;
        Ok((bytes, closed))
    }

    fn statistics(&self) -> Option<Statistics> {
        fn of<B, T>(bounds: Option<(B, B)>, convert: impl Fn(B) -> T, nulls: usize) -> ValueStatistics<T> {
            let (least, greatest) = bounds.unzip();
            ValueStatistics::new(least.map(&convert), greatest.map(&convert), None, Some(nulls as u64), false)
        }
        let nulls = self.definitions.len() - count_defined(&self.definitions);
        let bounds = (!self.plain.is_empty()).then_some(self.bounds);
        Some(match self.column_type {
            ColumnType::Text => Statistics::ByteArray(of(self.text_bounds(), |text| text.to_vec().into(), nulls)),
            ColumnType::Int32 | ColumnType::Date => Statistics::Int32(of(bounds, |bound| bound as i32, nulls)),
            ColumnType::Int64 | ColumnType::Timestamp => Statistics::Int64(of(bounds, |bound| bound, nulls)),
            ColumnType::Bool => Statistics::Boolean(of(bounds, |bound| bound != 0, nulls)),
            // No reader prunes by the elements of lists, and few trust the bounds of floating-point numbers.
            ColumnType::TextList | ColumnType::Float64 | ColumnType::Other(_) => return None,
        })
    }

    fn text_bounds(&self) -> Option<(&[u8], &[u8])> {
        let values = || self.dictionary.values();
        let bounds = (self.dictionary.len() <= BOUNDED_ENTRIES).then(|| values().min().zip(values().max()))?;
        bounds.filter(|(least, greatest)| least.len().max(greatest.len()) <= BOUND_BYTES)
    }

    fn bloom_filter(&self) -> Result<Sbbf> {
        let mut filter = Sbbf::new_with_ndv_fpp(self.dictionary.len() as u64, BLOOM_FALSE_POSITIVES)?;
        self.dictionary.values().for_each(|value| filter.insert(value));
        Ok(filter)
    }
}

/// How many of a flat column's levels say "not NULL".
fn count_defined(levels: &[u8]) -> usize {
    // Sums of bytes take an eighth of the vector instructions.
    levels.chunks(255).map(|chunk| usize::from(chunk.iter().map(|level| level & 1).sum::<u8>())).sum()
}

/// A row group's chunks, taking one column each.
pub(super) struct Chunks<'c>(slice::IterMut<'c, Chunk>);

impl<'c> Chunks<'c> {
    pub(super) fn new(chunks: &'c mut [Chunk]) -> Self {
        Self(chunks.iter_mut())
    }

    #[inline]
    fn next(&mut self) -> &mut Chunk {
        self.0.next().expect("the rows and the chunks are of one table")
    }
}

impl ColumnSink for Chunks<'_> {
    fn texts<'a>(&mut self, values: impl Values<Option<&'a str>>) {
        self.next().push_texts(values);
    }

    fn int32s(&mut self, values: impl Values<Option<i32>>) {
        self.next().push_numbers(values, i32::to_le_bytes);
    }

    fn int64s(&mut self, values: impl Values<Option<i64>>) {
        self.next().push_numbers(values, i64::to_le_bytes);
    }

    fn floats(&mut self, values: impl Values<Option<f64>>) {
        self.int64s(values.map(|value| Some(value?.to_bits().cast_signed())));
    }

    fn bools(&mut self, values: impl Values<Option<bool>>) {
        self.next().push_numbers(values, |value| [u8::from(value)]);
    }

    fn lists<'a, L: IntoIterator<Item = &'a str>>(&mut self, values: impl Values<Option<L>>) {
        self.next().push_lists(values);
    }
}
