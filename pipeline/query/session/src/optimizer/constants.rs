//! Keeps DataFusion from taking a column for a constant after an outer join or a `ROLLUP` has added NULLs to it.
//!
//! After `LEFT JOIN issues i ON ... AND i.state = 'open'`, DataFusion 55 would drop `ORDER BY i.state`. With a
//! constant among the keys of grouping sets, it would give some groups twice.

use std::sync::Arc;

use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{JoinType, Result};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec, SortMergeJoinExec};
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};

type Plan = Arc<dyn ExecutionPlan>;

#[derive(Debug)]
pub(super) struct ForgetConstants;

impl PhysicalOptimizerRule for ForgetConstants {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        Ok(plan.transform_up(forget_below)?.data)
    }

    fn name(&self) -> &str {
        "forget_constants"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn forget_below(node: Plan) -> Result<Transformed<Plan>> {
    let gains_nulls = match join_type(&node) {
        Some(JoinType::Left) => [false, true],
        Some(JoinType::Right) => [true, false],
        Some(JoinType::Full) => [true, true],
        _ if has_grouping_sets(&node) => return without_constants(node).map(Transformed::yes),
        _ => return Ok(Transformed::no(node)),
    };
    let sides = node.children().into_iter().cloned().zip(gains_nulls).map(|(side, gains_nulls)| {
        if !gains_nulls || side.equivalence_properties().constants().is_empty() {
            return Ok(side);
        }
        without_constants(side)
    });
    let sides = sides.collect::<Result<_>>()?;
    replace_children_if_necessary(node, sides).map(Transformed::yes)
}

/// A union keeps only the properties that all its inputs share, so a union with an empty input has no constants.
fn without_constants(plan: Plan) -> Result<Plan> {
    let nothing = Arc::new(EmptyExec::new(plan.schema()));
    UnionExec::try_new(vec![plan, nothing])
}

/// Its keys may turn out to be constants only in a later rule, so it is not asked whether it has any.
fn has_grouping_sets(node: &Plan) -> bool {
    node.downcast_ref::<AggregateExec>().is_some_and(|aggregate| !aggregate.group_expr().is_single())
}

fn join_type(node: &Plan) -> Option<JoinType> {
    (node.downcast_ref::<HashJoinExec>().map(|join| *join.join_type()))
        .or_else(|| node.downcast_ref::<NestedLoopJoinExec>().map(|join| *join.join_type()))
        .or_else(|| node.downcast_ref::<SortMergeJoinExec>().map(SortMergeJoinExec::join_type))
}
