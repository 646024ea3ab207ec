//! DataFusion's optimizer, made to stop when it is cancelled, and kept from changing a result or adding an error.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, Filter, LogicalPlan, Operator, cast, lit, when};
use datafusion::optimizer::{ApplyOrder, Optimizer, OptimizerConfig, OptimizerRule};

pub(crate) fn rules() -> Vec<Arc<dyn OptimizerRule + Send + Sync>> {
    Optimizer::new()
        .rules
        .into_iter()
        .chain([Arc::new(SafeConditionsFirst) as _])
        .map(|rule| Arc::new(Guarded(rule)) as _)
        .collect()
}

#[derive(Debug)]
struct Guarded(Arc<dyn OptimizerRule + Send + Sync>);

impl OptimizerRule for Guarded {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        self.0.apply_order()
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        crate::running::stop_if_cancelled()?;
        if self.name() == "push_down_filter" && is_filter_of_a_total(&plan) {
            return Ok(Transformed::no(plan));
        }
        self.0.rewrite(plan, config)
    }
}

/// An aggregate without `GROUP BY` gives one row even from none. DataFusion 55 moves a filter on a
/// constant below it, where the filter then fails to remove that row.
fn is_filter_of_a_total(mut plan: &LogicalPlan) -> bool {
    while let LogicalPlan::Filter(filter) = plan {
        plan = &filter.input;
    }
    matches!(plan, LogicalPlan::Aggregate(total) if total.group_expr.iter().all(|key| matches!(key, Expr::GroupingSet(_))))
}

/// People write `WHERE n > 0 AND x / n > 2`. DataFusion computes each condition for every row, so a
/// condition that can fail is moved into a `CASE` that the others guard.
#[derive(Debug)]
struct SafeConditionsFirst;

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
