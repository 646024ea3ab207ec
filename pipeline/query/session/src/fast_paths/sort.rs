//! A sort whose first key is a text that comes in runs: stretches of consecutive rows with the same value.
//!
//! It sorts the runs by that key, which it keeps once for each run, and then each key's few rows by the other keys.
//! It cannot spill, and hands everything over if it runs out of memory.

use std::iter::repeat_n;
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringViewArray, UInt32Array};
use datafusion::arrow::compute::kernels::rank::rank;
use datafusion::arrow::compute::{SortColumn, cast, concat, lexsort_to_indices, partition, take, take_record_batch};
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_expr::LexOrdering;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::metrics::{BaselineMetrics, RecordOutput};
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::spill::get_record_batch_memory_size;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use futures::{StreamExt, TryStreamExt, stream};

use super::handover::{Batches, hand_over, take_input};
use crate::string_views::compacted;
use crate::wrapper::Execution;

/// The least average length of a run for which this sort is the faster one.
const LEAST_ROWS_PER_RUN: usize = 16;
/// All runs are sorted in one call, which cannot be cancelled.
const MOST_RUNS: usize = 1 << 20;
/// So are all rows of a key.
const MOST_ROWS_PER_KEY: usize = 1 << 16;

pub(super) fn applies_to(operator: &Arc<dyn ExecutionPlan>) -> bool {
    operator.downcast_ref::<SortExec>().is_some_and(|sort| {
        let is_text = |column| *sort.schema().field(column).data_type() == DataType::Utf8View;
        // DataFusion streams an input that is already in order.
        let has_work =
            || matches!(sort.input().equivalence_properties().ordering_satisfy(sort.expr().clone()), Ok(false));
        sort.fetch().is_none() && first_key(sort).is_some_and(is_text) && has_work()
    })
}

fn first_key(sort: &SortExec) -> Option<usize> {
    sort.expr().first().expr.downcast_ref::<Column>().map(Column::index)
}

pub(super) fn execute(execution: Execution) -> Result<SendableRecordBatchStream> {
    let input = take_input(&execution)?;
    let schema = execution.operator.schema();
    Ok(Box::pin(RecordBatchStreamAdapter::new(schema, stream::once(sorted(execution, input)).try_flatten())))
}

async fn sorted(execution: Execution, mut input: SendableRecordBatchStream) -> Result<Batches> {
    let metrics = BaselineMetrics::new(&execution.metrics, execution.partition);
    let mut runs = Runs::new(&execution);
    while let Some(batch) = input.try_next().await? {
        let _timer = metrics.elapsed_compute().timer();
        if !runs.add(&batch)? {
            let all = runs.into_input().chain(stream::iter([Ok(batch)])).chain(input);
            return Ok(hand_over(&execution, all.boxed())?.boxed());
        }
    }
    drop(input);
    let Some(batches) = runs.plan_output(execution.context.session_config().batch_size())? else {
        return Ok(hand_over(&execution, runs.into_input())?.boxed());
    };
    let gather = move |batch: Vec<Run>| {
        let _timer = metrics.elapsed_compute().timer();
        runs.gather(&batch).record_output(&metrics)
    };
    Ok(stream::iter(batches).map(gather).boxed())
}

/// An input batch without the column of the first key, and its runs.
struct Chunk {
    other_columns: RecordBatch,
    ranges: Vec<Range<usize>>,
    /// One for each range.
    keys: StringViewArray,
}

#[derive(Clone, Copy)]
struct Run {
    /// The place of its key in the sort order. Equal keys have the same.
    rank: u32,
    chunk: usize,
    /// Its place among the chunk's runs.
    at: usize,
}

struct Runs {
    schema: SchemaRef,
    order: LexOrdering,
    key_column: usize,
    chunks: Vec<Chunk>,
    rows: usize,
    count: usize,
    memory: MemoryReservation,
}

impl Runs {
    fn new(execution: &Execution) -> Self {
        let sort: &SortExec = execution.operator.downcast_ref().expect("`applies_to` has checked it");
        Self {
            schema: sort.schema(),
            order: sort.expr().clone(),
            key_column: first_key(sort).expect("`applies_to` has checked it"),
            chunks: Vec::new(),
            rows: 0,
            count: 0,
            memory: MemoryConsumer::new("RunSort").with_can_spill(true).register(execution.context.memory_pool()),
        }
    }

