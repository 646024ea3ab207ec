//! Changes the steps of a plan that Ballista 55 would split into tasks wrongly.

use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions, new_null_array};
use datafusion::arrow::datatypes::{FieldRef, SchemaRef};
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{JoinType, Result, ScalarValue};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::joins::NestedLoopJoinExec;
use datafusion::physical_plan::limit::GlobalLimitExec;
use datafusion::physical_plan::placeholder_row::PlaceholderRowExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};

type Plan = Arc<dyn ExecutionPlan>;

#[derive(Debug)]
pub(crate) struct SafeToSplit;

impl PhysicalOptimizerRule for SafeToSplit {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        Ok(plan.transform_up(|step| leaf_in_memory(step)?.transform_data(join_in_one_task))?.data)
    }

    fn name(&self) -> &str {
        "safe_to_split"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// A join without equal keys notes in memory which left rows have matched. If its right side were split among tasks,
/// each would decide that alone.
fn join_in_one_task(step: Plan) -> Result<Transformed<Plan>> {
    use JoinType::{Full, Left, LeftAnti, LeftMark, LeftSemi};
    let join = step.downcast_ref::<NestedLoopJoinExec>();
    let Some(join) = join.filter(|join| matches!(join.join_type(), Left | Full | LeftSemi | LeftAnti | LeftMark))
    else {
        return Ok(Transformed::no(step));
    };
    let gathered = Arc::new(CoalescePartitionsExec::new(Arc::clone(join.right())));
    // Ballista drops a gathering that no step asks for. A limit asks for it, even one that lets all rows through.
    let sides = vec![Arc::clone(join.left()), Arc::new(GlobalLimitExec::new(gathered, 0, None))];
    replace_children_if_necessary(step, sides).map(Transformed::yes)
}

/// A part of a union may have no table, as `SELECT 1` has. In the tasks that do not run it, Ballista puts an in-memory
/// table in its place, which reports metrics where the part did not. The scheduler drops the results of a task whose
/// metrics differ in number from the others', and the query hangs or lacks rows.
fn leaf_in_memory(step: Plan) -> Result<Transformed<Plan>> {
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
