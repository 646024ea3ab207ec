//! Makes each stage of a job meet its operators' requirements by itself.
//!
//! DataFusion omits a sort or a repartition when it knows that a column is constant, sorted or equal to another.
//! Ballista cuts a plan into stages at its exchanges, and a stage knows none of that about the shuffle files that it
//! reads. Nor does a shuffle promise to keep the order of rows.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::physical_expr::Distribution;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, Partitioning};

type Plan = Arc<dyn ExecutionPlan>;

/// A plan, and the same plan as its top stage sees it: with a placeholder for each earlier stage.
struct Staged {
    whole: Plan,
    stage: Plan,
}

/// Adds the sorts and repartitions that the plan's stages cannot know to be needless.
pub(super) fn self_sufficient(plan: Plan) -> Result<Plan> {
    Ok(staged(plan)?.whole)
}

fn staged(node: Plan) -> Result<Staged> {
    let (distributions, orders) = (node.input_distribution_requirements(), node.required_input_ordering());
    let (mut wholes, mut stages) = (Vec::new(), Vec::new());
    for ((input, distribution), order) in
        node.children().into_iter().zip(distributions.per_child_distributions()).zip(orders)
    {
        let mut input = staged(Arc::clone(input))?;
        let partitioning = input.stage.output_partitioning().clone();
        if let Distribution::KeyPartitioned(keys) = distribution
            && !partitioning.satisfaction(distribution, input.stage.equivalence_properties(), true).is_satisfied()
        {
            let hashed = Partitioning::Hash(keys.clone(), partitioning.partition_count());
            input = Staged { stage: placeholder(&input.stage), ..input }
                .under(|input| Ok(Arc::new(RepartitionExec::try_new(input, hashed.clone())?)))?;
        }
        if let Some(order) = order.map(|order| order.into_single())
            && !input.stage.equivalence_properties().ordering_satisfy_requirement(order.clone())?
        {
            input = input.under(|input| {
                Ok(Arc::new(SortExec::new(order.clone().into(), input).with_preserve_partitioning(true)))
            })?;
        }
        stages.push(if may_start_a_stage(&node) { placeholder(&input.stage) } else { input.stage });
        wholes.push(input.whole);
    }
    let whole = replace_children_if_necessary(Arc::clone(&node), wholes)?;
    Ok(Staged { whole, stage: replace_children_if_necessary(node, stages)? })
}

impl Staged {
    fn under(self, operator: impl Fn(Plan) -> Result<Plan>) -> Result<Self> {
        Ok(Self { whole: operator(self.whole)?, stage: operator(self.stage)? })
    }
}

fn may_start_a_stage(node: &Plan) -> bool {
    node.is::<RepartitionExec>()
        || node.is::<CoalescePartitionsExec>()
        || node.is::<SortPreservingMergeExec>()
        || node.is::<UnionExec>()
}

fn placeholder(plan: &Plan) -> Plan {
    Arc::new(EmptyExec::new(plan.schema()).with_partitions(plan.output_partitioning().partition_count()))
}
