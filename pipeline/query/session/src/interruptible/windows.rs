//! Checks for cancellation inside an aggregate over a window.
//!
//! DataFusion computes a whole partition in one call. For an aggregate such as `median`, whose
//! result takes a pass over the frame, that is quadratic.

use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::tree_node::Transformed;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, Expr, ReversedUDAF, SetMonotonicity, Signature,
    WindowFunctionDefinition,
};

use crate::task::stop_if_cancelled;

pub(super) fn with_checks(mut window: Box<WindowFunction>) -> Transformed<Expr> {
    let WindowFunctionDefinition::AggregateUDF(aggregate) = &mut window.fun else {
        return Transformed::no(Expr::WindowFunction(window));
    };
    *aggregate = checked(Arc::clone(aggregate));
    Transformed::yes(Expr::WindowFunction(window))
}

fn checked(aggregate: Arc<AggregateUDF>) -> Arc<AggregateUDF> {
    Arc::new(CheckedAggregate(aggregate).into())
}

/// Delegates to the aggregate, and wraps its accumulators.
#[derive(Debug, Eq, Hash, PartialEq)]
struct CheckedAggregate(Arc<AggregateUDF>);

impl AggregateUDFImpl for CheckedAggregate {
    fn accumulator(&self, arguments: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(CheckedAccumulator(self.0.accumulator(arguments)?)))
    }

    fn create_sliding_accumulator(&self, arguments: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(CheckedAccumulator(self.0.create_sliding_accumulator(arguments)?)))
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        match self.0.reverse_udf() {
            ReversedUDAF::Reversed(reversed) => ReversedUDAF::Reversed(checked(reversed)),
            other => other,
        }
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        self.0.coerce_types(given)
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        self.0.return_type(given)
    }

    fn return_field(&self, given: &[FieldRef]) -> Result<FieldRef> {
        self.0.return_field(given)
    }

    fn is_nullable(&self) -> bool {
        self.0.is_nullable()
    }

    fn state_fields(&self, arguments: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        self.0.state_fields(arguments)
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        self.0.order_sensitivity()
    }

    fn default_value(&self, data_type: &DataType) -> Result<ScalarValue> {
        self.0.default_value(data_type)
    }

    fn set_monotonicity(&self, data_type: &DataType) -> SetMonotonicity {
        self.0.inner().set_monotonicity(data_type)
    }
}

#[derive(Debug)]
struct CheckedAccumulator(Box<dyn Accumulator>);

impl Accumulator for CheckedAccumulator {
    fn evaluate(&mut self) -> Result<ScalarValue> {
        stop_if_cancelled()?;
        self.0.evaluate()
    }

    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.0.update_batch(values)
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.0.retract_batch(values)
    }

    fn supports_retract_batch(&self) -> bool {
        self.0.supports_retract_batch()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.0.state()
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.0.merge_batch(states)
    }

    fn size(&self) -> usize {
        self.0.size()
    }
}
