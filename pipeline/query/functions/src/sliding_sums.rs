//! `sum` and `avg` of floats over a sliding window, which the dialect puts in place of DataFusion's.
//!
//! DataFusion's subtract each value that leaves the window. An infinity then leaves NaN in all later rows, and a large
//! number its rounding error. These only add.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::datatypes::DataType::Float64;
use datafusion::arrow::datatypes::Float64Type;
use datafusion::common::{Result, ScalarValue, exec_err};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDF, Volatility, create_udaf};

pub(crate) fn aggregates() -> impl Iterator<Item = Arc<AggregateUDF>> {
    ["sum", "avg"].into_iter().filter_map(sliding_sum)
}

/// The aggregate that stands for DataFusion's of this name when its argument is a `float8` and its window slides.
pub fn sliding_sum(name: &str) -> Option<Arc<AggregateUDF>> {
    let (name, is_average) = match name {
        "sum" => ("pg_sliding_sum", false),
        "avg" => ("pg_sliding_avg", true),
        _ => return None,
    };
    let start = Arc::new(move |_: AccumulatorArgs| Ok(Box::new(Window { is_average, ..Window::default() }) as _));
    Some(Arc::new(create_udaf(name, vec![Float64], Float64.into(), Volatility::Immutable, start, Arc::default())))
}

/// A queue of two stacks, in which each value is added twice at most.
#[derive(Debug, Default)]
struct Window {
    is_average: bool,
    /// For each older value, its sum with the later ones of this stack. The oldest is on top.
    older_sums: Vec<f64>,
    newer: Vec<f64>,
    newer_sum: f64,
}

impl Accumulator for Window {
    fn update_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        for value in arguments[0].as_primitive::<Float64Type>().iter().flatten() {
            self.newer.push(value);
            self.newer_sum += value;
        }
        Ok(())
    }

    fn retract_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        for _ in arguments[0].null_count()..arguments[0].len() {
            if self.older_sums.is_empty() {
                for value in self.newer.drain(..).rev() {
                    self.older_sums.push(value + self.older_sums.last().unwrap_or(&0.0));
                }
                self.newer_sum = 0.0;
            }
            self.older_sums.pop();
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let count = self.older_sums.len() + self.newer.len();
        let sum = self.older_sums.last().unwrap_or(&0.0) + self.newer_sum;
        Ok(ScalarValue::Float64((count > 0).then(|| if self.is_average { sum / count as f64 } else { sum })))
    }

    fn size(&self) -> usize {
        size_of::<Self>() + (self.older_sums.capacity() + self.newer.capacity()) * size_of::<f64>()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        exec_err!("a sliding sum needs a window")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        exec_err!("a sliding sum needs a window")
    }
}
