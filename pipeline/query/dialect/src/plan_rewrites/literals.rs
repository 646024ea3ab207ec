//! A quoted literal among the branches of a `CASE` or a `UNION`, or the arguments of `coalesce` and its like.
//!
//! In Postgres it takes the type of the other operands. DataFusion would reject it, or convert the others to text,
//! where `'9'` is greater than `'24'`. That conversion remains only in a `UNION`, for a literal such as `'none'`
//! that is not valid in the other type.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::functions::core::{coalesce, greatest, least};
use datafusion::logical_expr::type_coercion::other::get_coerce_type_for_case_expression;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ExprSchemable, LogicalPlan, Projection, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF,
    ScalarUDFImpl, Signature, Union, cast,
};
use pagelake_functions::INTERVAL;

use crate::SqlError;

/// The functions whose arguments take a common type, in a form that can be planned with quoted literals.
pub(super) fn functions() -> [Arc<ScalarUDF>; 3] {
    [coalesce(), greatest(), least()].map(|function| Arc::new(ScalarUDF::from(TakesLiterals(function))))
}

/// Wraps a function so that planning accepts quoted literals. `rewrite` types them and removes the wrapper.
#[derive(Debug, Eq, Hash, PartialEq)]
struct TakesLiterals(Arc<ScalarUDF>);

impl ScalarUDFImpl for TakesLiterals {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        let has_interval = given.iter().any(|own| own.is_string() || *own == INTERVAL);
        let widened =
            |own: &DataType| if has_interval && matches!(own, DataType::Duration(_)) { INTERVAL } else { own.clone() };
        let other = given.iter().find(|own| !own.is_string() && !own.is_null());
        let given: Vec<DataType> =
            given.iter().map(|own| widened(other.filter(|_| own.is_string()).unwrap_or(own))).collect();
        self.0.coerce_types(&given)
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        self.0.return_type(given)
    }

    fn return_field_from_args(&self, arguments: ReturnFieldArgs) -> Result<FieldRef> {
        self.0.return_field_from_args(arguments)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        self.0.invoke_with_args(call)
    }
}

/// Types the quoted literals among the operands of one operation.
pub(super) fn rewrite(mut expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    let mut is_changed = false;
    let mut operands: Vec<&mut Expr> = match &mut expr {
        Expr::Case(case) => {
            case.when_then_expr.iter_mut().map(|(_, then)| then).chain(&mut case.else_expr).map(Box::as_mut).collect()
        }
        Expr::ScalarFunction(call) if let Some(TakesLiterals(function)) = call.func.inner().downcast_ref() => {
            (call.func, is_changed) = (Arc::clone(function), true);
            call.args.iter_mut().collect()
        }
        _ => return Ok(Transformed::no(expr)),
    };
    // The difference of two timestamps is a duration in Arrow, which has no common type with an interval.
    if operands.iter().any(|operand| is_quoted(operand) || operand.get_type(schema).is_ok_and(|own| own == INTERVAL)) {
        for operand in
            operands.iter_mut().filter(|operand| matches!(operand.get_type(schema), Ok(DataType::Duration(_))))
        {
            (**operand, is_changed) = (cast(operand.clone(), INTERVAL), true);
        }
    }
    let (quoted, others): (Vec<_>, Vec<_>) = operands.into_iter().partition(|operand| is_quoted(operand));
    let types = others.iter().filter(|_| !quoted.is_empty()).filter_map(|other| other.get_type(schema).ok());
    if let Some(wanted) = get_coerce_type_for_case_expression(&types.collect::<Vec<_>>(), None) {
        for text in quoted {
            *text = match &wanted {
                _ if wanted.is_temporal() || matches!(wanted, DataType::List(_)) => cast(text.clone(), wanted.clone()),
                _ if wanted.is_numeric() || wanted == DataType::Boolean => retyped(text, &wanted).ok_or_else(|| {
                    let value = text.as_literal().map(ToString::to_string).unwrap_or_default();
                    let hint = "cast the other values to text, as in x::text";
                    SqlError::new("22P02", format!("'{value}' does not have the type of the values beside it"), hint)
                })?,
                _ => continue,
            };
            is_changed = true;
        }
    }
    Ok(Transformed::new_transformed(expr, is_changed))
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

pub(super) fn in_union(union: Union) -> Result<Transformed<Union>> {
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
        return Ok(Transformed::no(union));
    }
    Ok(Transformed::yes(Union::try_new_with_loose_types(inputs)?))
}
