//! Checks for cancellation inside expressions.
//!
//! A join evaluates its condition for every batch of row pairs, even if none matches, so a check there always runs.
//! A regular expression can take minutes on one batch of long texts, so it is evaluated in slices. The slice size
//! adapts to the time taken, and a fast expression soon gets whole batches.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use datafusion::arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use datafusion::arrow::compute::concat;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema};
use datafusion::common::tree_node::Transformed;
use datafusion::common::{Result, internal_err};
use datafusion::logical_expr::{
    BinaryExpr, ColumnarValue, Expr, Operator, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl,
    Signature, Volatility,
};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::{self as physical, Column, Literal};

use crate::task::stop_if_cancelled;

/// Substrings of the names of functions whose cost can be far more than linear in their input.
const SLOW_FUNCTIONS: [&str; 2] = ["regex", "levenshtein"];

/// The target time for one slice. It must be well above the time to compile a pattern, which happens once per slice.
const SLICE_TIME: Duration = Duration::from_millis(200);
const MIN_SLICE_ROWS: usize = 4;
/// Slices grow by at most this factor, since the first rows may be quicker than the rest.
const MAX_GROWTH: usize = 8;

/// A join's condition, with a check at each evaluation.
pub(super) fn checked_condition(condition: Expr) -> Expr {
    call(Operation::Condition, vec![condition])
}

pub(super) fn in_slices_if_slow(expression: Expr) -> Transformed<Expr> {
    use Operator::{RegexIMatch, RegexMatch, RegexNotIMatch, RegexNotMatch};
    match expression {
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: op @ (RegexMatch | RegexIMatch | RegexNotMatch | RegexNotIMatch),
            right,
        }) => Transformed::yes(call(Operation::Match(op), vec![*left, *right])),
        // A pattern from a column is compiled for each row. A constant one is left alone, so that it can still prune
        // row groups.
        Expr::Like(like) if like.pattern.any_column_refs() && matches!(like.escape_char, None | Some('\\')) => {
            let operator = match (like.negated, like.case_insensitive) {
                (false, false) => Operator::LikeMatch,
                (false, true) => Operator::ILikeMatch,
                (true, false) => Operator::NotLikeMatch,
                (true, true) => Operator::NotILikeMatch,
            };
            Transformed::yes(call(Operation::Match(operator), vec![*like.expr, *like.pattern]))
        }
        Expr::ScalarFunction(slow) if SLOW_FUNCTIONS.iter().any(|part| slow.name().contains(part)) => {
            Transformed::yes(call(Operation::Function(slow.func), slow.args))
        }
        other => Transformed::no(other),
    }
}

fn call(operation: Operation, arguments: Vec<Expr>) -> Expr {
    let name = match &operation {
        Operation::Condition => "checked".to_owned(),
        Operation::Match(operator) => operator.to_string(),
        Operation::Function(function) => function.name().to_owned(),
    };
    // The arguments already have the types that the operation takes.
    let signature = Signature::variadic_any(Volatility::Immutable);
    ScalarUDF::from(CheckedFunction { operation, name, signature, slice_rows: MIN_SLICE_ROWS.into() }).call(arguments)
}

#[derive(Debug, Eq, Hash, PartialEq)]
enum Operation {
    /// Returns its one argument.
    Condition,
    Match(Operator),
    Function(Arc<ScalarUDF>),
}

#[derive(Debug)]
struct CheckedFunction {
    operation: Operation,
    name: String,
    signature: Signature,
    slice_rows: AtomicUsize,
}

impl CheckedFunction {
    /// Evaluates one slice, and sizes the next one from the time taken.
    fn evaluate(&self, mut call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        stop_if_cancelled()?;
        let (rows, started) = (call.number_rows, Instant::now());
        let result = match &self.operation {
            Operation::Condition => Ok(call.args.swap_remove(0)),
            Operation::Match(operator) => apply(*operator, call),
            Operation::Function(function) => function.invoke_with_args(call),
        };
        let (took, size) = (started.elapsed(), self.slice_rows.load(Ordering::Relaxed));
        if rows >= size || took > SLICE_TIME {
            let fitting = (rows as f64 * SLICE_TIME.div_duration_f64(took)) as usize;
            self.slice_rows.store(fitting.clamp(MIN_SLICE_ROWS, size.saturating_mul(MAX_GROWTH)), Ordering::Relaxed);
        }
        result
    }
}

fn apply(operator: Operator, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
    let (mut fields, mut columns) = (Vec::new(), Vec::new());
    let mut operand = |value: &ColumnarValue| -> Arc<dyn PhysicalExpr> {
        match value {
            ColumnarValue::Scalar(constant) => Arc::new(Literal::new(constant.clone())),
            ColumnarValue::Array(array) => {
                fields.push(Field::new("operand", array.data_type().clone(), true));
                columns.push(Arc::clone(array));
                Arc::new(Column::new("operand", columns.len() - 1))
            }
        }
    };
    let expression = physical::BinaryExpr::new(operand(&call.args[0]), operator, operand(&call.args[1]));
    let options = RecordBatchOptions::new().with_row_count(Some(call.number_rows));
    expression.evaluate(&RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), columns, &options)?)
}

impl ScalarUDFImpl for CheckedFunction {
    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let is_constant = call.args.iter().all(|argument| matches!(argument, ColumnarValue::Scalar(_)));
        let fits = call.number_rows <= self.slice_rows.load(Ordering::Relaxed);
        if is_constant || fits || self.operation == Operation::Condition {
            return self.evaluate(call);
        }
        let (mut start, mut results) = (0, Vec::<ArrayRef>::new());
        while start < call.number_rows {
            let number_rows = self.slice_rows.load(Ordering::Relaxed).min(call.number_rows - start);
            let args = call.args.iter().map(|argument| match argument {
                ColumnarValue::Array(array) => ColumnarValue::Array(array.slice(start, number_rows)),
                constant => constant.clone(),
            });
            let slice = ScalarFunctionArgs { args: args.collect(), number_rows, ..call.clone() };
            results.push(self.evaluate(slice)?.into_array(number_rows)?);
            start += number_rows;
        }
        Ok(ColumnarValue::Array(concat(&results.iter().map(AsRef::as_ref).collect::<Vec<_>>())?))
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        internal_err!("the type comes from return_field_from_args")
    }

    fn return_field_from_args(&self, arguments: ReturnFieldArgs) -> Result<FieldRef> {
        let is_nullable = arguments.arg_fields.iter().any(|field| field.is_nullable());
        match &self.operation {
            Operation::Condition => Ok(Arc::clone(&arguments.arg_fields[0])),
            Operation::Match(_) => Ok(Arc::new(Field::new(self.name(), DataType::Boolean, is_nullable))),
            Operation::Function(function) => function.return_field_from_args(arguments),
        }
    }
}

impl PartialEq for CheckedFunction {
    fn eq(&self, other: &Self) -> bool {
        self.operation == other.operation
    }
}

impl Eq for CheckedFunction {}

impl Hash for CheckedFunction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.operation.hash(state);
    }
}
