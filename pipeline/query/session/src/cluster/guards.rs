//! Changes the nodes of a plan that Ballista 55 would split into tasks wrongly.

use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions, new_null_array};
use datafusion::arrow::datatypes::{FieldRef, SchemaRef};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{JoinType, Result, ScalarValue};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::physical_expr::expressions::UnKnownColumn;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::joins::NestedLoopJoinExec;
use datafusion::physical_plan::limit::GlobalLimitExec;
use datafusion::physical_plan::placeholder_row::PlaceholderRowExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, Partitioning};

type Plan = Arc<dyn ExecutionPlan>;

/// A plan with the same rows.
pub(super) fn guarded(plan: Plan) -> Result<Plan> {
    Ok(plan.transform_up(|node| leaf_in_memory(node)?.transform_data(join_in_one_task))?.data)
}

/// A nested loop join tracks in memory which left rows have matched. If its right side were split among tasks, each
/// would see only some of the matches.
fn join_in_one_task(node: Plan) -> Result<Transformed<Plan>> {
    use JoinType::{Full, Left, LeftAnti, LeftMark, LeftSemi};
    let join = node.downcast_ref::<NestedLoopJoinExec>();
    let Some(join) = join.filter(|join| matches!(join.join_type(), Left | Full | LeftSemi | LeftAnti | LeftMark))
    else {
        return Ok(Transformed::no(node));
    };
    let gathered = Arc::new(CoalescePartitionsExec::new(Arc::clone(join.right())));
    // Ballista removes a `CoalescePartitionsExec` that no parent requires. A limit requires it, even one that passes
    // all rows.
    let sides = vec![Arc::clone(join.left()), Arc::new(GlobalLimitExec::new(gathered, 0, None))];
    // Its parent may rely on how its rows were partitioned.
    let partitioning = node.output_partitioning().clone();
    let join = replace_children_if_necessary(node, sides)?;
    Ok(Transformed::yes(match &partitioning {
        Partitioning::Hash(keys, _) if !keys.iter().any(|key| key.is::<UnKnownColumn>()) => {
            Arc::new(RepartitionExec::try_new(join, partitioning)?)
        }
        _ => join,
    }))
}

/// Replaces a leaf that reads no table, as in `SELECT 1`, with an in-memory table. In the tasks that do not run that
/// branch of a union, Ballista makes the same replacement, and the two report different numbers of metrics. The
/// scheduler then drops those tasks' results, and the query hangs or loses rows.
fn leaf_in_memory(node: Plan) -> Result<Transformed<Plan>> {
    let rows = if node.is::<EmptyExec>() {
        Vec::new()
    } else if node.is::<PlaceholderRowExec>() {
        vec![any_row(node.schema())?]
    } else {
        return Ok(Transformed::no(node));
    };
    let partitions = vec![rows; node.output_partitioning().partition_count()];
    Ok(Transformed::yes(MemorySourceConfig::try_new_exec(&partitions, node.schema(), None)?))
}

/// No node reads the values of a placeholder.
fn any_row(schema: SchemaRef) -> Result<RecordBatch> {
    let column = |field: &FieldRef| match field.data_type() {
        nullable if field.is_nullable() => Ok(new_null_array(nullable, 1)),
        other => ScalarValue::new_default(other)?.to_array(),
    };
    let columns = schema.fields().iter().map(column).collect::<Result<_>>()?;
    Ok(RecordBatch::try_new_with_options(schema, columns, &RecordBatchOptions::new().with_row_count(Some(1)))?)
}
