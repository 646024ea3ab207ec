//! Lets DataFusion's operator take over an input that a fast path has started to read.

use std::sync::{Arc, Mutex};

use datafusion::arrow::array::RecordBatch;
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::metrics::MetricBuilder;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::stream::BoxStream;

use crate::wrapper::{Execution, wrap};

pub(super) type Batches = BoxStream<'static, Result<RecordBatch>>;

/// Executes the operator's input, for a fast path to read.
pub(super) fn take_input(execution: &Execution) -> Result<SendableRecordBatchStream> {
    count_handovers(execution, 0);
    execution.operator.children()[0].execute(execution.partition, Arc::clone(&execution.context))
}

fn count_handovers(execution: &Execution, count: usize) {
    MetricBuilder::new(&execution.metrics).counter("handovers", execution.partition).add(count);
}

/// Executes the operator on these batches instead of its input's.
pub(super) fn hand_over(execution: &Execution, batches: Batches) -> Result<SendableRecordBatchStream> {
    count_handovers(execution, 1);
    let batches = Mutex::new(Some(batches));
    let input = wrap(Arc::clone(execution.operator.children()[0]), move |input| {
        let batches = batches.lock().ok().and_then(|mut batches| batches.take());
        let batches = batches.ok_or_else(|| internal_datafusion_err!("an input was executed twice"))?;
        Ok(Box::pin(RecordBatchStreamAdapter::new(input.operator.schema(), batches)))
    });
    let operator = replace_children_if_necessary(Arc::clone(&execution.operator), vec![input])?;
    let output = operator.execute(execution.partition, Arc::clone(&execution.context))?;
    operator.metrics().unwrap_or_default().iter().for_each(|metric| execution.metrics.register(Arc::clone(metric)));
    Ok(output)
}
