//! The functions of regular expressions, all of which read a pattern through `syntax`.

mod kept_group;
mod syntax;

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, StringArray, StringViewArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::DataType::{self, Int64, LargeUtf8, Utf8, Utf8View};
use datafusion::common::{Result, ScalarValue, exec_err};
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF};
use regex::Regex;

use crate::function::{Call, Function, Row};
use crate::types::{converts, list_of};
use crate::wrapper::wrap;

/// DataFusion's functions whose second argument is a pattern.
const BORROWED: [&str; 3] = ["regexp_count", "regexp_instr", "regexp_like"];
const THREE_TEXTS: [DataType; 3] = [Utf8View, Utf8View, Utf8View];

pub(crate) fn functions() -> Vec<Function> {
    let replace_types = |given: &[DataType]| {
        let text = given.first().filter(|text| matches!(text, Utf8 | LargeUtf8)).unwrap_or(&Utf8View);
        let fits = (3..=4).contains(&given.len()) && given.iter().all(|argument| converts(argument, &Utf8View));
        fits.then(|| ([vec![text.clone()], vec![Utf8View; given.len() - 1]].concat(), text.clone()))
    };
    vec![
        Function::new("regexp_extract(text, pattern[, group])", [Utf8View, Utf8View, Int64], Utf8View, |call| {
            let mut patterns = RegexCache::default();
            call.map::<StringViewArray, _>(|row| {
                let group = usize::try_from(if row.count() > 2 { row.integer(2) } else { 0 }).ok();
                let found = patterns.compile(row.text(1), "")?.captures(row.text(0));
                Ok(found.and_then(|groups| groups.get(group?)).map(|group| group.as_str()))
            })
        }),
        // DataFusion's leaves out a group that did not take part, and so moves the later ones.
        Function::new("pg_regexp_match(text, pattern[, flags])", THREE_TEXTS, list_of(Utf8View), |call| {
            let mut patterns = RegexCache::default();
            call.map_to_lists(|row| {
                let found = patterns.compile(row.text(1), flags(row, 2))?.captures(row.text(0));
                Ok(found.map(|groups| {
                    let whole_match = usize::from(groups.len() > 1);
                    groups.iter().skip(whole_match).map(|group| group.map(|group| group.as_str())).collect()
                }))
            })
        }),
        Function::typed("regexp_replace(text, pattern, replacement[, flags])", replace_types, replace),
        Function::new("regexp_split_to_array(text, pattern[, flags])", THREE_TEXTS, list_of(Utf8), |call| {
            let mut patterns = RegexCache::default();
            let lists =
                call.map_to_lists(|row| Ok(Some(split(row.text(0), patterns.compile(row.text(1), flags(row, 2))?))))?;
            Ok(cast(&lists, &call.returns)?)
        }),
        Function::new(
            "regexp_substr(text, pattern[, start[, n[, flags[, group]]]])",
            [Utf8View, Utf8View, Int64, Int64, Utf8View, Int64],
            Utf8,
            nth_match,
        ),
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

/// Wraps DataFusion's regular expression functions to translate their pattern.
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

/// The optional argument with flags such as `i`.
fn flags(row: Row<'_>, argument: usize) -> &str {
    if row.count() > argument { row.text(argument) } else { "" }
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
    let mut patterns = RegexCache { allows_global: true, ..RegexCache::default() };
    let mut template = ("", String::new());
    let replaced = call.map::<StringViewArray, _>(|row| {
        let flags = flags(row, 3);
        if template.0 != row.text(2) {
            template = (row.text(2), syntax::replacement(row.text(2)));
        }
        let limit = usize::from(!flags.contains('g'));
        let regex = patterns.compile(row.text(1), flags)?;
        Ok(Some(regex.replacen(texts.value(row.index(0)), limit, &template.1)))
    })?;
    Ok(cast(&replaced, &call.returns)?)
}

/// The `n`th match from the character `start` on, or a group of it.
fn nth_match(call: &Call) -> Result<ArrayRef> {
    let mut patterns = RegexCache::default();
    call.map::<StringArray, _>(|row| {
        let counted_from = |least: i64, argument: usize| {
            let given = if row.count() > argument { row.integer(argument) } else { least };
            usize::try_from(given.saturating_sub(least)).or_else(|_| {
                exec_err!("regexp_substr cannot take {given}\nhint: start and n count from 1, and groups from 0")
            })
        };
        let (start, skipped, group) = (counted_from(1, 2)?, counted_from(1, 3)?, counted_from(0, 5)?);
        let regex = patterns.compile(row.text(1), flags(row, 4))?;
        let text = row.text(0);
        let Some(mut from) = text.char_indices().map(|(at, _)| at).chain([text.len()]).nth(start) else {
            return Ok(None);
        };
        for _ in 0..skipped {
            let Some(found) = regex.find_at(text, from) else { return Ok(None) };
            let step = if found.is_empty() { text[found.end()..].chars().next().map(char::len_utf8) } else { Some(0) };
            let Some(step) = step else { return Ok(None) };
            from = found.end() + step;
        }
        // In a pattern without groups, the whole match counts as the first.
        let group = if regex.captures_len() == 1 && group == 1 { 0 } else { group };
        Ok(regex.captures_at(text, from).and_then(|groups| groups.get(group)).map(|group| group.as_str()))
    })
}

/// An empty match at either end of the text splits nothing off.
fn split<'a>(text: &'a str, regex: &Regex) -> Vec<Option<&'a str>> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for found in regex.find_iter(text).filter(|found| found.end() > 0 && found.start() < text.len()) {
        parts.push(Some(&text[start..found.start()]));
        start = found.end();
    }
    parts.push(Some(&text[start..]));
    parts
}

/// Caches compiled patterns. Every row usually has the same, but a join with a table of patterns cycles through them.
#[derive(Default)]
struct RegexCache<'a> {
    compiled: Vec<((&'a str, &'a str), Regex)>,
    /// Whether the flag `g` is allowed. The caller implements it.
    allows_global: bool,
}

impl<'a> RegexCache<'a> {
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
