//! Percentiles and the mode of lists of values, by Postgres's formulas.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, DurationMicrosecondArray, Float64Array, IntervalMonthDayNanoArray, ListArray,
    UInt32Array, make_comparator,
};
use datafusion::arrow::buffer::{NullBuffer, OffsetBuffer};
use datafusion::arrow::compute::{SortOptions, cast, take};
use datafusion::arrow::datatypes::{
    DataType, DurationMicrosecondType, Field, Float64Type, IntervalMonthDayNano, IntervalMonthDayNanoType,
};
use datafusion::common::{Result, ScalarValue, exec_datafusion_err, exec_err};

use crate::intervals::{nanoseconds, scaled};
use crate::types::element_range;

/// Every group's result has an element for each fraction, and the memory limit of queries does not count those.
const MAX_FRACTIONS: usize = 1001;

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum StatisticKind {
    /// A percentile that is interpolated between two values.
    Continuous,
    /// The first value at or past a percentile.
    Discrete,
    /// The first of the most frequent values.
    Mode,
}

/// The percentiles that are asked for, each from 0 to 1 or NULL.
#[derive(Debug)]
pub(super) enum Fractions {
    One(Option<f64>),
    List(Option<Vec<Option<f64>>>),
}

impl Fractions {
    /// From a `Float64`, or a list of them.
    pub(super) fn new(constant: &ScalarValue) -> Result<Self> {
        let floats = |array: ArrayRef| -> Result<Vec<Option<f64>>> {
            Ok(cast(&array, &DataType::Float64)?.as_primitive::<Float64Type>().iter().collect())
        };
        let fractions = match constant {
            ScalarValue::List(list) => Self::List(list.iter().flatten().next().map(floats).transpose()?),
            one => Self::One(floats(one.to_array()?)?[0]),
        };
        if let Some(wrong) = fractions.all().iter().flatten().find(|fraction| !(0.0..=1.0).contains(*fraction)) {
            return exec_err!("percentile value {wrong} is not between 0 and 1\nhint: the 90th percentile is 0.9");
        }
        if fractions.all().len() > MAX_FRACTIONS {
            return exec_err!("more than {MAX_FRACTIONS} percentiles at once\nhint: use ntile() or cume_dist()");
        }
        Ok(fractions)
    }

    fn all(&self) -> &[Option<f64>] {
        match self {
            Self::One(fraction) => std::slice::from_ref(fraction),
            Self::List(fractions) => fractions.as_deref().unwrap_or_default(),
        }
    }
}

#[derive(Debug)]
pub(super) struct Statistic {
    pub(super) kind: StatisticKind,
    pub(super) fractions: Fractions,
    pub(super) is_descending: bool,
}

impl Statistic {
    /// The result for each list. The lists have no NULL elements.
    pub(super) fn of_each(&self, lists: &ListArray) -> Result<ArrayRef> {
        let results =
            if self.kind == StatisticKind::Continuous { self.interpolated(lists)? } else { self.picked(lists)? };
        let Fractions::List(fractions) = &self.fractions else { return Ok(results) };
        let is_valid: NullBuffer = ranges(lists).map(|range| fractions.is_some() && !range.is_empty()).collect();
        i32::try_from(results.len()).map_err(|_| exec_datafusion_err!("too many percentiles for so many groups"))?;
        let offsets = OffsetBuffer::from_repeated_length(self.fractions.all().len(), lists.len());
        let field = Arc::new(Field::new_list_field(results.data_type().clone(), true));
        Ok(Arc::new(ListArray::try_new(field, offsets, results, Some(is_valid))?))
    }

    fn interpolated(&self, lists: &ListArray) -> Result<ArrayRef> {
        let values = lists.values();
        if let Some(intervals) = values.as_primitive_opt::<IntervalMonthDayNanoType>() {
            let by_length = |a: &_, b: &_| nanoseconds(*a).cmp(&nanoseconds(*b));
            let results = self.percentiles(lists, |at| intervals.value(at), by_length, between_intervals)?;
            return Ok(Arc::new(IntervalMonthDayNanoArray::from(results)));
        }
        if let Some(micros) = values.as_primitive_opt::<DurationMicrosecondType>() {
            let between = |from: i64, to: i64, weight: f64| {
                Ok(from.saturating_add((to.saturating_sub(from) as f64 * weight).round_ties_even() as i64))
            };
            let results = self.percentiles(lists, |at| micros.value(at), i64::cmp, between)?;
            return Ok(Arc::new(DurationMicrosecondArray::from(results)));
        }
        let floats = cast(values, &DataType::Float64)?;
        let floats = floats.as_primitive::<Float64Type>();
        let between = |from: f64, to: f64, weight: f64| Ok(from + weight * (to - from));
        let results = self.percentiles(lists, |at| canonical(floats.value(at)), f64::total_cmp, between)?;
        Ok(cast(&Float64Array::from(results), values.data_type())?)
    }

    fn picked(&self, lists: &ListArray) -> Result<ArrayRef> {
        let compare = comparator(lists.values())?;
        let compare = |a: &u32, b: &u32| compare(*a as usize, *b as usize);
        let places = if self.kind == StatisticKind::Mode {
            let mode = |range: Range<usize>| {
                let mut places: Vec<u32> = range.map(|at| at as u32).collect();
                places.sort_unstable_by(self.directed(compare));
                // Among runs of one length, `max_by_key` takes the last.
                places.chunk_by(|a, b| compare(a, b).is_eq()).rev().max_by_key(|run| run.len()).map(|run| run[0])
            };
            ranges(lists).map(mode).collect()
        } else {
            self.percentiles(lists, |at| at as u32, compare, |from, _, _| Ok(from))?
        };
        Ok(take(lists.values(), &UInt32Array::from(places), None)?)
    }

