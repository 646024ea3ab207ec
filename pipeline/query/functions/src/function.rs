//! A scalar function as two closures: one that checks types, and one that computes rows.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayBuilder, ArrayRef, AsArray, ListBuilder, StringViewBuilder};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::compute::interleave;
use datafusion::arrow::datatypes::{DataType, Float64Type, Int64Type};
use datafusion::common::{Result, ScalarValue, plan_datafusion_err};
use datafusion::logical_expr::interval_arithmetic::Interval;
use datafusion::logical_expr::{ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility};

use crate::types::converts;

/// From the types of the arguments, the types to convert them to and the type of the result.
type TypeRule = dyn Fn(&[DataType]) -> Option<(Vec<DataType>, DataType)> + Send + Sync;
type Body = dyn Fn(&Call) -> Result<ArrayRef> + Send + Sync;

/// A scalar SQL function.
pub struct Function {
    /// How it is called, such as `url_host(url)`.
    usage: &'static str,
    signature: Signature,
    typing: Box<TypeRule>,
    body: Box<Body>,
}

impl Function {
    /// A function whose types depend on its arguments. `typing` gives `None` for wrong ones.
    pub fn typed(
        usage: &'static str,
        typing: impl Fn(&[DataType]) -> Option<(Vec<DataType>, DataType)> + Send + Sync + 'static,
        body: impl Fn(&Call) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        let has_arguments = !usage.ends_with("()");
        let signature = if has_arguments { Signature::user_defined } else { Signature::nullary };
        Self { usage, signature: signature(Volatility::Immutable), typing: Box::new(typing), body: Box::new(body) }
    }

    /// A function of fixed types. Parameters in square brackets in `usage` may be left out.
    pub fn new<const N: usize>(
        usage: &'static str,
        parameters: [DataType; N],
        returns: DataType,
        body: impl Fn(&Call) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        let counts = N - usage.matches('[').count()..=N;
        let typing = move |given: &[DataType]| {
            let fits = counts.contains(&given.len()) && given.iter().zip(&parameters).all(|(a, b)| converts(a, b));
            fits.then(|| (parameters[..given.len()].to_vec(), returns.clone()))
        };
        Self::typed(usage, typing, body)
    }

    fn types(&self, given: &[DataType]) -> Result<(Vec<DataType>, DataType)> {
        (self.typing)(given).ok_or_else(|| {
            let given = given.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
            let usage = self.usage.trim_start_matches("pg_");
            plan_datafusion_err!("{} cannot take ({given})\nhint: write {usage}", self.shown_name())
        })
    }

    /// The name without `pg_`, so that errors and column names show the function that the user wrote.
    fn shown_name(&self) -> &str {
        self.name().trim_start_matches("pg_")
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.usage == other.usage
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.usage.hash(state);
    }
}

impl ScalarUDFImpl for Function {
    fn name(&self) -> &str {
        self.usage.split('(').next().unwrap_or_default()
    }

    fn schema_name(&self, arguments: &[Expr]) -> Result<String> {
        let arguments: Vec<String> = arguments.iter().map(|argument| argument.schema_name().to_string()).collect();
        Ok(format!("{}({})", self.shown_name(), arguments.join(",")))
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        Ok(self.types(given)?.0)
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        Ok(self.types(given)?.1)
    }

    /// Any value of its type. By default the bounds have no type, and DataFusion then cannot reason about an order.
    fn evaluate_bounds(&self, arguments: &[&Interval]) -> Result<Interval> {
        let given: Vec<DataType> = arguments.iter().map(|bounds| bounds.data_type()).collect();
        Interval::make_unbounded(&(self.typing)(&given).map_or(DataType::Null, |(_, returns)| returns))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let is_constant: Vec<bool> = call.args.iter().map(|value| matches!(value, ColumnarValue::Scalar(_))).collect();
        let is_all_constant = is_constant.iter().all(|&is_constant| is_constant);
        let array = |value| match value {
            ColumnarValue::Array(array) => Ok(array),
            ColumnarValue::Scalar(scalar) => scalar.to_array(),
        };
        let arrays = call.args.into_iter().map(array).collect::<Result<_>>()?;
        let rows = if is_all_constant { 1 } else { call.number_rows };
        let returns = call.return_field.data_type().clone();
        let result = (self.body)(&Call { arrays, is_constant, rows, returns })?;
        Ok(if is_all_constant { ScalarValue::try_from_array(&result, 0)?.into() } else { result.into() })
    }
}

/// The arguments of a function for one batch. A constant is an array of one value.
pub struct Call {
    pub(crate) arrays: Vec<ArrayRef>,
    pub(crate) is_constant: Vec<bool>,
    pub(crate) rows: usize,
    pub(crate) returns: DataType,
}

