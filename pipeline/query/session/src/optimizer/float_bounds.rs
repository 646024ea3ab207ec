//! Forgets the least and greatest floats of an external table's files.
//!
//! Parquet's bounds leave out NaN. DataFusion 55 trusts them, and so reads a column of 1 and NaN as the constant 1.

use std::sync::Arc;

use datafusion::common::config::ConfigOptions;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{ColumnStatistics, Result, Statistics};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;

type Plan = Arc<dyn ExecutionPlan>;

#[derive(Debug)]
pub(super) struct ForgetFloatBounds;

impl PhysicalOptimizerRule for ForgetFloatBounds {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let rewrite = |node: Plan| Ok(without_bounds(&node).map_or_else(|| Transformed::no(node), Transformed::yes));
        Ok(plan.transform_up(rewrite)?.data)
    }

    fn name(&self) -> &str {
        "forget_float_bounds"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn without_bounds(node: &Plan) -> Option<Plan> {
    let scan = node.downcast_ref::<DataSourceExec>()?.data_source().downcast_ref::<FileScanConfig>()?;
    let files = scan.file_groups.iter().flat_map(|group| group.iter());
    files.flat_map(|file| &file.statistics).flat_map(|it| &it.column_statistics).find(|it| has_float_bounds(it))?;
    let mut scan = scan.clone();
    for group in &mut scan.file_groups {
        let file = |file: &PartitionedFile| PartitionedFile {
            statistics: file.statistics.as_deref().map(|statistics| Arc::new(forgotten(statistics))),
            ..file.clone()
        };
        *group = group.iter().map(file).collect();
    }
    Some(DataSourceExec::from_data_source(scan))
}

fn has_float_bounds(column: &ColumnStatistics) -> bool {
    column.min_value.get_value().is_some_and(|least| least.data_type().is_floating())
}

fn forgotten(statistics: &Statistics) -> Statistics {
    let mut statistics = statistics.clone();
    for column in statistics.column_statistics.iter_mut().filter(|column| has_float_bounds(column)) {
        (column.min_value, column.max_value) = (Precision::Absent, Precision::Absent);
    }
    statistics
}
