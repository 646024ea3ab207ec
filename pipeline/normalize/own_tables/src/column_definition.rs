//! Parses and validates the keys of one column.

use std::fmt::Write;

use chrono::DateTime;
use regex::Regex;

use crate::column::{ColumnDefinition, ColumnSource, Elements, ValueSource};
use crate::entries::{DefinitionError, TomlEntry, entries_of, pick};
use crate::items::ItemPath;
use crate::selector::elements;
use crate::value_type::{ValueType, date, timestamp};

/// The keys of a source. A column with only one source has them itself.
const SOURCE_KEYS: [&str; 8] = ["css", "attribute", "meta", "json_ld", "microdata", "pattern", "decimal", "format"];

pub(crate) fn column_of(
    name: &str,
    entries: &[TomlEntry<'_>],
    definition: &str,
    has_rows: bool,
) -> Result<ColumnDefinition, DefinitionError> {
    let [css, attribute, meta, json_ld, microdata, pattern, decimal, format] = SOURCE_KEYS;
    let keys = [css, attribute, meta, json_ld, microdata, pattern, decimal, format, "type", "description", "sources"];
    let [own @ .., type_name, description, listed] = pick(entries, keys)?;
    let sources = match listed {
        Some(_) if let Some(beside) = own.into_iter().flatten().next() => {
            let hint = format!("move {} into each of the sources that needs it", beside.key);
            return Err(beside.mistake(format!("the column {name} has {} beside its sources", beside.key), hint));
        }
        Some(listed) => {
            let tables =
                listed.value.as_array().and_then(|list| list.iter().map(|it| it.get_ref().as_table()).collect());
            let tables: Vec<_> = tables.filter(|tables: &Vec<_>| !tables.is_empty()).ok_or_else(|| {
                let hint = "write sources = [{ json_ld = \"Product.name\" }, { css = \"h1\" }]";
                listed.mistake("sources must be a list, with each source in braces", hint)
            })?;
            tables
                .into_iter()
                .map(|table| pick(&entries_of(table, definition), SOURCE_KEYS))
                .collect::<Result<_, _>>()?
        }
        None => vec![own],
    };
    let description = match description {
        Some(description) => description.text()?.to_owned(),
        None => format!("From {}.", sources.iter().map(origin).collect::<Result<Vec<_>, _>>()?.join(", or else ")),
    };
    let sources = sources.into_iter().map(|keys| source(name, keys, type_name, has_rows)).collect::<Result<_, _>>()?;
    Ok(ColumnDefinition { name: name.to_owned(), description, sources })
}

type SourceEntries<'a> = [Option<TomlEntry<'a>>; SOURCE_KEYS.len()];

fn origin(&[css, _, meta, json_ld, microdata, ..]: &SourceEntries<'_>) -> Result<String, DefinitionError> {
    match css.or(meta).or(json_ld).or(microdata) {
        Some(source) => Ok(format!("{} `{}`", source.key, source.text()?)),
        None => Ok("the row itself".to_owned()),
    }
}

fn source(
    column: &str,
    [css, attribute, meta, json_ld, microdata, pattern, decimal, format]: SourceEntries<'_>,
    type_name: Option<TomlEntry<'_>>,
    has_rows: bool,
) -> Result<ColumnSource, DefinitionError> {
    if let Some(second) = [css.or(attribute), meta, json_ld, microdata].into_iter().flatten().nth(1) {
        let hint =
            "keep one, or list them in order, as in sources = [{ json_ld = \"Product.name\" }, { css = \"h1\" }]";
        return Err(second.mistake(format!("the column {column} has more than one source"), hint));
    }
    let source = match (meta, json_ld, microdata) {
        (Some(key), ..) => ValueSource::Meta(key.text()?.to_owned()),
        (_, Some(path), _) => ValueSource::JsonLd(item_path(path, "JSON-LD")?),
        (.., Some(path)) => ValueSource::Microdata(item_path(path, "microdata")?),
        _ => ValueSource::Element {
            elements: css.map_or(Ok(Elements::Row), |css| elements(css, has_rows))?,
            attribute: attribute.map(|entry| entry.text()).transpose()?.map(str::to_owned),
        },
    };
    let (pattern, value_type) = (pattern.map(regex).transpose()?, value_type(type_name, decimal, format)?);
    Ok(ColumnSource { source, pattern, value_type })
}

