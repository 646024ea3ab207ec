//! Sums, averages and variances of floats over a sliding window, which the dialect puts in place of DataFusion's.
//!
//! DataFusion's versions subtract each value that leaves the window. An infinity then leaves NaN in all later rows, and
//! a large number its rounding error. These only add.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::datatypes::DataType::Float64;
use datafusion::arrow::datatypes::Float64Type;
use datafusion::common::{Result, ScalarValue, exec_err};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDF, Volatility, create_udaf};

/// An aggregate's result for one value or more.
type Formula = fn(Moments) -> Option<f64>;

/// By DataFusion's names.
const FORMULAS: [(&str, Formula); 6] = [
    ("sum", |it| Some(it.sum)),
    ("avg", |it| Some(it.sum / it.count)),
    ("var", Moments::sample_variance),
    ("var_pop", |it| Some(it.squares / it.count)),
    ("stddev", |it| it.sample_variance().map(f64::sqrt)),
    ("stddev_pop", |it| Some((it.squares / it.count).sqrt())),
];

pub(crate) fn aggregates() -> impl Iterator<Item = Arc<AggregateUDF>> {
    FORMULAS.into_iter().filter_map(|(name, _)| sliding_aggregate(name))
}

/// The aggregate that stands for DataFusion's of this name when its argument is a `float8` and its window slides.
pub fn sliding_aggregate(name: &str) -> Option<Arc<AggregateUDF>> {
    let (name, formula) = FORMULAS.into_iter().find(|(known, _)| *known == name)?;
    let start = Arc::new(move |_: AccumulatorArgs| {
        Ok(Box::new(Window { formula, older: Vec::new(), newer: Vec::new(), of_newer: Moments::default() }) as _)
    });
    let name = format!("pg_sliding_{name}");
    Some(Arc::new(create_udaf(&name, vec![Float64], Float64.into(), Volatility::Immutable, start, Arc::default())))
}

#[derive(Clone, Copy, Debug, Default)]
struct Moments {
    count: f64,
    sum: f64,
    /// The sum of the squared distances from the mean.
    squares: f64,
}

impl Moments {
    fn of(value: f64) -> Self {
        Self { count: 1.0, sum: value, squares: if value.is_finite() { 0.0 } else { f64::NAN } }
    }

    /// Those of both sets of values, by Chan's formula.
    fn and(self, other: Self) -> Self {
        let (count, pairs) = (self.count + other.count, self.count * other.count);
        let gap = if pairs > 0.0 { self.sum / self.count - other.sum / other.count } else { 0.0 };
        let squares = self.squares + other.squares + gap * gap * pairs / count.max(1.0);
        Self { count, sum: self.sum + other.sum, squares }
    }

    fn sample_variance(self) -> Option<f64> {
        (self.count > 1.0).then(|| self.squares / (self.count - 1.0))
    }
}

/// A queue of two stacks, in which each value is added twice at most.
#[derive(Debug)]
struct Window {
    formula: Formula,
    /// For each older value, the moments of it and the later ones of this stack. The oldest is on top.
    older: Vec<Moments>,
    newer: Vec<f64>,
    of_newer: Moments,
}

impl Accumulator for Window {
    fn update_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        for value in arguments[0].as_primitive::<Float64Type>().iter().flatten() {
            self.newer.push(value);
            self.of_newer = self.of_newer.and(Moments::of(value));
        }
        Ok(())
    }

    fn retract_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        for _ in arguments[0].null_count()..arguments[0].len() {
            if self.older.is_empty() {
                for value in self.newer.drain(..).rev() {
                    self.older.push(Moments::of(value).and(self.older.last().copied().unwrap_or_default()));
                }
                self.of_newer = Moments::default();
            }
            self.older.pop();
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let all = self.older.last().copied().unwrap_or_default().and(self.of_newer);
        Ok(ScalarValue::Float64(Some(all).filter(|all| all.count > 0.0).and_then(self.formula)))
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.older.capacity() * size_of::<Moments>() + self.newer.capacity() * size_of::<f64>()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        exec_err!("a sliding aggregate needs a window")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        exec_err!("a sliding aggregate needs a window")
    }
}
