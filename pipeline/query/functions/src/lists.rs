//! List functions that the dialect uses for `ANY`, `ALL` and rewritten subqueries.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, Int32Array, ListArray, StructArray, UInt32Array,
};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::DataType::{self, Boolean, Utf8View};
use datafusion::arrow::datatypes::{Field, Float64Type};
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::common::{Result, ScalarValue, exec_err};
use datafusion::logical_expr::binary::comparison_coercion;
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF};

use crate::function::{Call, Function};
use crate::types::{element_of, element_range, list_of};
use crate::wrapper::wrap;

pub(crate) fn functions() -> Vec<Function> {
    let comparable = |given: &[DataType]| {
        let [value, _, list] = given else { return None };
        let common = comparison_coercion(value, element_of(list)?)?;
        Some((vec![common.clone(), Utf8View, list_of(common)], Boolean))
    };
    let of_a_list = |given: &[DataType]| match given {
        [list @ DataType::List(element)] => Some((vec![list.clone()], element.data_type().clone())),
        _ => None,
    };
    vec![
        Function::typed("pg_any(value, operator, list of the same type)", comparable, any),
        Function::typed("pg_only(list)", of_a_list, only),
        Function::typed(
            "pg_nullable(value)",
            |given| Some((given.to_vec(), given.first()?.clone())),
            |call| Ok(call.arrays[0].clone()),
        ),
        // A marker: the dialect replaces every call once the subquery inside has been planned.
        Function::typed(
            "pg_array(subquery)",
            |given| Some((given.to_vec(), list_of(given.first()?.clone()))),
            |_| exec_err!("ARRAY(SELECT ...) cannot stand here\nhint: use (SELECT array_agg(x) FROM ...)"),
        ),
        Function::typed("pg_numbered(list)", numbered_type, numbered),
        Function::typed("pg_key(values)", |given| Some((given.to_vec(), DataType::Binary)), key),
    ]
}

/// Wraps the functions behind `@>` and `&&` to return NULL for a NULL list.
///
/// DataFusion's lose the NULLs in a batch where one side has no elements at all.
pub(crate) fn with_null_lists(function: &Arc<ScalarUDF>) -> Option<Arc<ScalarUDF>> {
    matches!(function.name(), "array_has_all" | "array_has_any").then(|| wrap(function, call_strictly))
}

fn call_strictly(function: &ScalarUDF, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
    let (rows, mut nulls) = (call.number_rows, None);
    for list in &call.args {
        match list {
            ColumnarValue::Scalar(list) if list.is_null() => return Ok(ScalarValue::Boolean(None).into()),
            ColumnarValue::Scalar(_) => {}
            ColumnarValue::Array(lists) => nulls = NullBuffer::union(nulls.as_ref(), lists.logical_nulls().as_ref()),
        }
    }
    let results = function.invoke_with_args(call)?;
    if nulls.is_none() {
        return Ok(results);
    }
    let values = results.into_array(rows)?.as_boolean().values().clone();
    Ok(ColumnarValue::Array(Arc::new(BooleanArray::new(values, nulls))))
}

