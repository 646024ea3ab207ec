//! Checks that an executor would decode the plan that the client encodes.
//!
//! DataFusion's protobuf format names a function without its state, and silently omits some settings of some operators.

use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::{Arc, LazyLock};

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, plan_err};
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::execution::{SessionStateDefaults, TaskContext};
use datafusion::physical_expr::ScalarFunctionExpr;
use datafusion::physical_expr::expressions::{CastExpr, DynamicFilterPhysicalExpr};
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::union::{InterleaveExec, UnionExec};
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::{ExecutionPlan, PhysicalExpr, displayable};
use datafusion_proto::bytes::{physical_plan_from_bytes, physical_plan_to_bytes};

type Plan = Arc<dyn ExecutionPlan>;

/// The settings of an aggregate or window function, as its debug form has them. They are private to DataFusion.
const CALL_SETTINGS: [&str; 4] = ["filter: Some(", "ignore_nulls: true", "is_distinct: true", "is_reversed: true"];

static NO_OPTIONS: LazyLock<Arc<ConfigOptions>> = LazyLock::new(Arc::default);

/// Has the functions of `ballista-node`, and none that belong to a session.
pub(super) struct RoundTrip(TaskContext);

impl RoundTrip {
    pub(super) fn new(options: &ConfigOptions, runtime: Arc<RuntimeEnv>) -> Self {
        fn by_name<T>(functions: impl IntoIterator<Item = Arc<T>>, name: fn(&T) -> &str) -> HashMap<String, Arc<T>> {
            functions.into_iter().map(|function| (name(&function).to_owned(), function)).collect()
        }
        let scalars = SessionStateDefaults::default_scalar_functions().into_iter().chain(pagelake_functions::all());
        let aggregates =
            SessionStateDefaults::default_aggregate_functions().into_iter().chain(pagelake_functions::aggregates());
        Self(TaskContext::new(
            None,
            String::new(),
            options.clone().into(),
            by_name(scalars, |function| function.name()),
            by_name(SessionStateDefaults::default_higher_order_functions(), |function| function.name()),
            by_name(aggregates, |function| function.name()),
            by_name(SessionStateDefaults::default_window_functions(), |function| function.name()),
            runtime,
        ))
    }

    /// Fails if the plan cannot be encoded, or if decoding gives another one.
    pub(super) fn check(&self, plan: &Plan) -> Result<()> {
        compare(plan, &physical_plan_from_bytes(&physical_plan_to_bytes(Arc::clone(plan))?, &self.0)?)
    }
}

fn compare(sent: &Plan, received: &Plan) -> Result<()> {
    let is_union = sent.is::<UnionExec>() || sent.is::<InterleaveExec>();
    for (sent, received) in sent.children().into_iter().zip(received.children()) {
        // Decoding a union may put a projection on an input, only to declare its columns nullable.
        compare(sent, received).or_else(|difference| match received.downcast_ref::<ProjectionExec>() {
            Some(projection) if is_union => compare(sent, projection.input()).map_err(|_| difference),
            _ => Err(difference),
        })?;
    }
    let (sent, received) = (Operator::of(sent)?, Operator::of(received)?);
    if sent == received { Ok(()) } else { plan_err!("{sent:?} would arrive as {received:?}") }
}

/// All that can be seen of an operator from outside, since operators have no equality of their own.
#[derive(Debug, PartialEq)]
struct Operator {
    description: String,
    types: Vec<DataType>,
    inputs: usize,
    partitions: usize,
    limit: Option<usize>,
    expressions: Vec<Arc<dyn PhysicalExpr>>,
    /// For each aggregate or window function, which of [`CALL_SETTINGS`] it has.
    calls: Vec<Vec<&'static str>>,
}

impl Operator {
    fn of(node: &Plan) -> Result<Self> {
        let mut expressions = Vec::new();
        node.apply_expressions(&mut |expression| {
            // A top-k sort makes a new one, with an id of its own, whenever it is built.
            if !expression.is::<DynamicFilterPhysicalExpr>() {
                expressions.push(Arc::clone(expression).transform_up(without_labels)?.data);
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        let settings = |call: &String| CALL_SETTINGS.into_iter().filter(|setting| call.contains(setting)).collect();
        Ok(Self {
            description: displayable(node.as_ref()).one_line().to_string(),
            types: node.schema().fields().iter().map(|field| field.data_type().clone()).collect(),
            inputs: node.children().len(),
            partitions: node.properties().output_partitioning().partition_count(),
            limit: node.fetch(),
            expressions,
            calls: calls(node).iter().map(settings).collect(),
        })
    }
}

/// The debug form of each aggregate or window function of an operator.
fn calls(node: &Plan) -> Vec<String> {
    fn each(calls: &[impl Debug]) -> Vec<String> {
        calls.iter().map(|call| format!("{call:?}")).collect()
    }
    (node.downcast_ref::<AggregateExec>().map(|groups| each(groups.aggr_expr())))
        .or_else(|| node.downcast_ref::<WindowAggExec>().map(|window| each(window.window_expr())))
        .or_else(|| node.downcast_ref::<BoundedWindowAggExec>().map(|window| each(window.window_expr())))
        .unwrap_or_default()
}

/// Drops the name, nullability and metadata of a result. They are not always serialized, and change no value.
fn without_labels(expression: Arc<dyn PhysicalExpr>) -> Result<Transformed<Arc<dyn PhysicalExpr>>> {
    Ok(if let Some(cast) = expression.downcast_ref::<CastExpr>() {
        let options = Some(cast.cast_options().clone());
        Transformed::yes(Arc::new(CastExpr::new(Arc::clone(cast.expr()), cast.cast_type().clone(), options)))
    } else if let Some(call) = expression.downcast_ref::<ScalarFunctionExpr>() {
        let (function, arguments) = (Arc::new(call.fun().clone()), call.args().to_vec());
        let result = Arc::new(Field::new("", call.return_type().clone(), true));
        // The session's options travel beside the plan.
        let options = Arc::clone(&NO_OPTIONS);
        Transformed::yes(Arc::new(ScalarFunctionExpr::new(call.name(), function, arguments, result, options)))
    } else {
        Transformed::no(expression)
    })
}
