//! `format`, and the functions that write JSON.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{Array, ArrayRef, StringViewArray};
use datafusion::common::{Result, exec_datafusion_err, exec_err};
use regex::Regex;
use serde_json::Value;

use super::values::ColumnValues;
use crate::function::{Call, Row};
use crate::types::element_range;

static SPECIFIER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"%(?:([0-9]{1,4})\$)?(-)?([0-9]{1,4})?(.?)").expect("the pattern is valid"));

/// Calls `write` with each row's arguments as texts, where `None` is NULL.
fn of_texts(call: &Call, write: impl Fn(&[Option<String>]) -> Result<Option<String>>) -> Result<ArrayRef> {
    let columns = call
        .arrays
        .iter()
        .map(|array| Ok((ColumnValues::new(array)?, array.logical_nulls())))
        .collect::<Result<Vec<_>>>()?;
    let texts = |row: Row| {
        let texts = columns.iter().enumerate().map(|(argument, (values, nulls))| {
            let at = row.index(argument);
            nulls.as_ref().is_none_or(|nulls| nulls.is_valid(at)).then(|| values.text(at)).transpose()
        });
        texts.collect::<Result<Vec<_>>>()
    };
    Ok(Arc::new(call.each(0, |row| write(&texts(row)?)).collect::<Result<StringViewArray>>()?))
}

pub(super) fn format(call: &Call) -> Result<ArrayRef> {
    of_texts(call, |arguments| {
        let Some(Some(template)) = arguments.first() else { return Ok(None) };
        let (mut text, mut done, mut next) = (String::new(), 0, 0);
        for found in SPECIFIER.captures_iter(template) {
            let (whole, number) =
                (found.get_match(), |group| found.get(group).and_then(|digits| digits.as_str().parse::<usize>().ok()));
            text += &template[done..whole.start()];
            done = whole.end();
            if whole.as_str() == "%%" {
                text.push('%');
                continue;
            }
            next = number(1).unwrap_or(next + 1);
            let argument = arguments.get(next).filter(|_| next > 0).ok_or_else(|| {
                exec_datafusion_err!("too few arguments for format\nhint: write %% for a percent sign")
            })?;
            let value = match (&found[4], argument) {
                ("s", value) => value.clone().unwrap_or_default(),
                ("L", None) => "NULL".to_owned(),
                ("L", Some(value)) => format!(
                    "{}'{}'",
                    if value.contains('\\') { "E" } else { "" },
                    value.replace('\'', "''").replace('\\', r"\\")
                ),
                ("I", Some(name)) => quote_name(name),
                _ => {
                    return exec_err!(
                        "format cannot write {}\nhint: it takes %s, %L, %% and, for what is not NULL, %I",
                        whole.as_str()
                    );
                }
            };
            let width = number(3).unwrap_or(0);
            text += &if found.get(2).is_some() { format!("{value:<width$}") } else { format!("{value:>width$}") };
        }
        Ok(Some(text + &template[done..]))
    })
}

/// A name as SQL must have it: in quotes, unless it is a plain word that is not reserved.
pub(super) fn quote_name(name: &str) -> String {
    const RESERVED: &str = "all analyse analyze and any array as asc between bigint boolean both case cast char check collate column \
        constraint create cross default desc distinct do else end except exists extract false fetch float for foreign from full grant \
        group having ilike in inner int integer intersect interval into is join lateral leading left like limit natural not null numeric \
        offset on only or order outer position precision primary real references right row select similar some table then time timestamp \
        to trailing true union unique user using values when where window with";
    let is_plain = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'));
    if is_plain && !RESERVED.split(' ').any(|word| word == name) {
        name.to_owned()
    } else {
        format!("\"{}\"", name.replace('"', "\"\""))
    }
}

/// Its arguments are keys and the JSON of their values, in turn.
pub(super) fn json_object(call: &Call) -> Result<ArrayRef> {
    of_texts(call, |arguments| {
        let member = |pair: &[Option<String>]| match pair {
            [Some(key), value] => Ok(format!("{} : {}", Value::from(key.as_str()), value.as_deref().unwrap_or("null"))),
            _ => exec_err!("a key is NULL, or has no value\nhint: write json_build_object('key', value)"),
        };
        Ok(Some(format!("{{{}}}", arguments.chunks(2).map(member).collect::<Result<Vec<_>>>()?.join(", "))))
    })
}

pub(super) fn json(values: &ColumnValues, at: usize) -> Result<String> {
    Ok(match values {
        ColumnValues::Boolean(flags) => flags.value(at).to_string(),
        ColumnValues::Integer(_) | ColumnValues::Numeric(_) => values.text(at)?,
        ColumnValues::Double(numbers) if numbers.value(at).is_finite() => values.text(at)?,
        ColumnValues::Real(numbers) if numbers.value(at).is_finite() => values.text(at)?,
        ColumnValues::Timestamp(_, zone) => {
            let text = values.text(at)?.replacen(' ', "T", 1);
            let lacks_minutes =
                zone.is_some() && text.rsplit(['+', '-']).next().is_some_and(|offset| offset.len() == 2);
            format!("\"{text}{}\"", if lacks_minutes { ":00" } else { "" })
        }
        ColumnValues::List(lists, elements) => {
            let nulls = lists.values().logical_nulls();
            let is_null = |at| nulls.as_ref().is_some_and(|nulls| nulls.is_null(at));
            let element = |at| if is_null(at) { Ok("null".to_owned()) } else { json(elements, at) };
            format!("[{}]", element_range(lists, at).map(element).collect::<Result<Vec<_>>>()?.join(","))
        }
        _ => Value::from(values.text(at)?).to_string(),
    })
}
