//! Faster sorts and aggregations for texts that repeat, as a page's id does in its links.
//!
//! | module | speeds up |
//! |---|---|
//! | `sort` | a sort whose first key comes in runs, as for a window over each page's rows |
//! | `grouping` | a partial aggregation by one text from a Parquet dictionary |
//!
//! Neither assumes anything about how the lake stores rows. Each looks at the batches that it gets, and hands them over
//! to DataFusion's operator (`handover`) if they do not repeat enough. `EXPLAIN ANALYZE` counts these `handovers`. The
//! fast paths are added to the finished plan, so that neither the optimizers nor a cluster see them.

mod grouping;
mod handover;
mod sort;

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::physical_plan::ExecutionPlan;

use crate::wrapper::wrap;

type Plan = Arc<dyn ExecutionPlan>;

pub(crate) fn with_fast_paths(plan: Plan, options: &ConfigOptions) -> Result<Plan> {
    // A session asks for one partition to get the same result each time. Which path runs depends on the files and on
    // free memory, and may change the order of ties and the last bits of a float sum.
    if options.execution.target_partitions == 1 {
        return Ok(plan);
    }
    let replace = |operator: Plan| {
        Ok(if grouping::applies_to(&operator) {
            Transformed::yes(wrap(operator, grouping::execute))
        } else if sort::applies_to(&operator) {
            Transformed::yes(wrap(operator, sort::execute))
        } else {
            Transformed::no(operator)
        })
    };
    Ok(plan.transform_up(replace)?.data)
}
