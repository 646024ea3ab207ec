//! Lets a time be compared with a constant before 1677 or after 2262, such as Python's `datetime.max`.
//!
//! DataFusion compares in nanoseconds if the other side is `now()`, a date or a cast, and such a constant then
//! overflows. It is clamped to the first or last representable nanosecond, which compares the same way.

use datafusion::arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{Expr, LogicalPlan, Operator, lit};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;

use super::plan_node::map_expressions;

/// Must run after type coercion, which adds the casts to nanoseconds.
pub(super) fn rewrite(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    map_expressions(node, |expression, _| {
        expression.transform_up(|mut part| {
            let is_changed = clamp_operand(&mut part);
            Ok(Transformed::new_transformed(part, is_changed))
        })
    })
}

/// Clamps at most one side of a comparison: two out-of-range constants would otherwise become equal.
fn clamp_operand(expression: &mut Expr) -> bool {
    use Operator::{Eq, Gt, GtEq, Lt, LtEq, NotEq};
    match expression {
        Expr::BinaryExpr(comparison) if matches!(comparison.op, Eq | NotEq | Lt | LtEq | Gt | GtEq) => {
            clamp(&mut comparison.left) || clamp(&mut comparison.right)
        }
        Expr::Between(range) => clamp(&mut range.expr) || (clamp(&mut range.low) | clamp(&mut range.high)),
        _ => false,
    }
}

fn clamp(operand: &mut Expr) -> bool {
    let Expr::Cast(cast) = operand else { return false };
    let DataType::Timestamp(TimeUnit::Nanosecond, zone) = cast.field.data_type() else { return false };
    if cast.expr.any_column_refs() {
        return false;
    }
    let micros = match ExprSimplifier::new(SimplifyContext::default()).simplify((*cast.expr).clone()) {
        Ok(Expr::Literal(ScalarValue::TimestampMicrosecond(Some(micros), _), _)) => micros,
        Ok(Expr::Literal(ScalarValue::Date32(Some(days)), _)) => i64::from(days).saturating_mul(86_400_000_000),
        _ => return false,
    };
    let is_far = micros.checked_mul(1000).is_none();
    if is_far {
        *operand = lit(ScalarValue::TimestampNanosecond(Some(micros.saturating_mul(1000)), zone.clone()));
    }
    is_far
}
