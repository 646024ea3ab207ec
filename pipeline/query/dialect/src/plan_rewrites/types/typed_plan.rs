//! Keeps Postgres's types of a view's columns with its plan.
//!
//! A view's plan is analyzed once by itself, and again inside each query that uses it. By then
//! DataFusion has added casts that look like the user's, so the types cannot be worked out again.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchemaRef, Result, internal_datafusion_err};
use datafusion::logical_expr::{Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

use super::arithmetic::TypeInfo;

/// A pass-through node that records the Postgres types of its input's columns.
#[derive(Debug, Eq, Hash, PartialEq, PartialOrd)]
pub(super) struct TypedPlan {
    pub(super) input: LogicalPlan,
    pub(super) columns: Vec<TypeInfo>,
}

impl TypedPlan {
    pub(super) fn of(plan: &LogicalPlan) -> Option<&Self> {
        if let LogicalPlan::Extension(extension) = plan { extension.node.as_any().downcast_ref() } else { None }
    }
}

impl From<TypedPlan> for LogicalPlan {
    fn from(typed: TypedPlan) -> Self {
        Self::Extension(Extension { node: Arc::new(typed) })
    }
}

impl UserDefinedLogicalNodeCore for TypedPlan {
    fn name(&self) -> &str {
        "TypedPlan"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        self.input.schema()
    }

    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TypedPlan")
    }

    fn with_exprs_and_inputs(&self, _: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> Result<Self> {
        let input = inputs.pop().ok_or_else(|| internal_datafusion_err!("a typed plan has an input"))?;
        Ok(Self { input, columns: self.columns.clone() })
    }
}

/// The optimizer rule that removes the Postgres type annotations from an analyzed plan, so that it can run.
#[derive(Debug)]
pub struct RemoveTypes;

impl OptimizerRule for RemoveTypes {
    fn name(&self) -> &str {
        "remove_postgres_types"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::TopDown)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let input = TypedPlan::of(&plan).map(|typed| typed.input.clone());
        Ok(input.map_or_else(|| Transformed::no(plan), Transformed::yes))
    }
}
