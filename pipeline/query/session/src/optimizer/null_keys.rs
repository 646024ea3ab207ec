//! Keeps DataFusion from mixing up the keys `a = b` and `a IS NOT DISTINCT FROM b`.
//!
//! A join has one setting for whether NULL keys match. DataFusion 55 ignores it as it moves keys between joins, so
//! while its rules run, keys whose NULLs match are kept as a join's filter.

use datafusion::common::tree_node::Transformed;
use datafusion::common::{NullEquality, Result};
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Join, JoinType, LogicalPlan, Operator, binary_expr};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

#[derive(Debug)]
pub(super) struct NullKeysAsFilter;

impl OptimizerRule for NullKeysAsFilter {
    fn name(&self) -> &str {
        "null_keys_as_filter"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let join = match plan {
            // Keys move only between inner joins, but the optimizer may turn an outer join into one.
            LogicalPlan::Join(
                join @ Join {
                    null_equality: NullEquality::NullEqualsNull,
                    join_type: JoinType::Inner | JoinType::Left | JoinType::Right | JoinType::Full,
                    ..
                },
            ) => join,
            other => return Ok(Transformed::no(other)),
        };
        let keys = join.on.into_iter().map(|(left, right)| binary_expr(left, Operator::IsNotDistinctFrom, right));
        let (filter, null_equality) = (conjunction(keys.chain(join.filter)), NullEquality::NullEqualsNothing);
        Ok(Transformed::yes(LogicalPlan::Join(Join { on: Vec::new(), filter, null_equality, ..join })))
    }
}
