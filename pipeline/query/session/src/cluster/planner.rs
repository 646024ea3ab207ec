//! Makes the physical plan of a query on a cluster.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::DataType;
use datafusion::catalog::Session;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, Result, ScalarValue, exec_err};
use datafusion::datasource::source_as_provider;
use datafusion::execution::context::QueryPlanner;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, cast, lit};
use datafusion::physical_plan::{ExecutionPlan, collect};
use datafusion::physical_planner::{DefaultPhysicalPlanner, PhysicalPlanner};

use super::table::ClusterTable;

#[derive(Debug)]
pub(super) struct ClusterPlanner;

#[async_trait]
impl QueryPlanner for ClusterPlanner {
    async fn create_physical_plan(&self, plan: &LogicalPlan, session: &dyn Session) -> Result<Arc<dyn ExecutionPlan>> {
        verify_tables(plan).await?;
        physical_plan(plan.clone(), session, &mut Vec::new()).await
    }
}

async fn verify_tables(plan: &LogicalPlan) -> Result<()> {
    let mut providers = Vec::new();
    plan.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node {
            providers.extend(source_as_provider(&scan.source));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    let tables = providers.iter().filter_map(|provider| provider.downcast_ref::<ClusterTable>());
    let tables: BTreeMap<&str, &ClusterTable> = tables.map(|table| (table.name(), table)).collect();
    for table in tables.into_values() {
        table.verify().await?;
    }
    Ok(())
}

/// DataFusion hands the value of an uncorrelated scalar subquery to its readers through memory, which executors do not
/// share. So each such subquery runs first, and the plan gets its value as a literal.
///
/// `finished` keeps the subqueries' plans. A `WITH` query that they share with the rest is computed once only while one lives.
async fn physical_plan(
    plan: LogicalPlan,
    session: &dyn Session,
    finished: &mut Vec<Arc<dyn ExecutionPlan>>,
) -> Result<Arc<dyn ExecutionPlan>> {
    let mut subqueries = Vec::new();
    plan.apply(|node| {
        node.apply_expressions(|expression| {
            expression.apply(|part| {
                subqueries.extend(uncorrelated_subquery(part).cloned());
                Ok(TreeNodeRecursion::Continue)
            })
        })
    })?;
    let mut values = HashMap::new();
    for subquery in subqueries {
        if let Entry::Vacant(entry) = values.entry(Arc::as_ptr(&subquery).addr()) {
            entry.insert(Box::pin(value_of(&subquery, session, finished)).await?);
        }
    }
    let as_literal = |part: Expr| {
        let value = uncorrelated_subquery(&part).and_then(|subquery| values.get(&Arc::as_ptr(subquery).addr()));
        Ok(value.map_or(Transformed::no(part), |value| Transformed::yes(lit(value.clone()))))
    };
    let plan = plan.transform_up(|node| {
        let names = NamePreserver::new(&node);
        let node = node.map_expressions(|expression| {
            let name = names.save(&expression);
            Ok(expression.transform_up(as_literal)?.update_data(|expression| name.restore(expression)))
        })?;
        node.transform_data(with_mergeable_keys)
    })?;
    DefaultPhysicalPlanner::default().create_physical_plan(&plan.data, session).await
}

/// A cluster's joins sort and merge, and DataFusion 55 compares some types of key wrongly there, or not at all.
fn with_mergeable_keys(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Join(mut join) = node else { return Ok(Transformed::no(node)) };
    for (left, right) in &mut join.on {
        *left = mergeable(left.clone(), join.left.schema())?;
        *right = mergeable(right.clone(), join.right.schema())?;
    }
    Ok(Transformed::yes(LogicalPlan::Join(join)))
}

fn mergeable(key: Expr, input: &DFSchema) -> Result<Expr> {
    Ok(match key.get_type(input)? {
        // -0 sorts apart from 0, which adding 0 mends. Comparing NaN panics, and comparing its text does not.
        float if float.is_floating() => cast(key + lit(ScalarValue::new_zero(&float)?), DataType::Utf8),
        DataType::Timestamp(_, Some(_)) | DataType::Duration(_) | DataType::Time64(_) => cast(key, DataType::Int64),
        _ => key,
    })
}

fn uncorrelated_subquery(expression: &Expr) -> Option<&Arc<LogicalPlan>> {
    match expression {
        Expr::ScalarSubquery(scalar) if scalar.outer_ref_columns.is_empty() => Some(&scalar.subquery),
        _ => None,
    }
}

async fn value_of(
    subquery: &LogicalPlan,
    session: &dyn Session,
    finished: &mut Vec<Arc<dyn ExecutionPlan>>,
) -> Result<ScalarValue> {
    let plan = physical_plan(LogicalPlanBuilder::from(subquery.clone()).limit(0, Some(2))?.build()?, session, finished)
        .await?;
    finished.push(Arc::clone(&plan));
    let mut batches = collect(plan, session.task_ctx()).await?;
    batches.retain(|batch| batch.num_rows() > 0);
    match &batches[..] {
        [] => subquery.schema().field(0).data_type().try_into(),
        [batch] if batch.num_rows() == 1 => ScalarValue::try_from_array(batch.column(0), 0),
        _ => exec_err!("a scalar subquery returned more than one row"),
    }
}
