//! Evaluates expensive text functions once per distinct value in a batch.
//!
//! This makes `regexp_replace` over `links` 3 times as fast.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, StringViewArray};
use datafusion::arrow::compute::take;
use datafusion::common::Result;
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF};

use crate::distinct_views::distinct_views;
use crate::wrapper::wrap;

/// Each takes far longer for a row than a look-up in a hash table does.
const COSTLY: [&str; 10] = [
    "pg_regexp_match",
    "regexp_count",
    "regexp_extract",
    "regexp_instr",
    "regexp_replace",
    "regexp_substr",
    "registered_domain",
    "url_host",
    "url_path",
    "url_query",
];

/// Wraps the function, if it is one of the expensive ones.
pub(crate) fn memoized(function: &Arc<ScalarUDF>) -> Option<Arc<ScalarUDF>> {
    COSTLY.contains(&function.name()).then(|| wrap(function, call_without_repeats))
}

fn call_without_repeats(function: &ScalarUDF, mut call: ScalarFunctionArgs) -> Result<ColumnarValue> {
    let Some(texts) = only_column(&call.args) else { return function.invoke_with_args(call) };
    let (first_rows, places) = distinct_views(texts);
    let distinct = take(texts, &first_rows, None)?;
    call.args[0] = ColumnarValue::Array(distinct);
    call.number_rows = first_rows.len();
    let results = function.invoke_with_args(call)?.into_array(first_rows.len())?;
    Ok(ColumnarValue::Array(take(&results, &places, None)?))
}

/// The first argument, if it is a column of text and the others are constants.
fn only_column(arguments: &[ColumnarValue]) -> Option<&StringViewArray> {
    let [ColumnarValue::Array(first), others @ ..] = arguments else { return None };
    first.as_string_view_opt().filter(|_| others.iter().all(|other| matches!(other, ColumnarValue::Scalar(_))))
}
