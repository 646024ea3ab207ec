//! Makes a result depend on the rows of the lake's tables, and not on the order in which they are stored.
//!
//! The last bits of a float sum, the elements' order in an `array_agg`, and the choice among ties by a `LIMIT` or a
//! window all follow the order of the input, which compaction and recaptures change. This rule sorts the input of
//! each such operator by all its columns. An order that the query itself gives, with `ORDER BY` or `unnest`, is
//! kept, and only its ties are broken. The plan should have a single partition. A `UNION ALL` still has one for each
//! branch, and these are read one after another instead of in the order that they finish.

use std::sync::Arc;

use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{JoinType, Result};
use datafusion::datasource::physical_plan::ParquetSource;
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_expr::expressions::{CastExpr, Column, lit};
use datafusion::physical_expr::{LexOrdering, PhysicalExpr, PhysicalSortExpr};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec, PartitionMode};
use datafusion::physical_plan::limit::GlobalLimitExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::unnest::UnnestExec;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};

use super::shared_results::aggregate_depends_on_order;

type Plan = Arc<dyn ExecutionPlan>;

/// It must run last, since DataFusion's rules remove sorts that no operator requires.
#[derive(Debug)]
pub(crate) struct Repeatable;

impl PhysicalOptimizerRule for Repeatable {
    fn name(&self) -> &str {
        "repeatable"
    }

    fn schema_check(&self) -> bool {
        true
    }

    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let rewrite = |node: Plan| match node.downcast_ref::<SortExec>() {
            Some(sort) if sort.fetch().is_some() => in_total_order(node).map(Transformed::yes),
            None if depends_on_input_order(&node) => {
                node.map_children(|input| in_total_order(input).map(Transformed::yes))
            }
            _ => Ok(Transformed::no(node)),
        };
        let plan = plan.transform_up(rewrite)?.data.transform_up(with_one_probe_partition)?.data;
        Ok(coalesced(plan).data.transform_up(|node| Ok(in_partition_order(node)))?.data)
    }
}

fn coalesced(plan: Plan) -> Transformed<Plan> {
    match plan.output_partitioning().partition_count() {
        0 | 1 => Transformed::no(plan),
        _ => Transformed::yes(Arc::new(CoalescePartitionsExec::new(plan))),
    }
}

/// An outer join emits the unmatched rows of its build side from whichever partition finishes last.
fn with_one_probe_partition(node: Plan) -> Result<Transformed<Plan>> {
    let hash_join = node.downcast_ref::<HashJoinExec>().filter(|it| *it.partition_mode() == PartitionMode::CollectLeft);
    let loop_join = node.downcast_ref::<NestedLoopJoinExec>().map(NestedLoopJoinExec::join_type);
    match hash_join.map(HashJoinExec::join_type).or(loop_join) {
        Some(JoinType::Left | JoinType::Full) => node.map_children(|input| Ok(coalesced(input))),
        _ => Ok(Transformed::no(node)),
    }
}

/// Replaces a coalescing of partitions with a stable merge on a constant, which concatenates them.
fn in_partition_order(node: Plan) -> Transformed<Plan> {
    // Rows without columns have no order, and a merge cannot build a batch of them.
    let coalesce = node.downcast_ref::<CoalescePartitionsExec>().filter(|_| !node.schema().fields().is_empty());
    let Some(coalesce) = coalesce else { return Transformed::no(node) };
    let constant = LexOrdering::from([PhysicalSortExpr::new_default(lit(0_i32))]);
    let merge = SortPreservingMergeExec::new(constant, Arc::clone(coalesce.input()));
    Transformed::yes(Arc::new(merge.with_round_robin_repartition(false).with_fetch(node.fetch())))
}

fn depends_on_input_order(node: &Plan) -> bool {
    if let Some(aggregate) = node.downcast_ref::<AggregateExec>() {
        let is_float = |argument: &Arc<dyn PhysicalExpr>| {
            let written = argument.downcast_ref::<CastExpr>().map_or(argument, CastExpr::expr);
            let given = written.data_type(&aggregate.input_schema());
            given.is_ok_and(|given| !given.is_integer())
                && argument.data_type(&aggregate.input_schema()).is_ok_and(|own| own.is_floating())
        };
        let mut calls = aggregate.aggr_expr().iter();
        return calls
            .any(|call| aggregate_depends_on_order(call.fun().name(), call.expressions().iter().any(is_float)));
    }
    // A `LIMIT` without any order is left alone: it asks for any rows, and a sort would make it read them all.
    let is_limit = node.fetch().is_some() || node.is::<GlobalLimitExec>();
    node.is::<WindowAggExec>() || node.is::<BoundedWindowAggExec>() || (is_limit && has_query_order(node))
}

/// Whether the rows come in an order that the query has asked for.
fn has_query_order(plan: &Plan) -> bool {
    let passes_order_on = !plan.is::<AggregateExec>();
    plan.is::<SortExec>()
        || plan.is::<UnnestExec>()
        || (passes_order_on && matches!(plan.children()[..], [input] if has_query_order(input)))
}

fn in_total_order(plan: Plan) -> Result<Plan> {
    // `VALUES` and `generate_series` have a fixed order, on which queries rely.
    if !plan.exists(|node| Ok(is_parquet_scan(node)))? {
        return Ok(plan);
    }
    let sort = plan.downcast_ref::<SortExec>();
    if sort.is_none() && has_query_order(&plan) {
        return Ok(plan.map_children(|input| in_total_order(input).map(Transformed::yes))?.data);
    }
    let schema = plan.schema();
    let columns = schema.fields().iter().enumerate();
    let columns = columns
        .filter(|(_, field)| RowConverter::supports_fields(&[SortField::new(field.data_type().clone())]))
        .map(|(at, field)| PhysicalSortExpr::new_default(Arc::new(Column::new(field.name(), at))));
    // The operators above may rely on the order that the plan already has.
    let leading = sort.map(SortExec::expr).or(plan.output_ordering()).into_iter().flatten().cloned();
    let Some(keys) = LexOrdering::new(leading.chain(columns)) else { return Ok(plan) };
    let (input, fetch) = sort.map_or((&plan, None), |sort| (sort.input(), sort.fetch()));
    let keeps_partitions = sort.is_none_or(SortExec::preserve_partitioning);
    Ok(Arc::new(SortExec::new(keys, Arc::clone(input)).with_preserve_partitioning(keeps_partitions).with_fetch(fetch)))
}

fn is_parquet_scan(node: &Plan) -> bool {
    node.downcast_ref::<DataSourceExec>().is_some_and(|scan| scan.downcast_to_file_source::<ParquetSource>().is_some())
}
