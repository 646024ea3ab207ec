//! A quoted literal among the branches of a `CASE` or a `UNION`.
//!
//! In Postgres it takes the type of the other branches. DataFusion would turn those into text, where
//! `'9'` is more than `'24'`. That stays so only for a literal such as `'none'`, which Postgres refuses.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, Projection, Union};

use super::plan_node::map_expressions;

pub(super) fn rewrite(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    match node {
        LogicalPlan::Union(union) => in_union(union),
        other => map_expressions(other, |expr, schema| expr.transform_up(|part| Ok(in_case(part, schema)))),
    }
}

fn is_quoted(expr: &Expr) -> bool {
    matches!(expr, Expr::Literal(ScalarValue::Utf8(Some(_)), _))
}

/// The literal as a number or a boolean, if it is quoted and is one. DataFusion handles dates itself.
fn retyped(expr: &Expr, wanted: &DataType) -> Option<Expr> {
    let Expr::Literal(text @ ScalarValue::Utf8(Some(_)), _) = expr else { return None };
    let value = (wanted.is_numeric() || *wanted == DataType::Boolean).then(|| text.cast_to(wanted).ok())??;
    Some(Expr::Literal(value, None))
}

fn in_case(mut expr: Expr, schema: &DFSchema) -> Transformed<Expr> {
    let Expr::Case(case) = &mut expr else { return Transformed::no(expr) };
    let results = case.when_then_expr.iter_mut().map(|(_, then)| then).chain(&mut case.else_expr);
    let (quoted, others): (Vec<_>, Vec<_>) = results.partition(|result| is_quoted(result));
    let wanted = quoted
        .first()
        .and_then(|_| others.iter().find_map(|other| other.get_type(schema).ok().filter(|own| !own.is_null())));
    let Some(values) =
        wanted.and_then(|wanted| quoted.iter().map(|text| retyped(text, &wanted)).collect::<Option<Vec<_>>>())
    else {
        return Transformed::no(expr);
    };
    quoted.into_iter().zip(values).for_each(|(text, value)| **text = value);
    Transformed::yes(expr)
}

fn in_union(union: Union) -> Result<Transformed<LogicalPlan>> {
    let wanted = |at: usize| {
        union
            .inputs
            .iter()
            .map(|input| input.schema().field(at).data_type())
            .find(|own| !own.is_string() && !own.is_null())
    };
    let mut inputs = union.inputs.clone();
    for input in &mut inputs {
        let LogicalPlan::Projection(branch) = &**input else { continue };
        let column = |(at, expr): (usize, &Expr)| {
            Some(retyped(&expr.clone().unalias(), wanted(at)?)?.alias(branch.schema.field(at).name()))
        };
        let columns: Vec<Expr> =
            branch.expr.iter().enumerate().map(|item| column(item).unwrap_or_else(|| item.1.clone())).collect();
        if columns != branch.expr {
            *input = Arc::new(LogicalPlan::Projection(Projection::try_new(columns, Arc::clone(&branch.input))?));
        }
    }
    if inputs.iter().zip(&union.inputs).all(|(new, old)| Arc::ptr_eq(new, old)) {
        return Ok(Transformed::no(LogicalPlan::Union(union)));
    }
    Ok(Transformed::yes(LogicalPlan::Union(Union::try_new_with_loose_types(inputs)?)))
}