/// `value OPERATOR ANY (list)`. Without a match it is NULL if any comparison was, and else false.
fn any(call: &Call) -> Result<ArrayRef> {
    let (values, lists) = (&call.arrays[0], call.arrays[2].as_list::<i32>());
    let operator = call.arrays[1].as_string_view().iter().flatten().next().unwrap_or("=");
    let holds: fn(Ordering) -> bool = match operator {
        "=" => Ordering::is_eq,
        "<>" => Ordering::is_ne,
        "<" => Ordering::is_lt,
        "<=" => Ordering::is_le,
        ">" => Ordering::is_gt,
        ">=" => Ordering::is_ge,
        other => return exec_err!("{other} is not a comparison"),
    };
    let converter = RowConverter::new(vec![SortField::new(values.data_type().clone())])?;
    let value_keys = converter.convert_columns(&[Arc::clone(values)])?;
    let element_keys = converter.convert_columns(&[Arc::clone(lists.values())])?;
    let (value_nulls, element_nulls) = (values.logical_nulls(), lists.values().logical_nulls());
    let known = |at: usize| {
        let is_known = |element: &usize| element_nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*element));
        element_range(lists, at).filter(is_known).map(|element| element_keys.row(element))
    };
    // One long list against many rows would otherwise take quadratic time.
    let set: Option<(HashSet<_>, usize)> =
        (call.is_constant[2] && operator == "=").then(|| (known(0).collect(), known(0).count()));
    let answers = call.each(0, |row| {
        let (value, list) = (row.index(0), row.index(2));
        let count = element_range(lists, list).len();
        if lists.is_null(list) || (count > 0 && value_nulls.as_ref().is_some_and(|nulls| nulls.is_null(value))) {
            return Ok(None);
        }
        let key = value_keys.row(value);
        let (is_found, known_count) = match &set {
            Some((set, known_count)) => (set.contains(&key), *known_count),
            None if known(list).any(|element| holds(key.cmp(&element))) => (true, count),
            None => (false, known(list).count()),
        };
        Ok((is_found || known_count == count).then_some(is_found))
    });
    Ok(Arc::new(answers.collect::<Result<BooleanArray>>()?))
}

fn numbered_type(given: &[DataType]) -> Option<(Vec<DataType>, DataType)> {
    let element = element_of(given.first()?)?;
    let pair =
        DataType::Struct(vec![Field::new("x", element.clone(), true), Field::new("n", DataType::Int32, true)].into());
    Some((vec![list_of(element.clone())], list_of(pair)))
}

/// Pairs each element `x` with its position `n`, counted from 1.
fn numbered(call: &Call) -> Result<ArrayRef> {
    let lists = call.arrays[0].as_list::<i32>();
    let mut places = vec![0; lists.values().len()];
    (0..lists.len()).flat_map(|list| element_range(lists, list).zip(1..)).for_each(|(at, place)| places[at] = place);
    let field = |name, data_type: &DataType| Arc::new(Field::new(name, data_type.clone(), true));
    let pairs = StructArray::from(vec![
        (field("x", &lists.value_type()), Arc::clone(lists.values())),
        (field("n", &DataType::Int32), Arc::new(Int32Array::from(places)) as ArrayRef),
    ]);
    Ok(Arc::new(ListArray::try_new(
        field("item", pairs.data_type()),
        lists.offsets().clone(),
        Arc::new(pairs),
        lists.nulls().cloned(),
    )?))
}

/// Bytes that are equal exactly when all the values are, with NULL equal to NULL.
fn key(call: &Call) -> Result<ArrayRef> {
    let encode = |array: &ArrayRef| {
        // Adding zero makes -0 the same as 0, as it is for `DISTINCT`.
        let floats = array
            .as_primitive_opt::<Float64Type>()
            .map(|floats| Arc::new(floats.unary::<_, Float64Type>(|number| number + 0.0)) as _);
        RowConverter::new(vec![SortField::new(array.data_type().clone())])?
            .convert_columns(&[floats.unwrap_or_else(|| Arc::clone(array))])
    };
    let encoded = call.arrays.iter().map(encode).collect::<Result<Vec<_>, _>>()?;
    let keys = call.each(0, |row| {
        let parts = encoded.iter().enumerate().flat_map(|(at, rows)| rows.row(row.index(at)).data());
        Ok(Some(parts.copied().collect::<Vec<u8>>()))
    });
    Ok(Arc::new(keys.collect::<Result<BinaryArray>>()?))
}

fn only(call: &Call) -> Result<ArrayRef> {
    let lists = call.arrays[0].as_list::<i32>();
    let places = call.each(1, |row| match element_range(lists, row.index(0)) {
        rows if rows.len() > 1 => exec_err!(
            "more than one row returned by a subquery used as an expression\nhint: add ORDER BY and LIMIT 1, or an aggregate such as max"
        ),
        mut rows => Ok(rows.next().map(|place| place as u32)),
    });
    Ok(take(lists.values(), &places.collect::<Result<UInt32Array>>()?, None)?)
}
