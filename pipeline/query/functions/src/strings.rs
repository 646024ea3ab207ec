//! `length`, `lower` and `upper`.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, Int32Array, StringViewBuilder};
use datafusion::arrow::compute::cast;
use datafusion::arrow::compute::kernels::length::length;
use datafusion::arrow::datatypes::DataType::{self, Int32, Int64, LargeUtf8, Utf8View};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF};

use crate::function::{Call, Function};
use crate::types::{converts, element_of, list_of};
use crate::wrapper::wrap;

/// The characters of a text, the bytes of a `bytea`, or the elements of a list.
///
/// DataFusion's would cast any other value to text, and count the characters of that.
pub(crate) fn character_length() -> Arc<ScalarUDF> {
    let typing = |given: &[DataType]| match given {
        [LargeUtf8] => Some((vec![LargeUtf8], Int64)),
        [text] if converts(text, &Utf8View) => Some((vec![Utf8View], Int32)),
        [bytes] if bytes.is_binary() => Some((given.to_vec(), Int32)),
        [list] => Some((vec![list_of(element_of(list)?.clone())], Int32)),
        _ => None,
    };
    let function = Function::typed("character_length(a text or a list)", typing, count);
    Arc::new(ScalarUDF::from(function).with_aliases(["length", "char_length"]))
}

fn count(call: &Call) -> Result<ArrayRef> {
    if !call.data_type(0).is_string() {
        return Ok(cast(&length(&call.arrays[0])?, &call.returns)?);
    }
    let texts = cast(&call.arrays[0], &Utf8View)?;
    let characters = |text: &str| if text.is_ascii() { text.len() } else { text.chars().count() } as i32;
    Ok(cast(&Int32Array::from_unary(texts.as_string_view(), characters), &call.returns)?)
}

/// Wraps `lower` and `upper` to use Unicode's simple case mapping, one character to one.
///
/// PostgreSQL and DuckDB use that. DataFusion has the full mapping, which turns `ß` into `SS` and `İ` into two.
pub(crate) fn with_simple_case(function: &Arc<ScalarUDF>) -> Option<Arc<ScalarUDF>> {
    match function.name() {
        "lower" => Some(wrap(function, |function, call| change_case(function, call, lower, str::make_ascii_lowercase))),
        "upper" => Some(wrap(function, |function, call| change_case(function, call, upper, str::make_ascii_uppercase))),
        _ => None,
    }
}

fn change_case(
    function: &ScalarUDF,
    call: ScalarFunctionArgs,
    map: impl Fn(char) -> char,
    map_ascii: fn(&mut str),
) -> Result<ColumnarValue> {
    let texts = cast(&ColumnarValue::values_to_arrays(&call.args)?[0], &Utf8View)?;
    let texts = texts.as_string_view();
    if texts.is_ascii() {
        return function.invoke_with_args(call);
    }
    let (mut results, mut result) = (StringViewBuilder::with_capacity(texts.views().len()), String::new());
    for text in texts {
        result.clear();
        match text {
            Some(text) if text.is_ascii() => {
                result.push_str(text);
                map_ascii(&mut result);
            }
            _ => result.extend(text.unwrap_or_default().chars().map(&map)),
        }
        results.append_option(text.map(|_| &result));
    }
    let results = cast(&results.finish(), call.return_type())?;
    Ok(match call.args[0] {
        ColumnarValue::Scalar(_) => ScalarValue::try_from_array(&results, 0)?.into(),
        ColumnarValue::Array(_) => results.into(),
    })
}

fn lower(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}

fn upper(letter: char) -> char {
    let after = |distance: u32| char::from_u32(u32::from(letter) + distance);
    let mut capitals = letter.to_uppercase();
    let capital = match letter {
        _ if capitals.len() == 1 => capitals.next(),
        // Greek letters with an iota below are the only ones that have both a full and a simple capital.
        '\u{1F80}'..='\u{1F87}' | '\u{1F90}'..='\u{1F97}' | '\u{1FA0}'..='\u{1FA7}' => after(8),
        '\u{1FB3}' | '\u{1FC3}' | '\u{1FF3}' => after(9),
        _ => None,
    };
    capital.unwrap_or(letter)
}
