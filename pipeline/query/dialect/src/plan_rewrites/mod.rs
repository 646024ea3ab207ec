//! Rewrites of the logical plan, in the order in which they run:
//!
//! | when | what it may change | modules |
//! |---|---|---|
//! | while an operator is planned | its operands and result type | `operators` |
//! | before type coercion | a column's Arrow type, from its type in Postgres | `types`, `literals` |
//! | next | the plan's shape, but no column's name or type | `set_operations`, `interval_order`, `interval_keys`, `lateral`, `subqueries` |
//! | after type coercion | how a value is computed | `unused_order`, `values`, `float_aggregates`, `checked_sums`, `nan`, `timestamp_range` |

mod checked_sums;
mod float_aggregates;
mod interval_keys;
mod interval_order;
mod lateral;
mod literals;
mod nan;
mod operators;
mod plan_node;
mod set_operations;
mod subqueries;
mod timestamp_range;
mod types;
mod unused_order;
mod values;

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::Transformed;
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::analyzer::type_coercion::TypeCoercion;
use datafusion::optimizer::{Analyzer, AnalyzerRule};

use plan_node::CancelCheck;
pub use types::RemoveTypes;
pub use unused_order::TAKE_ORDER;

/// Adds the plan rewrites to a session that has DataFusion's default features. The session also needs
/// the functions of `pagelake_functions`, and [`RemoveTypes`] as its first optimizer rule.
///
/// Planning a large statement can be slow, so the rewrites call `check_cancelled` often and stop if it fails.
pub fn install(mut state: SessionStateBuilder, check_cancelled: fn() -> Result<()>) -> SessionStateBuilder {
    state.expr_planners().get_or_insert_default().insert(0, Arc::new(operators::OperatorPlanner(check_cancelled)));
    state.scalar_functions().get_or_insert_default().extend(literals::functions());
    let rule = |name, rewrite| Arc::new(DialectRule { name, rewrite, check_cancelled });
    let mut rules = Analyzer::new().rules;
    // This runs first, while every cast in the plan is one that the user wrote.
    rules.insert(0, rule("postgres_types", |plan, _, check| types::resolve(plan, check)));
    rules.insert(1, rule("postgres_shapes", reshape));
    rules.push(rule("postgres_values", correct_values));
    rules.push(rule("clamp_far_times", |plan, _, check| Ok(each_node(plan, check, &[timestamp_range::rewrite])?.data)));
    state.with_analyzer_rules(rules)
}

#[derive(Debug)]
struct DialectRule {
    name: &'static str,
    rewrite: fn(LogicalPlan, &ConfigOptions, CancelCheck) -> Result<LogicalPlan>,
    check_cancelled: CancelCheck,
}

impl AnalyzerRule for DialectRule {
    fn name(&self) -> &str {
        self.name
    }

    fn analyze(&self, plan: LogicalPlan, config: &ConfigOptions) -> Result<LogicalPlan> {
        (self.rewrite)(plan, config, self.check_cancelled)
    }
}

type NodeRewrite = fn(LogicalPlan) -> Result<Transformed<LogicalPlan>>;

/// Applies `rewrites` in order to each node, bottom-up. One that puts a projection above a node hides that node from
/// the later ones.
fn each_node(plan: LogicalPlan, check: CancelCheck, rewrites: &[NodeRewrite]) -> Result<Transformed<LogicalPlan>> {
    plan.transform_up_with_subqueries(|node| {
        rewrites
            .iter()
            .try_fold(Transformed::no(node), |node, rewrite| check().and_then(|()| node.transform_data(rewrite)))
    })
}

/// Turns plans that DataFusion cannot run, or runs incorrectly, into equivalent ones.
fn reshape(plan: LogicalPlan, _: &ConfigOptions, check: CancelCheck) -> Result<LogicalPlan> {
    let rewrites = [
        set_operations::rewrite,
        interval_order::rewrite,
        interval_keys::rewrite,
        lateral::rewrite,
        subqueries::rewrite,
    ];
    Ok(each_node(plan, check, &rewrites)?.data)
}

/// Runs after type coercion, so that it also sees the implicit casts.
fn correct_values(plan: LogicalPlan, config: &ConfigOptions, check: CancelCheck) -> Result<LogicalPlan> {
    let rewrites = [unused_order::rewrite, values::rewrite, float_aggregates::rewrite, checked_sums::rewrite];
    let plan = each_node(plan, check, &rewrites)?;
    let plan = plan.transform_data(|plan| each_node(plan, check, &[nan::rewrite]))?;
    if plan.transformed { TypeCoercion::new().analyze(plan.data, config) } else { Ok(plan.data) }
}
