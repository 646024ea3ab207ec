//! `sum`, `avg`, `min` and `max` of intervals, which the dialect puts in place of DataFusion's.
//!
//! Postgres adds days and times separately, so 20 hours twice are `40:00:00` and have no day to extract. It compares
//! intervals by their length, where Arrow compares the months first and then the days.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Int64Type, IntervalMonthDayNano};
use datafusion::common::{Result, ScalarValue, exec_datafusion_err};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::format_state_name;
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature, Volatility};

use crate::intervals::nanoseconds;
use crate::text::interval::DAY;
use crate::text::to_intervals;
use crate::types::INTERVAL;

const DAY_MICROS: i128 = DAY as i128 / 1000;

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
enum Reduction {
    Sum,
    Avg,
    Min,
    Max,
}

/// Each kind, with DataFusion's name for it and ours.
const REDUCTIONS: [(Reduction, &str, &str); 4] = [
    (Reduction::Sum, "sum", "pg_interval_sum"),
    (Reduction::Avg, "avg", "pg_interval_avg"),
    (Reduction::Min, "min", "pg_interval_min"),
    (Reduction::Max, "max", "pg_interval_max"),
];

pub(crate) fn aggregates() -> impl Iterator<Item = Arc<AggregateUDF>> {
    REDUCTIONS.into_iter().filter_map(|(_, name, _)| interval_aggregate(name))
}

/// The aggregate that stands for DataFusion's of this name when its argument is an interval.
pub fn interval_aggregate(name: &str) -> Option<Arc<AggregateUDF>> {
    let (kind, _, name) = REDUCTIONS.into_iter().find(|&(_, replaced, _)| replaced == name)?;
    Some(Arc::new(IntervalAggregate { kind, name, signature: Signature::any(1, Volatility::Immutable) }.into()))
}

#[derive(Debug, Eq, Hash, PartialEq)]
struct IntervalAggregate {
    kind: Reduction,
    name: &'static str,
    signature: Signature,
}

impl AggregateUDFImpl for IntervalAggregate {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(INTERVAL)
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let field = |part| Arc::new(Field::new(format_state_name(call.name, part), DataType::Int64, true));
        Ok(["months", "days", "micros", "count"].map(field).into())
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(IntervalAccumulator { kind: self.kind, parts: [0; 3], count: 0 }))
    }
}

/// Months, days and microseconds.
type Parts = [i128; 3];

fn parts_of(interval: IntervalMonthDayNano) -> Parts {
    [interval.months.into(), interval.days.into(), (interval.nanoseconds / 1000).into()]
}

fn interval_of([months, mut days, mut micros]: Parts) -> Result<IntervalMonthDayNano> {
    // Arrow's time part holds only 292 years.
    if i64::try_from(micros * 1000).is_err() {
        (days, micros) = (days + micros / DAY_MICROS, micros % DAY_MICROS);
    }
    let fitted = i32::try_from(months).ok().zip(i32::try_from(days).ok());
    let (months, days) = fitted.ok_or_else(|| exec_datafusion_err!("interval out of range"))?;
    Ok(IntervalMonthDayNano::new(months, days, micros as i64 * 1000))
}

/// The total, the least or the greatest of `count` intervals.
#[derive(Debug)]
struct IntervalAccumulator {
    kind: Reduction,
    parts: Parts,
    count: i64,
}

impl IntervalAccumulator {
    fn add(&mut self, parts: Parts, count: i64) -> Result<()> {
        let order =
            || interval_of(parts).map(nanoseconds).and_then(|new| Ok(new.cmp(&nanoseconds(interval_of(self.parts)?))));
        match self.kind {
            _ if count == 0 => {}
            Reduction::Sum | Reduction::Avg => self.parts = std::array::from_fn(|at| self.parts[at] + parts[at]),
            Reduction::Min if self.count > 0 && order()?.is_ge() => {}
            Reduction::Max if self.count > 0 && order()?.is_le() => {}
            Reduction::Min | Reduction::Max => self.parts = parts,
        }
        self.count += count;
        Ok(())
    }

    /// What is left over of the months goes to the days, and of the days to the time.
    fn mean(&self) -> Parts {
        let ([months, days, micros], count) = (self.parts, i128::from(self.count));
        let spare_days = months % count * 30;
        let spare_micros = (days % count + spare_days % count) * DAY_MICROS + micros;
        let rounded = (2 * spare_micros + spare_micros.signum() * count) / (2 * count);
        [months / count, days / count + spare_days / count, rounded]
    }
}

impl Accumulator for IntervalAccumulator {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        to_intervals(&values[0])?.iter().flatten().try_for_each(|interval| self.add(parts_of(interval), 1))
    }

    fn supports_retract_batch(&self) -> bool {
        matches!(self.kind, Reduction::Sum | Reduction::Avg)
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let negated = |interval| parts_of(interval).map(|part| -part);
        to_intervals(&values[0])?.iter().flatten().try_for_each(|interval| self.add(negated(interval), -1))
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let fitted = |part| i64::try_from(part).map_err(|_| exec_datafusion_err!("interval out of range"));
        self.parts.into_iter().map(fitted).chain([Ok(self.count)]).map(|part| Ok(part?.into())).collect()
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        let value = |column: usize, row| states[column].as_primitive::<Int64Type>().value(row);
        (0..states[0].len()).try_for_each(|row| self.add([0, 1, 2].map(|part| value(part, row).into()), value(3, row)))
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let result = || interval_of(if self.kind == Reduction::Avg { self.mean() } else { self.parts });
        Ok(ScalarValue::IntervalMonthDayNano((self.count > 0).then(result).transpose()?))
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}
