//! Parses and validates a definition.

use std::fmt::Write;

use chrono::DateTime;
use dom_query::Matcher;
use pagelake_extractor::Extractor;
use pagelake_parse::Resolver;
use pagelake_schemas::is_plain_name;
use regex::{Regex, RegexSet};

use crate::column::{ColumnDefinition, ValueSource};
use crate::entries::{DefinitionError, TomlEntry, entries_of, parse, pick};
use crate::table::{FIXED_COLUMNS, NAME_PREFIX, OwnTable, extractor_name};
use crate::value_type::{ValueType, date, timestamp};

/// The definition is copied into every version's manifest.
pub const MAX_DEFINITION_BYTES: usize = 64 << 10;
/// Selectors are parsed and matched recursively, so these two limits bound the stack.
const MAX_SELECTOR_BYTES: usize = 1000;
const MAX_BRACKETS: usize = 32;
/// PostgreSQL's clients cut a longer name.
const MAX_NAME_LEN: usize = 63;

/// The extractor of a definition that a lake keeps. `None` if only a newer pagelake can read that.
pub fn stored_extractor(extractor_name: &str, definition: &str) -> Option<Box<dyn Extractor>> {
    Some(Box::new(OwnTable::read(extractor_name.strip_prefix(NAME_PREFIX)?, definition).ok()?))
}

/// Suggests a valid name, or returns `None` if `name` is already valid in SQL, in a path and in a DataFrame.
pub fn better_name(name: &str) -> Option<String> {
    if is_plain_name(name) && name.starts_with(|c: char| c.is_ascii_lowercase()) && name.len() <= MAX_NAME_LEN {
        return None;
    }
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let plain = words.collect::<Vec<_>>().join("_").to_ascii_lowercase();
    let start = if plain.starts_with(|c: char| c.is_ascii_lowercase()) { "" } else { "my_" };
    Some(start.chars().chain(plain.chars()).take(MAX_NAME_LEN).collect())
}

/// The message for a name that has a [`better_name`].
pub fn not_a_name(name: &str) -> String {
    format!(
        "{name:?} cannot be a name, which is up to {MAX_NAME_LEN} of a to z, digits and _, and starts with a letter"
    )
}

impl OwnTable {
    /// Reads the definition of the table `name`.
    pub fn read(name: &str, definition: &str) -> Result<Self, DefinitionError> {
        let of_file = |message: String, hint: String| DefinitionError { line: None, message, hint };
        if let Some(better) = better_name(name) {
            return Err(of_file(not_a_name(name), format!("the file's name is the table's: call it {better}.toml")));
        }
        if definition.len() > MAX_DEFINITION_BYTES {
            return Err(of_file(
                "it is larger than 64 KB".into(),
                "name a definition, which is a short TOML file".into(),
            ));
        }
        let top = parse(definition)?;
        let [description, url, rows, captures, columns] =
            pick(&entries_of(&top, definition), ["description", "url", "rows", "captures", "columns"])?;
        let listed = columns.and_then(|columns| columns.value.as_table()).filter(|columns| !columns.is_empty());
        let Some(listed) = listed else {
            let hint = "add a line [columns], and under it one such as name = { css = \"h1\" }";
            return Err(DefinitionError {
                line: Some(definition.lines().count().max(1)),
                message: "it has no columns".into(),
                hint: hint.into(),
            });
        };
        let columns = entries_of(listed, definition).into_iter().map(|entry| column(entry, definition));
        Ok(Self {
            table_name: name.to_owned(),
            extractor_name: extractor_name(name),
            definition: definition.to_owned(),
            description: description.map_or(Ok("A table of your own."), |entry| entry.text())?.to_owned(),
            urls: url.map(addresses).transpose()?,
            rows: rows.map(selector).transpose()?,
            keeps_latest: captures.map(|entry| entry.one_of(&["all", "latest"])).transpose()? == Some("latest"),
            columns: columns.collect::<Result<_, _>>()?,
        })
    }
}

fn addresses(entry: TomlEntry<'_>) -> Result<RegexSet, DefinitionError> {
    const HINT: &str = "write one address or a list of them, as in url = \"https://shop.example/*\"";
    let listed: Vec<_> = match entry.value.as_array() {
        Some(list) => list.iter().map(|value| value.get_ref().as_str()).collect(),
        None => vec![entry.value.as_str()],
    };
    let listed = listed.into_iter().collect::<Option<Vec<_>>>().filter(|listed| !listed.is_empty());
    let listed = listed.ok_or_else(|| entry.mistake("url has no address", HINT))?;
    if let Some(bare) =
        listed.iter().find(|glob| !glob.contains("://") && !glob.starts_with('*') && !glob.starts_with("http*"))
    {
        return Err(entry.mistake(format!("no address starts as {bare:?} does"), format!("write \"https://{bare}\"")));
    }
    let as_pattern =
        |glob: &str| format!("(?s)^{}/?$", glob.split('*').map(regex::escape).collect::<Vec<_>>().join(".*"));
    // Pages' URLs are normalised and the definition's may not be, so match both forms.
    let resolver = Resolver::default();
    let spellings = listed.iter().flat_map(|glob| [as_pattern(glob), as_pattern(&resolver.resolve(glob))]);
    RegexSet::new(spellings).map_err(|error| entry.mistake(error.to_string(), HINT))
}