    /// Adds the batch, or returns false if the runs are too short or too many, or memory is short.
    fn add(&mut self, batch: &RecordBatch) -> Result<bool> {
        let mut other_columns = batch.clone();
        let keys = other_columns.remove_column(self.key_column);
        let ranges = partition(&[Arc::clone(&keys)])?.ranges();
        self.rows += batch.num_rows();
        self.count += ranges.len();
        if self.count > MOST_RUNS.min(self.rows / LEAST_ROWS_PER_RUN + 1) {
            return Ok(false);
        }
        let starts = UInt32Array::from_iter_values(ranges.iter().map(|range| range.start as u32));
        let keys = take(&keys, &starts, None)?.as_string_view().gc();
        let bytes = get_record_batch_memory_size(&other_columns)
            + keys.get_array_memory_size()
            + ranges.len() * size_of::<(Range<usize>, Run)>();
        // Twice the size, as DataFusion's sort reserves: after a handover, that sort fills while these chunks drain.
        let fits = self.memory.try_grow(2 * bytes).is_ok();
        if fits {
            self.chunks.push(Chunk { other_columns, ranges, keys });
        }
        Ok(fits)
    }

    /// The batches that were added. It gives up its share of the memory at once, for the sort that takes them.
    fn into_input(self) -> Batches {
        let Self { schema, key_column, chunks, .. } = self;
        let restore = move |chunk: Chunk| {
            let mut columns = chunk.other_columns.columns().to_vec();
            columns.insert(key_column, take(&chunk.keys, &numbered(chunk.ranges.iter().map(Range::len)), None)?);
            Ok(RecordBatch::try_new(Arc::clone(&schema), columns)?)
        };
        stream::iter(chunks).map(restore).boxed()
    }

    fn range(&self, run: &Run) -> &Range<usize> {
        &self.chunks[run.chunk].ranges[run.at]
    }

    fn rows_in(&self, runs: &[Run]) -> usize {
        runs.iter().map(|run| self.range(run).len()).sum()
    }

    /// The runs of each output batch, in order. No key is split between batches. `None` if one has too many rows.
    fn plan_output(&self, batch_size: usize) -> Result<Option<Vec<Vec<Run>>>> {
        if self.chunks.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let keys = concat(&self.chunks.iter().map(|chunk| &chunk.keys as &dyn Array).collect::<Vec<_>>())?;
        let ranks = rank(&cast(&keys, &DataType::LargeUtf8)?, Some(self.order.first().options))?;
        let places =
            self.chunks.iter().enumerate().flat_map(|(chunk, it)| (0..it.ranges.len()).map(move |at| (chunk, at)));
        let mut runs: Vec<Run> = places.zip(ranks).map(|((chunk, at), rank)| Run { rank, chunk, at }).collect();
        // It is stable, so that rows which came in order still are, and `gather` sorts them in linear time.
        runs.sort_by_key(|run| run.rank);
        let (mut batches, mut batch, mut rows) = (Vec::new(), Vec::new(), 0);
        for of_key in runs.chunk_by(|a, b| a.rank == b.rank) {
            let more = self.rows_in(of_key);
            if more > MOST_ROWS_PER_KEY {
                return Ok(None);
            }
            if rows > 0 && rows + more > batch_size {
                batches.push(std::mem::take(&mut batch));
                rows = 0;
            }
            batch.extend(of_key);
            rows += more;
        }
        batches.extend((rows > 0).then_some(batch));
        Ok(Some(batches))
    }

    /// The rows of these runs, sorted.
    fn gather(&self, runs: &[Run]) -> Result<RecordBatch> {
        let column = |column| {
            let slice = |run: &Run| {
                self.chunks[run.chunk].other_columns.column(column).slice(self.range(run).start, self.range(run).len())
            };
            let slices: Vec<ArrayRef> = runs.iter().map(slice).collect();
            concat(&slices.iter().map(AsRef::as_ref).collect::<Vec<_>>())
        };
        let mut columns = (0..self.schema.fields().len() - 1).map(column).collect::<Result<Vec<_>, _>>()?;
        let by_key = || runs.chunk_by(|a, b| a.rank == b.rank);
        let key = |Run { chunk, at, .. }| {
            let keys: &StringViewArray = &self.chunks[chunk].keys;
            keys.is_valid(at).then(|| keys.value(at))
        };
        let keys: StringViewArray = by_key().map(|of_key| key(of_key[0])).collect();
        let key_numbers = numbered(by_key().map(|of_key| self.rows_in(of_key)));
        columns.insert(self.key_column, take(&keys, &key_numbers, None)?);
        let batch = RecordBatch::try_new(Arc::clone(&self.schema), columns)?;

        let mut order = vec![SortColumn { values: Arc::new(key_numbers), options: None }];
        for other_key in &self.order[1..] {
            order.push(other_key.evaluate_to_sort_column(&batch)?);
        }
        compacted(take_record_batch(&batch, &lexsort_to_indices(&order, None)?)?)
    }
}

/// Repeats 0, 1, 2 and so on, each as often as its length says.
fn numbered(lengths: impl Iterator<Item = usize>) -> UInt32Array {
    let mut numbers = Vec::new();
    lengths.zip(0..).for_each(|(length, number)| numbers.extend(repeat_n(number, length)));
    numbers.into()
}
