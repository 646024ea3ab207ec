//! `min` and `max` of floats, which the dialect puts in place of DataFusion's.
//!
//! In a group, DataFusion's forget the values before a NaN, and give the largest finite number as the least of infinities.
//! These compare floats as `ORDER BY` does.

use std::cmp::Ordering;
use std::sync::Arc;

use datafusion::arrow::array::{ArrowNativeTypeOp, ArrowPrimitiveType};
use datafusion::arrow::datatypes::{DataType, Float16Type, Float32Type, Float64Type};
use datafusion::common::{Result, exec_err};
use datafusion::functions_aggregate::min_max::{max_udaf, min_udaf};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, GroupsAccumulator, Signature, Volatility};
use datafusion_functions_aggregate_common::aggregate::groups_accumulator::prim_op::PrimitiveGroupsAccumulator;

pub(crate) fn aggregates() -> impl Iterator<Item = Arc<AggregateUDF>> {
    ["min", "max"].into_iter().filter_map(float_extreme)
}

/// The aggregate that stands for DataFusion's of this name when its argument is a float.
pub fn float_extreme(name: &str) -> Option<Arc<AggregateUDF>> {
    let (name, kept, replaced) = match name {
        "min" => ("pg_float_min", Ordering::Less, min_udaf()),
        "max" => ("pg_float_max", Ordering::Greater, max_udaf()),
        _ => return None,
    };
    let floats = vec![DataType::Float64, DataType::Float32, DataType::Float16];
    let signature = Signature::uniform(1, floats, Volatility::Immutable);
    Some(Arc::new(FloatExtreme { name, kept, replaced, signature }.into()))
}

#[derive(Debug, Eq, Hash, PartialEq)]
struct FloatExtreme {
    name: &'static str,
    /// How a value compares to the extreme so far if it takes its place.
    kept: Ordering,
    /// Right where there are no groups.
    replaced: Arc<AggregateUDF>,
    signature: Signature,
}

impl FloatExtreme {
    fn for_groups<T: ArrowPrimitiveType + Send>(&self) -> Box<dyn GroupsAccumulator> {
        let kept = self.kept;
        let start = if kept.is_lt() { T::Native::MAX_TOTAL_ORDER } else { T::Native::MIN_TOTAL_ORDER };
        let update = move |extreme: &mut T::Native, value: T::Native| {
            if value.compare(*extreme) == kept {
                *extreme = value;
            }
        };
        Box::new(PrimitiveGroupsAccumulator::<T, _>::new(&T::DATA_TYPE, update).with_starting_value(start))
    }
}

impl AggregateUDFImpl for FloatExtreme {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        self.replaced.return_type(given)
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        self.replaced.accumulator(call)
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        match call.return_type() {
            DataType::Float64 => Ok(self.for_groups::<Float64Type>()),
            DataType::Float32 => Ok(self.for_groups::<Float32Type>()),
            DataType::Float16 => Ok(self.for_groups::<Float16Type>()),
            other => exec_err!("{} takes a float, not {other}", self.name),
        }
    }
}