impl Call {
    /// Computes an array of type `A`, row by row. A row with a NULL argument is NULL.
    pub fn map<'a, A, T>(&'a self, compute: impl FnMut(Row<'a>) -> Result<Option<T>>) -> Result<ArrayRef>
    where
        A: Array + FromIterator<Option<T>> + 'static,
    {
        Ok(Arc::new(self.each(self.arrays.len(), compute).collect::<Result<A>>()?))
    }

    /// Like [`Call::map`], but only the first argument makes the row NULL.
    pub fn map_first<'a, A, T>(&'a self, compute: impl FnMut(Row<'a>) -> Result<Option<T>>) -> Result<ArrayRef>
    where
        A: Array + FromIterator<Option<T>> + 'static,
    {
        Ok(Arc::new(self.each(1, compute).collect::<Result<A>>()?))
    }

    /// Maps the only argument, a text, with a function that leaves most texts as they are. Those are not copied.
    pub(crate) fn rewrite(&self, rewritten: impl Fn(&str) -> Cow<'_, str>) -> Result<ArrayRef> {
        let (texts, mut changed) = (self.arrays[0].as_string_view(), StringViewBuilder::new());
        let mut places: Vec<_> = (0..texts.len()).map(|at| (0, at)).collect();
        for (place, text) in places.iter_mut().zip(texts) {
            if let Some(new) = text.map(&rewritten).filter(|new| !text.is_some_and(|old| std::ptr::eq(old, &**new))) {
                *place = (1, changed.len());
                changed.append_value(new);
            }
        }
        Ok(interleave(&[texts, &changed.finish()], &places)?)
    }

    /// How many rows the result must have.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The type of an argument.
    pub fn data_type(&self, argument: usize) -> &DataType {
        self.arrays[argument].data_type()
    }

    /// What `compute` gives for each row, or `None` if one of its first `needed` arguments is NULL.
    pub(crate) fn each<'a, T>(
        &'a self,
        needed: usize,
        mut compute: impl FnMut(Row<'a>) -> Result<Option<T>>,
    ) -> impl Iterator<Item = Result<Option<T>>> {
        let nulls: Vec<Option<NullBuffer>> = self.arrays[..needed].iter().map(Array::logical_nulls).collect();
        (0..self.rows).map(move |at| {
            let row = Row { call: self, at };
            let is_null = |(argument, nulls): (usize, &Option<NullBuffer>)| {
                nulls.as_ref().is_some_and(|nulls| nulls.is_null(row.index(argument)))
            };
            if nulls.iter().enumerate().any(is_null) { Ok(None) } else { compute(row) }
        })
    }

    /// Like [`Call::map`], for a result that is a list of texts.
    pub fn map_to_lists<'a, T: AsRef<str>>(
        &'a self,
        compute: impl FnMut(Row<'a>) -> Result<Option<Vec<Option<T>>>>,
    ) -> Result<ArrayRef> {
        let mut lists = ListBuilder::new(StringViewBuilder::new());
        for list in self.each(self.arrays.len(), compute) {
            lists.append_option(list?);
        }
        Ok(Arc::new(lists.finish()))
    }
}

/// The arguments of one row, by their position from 0.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    call: &'a Call,
    at: usize,
}

impl<'a> Row<'a> {
    /// The index of this row's value in an argument's array.
    pub(crate) fn index(self, argument: usize) -> usize {
        if self.call.is_constant[argument] { 0 } else { self.at }
    }

    /// How many arguments were given.
    pub fn count(self) -> usize {
        self.call.arrays.len()
    }

    /// Whether an argument is text.
    pub fn is_text(self, argument: usize) -> bool {
        self.call.arrays[argument].data_type().is_string()
    }

    /// Whether an argument is an integer.
    pub fn is_integer(self, argument: usize) -> bool {
        self.call.arrays[argument].data_type().is_integer()
    }

    /// An argument of type `Boolean`.
    pub fn boolean(self, argument: usize) -> bool {
        self.call.arrays[argument].as_boolean().value(self.index(argument))
    }

    /// An argument of type `Utf8View`.
    pub fn text(self, argument: usize) -> &'a str {
        self.call.arrays[argument].as_string_view().value(self.index(argument))
    }

    /// An argument of type `Int64`.
    pub fn integer(self, argument: usize) -> i64 {
        self.call.arrays[argument].as_primitive::<Int64Type>().value(self.index(argument))
    }

    /// An argument that is a `List` of `Int64`.
    pub fn integers(self, argument: usize) -> Vec<Option<i64>> {
        let list = self.call.arrays[argument].as_list::<i32>().value(self.index(argument));
        list.as_primitive::<Int64Type>().iter().collect()
    }

    pub(crate) fn float(self, argument: usize) -> f64 {
        self.call.arrays[argument].as_primitive::<Float64Type>().value(self.index(argument))
    }
}
