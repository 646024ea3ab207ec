//! Keeps DataFusion from moving a filter to another column of the same name.
//!
//! As DataFusion 55 moves a filter down a physical plan, it finds the filter's columns by name alone. The tables share
//! many names, so in `pages p RIGHT JOIN links l ... WHERE p.url IS NULL` it would test `l.url`, and lose rows.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;

/// Applies a rule only to the maximal subplans in which no node's input has two columns with the same name.
#[derive(Debug)]
pub(super) struct WhereNamesDiffer(pub(super) Arc<dyn PhysicalOptimizerRule + Send + Sync>);

impl PhysicalOptimizerRule for WhereNamesDiffer {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, config: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        let optimized = plan.transform_down(|part| {
            if part.exists(|node| Ok(node.children().into_iter().any(repeats_a_name)))? {
                return Ok(Transformed::no(part));
            }
            Ok(Transformed::new(self.0.optimize(part, config)?, true, TreeNodeRecursion::Jump))
        })?;
        Ok(optimized.data)
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn schema_check(&self) -> bool {
        self.0.schema_check()
    }
}

fn repeats_a_name(node: &Arc<dyn ExecutionPlan>) -> bool {
    let (schema, mut seen) = (node.schema(), HashSet::new());
    !schema.fields().iter().all(|field| seen.insert(field.name()))
}
