//! Keeps Ballista 55 from losing tasks of a union that has a part without a table, as `SELECT 1` is.
//!
//! In the tasks that do not run such a part, Ballista puts an in-memory table in its place. That reports metrics, and
//! the part did not. The scheduler drops the results of a task whose metrics differ in number from the others', and
//! the query hangs or lacks rows. So each such part is an in-memory table from the start.

use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions, new_null_array};
use datafusion::arrow::datatypes::{FieldRef, SchemaRef};
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Result, ScalarValue};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::placeholder_row::PlaceholderRowExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};

type Plan = Arc<dyn ExecutionPlan>;

#[derive(Debug)]
pub(crate) struct LeavesInMemory;

impl PhysicalOptimizerRule for LeavesInMemory {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        Ok(plan.transform_up(in_memory)?.data)
    }

    fn name(&self) -> &str {
        "leaves_in_memory"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn in_memory(step: Plan) -> Result<Transformed<Plan>> {
    let rows = if step.is::<EmptyExec>() {
        Vec::new()
    } else if step.is::<PlaceholderRowExec>() {
        vec![any_row(step.schema())?]
    } else {
        return Ok(Transformed::no(step));
    };
    let partitions = vec![rows; step.output_partitioning().partition_count()];
    Ok(Transformed::yes(MemorySourceConfig::try_new_exec(&partitions, step.schema(), None)?))
}

/// No step reads the values of a placeholder.
fn any_row(schema: SchemaRef) -> Result<RecordBatch> {
    let column = |field: &FieldRef| match field.data_type() {
        nullable if field.is_nullable() => Ok(new_null_array(nullable, 1)),
        other => ScalarValue::new_default(other)?.to_array(),
    };
    let columns = schema.fields().iter().map(column).collect::<Result<_>>()?;
    Ok(RecordBatch::try_new_with_options(schema, columns, &RecordBatchOptions::new().with_row_count(Some(1)))?)
}
