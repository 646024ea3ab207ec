//! DataFusion's last check of a plan, without a false alarm.
//!
//! To see whether rows are sorted by a key, DataFusion 55 first computes the key's bounds. That fails for many keys,
//! such as `-length(x)` or `lower(x) > 'a'`, and it then takes even the output of a sort by that key for unsorted.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::physical_expr::{LexOrdering, LexRequirement};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::sanity_checker::{check_finiteness_requirements, check_plan_sanity};
use datafusion::physical_plan::execution_plan::InvariantLevel;
use datafusion::physical_plan::{ChildSatisfactionOptions, ExecutionPlan, ExecutionPlanProperties};

type Plan = Arc<dyn ExecutionPlan>;

#[derive(Debug)]
pub(super) struct SanityCheck;

impl PhysicalOptimizerRule for SanityCheck {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        plan.apply(|node| {
            if has_sorted_input(node)? {
                check_finiteness_requirements(node.as_ref(), &config.optimizer)?;
                node.check_invariants(InvariantLevel::Executable)?;
            } else {
                check_plan_sanity(node, &config.optimizer)?;
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(plan)
    }

    fn name(&self) -> &str {
        "sanity_check"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// Whether its only input is partitioned as it needs, and sorted by the very keys that it needs.
fn has_sorted_input(node: &Plan) -> Result<bool> {
    let (inputs, orders) = (node.children(), node.required_input_ordering());
    let ([input], [Some(needed)]) = (&inputs[..], &orders[..]) else { return Ok(false) };
    let options = ChildSatisfactionOptions::new().with_allow_subset(true);
    Ok(node.input_distribution_requirements().child_satisfaction(0, input.as_ref(), options)?.is_satisfied()
        && input.equivalence_properties().oeq_class().iter().any(|order| starts_with(order, needed.first())))
}

fn starts_with(order: &LexOrdering, needed: &LexRequirement) -> bool {
    needed.len() <= order.len()
        && order.iter().zip(needed.iter()).all(|(key, needed)| {
            key.expr.eq(&needed.expr) && needed.options.is_none_or(|options| options == key.options)
        })
}
