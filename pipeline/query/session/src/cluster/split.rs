//! Divides a physical plan between the cluster and the client.
//!
//! A subplan becomes a job if it reads files of the lake, has only operators that Ballista can split into tasks, and
//! survives serialization. Otherwise its top operator runs on the client, and its inputs are tried in the same way.

use std::sync::Arc;

use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, plan_err};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::source::{DataSource, DataSourceExec};
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::physical_expr::AcrossPartitions;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, Partitioning};

use super::guards::guarded;
use super::job::JobExec;
use super::round_trip::RoundTrip;
use super::stages::self_sufficient;
use super::table::is_of_version;
use super::target::Cluster;

type Plan = Arc<dyn ExecutionPlan>;

/// The operators, apart from scans, that are tested on a cluster. Joins there sort and merge, since a hash join cannot
/// spill, and Ballista changes its partitioning without regard to the operators above it.
const DISTRIBUTED: [&str; 20] = [
    "AggregateExec",
    "BoundedWindowAggExec",
    "CoalescePartitionsExec",
    "CooperativeExec",
    "CrossJoinExec",
    "EmptyExec",
    "FilterExec",
    "GlobalLimitExec",
    "InterleaveExec",
    "LocalLimitExec",
    "NestedLoopJoinExec",
    "PlaceholderRowExec",
    "ProjectionExec",
    "RepartitionExec",
    "SortExec",
    "SortMergeJoinExec",
    "SortPreservingMergeExec",
    "UnionExec",
    "UnnestExec",
    "WindowAggExec",
];

/// The rows of `VALUES` and of temporary tables travel inside the plan, to every task.
const MAX_INLINE_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub(super) struct SendToCluster {
    pub(super) cluster: Arc<Cluster>,
    pub(super) runtime: Arc<RuntimeEnv>,
}

impl PhysicalOptimizerRule for SendToCluster {
    fn optimize(&self, plan: Plan, options: &ConfigOptions) -> Result<Plan> {
        self.split(plan, true, &RoundTrip::new(options, Arc::clone(&self.runtime)))
    }

    fn name(&self) -> &str {
        "send_to_cluster"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

impl SendToCluster {
    /// A job's rows arrive as one partition. `is_merged` says that the plan's parent merges its partitions anyway.
    fn split(&self, plan: Plan, is_merged: bool, round_trip: &RoundTrip) -> Result<Plan> {
        crate::task::stop_if_cancelled()?;
        if !plan.exists(|node| Ok(source::<FileScanConfig>(node).is_some()))? {
            return Ok(plan);
        }
        if is_merged || !partitions_matter(&plan) {
            match self.job(&plan, round_trip) {
                Ok(job) => return Ok(Arc::new(job)),
                Err(reason) => tracing::debug!(%reason, "{} runs on the client", plan.name()),
            }
        }
        let is_exchange = plan.is::<RepartitionExec>() || plan.is::<CoalescePartitionsExec>();
        let merges = is_exchange && plan.output_ordering().is_none();
        let inputs = plan.children().into_iter().map(|input| self.split(Arc::clone(input), merges, round_trip));
        let inputs = inputs.collect::<Result<_>>()?;
        replace_children_if_necessary(plan, inputs)
    }

    /// The job that can replace a plan, or the reason why none can.
    fn job(&self, plan: &Plan, round_trip: &RoundTrip) -> Result<JobExec> {
        plan.apply(|node| match self.can_distribute(node) {
            true => Ok(TreeNodeRecursion::Continue),
            false => plan_err!("this {} cannot be distributed", node.name()),
        })?;
        let job = JobExec::new(Arc::clone(&self.cluster), plan, self_sufficient(guarded(Arc::clone(plan))?)?)?;
        round_trip.check(job.plan())?;
        Ok(job)
    }

    fn can_distribute(&self, node: &Plan) -> bool {
        if let Some(scan) = source::<FileScanConfig>(node) {
            is_of_version(scan, &self.cluster.version)
        } else if let Some(table) = source::<MemorySourceConfig>(node) {
            let bytes: usize = table.partitions().iter().flatten().map(|batch| batch.get_array_memory_size()).sum();
            // Ballista forgets the limit and the order of such a table when it makes tasks.
            bytes <= MAX_INLINE_BYTES && table.fetch().is_none() && table.sort_information().is_empty()
        } else {
            DISTRIBUTED.contains(&node.name().trim_end_matches("(TopK)"))
        }
    }
}

fn source<T: DataSource>(node: &Plan) -> Option<&T> {
    node.downcast_ref::<DataSourceExec>()?.data_source().downcast_ref()
}

/// Whether a parent may rely on which rows each partition has, or on their order in it.
fn partitions_matter(plan: &Plan) -> bool {
    let constants = plan.equivalence_properties().constants();
    plan.output_partitioning().partition_count() > 1
        && (matches!(plan.output_partitioning(), Partitioning::Hash(..))
            || plan.output_ordering().is_some()
            || constants.iter().any(|constant| constant.across_partitions == AcrossPartitions::Heterogeneous))
}