fn selector(entry: TomlEntry<'_>) -> Result<Matcher, DefinitionError> {
    let text = entry.text()?.trim();
    if text.len() > MAX_SELECTOR_BYTES || text.matches('(').count() > MAX_BRACKETS {
        return Err(entry.mistake("the selector has more than 1,000 bytes or 32 brackets", "shorten it"));
    }
    let is_relative = text.starts_with(['>', '+', '~']) || text.contains(":scope");
    let hint = if text.starts_with(['/', '(']) || text.starts_with("./") {
        "that is XPath; write CSS, as in \"ul.products > li\""
    } else if text.contains("::") {
        "leave out the part from :: on; a column takes the text, or what attribute = \"href\" names"
    } else if is_relative {
        "start with the row's own selector, as in \"li.product > h2\""
    } else {
        "write it as in \"li.product > h2\", \"a[href*='/item/']\" or \"th:contains('Price') + td\""
    };
    // CSS implicitly closes open brackets at the end of a selector, which would hide a typo.
    let is_closed = [('(', ')'), ('[', ']')].iter().all(|&(open, close)| !text.contains(open) || text.contains(close));
    let matcher = Matcher::new(text).ok().filter(|_| is_closed && !is_relative);
    matcher.ok_or_else(|| entry.mistake(format!("{text:?} is not a CSS selector that can be used here"), hint))
}

fn column(entry: TomlEntry<'_>, definition: &str) -> Result<ColumnDefinition, DefinitionError> {
    let name = entry.key;
    if let Some(better) = better_name(name) {
        return Err(entry.mistake(not_a_name(name), format!("call the column {better}")));
    }
    if FIXED_COLUMNS.contains(&name) {
        return Err(entry.mistake(format!("every table has a column {name} already"), "choose another name"));
    }
    let Some(table) = entry.value.as_table() else {
        let hint = match name {
            "rows" | "captures" => format!("move {name} above the line [columns]"),
            _ => format!("write {name} = {{ css = {:?} }}", entry.value.as_str().unwrap_or("h1")),
        };
        return Err(entry.mistake(format!("the column {name} must be in braces"), hint));
    };
    let entries = entries_of(table, definition);
    let keys = ["css", "attribute", "meta", "json_ld", "pattern", "type", "decimal", "format", "description"];
    let [css, attribute, meta, json_ld, pattern, type_name, decimal, format, description] = pick(&entries, keys)?;
    let source = match (css.or(attribute), meta, json_ld) {
        (_, None, None) => ValueSource::Element {
            selector: css.map(selector).transpose()?,
            attribute: attribute.map(|entry| entry.text()).transpose()?.map(str::to_owned),
        },
        (None, Some(meta), None) => ValueSource::Meta(meta.text()?.to_owned()),
        (None, None, Some(path)) => json_ld_path(path)?,
        _ => {
            let hint = "keep one of css (with or without attribute), meta and json_ld";
            return Err(entry.mistake(format!("the column {name} has more than one source"), hint));
        }
    };
    let description = match (description, css.or(meta).or(json_ld)) {
        (Some(description), _) => description.text()?.to_owned(),
        (None, Some(source)) => format!("From {} `{}`.", source.key, source.text()?),
        (None, None) => "From the row itself.".to_owned(),
    };
    let (pattern, value_type) = (pattern.map(regex).transpose()?, value_type(type_name, decimal, format)?);
    Ok(ColumnDefinition { name: name.to_owned(), description, source, pattern, value_type })
}

fn json_ld_path(entry: TomlEntry<'_>) -> Result<ValueSource, DefinitionError> {
    let mut steps = entry.text()?.split('.').map(str::to_owned);
    let (item_type, path): (_, Vec<_>) = (steps.next().unwrap_or_default(), steps.collect());
    let is_key = |step: &String| !step.is_empty() && !step.contains(['[', '*']) && step.parse::<u32>().is_err();
    if !item_type.starts_with(char::is_uppercase) || !path.iter().all(is_key) {
        let hint = "write the item's type and then its keys, as in \"Product.offers.price\"; lists need no index";
        return Err(entry.mistake(format!("{:?} is not a path into JSON-LD", entry.text()?), hint));
    }
    Ok(ValueSource::JsonLd { item_type, path })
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
