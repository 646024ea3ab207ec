//! Keeps a filter condition from raising an error on rows that another condition excludes.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, Filter, LogicalPlan, Operator, cast, lit, when};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

/// People write `WHERE n > 0 AND x / n > 2`. DataFusion computes each condition for every row, so a
/// condition that can fail is moved into a `CASE` that the others guard.
#[derive(Debug)]
pub(super) struct SafeConditionsFirst;

impl OptimizerRule for SafeConditionsFirst {
    fn name(&self) -> &str {
        "safe_conditions_first"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Filter(filter) = &plan else { return Ok(Transformed::no(plan)) };
        let (risky, safe): (Vec<_>, Vec<_>) = split_conjunction_owned(filter.predicate.clone())
            .into_iter()
            .partition(|condition| can_fail(condition, filter.input.schema()));
        let (Some(guard), Some(guarded)) = (conjunction(safe).filter(|guard| !guard.is_volatile()), conjunction(risky))
        else {
            return Ok(Transformed::no(plan));
        };
        // The guard stays outside too, where it can rule out whole files. The cast keeps the `CASE` from being simplified away.
        let guarded = when(guard.clone(), cast(guarded, DataType::Int8)).end()?.eq(lit(1_i8));
        Ok(Transformed::yes(LogicalPlan::Filter(Filter::try_new(guard.and(guarded), Arc::clone(&filter.input))?)))
    }
}

fn can_fail(condition: &Expr, schema: &DFSchema) -> bool {
    let mut can_fail = false;
    let _ = condition.apply(|part| {
        can_fail |= match part {
            Expr::Case(_) => return Ok(TreeNodeRecursion::Jump),
            Expr::BinaryExpr(BinaryExpr { op: Operator::Divide | Operator::Modulo, right, .. }) => {
                !matches!(**right, Expr::Literal(..))
            }
            Expr::Cast(cast) => {
                !cast.field.data_type().is_string() && cast.expr.get_type(schema).is_ok_and(|from| from.is_string())
            }
            Expr::ScalarFunction(function) => ["pg_divide", "pg_finite", "pg_parse_", "pg_to_", "pg_json"]
                .iter()
                .any(|name| function.name().starts_with(name)),
            _ => false,
        };
        Ok(TreeNodeRecursion::Continue)
    });
    can_fail
}