    fn directed<T>(&self, compare: impl Fn(&T, &T) -> Ordering + Copy) -> impl Fn(&T, &T) -> Ordering + Copy {
        let is_descending = self.is_descending;
        move |a, b| if is_descending { compare(b, a) } else { compare(a, b) }
    }

    /// Each percentile of each list, end to end. `between` interpolates from one value to the next, by a weight.
    fn percentiles<T: Copy>(
        &self,
        lists: &ListArray,
        value: impl Fn(usize) -> T,
        compare: impl Fn(&T, &T) -> Ordering + Copy,
        between: impl Fn(T, T, f64) -> Result<T>,
    ) -> Result<Vec<Option<T>>> {
        let (fractions, compare) = (self.fractions.all(), self.directed(compare));
        let (mut results, mut values) = (Vec::new(), Vec::new());
        for range in ranges(lists) {
            values.clear();
            values.extend(range.map(&value));
            // One percentile needs only a selection, which takes linear time.
            let is_sorted = fractions.len() > 1;
            if is_sorted {
                values.sort_unstable_by(compare);
            }
            for fraction in fractions {
                let Some(fraction) = fraction.filter(|_| !values.is_empty()) else {
                    results.push(None);
                    continue;
                };
                let (rank, weight) = self.position(fraction, values.len());
                if !is_sorted {
                    values.select_nth_unstable_by(rank, compare);
                }
                let candidates = if weight == 0.0 {
                    0
                } else if is_sorted {
                    1
                } else {
                    values.len()
                };
                let next = values[rank + 1..].iter().take(candidates).copied().min_by(compare);
                results.push(Some(next.map_or(Ok(values[rank]), |next| between(values[rank], next, weight))?));
            }
        }
        Ok(results)
    }

    /// The rank, from 0, of the value at a fraction of `count` values, and how far the fraction is towards the next.
    fn position(&self, fraction: f64, count: usize) -> (usize, f64) {
        if self.kind == StatisticKind::Continuous {
            let position = fraction * (count - 1) as f64;
            (position as usize, position.fract())
        } else {
            (((fraction * count as f64).ceil() as usize).saturating_sub(1), 0.0)
        }
    }
}

/// Where each list's elements are among the values. A NULL list has none.
fn ranges(lists: &ListArray) -> impl Iterator<Item = Range<usize>> {
    (0..lists.len()).map(|at| if lists.is_valid(at) { element_range(lists, at) } else { 0..0 })
}

/// In SQL, -0 equals 0, and every NaN is greater than all numbers.
fn canonical(number: f64) -> f64 {
    if number.is_nan() { f64::NAN } else { number + 0.0 }
}

/// Compares two of the values, by their places, in SQL's order. Arrow's own puts 48 hours before one day.
fn comparator(values: &ArrayRef) -> Result<Box<dyn Fn(usize, usize) -> Ordering + '_>> {
    if let Some(intervals) = values.as_primitive_opt::<IntervalMonthDayNanoType>() {
        return Ok(Box::new(|a, b| nanoseconds(intervals.value(a)).cmp(&nanoseconds(intervals.value(b)))));
    }
    if let Some(floats) = values.as_primitive_opt::<Float64Type>() {
        return Ok(Box::new(|a, b| canonical(floats.value(a)).total_cmp(&canonical(floats.value(b)))));
    }
    Ok(make_comparator(values, values, SortOptions { descending: false, nulls_first: false })?)
}

fn between_intervals(
    from: IntervalMonthDayNano,
    to: IntervalMonthDayNano,
    weight: f64,
) -> Result<IntervalMonthDayNano> {
    let out_of_range = || exec_datafusion_err!("interval out of range");
    let step = scaled(to.checked_sub(from).ok_or_else(out_of_range)?, weight)?;
    from.checked_add(step).ok_or_else(out_of_range)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn statistic(kind: StatisticKind, fractions: Fractions, is_descending: bool, values: &[f64]) -> ArrayRef {
        let lists = ListArray::from_iter_primitive::<Float64Type, _, _>([Some(values.iter().copied().map(Some))]);
        Statistic { kind, fractions, is_descending }.of_each(&lists).unwrap()
    }

    #[test]
    fn selecting_one_percentile_gives_what_sorting_for_several_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let values: Vec<f64> = (0..random.usize(1..60)).map(|_| f64::from(random.i8(..))).collect();
            let (fraction, is_descending) = (Some(f64::from(random.u8(..=20)) / 20.0), random.bool());
            for kind in [StatisticKind::Continuous, StatisticKind::Discrete] {
                let several = statistic(kind, Fractions::List(Some(vec![None, fraction])), is_descending, &values);
                let one = statistic(kind, Fractions::One(fraction), is_descending, &values);
                assert_eq!(&several.as_list::<i32>().value(0).slice(1, 1), &one, "{kind:?} {fraction:?} of {values:?}");
            }
        }
    }

    #[test]
    fn the_mode_is_the_first_of_the_most_frequent() {
        let values = [3.0, 0.0, 1.0, -0.0, 3.0, 7.0];
        let mode = |is_descending| statistic(StatisticKind::Mode, Fractions::One(None), is_descending, &values);
        assert_eq!(
            [false, true].map(|is_descending| mode(is_descending).as_primitive::<Float64Type>().value(0)),
            [0.0, 3.0]
        );
    }
}
