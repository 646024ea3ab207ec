//! Sums and statistics of floats over a sliding window, which the dialect puts in place of DataFusion's.
//!
//! DataFusion's versions subtract each value that leaves the window. An infinity then leaves NaN in all later rows, and
//! a large number its rounding error. These only add.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::DataType::Float64;
use datafusion::arrow::datatypes::Float64Type;
use datafusion::common::{Result, ScalarValue, exec_err};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDF, Volatility, create_udaf};

/// An aggregate's result for one row or more.
type Formula = fn(Moments) -> Option<f64>;

/// By DataFusion's names, with the number of arguments. A single one is `y`, and two are `y` and `x`.
const FORMULAS: [(&str, usize, Formula); 17] = [
    ("sum", 1, |it| Some(it.y.sum)),
    ("avg", 1, |it| Some(it.y.sum / it.count)),
    ("var", 1, |it| it.of_sample(it.y.squares)),
    ("var_pop", 1, |it| Some(it.y.squares / it.count)),
    ("stddev", 1, |it| it.of_sample(it.y.squares).map(f64::sqrt)),
    ("stddev_pop", 1, |it| Some((it.y.squares / it.count).sqrt())),
    ("covar_samp", 2, |it| it.of_sample(it.products)),
    ("covar_pop", 2, |it| Some(it.products / it.count)),
    ("corr", 2, Moments::correlation),
    ("regr_avgx", 2, |it| Some(it.x.sum / it.count)),
    ("regr_avgy", 2, |it| Some(it.y.sum / it.count)),
    ("regr_sxx", 2, |it| Some(it.x.squares)),
    ("regr_syy", 2, |it| Some(it.y.squares)),
    ("regr_sxy", 2, |it| Some(it.products)),
    ("regr_slope", 2, Moments::slope),
    ("regr_intercept", 2, |it| it.slope().map(|slope| (it.y.sum - slope * it.x.sum) / it.count)),
    // A horizontal line fits exactly.
    ("regr_r2", 2, |it| it.slope().map(|_| it.correlation().map_or(1.0, |r| r * r))),
];

pub(crate) fn aggregates() -> impl Iterator<Item = Arc<AggregateUDF>> {
    FORMULAS.into_iter().filter_map(|(name, ..)| sliding_aggregate(name))
}

/// The aggregate that stands for DataFusion's of this name when its arguments are `float8` and its window slides.
pub fn sliding_aggregate(name: &str) -> Option<Arc<AggregateUDF>> {
    let (name, arity, formula) = FORMULAS.into_iter().find(|(known, ..)| *known == name)?;
    let start = Arc::new(move |_: AccumulatorArgs| {
        Ok(Box::new(Window { formula, older: Vec::new(), newer: Vec::new(), of_newer: Moments::default() }) as _)
    });
    let (name, arguments) = (format!("pg_sliding_{name}"), vec![Float64; arity]);
    Some(Arc::new(create_udaf(&name, arguments, Float64.into(), Volatility::Immutable, start, Arc::default())))
}

/// The moments of one argument.
#[derive(Clone, Copy, Debug, Default)]
struct Spread {
    sum: f64,
    /// Unlike the sum divided by the count, it is exact if all values are equal.
    mean: f64,
    /// The sum of the squared distances from the mean.
    squares: f64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Moments {
    count: f64,
    y: Spread,
    x: Spread,
    /// The sum of the products of each row's two distances from the means.
    products: f64,
}

impl Moments {
    fn of((y, x): (f64, f64)) -> Self {
        let [y, x] =
            [y, x].map(|it| Spread { sum: it, mean: it, squares: if it.is_finite() { 0.0 } else { f64::NAN } });
        Self { count: 1.0, y, x, products: y.squares + x.squares }
    }

    /// Those of both sets of rows, by Chan's formula.
    fn and(self, other: Self) -> Self {
        if self.count == 0.0 || other.count == 0.0 {
            return if self.count == 0.0 { other } else { self };
        }
        let count = self.count + other.count;
        let weight = self.count * other.count / count;
        let both = |ours: Spread, theirs: Spread| {
            let gap = theirs.mean - ours.mean;
            let squares = ours.squares + theirs.squares + gap * gap * weight;
            (Spread { sum: ours.sum + theirs.sum, mean: ours.mean + gap * other.count / count, squares }, gap)
        };
        let ((y, y_gap), (x, x_gap)) = (both(self.y, other.y), both(self.x, other.x));
        Self { count, y, x, products: self.products + other.products + y_gap * x_gap * weight }
    }

    fn of_sample(self, sum: f64) -> Option<f64> {
        (self.count > 1.0).then(|| sum / (self.count - 1.0))
    }

    fn slope(self) -> Option<f64> {
        (self.x.squares != 0.0).then(|| self.products / self.x.squares)
    }

    fn correlation(self) -> Option<f64> {
        let (y, x) = (self.y.squares, self.x.squares);
        // One root is more exact, but the product may overflow or underflow.
        let root = if (y * x).is_normal() { (y * x).sqrt() } else { y.sqrt() * x.sqrt() };
        (y != 0.0 && x != 0.0).then(|| (self.products / root).clamp(-1.0, 1.0))
    }
}

/// The rows without a NULL, as `y` and `x`. A single argument stands for both.
fn rows(arguments: &[ArrayRef]) -> impl Iterator<Item = (f64, f64)> {
    let column = |at: usize| arguments[at].as_primitive::<Float64Type>().iter();
    column(0).zip(column(arguments.len() - 1)).filter_map(|(y, x)| y.zip(x))
}

/// A queue of two stacks, in which each row is added twice at most.
#[derive(Debug)]
struct Window {
    formula: Formula,
    /// For each older row, the moments of it and the later ones of this stack. The oldest is on top.
    older: Vec<Moments>,
    newer: Vec<(f64, f64)>,
    of_newer: Moments,
}

impl Accumulator for Window {
    fn update_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        for row in rows(arguments) {
            self.newer.push(row);
            self.of_newer = self.of_newer.and(Moments::of(row));
        }
        Ok(())
    }

    fn retract_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        for _ in rows(arguments) {
            if self.older.is_empty() {
                for row in self.newer.drain(..).rev() {
                    self.older.push(Moments::of(row).and(self.older.last().copied().unwrap_or_default()));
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
        size_of::<Self>()
            + self.older.capacity() * size_of::<Moments>()
            + self.newer.capacity() * size_of::<(f64, f64)>()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        exec_err!("a sliding aggregate needs a window")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        exec_err!("a sliding aggregate needs a window")
    }
}

#[cfg(test)]
mod tests {
    use super::Moments;

    #[test]
    fn a_correlation_does_not_depend_on_the_magnitude() {
        for unit in [1e-100, 1.0, 1e100] {
            let rows = [(1.0, 1.0), (2.0, 3.0), (4.0, 4.0)].map(|(y, x)| Moments::of((y * unit, x * unit)));
            let correlation = rows.into_iter().fold(Moments::default(), Moments::and).correlation().unwrap();
            assert!((correlation - 13.0 / 14.0).abs() < 1e-12, "{unit}: {correlation}");
        }
    }
}
