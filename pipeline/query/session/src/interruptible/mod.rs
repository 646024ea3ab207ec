//! Runs a plan with cancellation checks in it.
//!
//! DataFusion can be cancelled only where a task yields, and a join or a window can compute for hours without
//! yielding. The checks are added after the logical and physical optimizers have run, so that they block no
//! optimization.
//!
//! | module | checks |
//! |---|---|
//! | `operators` | after each batch of each operator; a sort's input also goes through `string_views` |
//! | `expressions` | in a join's condition, and between the rows of a slow function |
//! | `windows` | for each row of an aggregate over a window |

mod expressions;
mod operators;
mod windows;

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::execution::{SendableRecordBatchStream, SessionState};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, lit};
use datafusion::physical_plan::{ExecutionPlan, execute_stream};

use crate::fast_paths::with_fast_paths;

/// Optimizes a plan, and starts it.
pub(crate) async fn execute(state: &SessionState, plan: &LogicalPlan) -> Result<SendableRecordBatchStream> {
    execute_stream(physical_plan(state, state.optimize(plan)?).await?, state.task_ctx())
}

/// The physical plan, with its checks, of a logical plan that is already optimized.
pub(crate) async fn physical_plan(state: &SessionState, mut plan: LogicalPlan) -> Result<Arc<dyn ExecutionPlan>> {
    let checks_expressions = !matches!(plan, LogicalPlan::Explain(_));
    // A cluster's executors do not have the functions that check.
    #[cfg(feature = "cluster")]
    let checks_expressions = checks_expressions
        && state.config_options().extensions.get::<ballista_core::config::BallistaConfig>().is_none();
    if checks_expressions {
        plan = plan.transform_up_with_subqueries(add_checks)?.data;
    }
    let plan = state.query_planner().create_physical_plan(&plan, state).await?;
    operators::with_checks(with_fast_paths(plan, state.config_options())?)
}

fn add_checks(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    // A scan's filters only choose files and row groups.
    if matches!(node, LogicalPlan::TableScan(_)) {
        return Ok(Transformed::no(node));
    }
    let names = NamePreserver::new(&node);
    let node = node.map_expressions(|expression| {
        let name = names.save(&expression);
        let checked = expression.transform_up(|part| match part {
            Expr::WindowFunction(window) => Ok(windows::with_checks(window)),
            other => Ok(expressions::in_slices_if_slow(other)),
        })?;
        Ok(checked.update_data(|expression| name.restore(expression)))
    })?;
    node.transform_data(|node| {
        let LogicalPlan::Join(mut join) = node else { return Ok(Transformed::no(node)) };
        // A join that only tests for a match visits every pair of equal keys, and gives no batch meanwhile.
        let only_tests = !matches!(join.join_type, JoinType::Inner | JoinType::Left | JoinType::Right | JoinType::Full);
        let needs_condition = only_tests && !join.on.is_empty();
        join.filter = join.filter.or_else(|| needs_condition.then(|| lit(true))).map(expressions::checked_condition);
        Ok(Transformed::yes(LogicalPlan::Join(join)))
    })
}
