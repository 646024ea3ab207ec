//! The functions of regular expressions, all of which read a pattern through `syntax`.

mod kept_group;
mod syntax;

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, StringViewArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::DataType::{self, Int64, LargeUtf8, Utf8, Utf8View};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF};
use regex::Regex;

use crate::function::{Call, Function};
use crate::types::{converts, list_of};
use crate::wrapper::wrap;

/// Functions of other crates whose second argument is a pattern.
const BORROWED: [&str; 5] = ["regexp_count", "regexp_instr", "regexp_like", "regexp_split_to_array", "regexp_substr"];

pub(crate) fn functions() -> Vec<Function> {
    let replace_types = |given: &[DataType]| {
        let text = given.first().filter(|text| matches!(text, Utf8 | LargeUtf8)).unwrap_or(&Utf8View);
        let fits = (3..=4).contains(&given.len()) && given.iter().all(|argument| converts(argument, &Utf8View));
        fits.then(|| ([vec![text.clone()], vec![Utf8View; given.len() - 1]].concat(), text.clone()))
    };
    vec![
        Function::new("regexp_extract(text, pattern[, group])", [Utf8View, Utf8View, Int64], Utf8View, |call| {
            let mut patterns = Patterns::default();
            call.map::<StringViewArray, _>(|row| {
                let group = usize::try_from(if row.count() > 2 { row.integer(2) } else { 0 }).ok();
                let found = patterns.compile(row.text(1), "")?.captures(row.text(0));
                Ok(found.and_then(|groups| groups.get(group?)).map(|group| group.as_str()))
            })
        }),
        // DataFusion's leaves out a group that did not take part, and so moves the later ones.
        Function::new(
            "pg_regexp_match(text, pattern[, flags])",
            [Utf8View, Utf8View, Utf8View],
            list_of(Utf8View),
            |call| {
                let mut patterns = Patterns::default();
                call.map_to_lists(|row| {
                    let found = patterns
                        .compile(row.text(1), if row.count() > 2 { row.text(2) } else { "" })?
                        .captures(row.text(0));
                    Ok(found.map(|groups| {
                        let whole_match = usize::from(groups.len() > 1);
                        groups.iter().skip(whole_match).map(|group| group.map(|group| group.as_str())).collect()
                    }))
                })
            },
        ),
        Function::typed("regexp_replace(text, pattern, replacement[, flags])", replace_types, replace),
        // The right operand of `~`, as DataFusion's operator must get it.
        Function::typed(
            "pg_regex(pattern)",
            |given| {
                matches!(given, [pattern] if converts(pattern, &Utf8View)).then(|| (given.to_vec(), given[0].clone()))
            },
            |call| translated(&call.arrays[0]),
        ),
    ]
}

/// The function with its pattern translated, if it takes one and is not ours.
pub(crate) fn with_sql_syntax(function: &Arc<ScalarUDF>) -> Option<Arc<ScalarUDF>> {
    BORROWED.contains(&function.name()).then(|| wrap(function, call_with_translated_pattern))
}

fn call_with_translated_pattern(function: &ScalarUDF, mut call: ScalarFunctionArgs) -> Result<ColumnarValue> {
    match call.args.get_mut(1) {
        Some(ColumnarValue::Array(patterns)) => *patterns = translated(patterns)?,
        Some(ColumnarValue::Scalar(one)) => *one = ScalarValue::try_from_array(&translated(&one.to_array()?)?, 0)?,
        None => {}
    }
    function.invoke_with_args(call)
}

fn translated(patterns: &ArrayRef) -> Result<ArrayRef> {
    let texts = cast(patterns, &Utf8View)?;
    let results = texts.as_string_view().iter().map(|pattern| pattern.map(syntax::translate).transpose());
    Ok(cast(&results.collect::<Result<StringViewArray>>()?, patterns.data_type())?)
}

fn replace(call: &Call) -> Result<ArrayRef> {
    let texts = cast(&call.arrays[0], &Utf8View)?;
    let texts = texts.as_string_view();
    let constant =
        |at: usize| call.arrays[at].as_string_view().iter().next().flatten().filter(|_| call.is_constant[at]);
    if call.arrays.len() == 3
        && let (Some(pattern), Some(replacement)) = (constant(1), constant(2))
        && let Some(kept) = kept_group::keep_group(texts, &syntax::translate(pattern)?, replacement)
    {
        return Ok(cast(&kept, &call.returns)?);
    }
    let mut patterns = Patterns { allows_global: true, ..Patterns::default() };
    let mut template = ("", String::new());
    let replaced = call.map::<StringViewArray, _>(|row| {
        let flags = if row.count() > 3 { row.text(3) } else { "" };
        if template.0 != row.text(2) {
            template = (row.text(2), syntax::replacement(row.text(2)));
        }
        let limit = usize::from(!flags.contains('g'));
        let regex = patterns.compile(row.text(1), flags)?;
        Ok(Some(regex.replacen(texts.value(row.index(0)), limit, &template.1)))
    })?;
    Ok(cast(&replaced, &call.returns)?)
}

/// Caches compiled patterns. Every row usually has the same, but a join with a table of patterns cycles through them.
#[derive(Default)]
struct Patterns<'a> {
    compiled: Vec<((&'a str, &'a str), Regex)>,
    /// Whether the flag `g` is the caller's to read.
    allows_global: bool,
}

impl<'a> Patterns<'a> {
    const CAPACITY: usize = 64;

    fn compile(&mut self, pattern: &'a str, flags: &'a str) -> Result<&Regex> {
        if let Some(at) = self.compiled.iter().rposition(|(source, _)| *source == (pattern, flags)) {
            return Ok(&self.compiled[at].1);
        }
        let regex = syntax::compile(pattern, &flags.replace(|flag| flag == 'g' && self.allows_global, ""))?;
        self.compiled.truncate(Self::CAPACITY - 1);
        self.compiled.push(((pattern, flags), regex));
        Ok(&self.compiled[self.compiled.len() - 1].1)
    }
}
