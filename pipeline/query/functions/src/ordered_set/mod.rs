//! The ordered-set aggregates: `percentile_cont`, `percentile_disc` and `mode`.
//!
//! DataFusion's `array_agg` collects each group's values, and `statistic` reduces them to the result. DataFusion
//! has only `percentile_cont`, for numbers, and interpolates with six digits: 8.099999 for 8.1.

mod statistic;

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch};
use datafusion::arrow::datatypes::DataType::{self, Duration, Float32, Float64};
use datafusion::arrow::datatypes::{Field, FieldRef, Schema, TimeUnit};
use datafusion::common::{Result, ScalarValue, plan_datafusion_err, plan_err};
use datafusion::functions_aggregate::array_agg::array_agg_udaf;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::{AggregateOrderSensitivity, format_state_name};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, ColumnarValue, EmitTo, GroupsAccumulator, Signature, Volatility,
};

use crate::types::{INTERVAL, converts, element_of, list_of};
use statistic::{Fractions, Statistic, StatisticKind};

pub(crate) fn aggregates() -> [Arc<AggregateUDF>; 3] {
    [
        (StatisticKind::Continuous, Some("quantile_cont")),
        (StatisticKind::Discrete, Some("quantile_disc")),
        (StatisticKind::Mode, None),
    ]
    .map(|(kind, alias)| {
        let aliases = alias.into_iter().map(str::to_owned).collect();
        let signature = Signature::user_defined(Volatility::Immutable);
        Arc::new(AggregateUDF::from(OrderedSet { kind, aliases, signature }))
    })
}

/// DataFusion passes the expression of `WITHIN GROUP (ORDER BY ...)` as the first argument.
#[derive(Debug, Eq, Hash, PartialEq)]
struct OrderedSet {
    kind: StatisticKind,
    aliases: Vec<String>,
    signature: Signature,
}

impl OrderedSet {
    fn value_type(&self, given: &DataType) -> Option<DataType> {
        match (self.kind, given) {
            (_, DataType::Dictionary(_, values)) => self.value_type(values),
            (_, DataType::Interval(_)) => Some(INTERVAL),
            (_, DataType::Null) => Some(Float64),
            (StatisticKind::Discrete | StatisticKind::Mode, _) | (_, Float32) => Some(given.clone()),
            (StatisticKind::Continuous, Duration(_)) => Some(Duration(TimeUnit::Microsecond)),
            (StatisticKind::Continuous, _) => given.is_numeric().then_some(Float64),
        }
    }

    fn usage(&self) -> &'static str {
        match self.kind {
            StatisticKind::Continuous => "percentile_cont(0.5) WITHIN GROUP (ORDER BY a number or an interval)",
            StatisticKind::Discrete => "percentile_disc(0.5) WITHIN GROUP (ORDER BY x)",
            StatisticKind::Mode => "mode() WITHIN GROUP (ORDER BY x)",
        }
    }

    fn statistic(&self, call: &AccumulatorArgs) -> Result<Statistic> {
        let no_rows = RecordBatch::new_empty(Arc::new(Schema::empty()));
        let fractions = match call.exprs.get(1).map(|fractions| fractions.evaluate(&no_rows)) {
            None => Fractions::One(None),
            Some(Ok(ColumnarValue::Scalar(constant))) => Fractions::new(&constant)?,
            Some(_) => {
                return plan_err!("the fraction of {} must be a constant\nhint: write {}", self.name(), self.usage());
            }
        };
        let is_descending = call.order_bys.first().is_some_and(|key| key.options.descending);
        Ok(Statistic { kind: self.kind, fractions, is_descending })
    }
}

fn fraction_type(given: &DataType) -> Option<DataType> {
    if converts(given, &Float64) {
        return Some(Float64);
    }
    converts(element_of(given)?, &Float64).then(|| list_of(Float64))
}

/// The call of `array_agg` that collects the values which are not NULL, in any order.
fn collecting(call: AccumulatorArgs<'_>) -> AccumulatorArgs<'_> {
    AccumulatorArgs { ignore_nulls: true, order_bys: &[], exprs: &call.exprs[..1], ..call }
}

impl AggregateUDFImpl for OrderedSet {
    fn name(&self) -> &str {
        self.usage().split('(').next().unwrap_or_default()
    }

    fn aliases(&self) -> &[String] {
        &self.aliases
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        let wanted = match (self.kind, given) {
            (StatisticKind::Mode, [value]) => self.value_type(value).map(|value| vec![value]),
            (StatisticKind::Continuous | StatisticKind::Discrete, [value, fraction]) => {
                self.value_type(value).zip(fraction_type(fraction)).map(|(value, fraction)| vec![value, fraction])
            }
            _ => None,
        };
        wanted.ok_or_else(|| {
            let given = given.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
            plan_datafusion_err!("{} cannot take ({given})\nhint: write {}", self.name(), self.usage())
        })
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        let wanted = self.coerce_types(given)?;
        Ok(if let [value, DataType::List(_)] = &wanted[..] { list_of(value.clone()) } else { wanted[0].clone() })
    }

    fn supports_within_group_clause(&self) -> bool {
        true
    }

    /// This keeps the direction of the sort in the plan, also on a cluster, but does not ask for sorted input.
    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Beneficial
    }

    fn with_beneficial_ordering(self: Arc<Self>, _: bool) -> Result<Option<Arc<dyn AggregateUDFImpl>>> {
        Ok(Some(self))
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let values = list_of(call.input_fields[0].data_type().clone());
        Ok(vec![Arc::new(Field::new(format_state_name(call.name, "values"), values, true))])
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let statistic = self.statistic(&call)?;
        Ok(Box::new(Collector { values: array_agg_udaf().accumulator(collecting(call))?, statistic }))
    }

    fn groups_accumulator_supported(&self, call: AccumulatorArgs) -> bool {
        !call.is_distinct
    }

    fn create_groups_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        let statistic = self.statistic(&call)?;
        Ok(Box::new(Collector { values: array_agg_udaf().create_groups_accumulator(collecting(call))?, statistic }))
    }
}

/// An accumulator of `array_agg`, whose lists are reduced to the statistic at the end.
#[derive(Debug)]
struct Collector<A> {
    values: A,
    statistic: Statistic,
}

impl Accumulator for Collector<Box<dyn Accumulator>> {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        self.values.update_batch(&columns[..1])
    }

    fn retract_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        self.values.retract_batch(&columns[..1])
    }

    fn supports_retract_batch(&self) -> bool {
        self.values.supports_retract_batch()
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.values.merge_batch(states)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.values.state()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let list = self.values.evaluate()?.to_array()?;
        ScalarValue::try_from_array(&self.statistic.of_each(list.as_list())?, 0)
    }

    fn size(&self) -> usize {
        self.values.size()
    }
}

impl GroupsAccumulator for Collector<Box<dyn GroupsAccumulator>> {
    fn update_batch(
        &mut self,
        columns: &[ArrayRef],
        group_of: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.values.update_batch(&columns[..1], group_of, filter, group_count)
    }

    fn merge_batch(&mut self, states: &[ArrayRef], group_of: &[usize], group_count: usize) -> Result<()> {
        self.values.merge_batch(states, group_of, group_count)
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        self.values.state(emit_to)
    }

    fn convert_to_state(&self, columns: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        self.values.convert_to_state(&columns[..1], filter)
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        self.statistic.of_each(self.values.evaluate(emit_to)?.as_list())
    }

    fn size(&self) -> usize {
        self.values.size()
    }
}