fn item_path(entry: TomlEntry<'_>, syntax: &str) -> Result<ItemPath, DefinitionError> {
    let mut steps = entry.text()?.split('.').map(str::to_owned);
    let (item_type, keys): (_, Vec<_>) = (steps.next().unwrap_or_default(), steps.collect());
    let is_key = |step: &String| !step.is_empty() && !step.contains(['[', '*']) && step.parse::<u32>().is_err();
    if !item_type.starts_with(char::is_uppercase) || !keys.iter().all(is_key) {
        let hint = "write the item's type and then its keys, as in \"Product.offers.price\"; lists need no index";
        return Err(entry.mistake(format!("{:?} is not a path into {syntax}", entry.text()?), hint));
    }
    Ok(ItemPath { item_type, keys })
}

fn regex(entry: TomlEntry<'_>) -> Result<Regex, DefinitionError> {
    Regex::new(entry.text()?).map_err(|error| {
        let message = error.to_string();
        let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
        entry.mistake(format!("the pattern is wrong: {cause}"), r"put what to keep in brackets, as in 'Price: (\d+)'")
    })
}

fn value_type(
    name: Option<TomlEntry<'_>>,
    decimal: Option<TomlEntry<'_>>,
    format: Option<TomlEntry<'_>>,
) -> Result<ValueType, DefinitionError> {
    let names = ["text", "integer", "float", "boolean", "date", "timestamp", "url", "list"];
    let name = name.map_or(Ok("text"), |entry| entry.one_of(&names))?;
    for (option, types) in [(decimal, ["float", "integer"]), (format, ["date", "timestamp"])] {
        if let Some(option) = option.filter(|_| !types.contains(&name)) {
            let hint = format!("add type = {:?} or {:?}, or leave it out", types[0], types[1]);
            return Err(option.mistake(format!("{} means nothing for the type {name}", option.key), hint));
        }
    }
    let decimal = if decimal.map(|entry| entry.one_of(&[".", ","])).transpose()? == Some(",") { ',' } else { '.' };
    let format = format.map(|entry| time_format(entry, name)).transpose()?;
    Ok(match name {
        "integer" => ValueType::Integer { decimal },
        "float" => ValueType::Float { decimal },
        "boolean" => ValueType::Boolean,
        "date" => ValueType::Date { format },
        "timestamp" => ValueType::Timestamp { format },
        "url" => ValueType::Url,
        "list" => ValueType::List,
        _ => ValueType::Text,
    })
}

/// A format is valid if it can parse its own output.
fn time_format(entry: TomlEntry<'_>, type_name: &str) -> Result<String, DefinitionError> {
    let (format, mut written) = (entry.text()?, String::new());
    if format.contains("%Z") {
        return Err(
            entry.mistake("%Z is a zone's name, which may mean several zones", "use %z, for an offset such as +0100")
        );
    }
    let sample = DateTime::from_timestamp_secs(1_772_600_760).unwrap_or_default();
    let (is_read, example) = match (write!(written, "{}", sample.format(format)), type_name) {
        (wrote, "date") => (wrote.is_ok() && date(&written, Some(format)).is_some(), "%d.%m.%Y"),
        (wrote, _) => (wrote.is_ok() && timestamp(&written, format).is_some(), "%d.%m.%Y %H:%M"),
    };
    let hint = format!("write every part, the day too, with the codes of strftime, as in {example:?}");
    is_read
        .then(|| format.to_owned())
        .ok_or_else(|| entry.mistake(format!("{format:?} does not give a whole {type_name}"), hint))
}
