//! Checks for cancellation after each batch that an operator gives.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::StreamExt;

use crate::string_views::compacted;
use crate::task::stop_if_cancelled;
use crate::wrapper::wrap;

type Plan = Arc<dyn ExecutionPlan>;

pub(super) fn with_checks(plan: Plan) -> Result<Plan> {
    let for_sort = |input| Ok(Transformed::yes(checked(input, compacted)));
    let add_check = |operator: Plan| {
        let keeps_all_rows = operator.is::<SortExec>() && operator.fetch().is_none();
        let operator = if keeps_all_rows { operator.map_children(for_sort)?.data } else { operator };
        Ok(Transformed::yes(checked(operator, Ok)))
    };
    Ok(plan.transform_up(add_check)?.data)
}

/// Each batch also passes through the function.
fn checked(operator: Plan, pass_on: fn(RecordBatch) -> Result<RecordBatch>) -> Plan {
    wrap(operator, move |execution| {
        let batches = execution.unwrapped()?;
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            batches.schema(),
            batches.map(move |batch| stop_if_cancelled().and(batch).and_then(pass_on)),
        )))
    })
}
