//! A partial aggregation by one text, which hashes and compares only the distinct views of each batch.
//!
//! A partial aggregation may give a key more than once, since the final one merges them. So this one gives its groups
//! whenever they are many, and starts again. If most batches had keys of their own, as with the URLs of links, it then
//! goes on without a hash table, and gives one group for each view of each batch.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, new_empty_array};
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::memory_pool::MemoryConsumer;
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};
use datafusion::physical_plan::aggregates::group_values::{GroupValues, new_group_values};
use datafusion::physical_plan::aggregates::order::GroupOrdering;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode, aggregate_expressions, evaluate_many};
use datafusion::physical_plan::metrics::{BaselineMetrics, RecordOutput};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, InputOrderMode, PhysicalExpr};
use futures::{StreamExt, TryStreamExt, stream};
use pagelake_functions::distinct_views;

use super::handover::{Batches, hand_over, take_input};
use crate::wrapper::Execution;

/// A hash table of more groups would outgrow the CPU's cache.
const MOST_GROUPS: usize = 1 << 15;

/// The fast path ends once over half of the rows, and this many more, have had a distinct view. The margin keeps one
/// small batch from ending it.
const MARGIN: usize = 1024;

pub(super) fn applies_to(operator: &Arc<dyn ExecutionPlan>) -> bool {
    operator.downcast_ref::<AggregateExec>().is_some_and(|aggregate| {
        *aggregate.mode() == AggregateMode::Partial
            && aggregate.group_expr().is_single()
            && aggregate.group_expr().expr().len() == 1
            && *aggregate.schema().field(0).data_type() == DataType::Utf8View
            && aggregate.limit_options().is_none()
            && *aggregate.input_order_mode() == InputOrderMode::Linear
            && operator.output_ordering().is_none()
            && aggregate.aggr_expr().iter().all(|call| call.groups_accumulator_supported())
    })
}

pub(super) fn execute(execution: Execution) -> Result<SendableRecordBatchStream> {
    let input = take_input(&execution)?;
    let (schema, metrics) =
        (execution.operator.schema(), BaselineMetrics::new(&execution.metrics, execution.partition));
    let grouping = Grouping { execution, input, metrics, merges_batches: true };
    let output = stream::try_unfold(Some(grouping), |grouping| async move {
        match grouping {
            Some(grouping) => grouping.next_groups().await.map(Some),
            None => Ok(None),
        }
    });
    Ok(Box::pin(RecordBatchStreamAdapter::new(schema, output.try_flatten())))
}

struct Grouping {
    execution: Execution,
    input: SendableRecordBatchStream,
    metrics: BaselineMetrics,
    merges_batches: bool,
}

impl Grouping {
    /// Aggregates until the groups are too many or too large. Returns them, and itself if input is left.
    async fn next_groups(mut self) -> Result<(Batches, Option<Self>)> {
        let aggregate = self.execution.operator.downcast_ref().expect("`applies_to` has checked it");
        let mut groups = Groups::new(aggregate, self.merges_batches)?;
        let memory = MemoryConsumer::new("PartialGrouping").with_can_spill(true);
        let memory = memory.register(self.execution.context.memory_pool());
        while let Some(batch) = self.input.try_next().await? {
            let timer = self.metrics.elapsed_compute().timer();
            if !groups.add(&batch)? {
                let rest = hand_over(&self.execution, stream::iter([Ok(batch)]).chain(self.input).boxed())?;
                return Ok((groups.states(&self.metrics)?.chain(rest).boxed(), None));
            }
            timer.done();
            let has_room = match &groups.keys {
                Keys::Merged(keys) if keys.len() < MOST_GROUPS => memory
                    .try_resize(keys.size() + groups.accumulators.iter().map(|it| it.size()).sum::<usize>())
                    .is_ok(),
                Keys::Merged(keys) => {
                    self.merges_batches = keys.len() < groups.distinct_views / 2;
                    false
                }
                Keys::OfOneBatch(_) => false,
            };
            if !has_room {
                return Ok((groups.states(&self.metrics)?, Some(self)));
            }
        }
        Ok((groups.states(&self.metrics)?, None))
    }
}

enum Keys {
    Merged(Box<dyn GroupValues>),
    OfOneBatch(ArrayRef),
}

impl Keys {
    fn len(&self) -> usize {
        match self {
            Self::Merged(keys) => keys.len(),
            Self::OfOneBatch(keys) => keys.len(),
        }
    }
}

struct Groups<'a> {
    aggregate: &'a AggregateExec,
    arguments: Vec<Vec<Arc<dyn PhysicalExpr>>>,
    keys: Keys,
    accumulators: Vec<Box<dyn GroupsAccumulator>>,
    rows: usize,
    distinct_views: usize,
}

impl<'a> Groups<'a> {
    fn new(aggregate: &'a AggregateExec, merges_batches: bool) -> Result<Self> {
        let calls = aggregate.aggr_expr();
        let keys = match merges_batches {
            true => Keys::Merged(new_group_values(Arc::new(aggregate.schema().project(&[0])?), &GroupOrdering::None)?),
            false => Keys::OfOneBatch(new_empty_array(&DataType::Utf8View)),
        };
        Ok(Self {
            aggregate,
            arguments: aggregate_expressions(calls, aggregate.mode(), 1)?,
            keys,
            accumulators: calls.iter().map(|call| call.create_groups_accumulator()).collect::<Result<_>>()?,
            rows: 0,
            distinct_views: 0,
        })
    }

    /// Adds the batch, or returns false if the views repeat too little for this to be faster.
    fn add(&mut self, batch: &RecordBatch) -> Result<bool> {
        let evaluate = |expression: &Arc<dyn PhysicalExpr>| expression.evaluate(batch)?.into_array(batch.num_rows());
        let keys = evaluate(&self.aggregate.group_expr().expr()[0].0)?;
        let (first_rows, places) = distinct_views(keys.as_string_view());
        self.rows += batch.num_rows();
        self.distinct_views += first_rows.len();
        if self.distinct_views > self.rows / 2 + MARGIN {
            return Ok(false);
        }
        let distinct = take(&keys, &first_rows, None)?;
        let mut group_of_view: Vec<usize> = (0..distinct.len()).collect();
        match &mut self.keys {
            Keys::Merged(keys) => keys.intern(&[distinct], &mut group_of_view)?,
            Keys::OfOneBatch(keys) => *keys = distinct,
        }
        let groups: Vec<usize> = places.values().iter().map(|&place| group_of_view[place as usize]).collect();
        let calls = evaluate_many(&self.arguments, batch)?.into_iter().zip(self.aggregate.filter_expr());
        for (accumulator, (arguments, filter)) in self.accumulators.iter_mut().zip(calls) {
            let filter = filter.as_ref().map(evaluate).transpose()?;
            accumulator.update_batch(&arguments, &groups, filter.as_ref().map(AsArray::as_boolean), self.keys.len())?;
        }
        Ok(true)
    }

    /// Each group's key and the states of its aggregates.
    fn states(mut self, metrics: &BaselineMetrics) -> Result<Batches> {
        if self.keys.len() == 0 {
            return Ok(stream::empty().boxed());
        }
        let mut columns = match self.keys {
            Keys::Merged(mut keys) => keys.emit(EmitTo::All)?,
            Keys::OfOneBatch(keys) => vec![keys],
        };
        for accumulator in &mut self.accumulators {
            columns.extend(accumulator.state(EmitTo::All)?);
        }
        Ok(stream::iter([Ok(RecordBatch::try_new(self.aggregate.schema(), columns)?.record_output(metrics))]).boxed())
    }
}
