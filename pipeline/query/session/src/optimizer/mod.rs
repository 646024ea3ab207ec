//! DataFusion's optimizer, with cancellation checks and with workarounds for rules that change a result or introduce
//! an error.

mod constants;
mod float_bounds;
mod needed_sorts;
mod null_keys;
mod ordered_aggregates;
mod repeatable;
mod safe_conditions;
mod same_names;
mod sanity;
mod shared_results;

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::Transformed;
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::{ApplyOrder, Optimizer, OptimizerConfig, OptimizerRule};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;

use constants::ForgetConstants;
use float_bounds::ForgetFloatBounds;
use needed_sorts::{NeededSorts, PushDownOffset};
use null_keys::NullKeysAsFilter;
use ordered_aggregates::OrderedAggregates;
pub(crate) use repeatable::Repeatable;
use safe_conditions::SafeConditionsFirst;
use same_names::WhereNamesDiffer;
use sanity::SanityCheck;
use shared_results::ShareResults;
pub(crate) use shared_results::{depends_on_row_order, shared};

/// Gives a session DataFusion's rules, with guards against their wrong results.
pub(crate) fn with_guarded_rules(builder: SessionStateBuilder) -> SessionStateBuilder {
    builder.with_optimizer_rules(logical_rules()).with_physical_optimizer_rules(physical_rules())
}

fn logical_rules() -> Vec<Arc<dyn OptimizerRule + Send + Sync>> {
    let mut rules = Optimizer::new().rules;
    let finds_keys = rules.iter().position(|rule| rule.name() == "extract_equijoin_predicate").expect("a default rule");
    // `IS NOT DISTINCT FROM` filters become join keys again only at the end of a pass, when no rule can move them.
    rules.push(Arc::clone(&rules[finds_keys]));
    rules.insert(finds_keys + 1, Arc::new(NullKeysAsFilter));
    rules.insert(0, Arc::new(NullKeysAsFilter));
    rules.insert(0, Arc::new(pagelake_dialect::RemoveTypes));
    rules.insert(1, Arc::new(ShareResults));
    rules.push(Arc::new(PushDownOffset));
    rules.push(Arc::new(OrderedAggregates));
    rules.push(Arc::new(SafeConditionsFirst));
    rules.into_iter().map(|rule| Arc::new(GuardedRule(rule)) as _).collect()
}

fn physical_rules() -> Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>> {
    let mut rules = PhysicalOptimizer::new().rules;
    for rule in rules.iter_mut().filter(|rule| rule.name().starts_with("FilterPushdown")) {
        *rule = Arc::new(WhereNamesDiffer(Arc::clone(rule)));
    }
    *rules.iter_mut().find(|rule| rule.name() == "SanityCheckPlan").expect("a default rule") = Arc::new(SanityCheck);
    rules.insert(0, Arc::new(ForgetConstants));
    rules.insert(0, Arc::new(ForgetFloatBounds));
    let moves_sorts = rules.iter().position(|rule| rule.name() == "EnsureRequirements").expect("a default rule");
    rules.insert(moves_sorts + 1, Arc::new(NeededSorts::Release));
    rules.insert(moves_sorts, Arc::new(NeededSorts::Protect));
    rules
}

#[derive(Debug)]
struct GuardedRule(Arc<dyn OptimizerRule + Send + Sync>);

impl OptimizerRule for GuardedRule {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        self.0.apply_order()
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        crate::task::stop_if_cancelled()?;
        if self.name() == "push_down_filter" && filters_scalar_aggregate(&plan) {
            return Ok(Transformed::no(plan));
        }
        self.0.rewrite(plan, config)
    }
}

/// An aggregate without `GROUP BY` gives one row even from none. DataFusion 55 moves a filter on a
/// constant below it, where the filter then fails to remove that row.
fn filters_scalar_aggregate(mut plan: &LogicalPlan) -> bool {
    while let LogicalPlan::Filter(filter) = plan {
        plan = &filter.input;
    }
    matches!(plan, LogicalPlan::Aggregate(aggregate) if aggregate.group_expr.iter().all(|key| matches!(key, Expr::GroupingSet(_))))
}
